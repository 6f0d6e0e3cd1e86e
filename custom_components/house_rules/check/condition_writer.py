"""Writes conditions: for a formula, where plain ones can say it, and for a step."""

from collections.abc import Mapping
from typing import Any

from homeassistant.const import WEEKDAYS

from ..analysis.report.wording import clock_time
from ..analysis.rules import element_of, is_entity
from ..compiler import automation_syntax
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


class _Unsayable(Exception):
    """No plain condition says this."""


def as_conditions(test: Formula) -> list[Condition]:
    """Return conditions that mean a test while every entity has a value, if any do."""
    try:
        condition = _condition(rewriter(_assuming_values)(test), True)
    except _Unsayable:
        return []
    return (
        [*condition["conditions"]] if condition["condition"] == "and" else [condition]
    )


def guard_for(step: Yaml, inventory: Inventory) -> Condition | None:
    """Return the condition that the policies allow a step, if it can be asked."""
    target, data = (step.get(key) or {} for key in ("target", "data"))
    action = automation_syntax.action_of(step)
    match automation_syntax.kind_of(step):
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
    # Only a lock's code bears on what an action does: one that does not fit is refused.
    if isinstance(data, Mapping) and not str(action).startswith("lock."):
        data = {k: v for k, v in data.items() if not is_credential(str(k))}
    options = {"action": action, "target": target, "data": data}
    given = {key: value for key, value in options.items() if value}
    return {"condition": automation_syntax.ALLOWS, "options": given}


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
            every = isinstance(test, And) == wanted
            parts = _windows([_condition(part, wanted) for part in operands], every)
            joined = {"condition": "and" if every else "or", "conditions": parts}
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
            raise _Unsayable
    if not is_entity(element_of(field)):
        raise _Unsayable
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
            raise _Unsayable
    match limit:
        case Const(int(seconds)):
            return {"condition": "time", key: f"{clock_time(seconds)}:00"[:8]}
        case Clock("sunrise" | "sunset" as event):
            return {"condition": "sun", key: event}
    raise _Unsayable


def _windows(parts: list[Condition], every: bool) -> list[Condition]:
    """Join an `after` and a `before` into one window, where that means the same."""
    after, before = (
        next(
            (
                p
                for p in parts
                if p.keys() == {"condition", key} and p["condition"] == "time"
            ),
            None,
        )
        for key in ("after", "before")
    )
    if not after or not before or (after["after"] < before["before"]) != every:
        return parts
    return [after | before, *(part for part in parts if part not in (after, before))]
