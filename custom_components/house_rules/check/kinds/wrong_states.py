"""Tells the states that an entity never has, and what was probably meant."""

from dataclasses import dataclass
from difflib import get_close_matches

from homeassistant.const import STATE_HOME, STATE_NOT_HOME

from ...analysis.report.wording import listed
from ...analysis.unknown_names import meant_state
from ...logic.fields import NO_VALUE
from ...model.domain_states import domain_of
from ...model.inventory import Entity, Inventory
from ...model.yaml_values import is_template

_TRACKED = ("person", "device_tracker")
_HVAC_ACTIONS = ("cooling", "defrosting", "drying", "heating", "idle", "preheating")
#: What people write for a person's state, and no zone is likely to be called.
_PRESENCE = {
    **dict.fromkeys(("home", "on", "zone.home"), STATE_HOME),
    **dict.fromkeys(("not_home", "not home", "not-home", "nothome"), STATE_NOT_HOME),
    **dict.fromkeys(("away", "off"), STATE_NOT_HOME),
}


@dataclass(frozen=True, slots=True)
class WrongState:
    """A state that an entity never has."""

    #: Such as "Hall is never 'On', only on or off".
    problem: str
    meant: str | None
    #: The attribute that does have that value.
    attribute: str | None = None
    #: The states that it stands for, as `armed` does, or a thermostat's `on`.
    sorts: tuple[str, ...] = ()


def wrong_state(entity_id: str, state: str, inventory: Inventory) -> WrongState | None:
    """Return what is wrong with a state of an entity, if it surely never has it."""
    entity = inventory.entities.get(entity_id, Entity(id=entity_id, name=entity_id))
    states, never = domain_of(entity).states, f"{entity.name} is never '{state}'"
    if state in NO_VALUE or state in (states or ()):
        return None
    # A charger may really say "Available" or "Unavailable".
    is_free = states is None and state.lower() in NO_VALUE
    for word in get_close_matches(state.lower(), NO_VALUE, 1, 0.85):
        if word[0] == state[0].lower() and not is_free:
            return WrongState(f"{never}, which is spelt '{word}'", word)
    if entity.domain in _TRACKED:
        meant = _presence(state, inventory)
        only = (
            f"{never}, only {STATE_HOME}, {STATE_NOT_HOME} or the name of another zone"
        )
        is_zone = meant not in (STATE_HOME, STATE_NOT_HOME)
        problem = f"{never}, since that zone is called '{meant}'" if is_zone else only
        return WrongState(problem, meant) if meant else None
    if states is None or entity.domain == "input_select":  # Its options may be set.
        return None
    if entity.domain == "climate" and state in _HVAC_ACTIONS:
        problem = f"{never}, which is a value of its attribute `hvac_action`"
        return WrongState(problem, None, attribute="hvac_action")
    sorts = [each for each in states if each.startswith(f"{state}_")]
    if state == "on" and "off" in states:
        sorts = [each for each in states if each != "off"]
    only = f"{never}, only {listed(states, 'or')}"
    return WrongState(only, meant_state(state, states), sorts=tuple(sorts))


def _presence(state: str, inventory: Inventory) -> str | None:
    """Return the state of a person that was meant, if a text is not one itself."""
    if state in (STATE_HOME, STATE_NOT_HOME):
        return None
    zones = [
        entity
        for entity in inventory.entities.values()
        if entity.domain == "zone"
        and entity.id not in ("zone.home", entity.name)
        and not is_template(entity.name)
    ]
    if any(zone.name == state for zone in zones):
        return None
    word = state.lower()
    alike = (
        z.name for z in zones if word in (z.name.lower(), z.id, z.id[len("zone.") :])
    )
    return next(alike, _PRESENCE.get(word))
