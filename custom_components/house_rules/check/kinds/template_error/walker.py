"""Finds the templates of an automation or script, following its variables' scopes."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....compiler import automation_syntax as syntax
from ....compiler.actions.variables import assigned_in
from ....compiler.jinja.static_types import Type
from ....model.configuration import Yaml
from ....model.yaml_nodes import as_mapping, descendants
from ....model.yaml_values import TARGET_KEYS, as_list, is_enabled, is_template
from .parsed import parsed
from .places import Context, Inputs, Place, Role, Variable
from .run_types import Attributes, variable_for
from .triggers import KEYS, fired_triggers, passes

_ANY = Variable()
_THIS = {"this": _ANY}
_WAITS = {
    "wait_template": frozenset({"completed", "remaining"}),
    "wait_for_trigger": frozenset({"completed", "remaining", "trigger"}),
}
_COUNTED = frozenset({"first", "index", "last"})
_REPEATS = {"count": _COUNTED, "for_each": _COUNTED | {"item"}}
#: How the templates under the keys of a step are used.
_ROLES = {
    **dict.fromkeys(("action", "service", "service_template"), Role.ACTION),
    **dict.fromkeys(("delay", "timeout", "target", *TARGET_KEYS), Role.PLAIN),
    **dict.fromkeys(("data", "data_template", "set_conversation_response"), Role.DATA),
    **dict.fromkeys(("event_data", "event_data_template"), Role.DATA),
    **dict.fromkeys(("message", "title"), Role.DATA),
    "wait_template": Role.TRIGGER,
}
#: The keys of triggers that are rendered once, when the trigger is set up.
_LIMITED = (
    "enabled",
    "event_type",
    "event_data",
    "context",
    "topic",
    "webhook_id",
    "at",
)


class TemplateWalker:
    """A collector of the `places` of one automation's or script's templates."""

    def __init__(self, attributes: Attributes, wanted: Callable[[str], bool]) -> None:
        self.places: list[Place] = []
        self._attributes, self._wanted = attributes, wanted

    def automation(self, config: Yaml, passed: Inputs) -> None:
        """Add an automation's. `passed` is what `automation.trigger` steps give it."""
        start = Context(variables=_THIS, is_limited=True)
        early = self._assign(config.get("trigger_variables"), start)
        triggers = fired_triggers(syntax.section(config, "trigger"))
        run = replace(early, is_limited=False, is_open=passed.is_open)
        own = dict.fromkeys(passed.names, _ANY)
        for trigger in triggers:
            self._trigger(trigger.written, early)
            alone = Context(variables={"trigger": _ANY}, triggers=(trigger,))
            made = self._assign(trigger.written.get("variables"), alone)
            own |= dict.fromkeys(made.variables, _ANY)
        run = replace(run.given({**own, "trigger": _ANY}), triggers=triggers)
        run = self._assign(config.get("variables"), run).given(own)
        run = self._passed(syntax.section(config, "condition"), run)
        self._sequence(syntax.section(config, "action"), run.given({"context": _ANY}))

    def script(self, config: Yaml, passed: Inputs) -> None:
        """Add a script's. `passed` is what its callers give it."""
        fields = as_mapping(config.get("fields"))
        given = dict.fromkeys([*fields, *passed.names], _ANY)
        run = Context(
            variables=_THIS | given,
            is_open=passed.is_open,
            has_other_callers=True,
            has_known_inputs=bool(fields)
            or (passed.is_called and not passed.is_computed),
        )
        for name in fields.keys() - passed.always if passed.is_called else ():
            default = as_mapping(fields[name]).get("default")
            if isinstance(default, str | int | float) and not is_template(default):
                given[name] = Variable(
                    unapplied_default=json.dumps(default, ensure_ascii=False)
                )
        own = as_mapping(config.get("variables"))
        run = self._assign(own, run.given(given)).given(
            dict.fromkeys(given.keys() & own, _ANY)
        )
        self._sequence(config.get("sequence"), run.given({"context": _ANY}))

    def intent_script(self, config: Yaml) -> None:
        """Add an intent script's. Its slots can have any name."""
        run = Context(variables={}, is_open=True)
        self._sequence(config.get("action"), run)
        for key in ("speech", "reprompt", "card"):
            self._add(config.get(key), Role.DATA, run)

    def _add(self, tree: Any, role: Role, context: Context) -> None:
        """Add every template in some YAML. A test is one even without `{{ }}`."""
        is_test = role in (Role.CONDITION, Role.TRIGGER)
        for node in descendants(tree):
            is_code = is_template(node) or (is_test and isinstance(node, str))
            if is_code and self._wanted(node) and (template := parsed(node)):
                self.places.append(Place(node, template, role, context))

    def _assign(self, written: Any, context: Context) -> Context:
        for name, raw in as_mapping(written).items():
            self._add(raw, Role.DATA, context)
            last = self.places[-1] if self.places else None
            place = last if last and last.written is raw else None
            variable = variable_for(place, self._attributes)
            context = context.given({str(name): variable})
        return context

    def _trigger(self, raw: Yaml, context: Context) -> None:
        kind = syntax.trigger_kind(raw)
        limited, full = (replace(context, is_limited=x) for x in (True, False))
        fired = replace(full.given({"trigger": _ANY}), triggers=None)
        if kind not in KEYS:
            return
        for key in _LIMITED:
            self._add(raw.get(key), Role.DATA, limited)
        self._add(raw.get("for"), Role.PLAIN, fired)
        if kind == "template":
            self._add(raw.get("value_template"), Role.TRIGGER, full)
        elif kind == "numeric_state":
            state = {"state": Variable(Type.ENTITY)}
            self._add(raw.get("value_template"), Role.PLAIN, fired.given(state))
        elif kind == "state":
            values = [raw.get(key) for key in ("from", "to", "not_from", "not_to")]
            self._add(values, Role.LITERAL, full)

    def _passed(self, conditions: Any, context: Context) -> Context:
        """Add some conditions, and return what is known once they have passed."""
        for each in filter(is_enabled, as_list(conditions)):
            self._condition(each, context)
            looks = any("trigger" in n for n in descendants(each) if isinstance(n, str))
            context = _after(each, context, outcome=True, may_select=looks)
        return context

    def _condition(self, raw: Any, context: Context) -> None:
        if not isinstance(raw, Mapping):
            if isinstance(raw, list):
                self._passed(raw, context)
            elif is_template(raw):
                self._add(raw, Role.CONDITION, context)
            return
        kind = raw.get("condition")
        if isinstance(kind, list) or is_template(kind):
            self._passed(kind, context)
        elif kind == "and" or "and" in raw:
            self._passed(raw.get("conditions", raw.get("and")), context)
        elif kind in ("or", "not") or kind is None:
            parts = as_list(raw.get("conditions", raw.get("or", raw.get("not"))))
            for each in filter(is_enabled, parts):
                self._condition(each, replace(context, is_sure=False))
                context = _after(each, context, outcome=False)
        elif kind == "template":
            self._add(raw.get("value_template"), Role.CONDITION, context)
        elif kind == "numeric_state":
            state = {"state": Variable(Type.ENTITY)}
            self._add(raw.get("value_template"), Role.PLAIN, context.given(state))
        elif kind == "state":
            self._add(raw.get("state"), Role.LITERAL, context)
            self._add(raw.get("for"), Role.PLAIN, context)

    def _sequence(self, steps: Any, context: Context) -> Context:
        for step in filter(is_enabled, as_list(steps)):
            if isinstance(step, Mapping):
                context = self._step(step, context)
        return context

    def _step(self, step: Yaml, context: Context) -> Context:
        if is_template(step.get("enabled")):
            inner = {key: value for key, value in step.items() if key != "enabled"}
            return _merged(
                context, [self._step(inner, replace(context, is_sure=False))]
            )
        match syntax.kind_of(step):
            case "condition":
                return self._passed([step], context)
            case "variables":
                return self._assign(step["variables"], context)
            case "sequence":
                return _merged(context, [self._sequence(step["sequence"], context)])
            case "if":
                options = [(step["if"], step.get("then"))]
                return self._first_of(options, step.get("else"), context)
            case "choose":
                written = map(as_mapping, as_list(step["choose"]))
                options = [(o.get("conditions"), o.get("sequence")) for o in written]
                return self._first_of(options, step.get("default"), context)
            case "parallel":
                branches = as_list(step["parallel"])
                others = ([o for o in branches if o is not b] for b in branches)
                starts = (context.given(_set_in(each)) for each in others)
                ends = map(self._sequence, branches, starts, strict=True)
                return _merged(context, [*ends])
            case "repeat":
                return self._repeat(as_mapping(step["repeat"]), context)
        return self._simple(step, context)

    def _simple(self, step: Yaml, context: Context) -> Context:
        for key, value in step.items():
            if key in _ROLES:
                self._add(value, _ROLES[key], context)
        for trigger in fired_triggers(step.get("wait_for_trigger")):
            self._trigger(trigger.written, context)
        awaited = syntax.triggers_in(step.get("wait_for_trigger"))
        ids = tuple(str(raw.get("id", index)) for index, raw in enumerate(awaited))
        for key in _WAITS.keys() & step.keys():
            context = context.given({"wait": Variable(keys=_WAITS[key], ids=ids)})
            context = replace(context, tests=(*context.tests, step[key]))
        if "stop" in step:
            return replace(context, triggers=())
        name = step.get("response_variable")
        return context.given({str(name): _ANY}) if name else context

    def _first_of(
        self, options: Sequence[tuple[Any, Any]], default: Any, start: Context
    ) -> Context:
        context, ends = start, []
        for conditions, steps in options:
            # An option whose conditions raise an error is skipped, which may be meant.
            self._passed(conditions, replace(context, is_sure=False))
            tests = as_list(conditions)
            ends.append(self._sequence(steps, _after(tests, context, outcome=True)))
            context = _after(tests, context, outcome=False)
        ends.append(self._sequence(default, context))
        after = replace(_merged(start, ends), tests=context.tests)
        stops = any("stop" in as_mapping(n) for n in descendants([options, default]))
        return replace(after, is_sure=False) if stops else after

    def _repeat(self, repeat: Yaml, start: Context) -> Context:
        self._add(repeat.get("count"), Role.PLAIN, start)
        self._add(repeat.get("for_each"), Role.DATA, start)
        keys = next(
            (v for k, v in _REPEATS.items() if k in repeat), _COUNTED - {"last"}
        )
        later = start.given(_set_in(repeat.get("sequence")))
        inside = replace(later.given({"repeat": Variable(keys=keys)}), is_sure=False)
        inside = self._passed(repeat.get("while"), inside)
        end = self._sequence(repeat.get("sequence"), inside)
        self._passed(repeat.get("until"), _merged(inside, [end]))
        return later


def _after(
    conditions: Any, context: Context, *, outcome: bool, may_select: bool = True
) -> Context:
    """Return what is known once some conditions have passed, or have failed.

    With `may_select`, what they test may also tell which trigger it was.
    """
    context = replace(context, tests=(*context.tests, conditions))
    if not context.triggers:
        return replace(context, is_sure=context.is_sure and not may_select)
    outcomes = {trigger: passes(conditions, trigger) for trigger in context.triggers}
    return replace(
        context,
        triggers=tuple(t for t in outcomes if outcomes[t] in (outcome, None)),
        is_sure=context.is_sure and not (may_select and None in outcomes.values()),
    )


def _merged(start: Context, ends: Sequence[Context]) -> Context:
    """Return what is known after a block, which any of some branches may have left."""
    changed: dict[str, Variable] = {}
    for end in ends:
        for name, variable in end.variables.items():
            if (before := start.variables.get(name)) is not variable:
                agree = before in (None, variable) and changed.get(name) in (
                    None,
                    variable,
                )
                changed[name] = variable if agree else _ANY
    return start.given(changed)


def _set_in(steps: Any) -> dict[str, Variable]:
    """Return the variables that some steps may set."""
    waits = any(_WAITS.keys() & as_mapping(node).keys() for node in descendants(steps))
    return dict.fromkeys([*assigned_in(steps), *["wait"] * waits], _ANY)
