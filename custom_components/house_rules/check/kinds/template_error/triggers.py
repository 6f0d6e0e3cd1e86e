"""Which triggers can have started a run, and what each puts in `trigger`."""

from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import nodes

from ....compiler import automation_syntax as syntax
from ....model.yaml_values import as_list, is_enabled, is_template
from .parsed import parsed, path_of
from .places import FiredTrigger

_COMMON = "id idx alias platform description"
_CHANGE = "entity_id from_state to_state"
#: The keys of `trigger`, by the kind of trigger.
KEYS = {
    kind: frozenset(f"{_COMMON} {own}".split())
    for kind, own in {
        "calendar": "event calendar_event offset entity_id",
        "conversation": "sentence details slots device_id satellite_id user_input",
        "event": "event",
        "geo_location": f"{_CHANGE} source zone event",
        "homeassistant": "event",
        "mqtt": "topic payload payload_json qos",
        "numeric_state": f"{_CHANGE} above below for",
        "persistent_notification": "update_type notification",
        "state": f"{_CHANGE} for attribute",
        "sun": "event offset",
        "tag": "event",
        "template": f"{_CHANGE} for",
        "time": "now entity_id",
        "time_pattern": "now",
        "webhook": "webhook_id json data query",
        "zone": f"{_CHANGE} zone event",
    }.items()
}


def fired_triggers(written: Any) -> tuple[FiredTrigger, ...]:
    """Return the triggers of a list that are not disabled."""
    return tuple(
        FiredTrigger(index, str(raw.get("id", index)), syntax.trigger_kind(raw), raw)
        for index, raw in enumerate(syntax.triggers_in(written))
        if is_enabled(raw)
    )


def lacks(trigger: FiredTrigger, key: str) -> bool:
    """Return whether `trigger` surely has no such key after a trigger."""
    return trigger.kind in KEYS and key not in KEYS[trigger.kind] and key not in dir({})


def passes(conditions: Any, trigger: FiredTrigger) -> bool | None:
    """Return whether some conditions pass, or None if a trigger does not decide it."""
    if isinstance(conditions, list):
        return _all(passes(each, trigger) for each in filter(is_enabled, conditions))
    if is_template(conditions):
        template = "trigger" in conditions and parsed(conditions)
        return holds(template.expression, trigger) if template else None
    if not isinstance(conditions, Mapping):
        return None
    kind = conditions.get("condition")
    if kind == "trigger":
        return trigger.id in map(str, as_list(conditions.get("id")))
    if kind == "template":
        return passes(conditions.get("value_template"), trigger)
    if isinstance(kind, list) or is_template(kind):
        return passes(kind, trigger)
    for connective in ("and", "or", "not"):
        if kind == connective or connective in conditions:
            parts = as_list(conditions.get("conditions", conditions.get(connective)))
            outcomes = [passes(each, trigger) for each in filter(is_enabled, parts)]
            if connective == "and":
                return _all(outcomes)
            none = _all(map(_not, outcomes))
            return none if connective == "not" else _not(none)
    return None


def holds(test: nodes.Node | None, trigger: FiredTrigger) -> bool | None:
    """Return whether an expression is true, or None if a trigger does not decide it."""
    match test:
        case nodes.Not(node=inner):
            return _not(holds(inner, trigger))
        case nodes.And(left=left, right=right):
            return _all(holds(side, trigger) for side in (left, right))
        case nodes.Or(left=left, right=right):
            return _not(_all(_not(holds(side, trigger)) for side in (left, right)))
        case nodes.Compare(
            expr=nodes.Const(value=str(key)),
            ops=[
                nodes.Operand(op="in" | "notin" as op, expr=nodes.Name(name="trigger"))
            ],
        ) if trigger.kind in KEYS:
            return (key in KEYS[trigger.kind]) is (op == "in")
        case nodes.Compare(expr=left, ops=[nodes.Operand(op=op, expr=right)]):
            own = {
                "id": trigger.id,
                "idx": str(trigger.index),
                "platform": trigger.kind,
            }
            match path_of(left), op, right:
                case ("trigger", key), "eq" | "ne", nodes.Const() if key in own:
                    return bool(right.value == own[key]) is (op == "eq")
                case ("trigger", key), "in" | "notin", nodes.List() | nodes.Tuple() if (
                    key in own and all(isinstance(i, nodes.Const) for i in right.items)
                ):
                    return (own[key] in right.as_const()) is (op == "in")
    return None


def _not(outcome: bool | None) -> bool | None:
    return None if outcome is None else not outcome


def _all(outcomes: Iterable[bool | None]) -> bool | None:
    seen = {*outcomes}
    return False if False in seen else None if None in seen else True
