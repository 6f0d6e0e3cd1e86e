"""Writes what keeps an unenforced policy: a trigger, a shorter wait, an automation."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from ...logic import fields
from ...logic.build import all_of, any_of, definitely, negate
from ...logic.formula import FALSE, Clock, Const, Field, Formula, walk
from ...logic.functions import number
from ...logic.polarity import conjuncts
from ..iteration import group_by
from ..kinds.unenforced import Omission, omissions, usual_answers
from ..node_edits import NodeEdit, adding, setting
from ..report.wording import clock_time, duration, listed
from ..rules import element_of, reading
from ..symbolic.context import AnalysisContext
from ..symbolic.grounding import Instance
from ..symbolic.onsets import controls, domain_of, is_available, origins
from ..symbolic.runs import EntryPath
from ..symbolic.state import DAY, same
from .edits import Edit, GuardedAction, NewAutomation, Rewrite

_STOPPED = {"off": "turn_off"}
_SWITCHED = {**_STOPPED, "on": "turn_on"}
#: By domain, the states that one action with no data brings about, the safest first.
_ACTIONS: Mapping[str, Mapping[str, str]] = {
    **dict.fromkeys(
        ("fan", "humidifier", "input_boolean", "light", "siren", "switch"), _SWITCHED
    ),
    **dict.fromkeys(("climate", "media_player", "water_heater"), _STOPPED),
    "alarm_control_panel": {
        "armed_away": "alarm_arm_away",
        "armed_home": "alarm_arm_home",
        "armed_night": "alarm_arm_night",
        "disarmed": "alarm_disarm",
    },
    "cover": {"closed": "close_cover", "open": "open_cover"},
    "lock": {"locked": "lock", "unlocked": "unlock"},
    "valve": {"closed": "close_valve", "open": "open_valve"},
}
_UNSECURED = ("open", "unlocked", "disarmed")
#: The shares of a policy's time that a shortened wait is tried with.
_SHARES = (0.8, 0.4)
#: The most instances of a policy that a new automation covers.
MOST_INSTANCES = 100

type Setting = tuple[Field, str]


def syntheses(
    analysis: AnalysisContext, instances: Sequence[Instance]
) -> Iterator[Sequence[Edit]]:
    """Yield edits that may keep a policy, the smallest first."""
    found = [each for each in omissions(analysis, instances) if each.finding.is_told]
    usual = analysis.once(usual_answers, tuple(instances))
    late = {path: None for each in found if each.is_late for path in each.answers}
    left_out = [each for each in found if not each.answers]
    if left_out and not late:
        for path in usual:
            if not _unsecures(analysis, path, instances):
                yield from _more_triggers(analysis, path, left_out)
    for share in _SHARES if late and not left_out else ():
        seconds = share * min(each.instance.tolerance for each in found)
        by_rule = group_by(late, lambda path: path.rule).values()
        yield from product(*(_shorter_waits(paths, seconds) for paths in by_rule))
    # Where an answer is late or has conditions, a second one would overrule it.
    if len(left_out) == len(found):
        yield from _new_automation(analysis, instances, {o.origin for o in found})


def _unsecures(
    analysis: AnalysisContext, path: EntryPath, instances: Sequence[Instance]
) -> bool:
    """Return whether a path may unlock, open or disarm without a policy's demand."""
    demanded = {_remedy(analysis, each) for each in instances[:MOST_INSTANCES]}
    return any(
        (field, state) not in demanded
        for field, writes in analysis.writes[path.start].items()
        for state in _UNSECURED
        if state in _ACTIONS.get(domain_of(field), ())
        and field.name == fields.RAW_STATE
        and any(same(w.value, Const(state)) is not FALSE for w in writes)
    )


def _more_triggers(
    analysis: AnalysisContext, path: EntryPath, left_out: Sequence[Omission]
) -> Iterator[list[Edit]]:
    """Yield the edit that adds a trigger like a path's own, for more sensors."""
    trigger = path.start.origin
    sensors = [element_of(o.origin) for o in left_out if isinstance(o.origin, Field)]
    if "entity_id" in trigger and len(sensors) == len(left_out):
        new = {**trigger, "entity_id": _one_or_list(sensors)}
        advice = f"add this trigger for {listed(map(analysis.home.name, sensors))}"
        yield [Rewrite(path.rule, [adding(trigger, new, advice, before=False)])]


def _shorter_waits(paths: Sequence[EntryPath], seconds: float) -> list[Rewrite]:
    """Return the edits that shorten the `for`s of one rule's paths, or a delay."""
    seconds -= seconds % (60 if seconds >= 60 else 1)
    rule = paths[0].rule
    held = (p.start.origin for p in paths if (p.trigger.hold or 0) > seconds)
    triggers = {id(trigger): trigger for trigger in held if "for" in trigger}
    options = [
        [_shortened(trigger, "for", seconds) for trigger in triggers.values()],
        *([_shortened(step, "delay", seconds)] for step in _delays(rule.origin)),
    ]
    return [Rewrite(rule, edits) for edits in options if edits]


def _shortened(node: Mapping[str, Any], key: str, seconds: float) -> NodeEdit:
    advice = f"shorten the `{key}` to {duration(seconds)}"
    return setting(node, {key: _hours_minutes_seconds(seconds)}, advice)


def _new_automation(
    analysis: AnalysisContext, instances: Sequence[Instance], left_out: set[Formula]
) -> Iterator[list[Edit]]:
    """Yield an automation that answers some origins, if every instance has a remedy."""
    own = [
        each
        for each in instances
        if controls(analysis, each) and not left_out.isdisjoint(origins(analysis, each))
    ]
    if len(own) > MOST_INSTANCES:
        return
    steps = []
    for remedy, alike in group_by(own, lambda i: _remedy(analysis, i)).items():
        if remedy is None:
            return
        field, state = remedy
        action = f"{domain_of(field)}.{_ACTIONS[domain_of(field)][state]}"
        steps.append(
            GuardedAction(_any_broken(analysis, alike), action, element_of(field))
        )
    ordered = {
        o: None for each in own for o in origins(analysis, each) if o in left_out
    }
    triggers = [_trigger(analysis, origin, own) for origin in ordered]
    policy = own[0].policy
    if all(triggers):
        yield [
            NewAutomation(
                key=f"keep_{policy.id}",
                alias=f"Keep the policy: {policy.name or policy.id}",
                triggers=[*_joined([*filter(None, triggers)])],
                steps=steps,
                location=policy.location,
            )
        ]


def _remedy(analysis: AnalysisContext, instance: Instance) -> Setting | None:
    """Return a state of one device in which a policy holds, whatever else is so.

    It unlocks, opens or disarms only if that is all that the policy asks for.
    """
    asked, given = analysis.fields(instance.fails), analysis.fields(instance.when)
    devices = controls(analysis, instance)
    wanted = [field for field in devices if field in asked and field not in given]
    options = [
        (field, state)
        for field in wanted or devices
        if field.name == fields.RAW_STATE
        for state in _ACTIONS.get(domain_of(field), ())
        if not analysis.solver.satisfiable(
            analysis.root.set({field: Const(state)}).value(instance.unsafe)
        )
    ]
    secure = [(field, state) for field, state in options if state not in _UNSECURED]
    is_demanded = len(wanted) == 1 and [*{*asked} - {*given}] == wanted
    return next(iter(secure or (options if is_demanded else ())), None)


def _any_broken(analysis: AnalysisContext, instances: Sequence[Instance]) -> Formula:
    """Return whether any of some instances is broken, with shared tests said once."""
    parts = [conjuncts(each.unsafe) for each in instances]
    shared = [test for test in parts[0] if all(test in each for each in parts)]
    rest = (all_of(test for test in each if test not in shared) for each in parts)
    tests = [*conjuncts(all_of([any_of(rest), *shared]))]
    states = (f for f in analysis.fields(all_of(tests)) if f.name == fields.RAW_STATE)
    available = all_of(map(is_available, states))
    for test in [*tests]:  # Leave out what the other tests imply.
        others = [each for each in tests if each is not test]
        fails = all_of([available, *others, negate(definitely(test))])
        if not analysis.solver.satisfiable(analysis.root.value(fails)):
            tests = others
    return all_of(tests)


def _trigger(
    analysis: AnalysisContext, origin: Formula, instances: Sequence[Instance]
) -> dict[str, Any] | None:
    """Return the trigger for a sensor or a time of day, if there is a plain one."""
    if not isinstance(origin, Field):
        if isinstance(origin, Const) and (time := number(origin.value)) is not None:
            return {"trigger": "time", "at": _hours_minutes_seconds((time - 1) % DAY)}
        events = [node.unit for node in walk(origin) if isinstance(node, Clock)]
        return {"trigger": "sun", "event": events[0]} if len(events) == 1 else None
    trigger: dict[str, Any] = {"trigger": "state", "entity_id": element_of(origin)}
    if origin is not reading(element_of(origin)):
        return trigger | {"attribute": origin.name.removeprefix(fields.ATTRIBUTE)}
    root, states = analysis.root, analysis.home.domain(origin).states or ()
    broken = any_of(
        root.value(each.unsafe)
        for each in instances
        if origin in analysis.fields(each.unsafe)
    )
    kept = negate(definitely(broken))
    harmful = [
        state
        for state in states
        if any(
            analysis.solver.satisfiable(
                root.set({origin: Const(other)}).value(kept),
                root.set({origin: Const(state)}).value(broken),
            )
            for other in states
        )
    ]
    if len(harmful) != 1:
        return trigger | {"not_to": sorted(fields.NO_VALUE)}
    tolerance = min(each.tolerance for each in instances)
    trigger["to"] = harmful[0]
    if instances[0].policy.severity != "critical" and tolerance >= 120:
        trigger["for"] = _hours_minutes_seconds(tolerance * _SHARES[0] // 60 * 60)
    return trigger


def _joined(triggers: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield triggers, with those that differ only in their entity as one."""
    groups = group_by(triggers, lambda each: repr(each | {"entity_id": ""}))
    for first, *others in groups.values():
        sensors = [each.get("entity_id", "") for each in (first, *others)]
        yield first | {"entity_id": sensors} if others else first


def _one_or_list(items: list[str]) -> str | list[str]:
    return items if items[1:] else items[0]


def _hours_minutes_seconds(seconds: float) -> str:
    return f"{clock_time(seconds)}:00"[:8]


def _delays(node: object) -> Iterator[Mapping[str, Any]]:
    """Yield the `delay` steps in some YAML."""
    if isinstance(node, Mapping) and "delay" in node:
        yield node
    elif isinstance(node, Mapping | list):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from _delays(child)
