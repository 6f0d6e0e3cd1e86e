"""Turns a witness's states into a simulation's, and adds the entities they need."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from homeassistant.util import slugify

from ...analysis.report.findings import States, Witness
from ...analysis.solver.candidates import OTHER_TEXT
from ...logic import fields
from ...logic.functions import number
from ...model.configuration import Configuration
from ...model.inventory import Area, Entity

#: What a sensor reads if the witness does not care. Many templates need a number.
_SOME_READING = "1"
#: For each default state of an entity, its opposite.
_OPPOSITES = {"off": "on", "closed": "open", "locked": "unlocked", "not_home": "home"}


def valid_id(entity_id: str) -> str:
    """Return an entity's id, made valid if it is a placeholder: `light.(area hall)`."""
    domain, _, name = entity_id.partition(".")
    return f"{domain}.{slugify(name)}" if name.startswith("(") else entity_id


def to_states(states: States) -> dict[str, dict[str, Any]]:
    """Return a witness's states in the form that `SimulatedHome` takes."""
    result = {}
    for entity_id, values in states.items():
        found: dict[str, Any] = {
            name.removeprefix(fields.ATTRIBUTE): [*v] if isinstance(v, tuple) else v
            for name, v in values.items()
        }
        if "state" in found:
            found["state"] = _state(entity_id, found["state"])
        result[valid_id(entity_id)] = found
    return result


def _state(entity_id: str, value: Any) -> str:
    amount = number(value)
    if entity_id.startswith("counter.") and amount is not None:
        return str(int(amount))
    return "unknown" if value is None else str(value)


def start_states(
    witness: Witness, entity_ids: Iterable[str]
) -> dict[str, dict[str, Any]]:
    """Return a witness's initial states. Every sensor in `entity_ids` gets one."""
    start: dict[str, dict[str, Any]] = {
        key: {"state": _SOME_READING} for key in entity_ids if key.startswith("sensor.")
    }
    for key, found in to_states(witness.start).items():
        lit = key.startswith("light.") and found.get("brightness") is not None
        start[key] = start.get(key, {"state": "on"} if lit else {}) | found
    for event in witness.events:
        for key, found in to_states(event.states).items():
            first = start.setdefault(key, {})
            if event.type == "wait" and found.get("state") in _OPPOSITES:
                # If it were so already, there would be nothing to wait for.
                first.setdefault("state", _OPPOSITES[found["state"]])
            # A numeric entity that starts with no number must be unavailable.
            is_numeric = number(found.get("state")) is not None
            if first.get("state") in OTHER_TEXT and is_numeric:
                first["state"] = "unavailable"
    return start


def with_placeholders(home: Configuration, entity_ids: Iterable[str]) -> Configuration:
    """Return a home with a placeholder entity for each target of unknown members."""
    inventory, groups = home.inventory, dict(home.groups)
    entities, areas = dict(inventory.entities), dict(inventory.areas)
    for entity_id in entity_ids:
        kind, _, name = entity_id.partition(".(")[2].removesuffix(")").partition(" ")
        key = valid_id(entity_id)
        where: dict[str, Any] = {}
        match kind:
            case "":
                continue
            case "area" | "device":
                where[kind] = name
            case "entity":
                where["registry_id"] = name
            case "label":
                where["labels"] = frozenset({name})
            case "floor":
                areas[key] = Area(id=key, name=key, floor=name)
                where = {"area": key, "floor": name}
            case "group":
                groups[f"group.{name}"] = (*groups.get(f"group.{name}", ()), key)
        label = f"each {key.partition('.')[0].replace('_', ' ')} of the {kind} {name}"
        entities[key] = Entity(id=key, name=label, **where)
    inventory = replace(inventory, entities=entities, areas=areas)
    return replace(home, inventory=inventory, groups=groups)
