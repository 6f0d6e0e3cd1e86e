"""The types of entities' attributes."""

from collections.abc import Mapping
from typing import Any, Literal

from ..logic.functions import number

type AttributeType = Literal["NUMBER", "TEXT", "TEST", "LIST"]


def _each(
    kind: AttributeType, domain: str, names: str
) -> dict[tuple[str, str], AttributeType]:
    return {(domain, name): kind for name in names.split()}


#: By domain and name, the types that Home Assistant itself fixes.
FIXED = {
    **_each("LIST", "zone", "persons"),
    **_each("LIST", "group", "entity_id"),
    **_each("LIST", "input_select", "options"),
    **_each("NUMBER", "automation", "current"),
    **_each("NUMBER", "climate", "current_temperature temperature"),
    **_each("NUMBER", "cover", "current_position current_tilt_position"),
    **_each("NUMBER", "fan", "percentage"),
    **_each("NUMBER", "light", "brightness color_temp_kelvin"),
    **_each("NUMBER", "media_player", "volume_level"),
    **_each("NUMBER", "script", "current"),
    **_each("NUMBER", "sun", "azimuth elevation"),
    **_each("NUMBER", "weather", "humidity temperature wind_speed"),
    **_each("TEST", "media_player", "is_volume_muted shuffle"),
    **_each("TEST", "sun", "rising"),
    **_each("TEXT", "sun", "next_dawn next_dusk next_noon next_rising next_setting"),
    **_each("TEXT", "calendar", "start_time end_time"),
    **_each("TEXT", "timer", "duration remaining finishes_at"),
}


def types_of(attributes: Mapping[str, Any]) -> dict[str, AttributeType]:
    """Return the types that some live attributes show.

    Text counts only if it is a number, since a word may stand in for a missing value.
    """
    kinds = {str(name): _type_of(value) for name, value in attributes.items()}
    return {name: kind for name, kind in kinds.items() if kind}


def _type_of(value: Any) -> AttributeType | None:
    match value:
        case bool():
            return "TEST"
        case int() | float():
            return "NUMBER"
        case list():
            return "LIST"
        case str() if number(value) is not None:
            return "TEXT"
    return None
