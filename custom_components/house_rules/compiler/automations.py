"""Turns each automation into a rule."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from homeassistant.helpers.script import DEFAULT_MAX

from ..analysis.memo import NO_MEMO, Memo
from ..analysis.rules import (
    FIRED,
    STARTED,
    Clause,
    Gap,
    Rule,
    ScriptCall,
    Step,
    Trigger,
    TriggerPath,
    pin,
    reading,
)
from ..analysis.symbolic.context import commands
from ..logic import build
from ..logic.formula import FALSE, TRUE, Const
from ..logic.functions import number
from ..logic.policy import Location, Policy
from ..model.configuration import Automation, Yaml
from ..model.errors import ConfigError
from . import automation_syntax as syntax
from .actions.blocks import BlockFlattener, RunPoint
from .actions.policy_conditions import policy_conditions
from .actions.quiet_scripts import inert_actions
from .actions.snapshots import creations_in
from .actions.step_collector import UNSET, Frame, surely
from .actions.subroutines import NO_TRIGGER
from .conditions.clauses import clauses_of
from .conditions.enabled import trigger_enabled
from .context.policy_instances import GroundedPolicies
from .context.shared_definitions import SharedDefinitions
from .context.variable_values import pinned
from .effects.analysis_home import AnalysisHome
from .gaps import gaps_in
from .jinja.scope import Scope
from .jinja.symbols import StateOf, Untranslatable
from .jinja.templates import translate_data
from .needed_names import needed_names
from .response_automations import with_binding, with_fewer_bindings
from .triggers.policy_triggers import policy_triggers
from .triggers.translate_triggers import translate_trigger

_BY_ACTION = Trigger(id="", sources=("automation:trigger",), description="it is run")

#: What compiling raises for YAML that Home Assistant would refuse, or is too deep.
_MALFORMED = (ConfigError, Untranslatable, TypeError, ValueError, RecursionError)


class CompiledAutomations:
    """The rules compiled from a home's automations.

    With a memo, a rule that no edit affects stays the same object.
    """

    def __init__(
        self,
        home: AnalysisHome,
        policies: Sequence[Policy] = (),
        definitions: SharedDefinitions | None = None,
        memo: Memo = NO_MEMO,
    ) -> None:
        self._definitions = definitions = definitions or SharedDefinitions(home)
        grounded = GroundedPolicies(home, policies, memo)
        definitions.scope = replace(
            definitions.scope,
            conditions=policy_conditions(definitions, grounded),
            triggers=policy_triggers(grounded),
            custom_templates=home.configuration.custom_templates,
            states_of=lambda entity_id: home.domain(reading(entity_id)).states,
            options_of=lambda name: home.entity(name).capabilities.get("options"),
        )
        self._home, configuration = home, home.configuration

        def once[S, T](work: Callable[[S], T], subject: S) -> T:
            return memo.once((work.__name__, subject), partial(work, subject))

        everything = [
            *(automation.config for automation in configuration.automations),
            *configuration.scripts.values(),
        ]
        by_action = {name for tree in everything for name in once(_triggered_by, tree)}
        self._is_run_by_action = memo.watch("run by action", by_action.__contains__)
        created: dict[str, tuple[Yaml, ...]] = {}
        for tree in everything:
            for scene, data in once(creations_in, tree):
                if data not in (known := created.get(scene, ())):
                    created[scene] = (*known, data)
        definitions.creations = memo.watch("created scenes", created.get)
        scripts = configuration.scripts
        definitions.needs = memo.watch("needs", partial(_needs, scripts))
        definitions.inert_actions = memo.watch("inert", partial(inert_actions, scripts))
        #: Every rule, whether or not it can run, with its automation.
        self.rules = {once(self._rule, a): a for a in configuration.automations}

        first: dict[object, Rule] = {}
        duplicates: dict[str, tuple[Location | None, ...]] = {}
        for rule, automation in self.rules.items():
            identity = rule.key if automation.config.get("id") else rule
            if first.setdefault(identity, rule) is not rule and automation.enabled:
                duplicates[rule.key] = (*duplicates.get(rule.key, ()), rule.location)
        kept = {rule: self.rules[rule] for rule in first.values()}
        switches = {s for r in kept if kept[r].enabled for s in once(_switches, r)}
        self._duplicates = memo.watch("duplicates", duplicates.get)
        self._is_switched = memo.watch("switched", dict(switches).__contains__)
        #: The automations by key, without those that are dropped for a repeated id.
        self.automations = memo.view("by key", {r.key: a for r, a in kept.items()})
        #: The rules that are on, or that another rule can turn on.
        self.running = [
            once(self._in_context, rule)
            for rule, automation in kept.items()
            if automation.enabled or (rule.entity_id, True) in switches
        ]

    def recompile(
        self, automation: Automation, scripts: Mapping[str, Yaml] | None = None
    ) -> Rule:
        """Return the rule for an edited copy of an automation, or of its scripts."""
        definitions = self._definitions
        before = definitions.needs, definitions.inert_actions
        if scripts:
            own: Any = self._home.configuration.scripts
            now = ChainMap({**scripts}, own)
            definitions.edited_scripts = scripts
            definitions.needs = cache(partial(_needs, now))
            definitions.inert_actions = cache(partial(inert_actions, now))
        try:
            return self._in_context(self._rule(automation))
        finally:
            definitions.edited_scripts = {}
            definitions.needs, definitions.inert_actions = before

    def _in_context(self, rule: Rule) -> Rule:
        rule = replace(rule, duplicates=self._duplicates(rule.key) or ())
        if not self._is_switched(rule.entity_id):
            return rule
        on = build.compare("==", reading(rule.entity_id), Const("on"))
        starts = (
            replace(s, condition=build.all_of([on, s.condition])) for s in rule.starts
        )
        return replace(rule, starts=tuple(starts))

    def _rule(self, automation: Automation) -> Rule:
        """Compile an automation. A malformed one has a gap, and never starts."""
        config, entity = automation.config, self._home.entity(automation.entity_id)
        rule = Rule(
            key=automation.key,
            entity_id=automation.entity_id,
            name=str(config.get("alias") or automation.key),
            starts=(),
            mode=str(config.get("mode", "single")),
            most_runs=int(number(config.get("max")) or DEFAULT_MAX),
            drops_quietly=syntax.drops_quietly(config),
            uses_trigger_data=syntax.uses_trigger_data(config),
            origin=config,
            labels=entity.labels,
            location=automation.location,
            is_response=automation.is_response,
        )
        try:
            rule = _AutomationCompiler(self._definitions, automation).fill_in(
                rule, by_action=self._is_run_by_action(automation.entity_id)
            )
        except _MALFORMED as error:
            cause = error.cause if isinstance(error, ConfigError) else "It is malformed"
            rule = replace(rule, gaps=(Gap(cause, getattr(error, "location", None)),))
        gaps = (Gap(g.cause, g.location or rule.location, rule.key) for g in rule.gaps)
        return replace(rule, gaps=tuple(dict.fromkeys(gaps)))


class _AutomationCompiler:
    """A compiler of one automation's triggers, conditions and actions into starts."""

    def __init__(self, definitions: SharedDefinitions, automation: Automation) -> None:
        self._definitions, self._config = definitions, automation.config
        self._entity_id = automation.entity_id
        self._conditions = syntax.section(self._config, "condition")
        self._actions = syntax.section(self._config, "action")
        this = {"this": StateOf(Const(automation.entity_id))}
        scope = definitions.scope.with_variables(UNSET | this)
        self._scope = _with_variables(scope, self._config.get("trigger_variables"))
        variables = self._config.get("variables")
        by_conditions = needed_names(self._conditions, variables)
        by_actions = needed_names(self._actions, variables, definitions.needs)
        self._needed = by_conditions | by_actions
        self._conditions_vary = "trigger" in by_conditions
        self._actions_vary = "trigger" in by_actions
        self._is_response = automation.is_response
        self._actions_vary |= self._is_response and syntax.has_templates(self._actions)
        self._is_guarded = syntax.has_allows(self._conditions)
        # The previous trigger's results, which are reused unless they vary by trigger.
        self._clauses: tuple[Clause, ...] | None = None
        self._steps: tuple[Step, ...] | None = None
        self._calls: dict[tuple[Step, ...], tuple[ScriptCall, ...]] = {}
        self._gaps: dict[Gap, None] = {}
        self._parked = False

    def fill_in(self, rule: Rule, *, by_action: bool) -> Rule:
        starts, others, by_binding = [], [], []
        for raw, trigger, variable in self._triggers():
            if trigger_enabled(raw, self._scope) is FALSE:
                others.append((trigger, variable, raw.get("variables")))
            else:
                start = self._start(trigger, variable, raw.get("variables"))
                calls = self._calls.get(start.steps, ())
                starts.append(replace(start, calls=calls, origin=raw))
                if "binding" in variable.known:
                    by_binding.append(starts[-1])
        gaps = (*self._gaps, *gaps_in(starts))
        other_starts = [self._start(*other) for other in others]
        if by_action:
            start = self._start(_BY_ACTION, NO_TRIGGER, None)
            other_starts.append(replace(start, condition=TRUE, clauses=()))
        rule = replace(
            rule,
            starts=tuple(starts),
            other_starts=tuple(other_starts),
            gaps=gaps,
            trigger_ids=syntax.trigger_ids(self._conditions),
            parked=self._parked,
            checks_policies=self._is_guarded or bool(by_binding),
        )
        return with_fewer_bindings(rule, by_binding) if by_binding else rule

    def _triggers(self) -> Iterator[tuple[Yaml, Trigger, Any]]:
        written = syntax.section(self._config, "trigger")
        for index, raw in enumerate(syntax.triggers_in(written)):
            for trigger, variable in translate_trigger(raw, index, self._scope):
                yield raw, trigger, variable

    def _start(self, trigger: Trigger, variable: Any, own: Any) -> TriggerPath:
        scope = _with_variables(self._scope.with_variables({"trigger": variable}), own)
        if self._is_response:
            scope = with_binding(scope, variable)
        given = {"this", "trigger", *(own or ())}
        defaults = dict(self._config.get("variables") or {})
        wanted = (k for k in defaults if k in self._needed and k not in given)
        scope = _with_variables(scope, {k: defaults[k] for k in wanted})
        clauses = None if own or self._conditions_vary else self._clauses
        if clauses is None:
            clauses = clauses_of(self._conditions, scope, surely)
        condition = build.all_of(clause.test for clause in clauses)
        if condition is FALSE:
            self._parked |= syntax.has_constant(self._conditions, scope, False)
            return TriggerPath(trigger, condition, (), clauses)
        steps = None if own or self._actions_vary else self._steps
        if steps is None:
            # Steps that other triggers reuse cannot rely on what differs between them.
            same = own or self._actions_vary or not self._conditions_vary
            passed = pin(STARTED, condition) if same else TRUE
            started = build.all_of([pin(FIRED, trigger.fires), passed])
            flattener = BlockFlattener(self._definitions, started)
            own_id = self._entity_id
            frame = Frame(
                scope, running=(own_id,), automation=own_id, needed=self._needed
            )
            flattener.walk(self._actions, RunPoint(frame))
            self._gaps |= flattener.collector.gaps
            self._is_guarded |= flattener.is_guarded
            steps = flattener.collector.steps
            self._calls[steps] = tuple(flattener.collector.calls)
        if not own:
            self._clauses, self._steps = clauses, steps
        return TriggerPath(trigger, condition, steps, clauses)


def _with_variables(scope: Scope, written: Any) -> Scope:
    for name, raw in dict(written or {}).items():
        value = pinned(STARTED, translate_data(raw, scope))
        scope = scope.with_variables({name: value})
    return scope


def _needs(scripts: Mapping[str, Yaml], entity_id: str) -> frozenset[str] | None:
    if (script := scripts.get(entity_id)) is None:
        return None
    if inert_actions(scripts, entity_id) is not None:
        return frozenset()
    return needed_names(script.get("sequence"), script.get("variables"))


def _triggered_by(tree: Yaml) -> set[str]:
    """Return every name in the `automation.trigger` steps of some YAML."""
    return {
        name.strip()
        for step in syntax.nodes(tree)
        if isinstance(step, Mapping) and syntax.action_of(step) == "automation.trigger"
        for text in syntax.nodes(step)
        if isinstance(text, str)
        for name in text.split(",")
    }


def _switches(rule: Rule) -> set[tuple[str, bool]]:
    """Return the automations that a rule turns on or off, with True for maybe on."""
    return {
        (write.entity, write.value is not Const("off"))
        for start in rule.starts
        for _, command in commands(start)
        for write in command.writes
        if write.entity.startswith("automation.")
    }
