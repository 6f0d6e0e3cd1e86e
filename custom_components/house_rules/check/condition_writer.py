"""Writes the Home Assistant conditions that a proposed fix adds to an automation."""

from collections.abc import Mapping
from typing import Any

from homeassistant.const import WEEKDAYS

from ..analysis.report.wording import clock_time
from ..analysis.rules import element_of, is_entity
from ..compiler import automation_syntax as syntax
from ..compiler.effects import action_effects
from ..logic import build, fields
from ..logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    And,
    Apply,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Or,
)
from ..logic.rewrite import rewriter
from ..model.configuration import Yaml
from ..model.credentials import is_credential
from ..model.inventory import Inventory

type Condition = dict[str, Any]


class _NotExpressible(Exception):
    """Raised when no state, numeric state, time or sun condition expresses a test."""


def as_conditions(test: Formula) -> list[Condition]:
    """Return conditions that are equivalent to a test, or [] if there are none.

    They are equivalent only while every entity has a value.
    """
    try:
        condition = _condition(rewriter(_assuming_values)(test), True)
    except _NotExpressible:
        return []
    return _conjuncts(condition)


def _conjuncts(condition: Condition) -> list[Condition]:
    if condition["condition"] != "and":
        return [condition]
    return [each for part in condition["conditions"] for each in _conjuncts(part)]


def guard_for(step: Yaml, inventory: Inventory) -> Condition | None:
    """Return the `house_rules.allows` condition for a step, if it can have one."""
    target, data = (step.get(key) or {} for key in ("target", "data"))
    action = syntax.action_of(step)
    match syntax.kind_of(step):
        case "scene":
            action, target = "scene.turn_on", {"entity_id": step["scene"]}
        case "device" if plain := action_effects.device_action(step, inventory):
            action, target, data = plain[0], {"entity_id": plain[1]}, plain[2]
        case "call_service" if not str(action).startswith("script."):
            data = data or step.get("data_template")
            if "entity_id" in step and isinstance(target, Mapping):
                target = {**target, "entity_id": step["entity_id"]}
        case _:
            return None
    # Leave out credentials. A lock's code stays: a lock refuses one that does not fit.
    if isinstance(data, Mapping) and not str(action).startswith("lock."):
        data = {k: v for k, v in data.items() if not is_credential(str(k))}
    options = {"action": action, "target": target, "data": data}
    given = {key: value for key, value in options.items() if value}
    return {"condition": syntax.ALLOWS, "options": given}


def _assuming_values(node: Formula) -> Formula:
    match node:
        case Known():
            return TRUE
        case Compare("in", _, Const(fields.NO_VALUE)):
            return FALSE
        case IfElse(_, then, otherwise) if UNKNOWN in (then, otherwise):
            return otherwise if then is UNKNOWN else then
        case Apply("number" | "text" | "parsed", (Field() as field,)):
            return field
    return node


def _condition(test: Formula, wanted: bool) -> Condition:
    match test:
        case Not(operand):
            return _condition(operand, not wanted)
        case And(operands) | Or(operands):
            is_and = isinstance(test, And) == wanted
            parts = _windows([_condition(part, wanted) for part in operands], is_and)
            joined = {"condition": "and" if is_and else "or", "conditions": parts}
            return joined if parts[1:] else parts[0]
        case Compare(_, Clock(), _) | Compare(_, _, Clock()):
            return _of_clock(test, wanted)
        case Compare("<=", left, right):
            return _condition(build.compare("<", right, left), not wanted)
    condition = _of_entity(test)
    return condition if wanted else {"condition": "not", "conditions": [condition]}


def _of_entity(test: Formula) -> Condition:
    match test:
        case Compare("==" | "in" as relation, Field() as field, Const(value)) if (
            isinstance(value, tuple) == (relation == "in") and value != ()
        ):
            states = [*value] if isinstance(value, tuple) else [value]
            kind, option = "state", {"state": states if states[1:] else states[0]}
        case Compare("<", Field() as field, Const(int(limit) | float(limit))):
            kind, option = "numeric_state", {"below": limit}
        case Compare("<", Const(int(limit) | float(limit)), Field() as field):
            kind, option = "numeric_state", {"above": limit}
        case _:
            raise _NotExpressible
    if not is_entity(element_of(field)):
        raise _NotExpressible
    attribute = field.name.removeprefix(fields.ATTRIBUTE)
    named = {} if field.name == fields.RAW_STATE else {"attribute": attribute}
    return {"condition": kind, "entity_id": element_of(field), **named, **option}


def _of_clock(test: Compare, wanted: bool) -> Condition:
    match test:
        case Compare("in", Clock("weekday"), Const(tuple(days))):
            names = [day for n, day in enumerate(WEEKDAYS) if (n in days) == wanted]
            return {"condition": "time", "weekday": names}
        case Compare("<", Clock("time"), limit):
            key = "before" if wanted else "after"
        case Compare("<=", limit, Clock("time")):
            key = "after" if wanted else "before"
        case _:
            raise _NotExpressible
    match limit:
        case Const(int(seconds)):
            return {"condition": "time", key: f"{clock_time(seconds)}:00"[:8]}
        case Clock("sunrise" | "sunset" as event):
            return {"condition": "sun", key: event}
    raise _NotExpressible


def _windows(parts: list[Condition], is_and: bool) -> list[Condition]:
    """Join an `after` and a `before` into one window, where that means the same."""
    times = [p for p in parts if p["condition"] == "time" and len(p) == 2]
    after = next((p for p in times if "after" in p), None)
    before = next((p for p in times if "before" in p), None)
    if not after or not before or (after["after"] < before["before"]) != is_and:
        return parts
    return [after | before, *(part for part in parts if part not in (after, before))]
