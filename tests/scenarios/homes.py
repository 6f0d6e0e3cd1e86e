"""Homes for the scenarios' tests."""

from custom_components.house_rules.sandbox.missing_entities import with_missing_entities
from tests.sandbox.conftest import EMPTY

#: It has the room that the manual's `swap` needs.
OF_THE_MANUAL = with_missing_entities(
    EMPTY,
    ["light.utility", "binary_sensor.utility_door", "binary_sensor.utility_motion"],
)


def rule(key, trigger, *actions, more=""):
    """Return an automation as an item of a list, on one line."""
    steps = ", ".join(f"{{{action}}}" for action in actions)
    head = f"id: {key}, alias: {key}, triggers: {{{trigger}}}"
    return f"  - {{{head}, actions: [{steps}], {more}}}\n"


def when(entity_id, state, more=""):
    return f"trigger: state, entity_id: {entity_id}, to: '{state}', {more}"


def turn(entity_id, state):
    return f"action: {entity_id.partition('.')[0]}.turn_{state}, entity_id: {entity_id}"


def home(*rules, more=""):
    return f"automation:\n{''.join(rules)}{more}"


MOTION = "binary_sensor.motion"
HALL = home(
    rule("arrive", when(MOTION, "on"), turn("light.hall", "on")),
    rule("leave", when(MOTION, "off", "for: '00:05:00'"), turn("light.hall", "off")),
)
