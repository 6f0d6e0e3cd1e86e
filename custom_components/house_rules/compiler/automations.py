"""Turns each automation into a rule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..analysis.memo import NO_MEMO, Memo
from ..analysis.rules import STARTED, Gap, Rule, Start, Step, Trigger, reading
from ..analysis.symbolic.context import commands
from ..logic import build
from ..logic.formula import FALSE, TRUE, Const, Formula
from ..logic.policy import Location, Policy
from ..model.configuration import Automation, Yaml
from ..model.errors import ConfigError
from . import automation_syntax
from .actions.blocks import BlockFlattener, Place
from .actions.policy_conditions import policy_conditions
from .actions.service_calls import BY_HAND
from .actions.step_collector import Frame, surely
from .conditions.translate_conditions import translate_condition
from .context.policy_instances import Policies
from .context.shared_definitions import SharedDefinitions
from .context.variable_values import pinned
from .effects.analysis_home import AnalysisHome
from .gaps import gaps_in
from .jinja import Scope, StateOf, translate_data
from .jinja.symbols import Untranslatable
from .response_automations import thinned, with_binding
from .triggers.policy_triggers import policy_triggers
from .triggers.translate_triggers import translate_trigger

_BY_HAND = Trigger(id="", sources=("automation:trigger",), description="it is run")

#: What Home Assistant would refuse, and what a walk cannot survive.
_MALFORMED = (ConfigError, Untranslatable, TypeError, ValueError, RecursionError)


class CompiledAutomations:
    """The rules of one home. With a memo, those that no edit affects stay the same."""

    def __init__(
        self,
        runtime: AnalysisHome,
        policies: Sequence[Policy] = (),
        library: SharedDefinitions | None = None,
        memo: Memo = NO_MEMO,
    ) -> None:
        self._library = library = library or SharedDefinitions(runtime)
        grounded = Policies(runtime, policies, memo)
        library.scope = replace(
            library.scope,
            conditions=policy_conditions(library, grounded),
            triggers=policy_triggers(grounded),
        )
        self._runtime, configuration = runtime, runtime.configuration

        def once[S, T](work: Callable[[S], T], subject: S) -> T:
            return memo.once((work.__name__, subject), partial(work, subject))

        everything = [
            *(automation.config for automation in configuration.automations),
            *configuration.scripts.values(),
        ]
        by_hand = {name for tree in everything for name in once(_runs_by_hand, tree)}
        self._is_run_by_hand = memo.watch("run by hand", by_hand.__contains__)
        #: One for each automation, whether or not it can run.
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
        #: By key, those that Home Assistant does not drop.
        self.automations = memo.view("by key", {r.key: a for r, a in kept.items()})
        #: Those that are on, or that another can switch on.
        self.running = [
            once(self._in_context, rule)
            for rule, automation in kept.items()
            if automation.enabled or (rule.entity_id, True) in switches
        ]

    def remake(self, automation: Automation) -> Rule:
        """Return the rule for an edited copy of one of the automations."""
        return self._in_context(self._rule(automation))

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
        """Return a rule. One that cannot be read has a gap, and never starts."""
        config, entity = automation.config, self._runtime.entity(automation.entity_id)
        rule = Rule(
            key=automation.key,
            entity_id=automation.entity_id,
            name=str(config.get("alias") or automation.key),
            starts=(),
            mode=str(config.get("mode", "single")),
            labels=entity.labels,
            location=automation.location,
            is_response=automation.is_response,
        )
        try:
            rule = _AutomationReader(self._library, automation).fill_in(
                rule, by_hand=self._is_run_by_hand(automation.entity_id)
            )
        except _MALFORMED as error:
            cause = error.cause if isinstance(error, ConfigError) else "It is malformed"
            rule = replace(rule, gaps=(Gap(cause, getattr(error, "location", None)),))
        gaps = (Gap(g.cause, g.location or rule.location, rule.key) for g in rule.gaps)
        return replace(rule, gaps=tuple(dict.fromkeys(gaps)))


class _AutomationReader:
    def __init__(self, library: SharedDefinitions, automation: Automation) -> None:
        self._library, self._config = library, automation.config
        self._entity_id = automation.entity_id
        self._conditions = automation_syntax.section(self._config, "condition")
        self._actions = automation_syntax.section(self._config, "action")
        this = library.scope.with_variables(
            {"this": StateOf(Const(automation.entity_id))}
        )
        self._scope = _with_variables(this, self._config.get("trigger_variables"))
        variables = self._config.get("variables")
        self._conditions_vary = automation_syntax.reads_trigger(
            [self._conditions, variables]
        )
        self._actions_vary = automation_syntax.reads_trigger([self._actions, variables])
        self._is_response = automation.is_response
        self._actions_vary |= self._is_response and automation_syntax.has_templates(
            self._actions
        )
        self._is_guarded = any(
            automation_syntax.conditions_of(
                [automation_syntax.ALLOWS], self._conditions
            )
        )
        # Those of the last trigger, which do for the next unless they vary.
        self._condition: Formula | None = None
        self._steps: tuple[Step, ...] | None = None
        self._gaps: dict[Gap, None] = {}
        self._parked = False

    def fill_in(self, rule: Rule, *, by_hand: bool) -> Rule:
        starts, others, by_binding = [], [], []
        for raw, trigger, variable in self._triggers():
            if automation_syntax.enabled(raw, self._scope) is FALSE:
                others.append((trigger, variable, raw.get("variables")))
            else:
                starts.append(self._start(trigger, variable, raw.get("variables")))
                if "binding" in variable.known:
                    by_binding.append(starts[-1])
        gaps = (*self._gaps, *gaps_in(starts))
        other_starts = [self._start(*other) for other in others]
        if by_hand:
            start = self._start(_BY_HAND, BY_HAND, None)
            other_starts.append(replace(start, condition=TRUE))
        rule = replace(
            rule,
            starts=tuple(starts),
            other_starts=tuple(other_starts),
            gaps=gaps,
            trigger_ids=automation_syntax.trigger_ids(self._conditions),
            parked=self._parked,
            is_mindful=self._is_guarded or bool(by_binding),
        )
        return thinned(rule, by_binding) if by_binding else rule

    def _triggers(self) -> Iterator[tuple[Yaml, Trigger, Any]]:
        written = automation_syntax.triggers_in(
            automation_syntax.section(self._config, "trigger")
        )
        for index, raw in enumerate(written):
            for trigger, variable in translate_trigger(raw, index, self._scope):
                yield raw, trigger, variable

    def _start(self, trigger: Trigger, variable: Any, own: Any) -> Start:
        scope = _with_variables(self._scope.with_variables({"trigger": variable}), own)
        if self._is_response:
            scope = with_binding(scope, variable)
        given = {"this", "trigger", *(own or ())}
        defaults = dict(self._config.get("variables") or {})
        scope = _with_variables(
            scope, {k: defaults[k] for k in defaults if k not in given}
        )
        condition = None if own or self._conditions_vary else self._condition
        if condition is None:
            condition = surely(translate_condition(self._conditions, scope))
        if condition is FALSE:
            self._parked |= automation_syntax.has_switch(self._conditions, scope, False)
            return Start(trigger, condition, ())
        steps = None if own or self._actions_vary else self._steps
        if steps is None:
            walker = BlockFlattener(self._library, trigger.fires)
            walker.walk(self._actions, Place(Frame(scope, automation=self._entity_id)))
            self._gaps |= walker.timeline.gaps
            self._is_guarded |= walker.is_guarded
            steps = walker.timeline.steps
        if not own:
            self._condition, self._steps = condition, steps
        return Start(trigger, condition, steps)


def _with_variables(scope: Scope, written: Any) -> Scope:
    for name, raw in dict(written or {}).items():
        scope = scope.with_variables(
            {name: pinned(STARTED, translate_data(raw, scope))}
        )
    return scope


def _runs_by_hand(tree: Yaml) -> set[str]:
    """Return at least the automations that an automation or script triggers."""
    return {
        name.strip()
        for step in automation_syntax.nodes(tree)
        if isinstance(step, Mapping)
        and automation_syntax.action_of(step) == "automation.trigger"
        for text in automation_syntax.nodes(step)
        if isinstance(text, str)
        for name in text.split(",")
    }


def _switches(rule: Rule) -> set[tuple[str, bool]]:
    """Return the automations that a rule switches, each with whether that may be on."""
    return {
        (write.entity, write.value is not Const("off"))
        for start in rule.starts
        for _, command in commands(start)
        for write in command.writes
        if write.entity.startswith("automation.")
    }
