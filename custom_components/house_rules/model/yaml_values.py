"""Reads lists, entities, times and durations in each form that YAML may give them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import time
from typing import Any

from homeassistant.const import MAJOR_VERSION, MINOR_VERSION, WEEKDAYS
from homeassistant.core import valid_entity_id
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.template import is_template_string
from homeassistant.util import dt as dt_util
from probatio import Invalid

from ..logic.functions import boolean
from .configuration import Yaml
from .errors import ConfigError, closest
from .inventory import Inventory

DAY = 86400
#: What a target selects by. Its `exclude` has the same keys.
TARGET_KEYS = ("entity_id", "device_id", "area_id", "floor_id", "label_id")
EXCLUDE = "exclude"
#: The installed Home Assistant. Where releases differ, YAML is read as it reads it.
RELEASE = (MAJOR_VERSION, MINOR_VERSION)
SECONDS_IN = {
    "days": DAY,
    "hours": 3600,
    "minutes": 60,
    "seconds": 1,
    "milliseconds": 0.001,
}


def as_list(raw: Any) -> list[Any]:
    """Return a list, however one was written."""
    if raw is None:
        return []
    return list(raw) if isinstance(raw, list | tuple) else [raw]


def is_template(raw: object) -> bool:
    """Return whether a value is text with Jinja in it."""
    return isinstance(raw, str) and is_template_string(raw)


def is_enabled(raw: object) -> bool:
    """Return whether a trigger, condition or step is not plainly switched off."""
    return not isinstance(raw, Mapping) or boolean(raw.get("enabled")) is not False


def lift_options(raw: Yaml) -> dict[str, Any]:
    """Return a trigger or condition with its `options` moved to the top level."""
    flat = dict(raw)
    if isinstance(flat.get("options"), Mapping | None):
        flat |= flat.pop("options", None) or {}
    return flat


def split_ids(raw: Any) -> list[str]:
    """Return the ids in a list, or in text with commas."""
    items = raw.split(",") if isinstance(raw, str) else as_list(raw)
    return [str(item).strip() for item in items]


def resolve_entity(name: object, inventory: Inventory) -> str | None:
    """Return the entity id for an entity id or a registry id, if it is known."""
    text = str(name).lower()
    if valid_entity_id(text):
        return text
    entities = inventory.entities.values()
    return next((entity.id for entity in entities if entity.registry_id == text), None)


def parse_duration(raw: Any) -> float:
    """Return the seconds in a number, "HH:MM", "HH:MM:SS" or a mapping of units."""
    for unit in raw if isinstance(raw, Mapping) else ():
        if unit not in SECONDS_IN:
            cause = f"'{unit}' is not a unit of time"
            raise ConfigError(cause, at=raw, suggestion=closest(unit, SECONDS_IN))
    with suppress(Invalid, ValueError, OverflowError):
        if abs(seconds := float(cv.time_period(raw).total_seconds())) <= 1e13:
            return seconds
    advice = "write \"HH:MM:SS\", or units such as 'minutes: 5'"
    raise ConfigError(f"'{raw}' is not a duration: {advice}", at=raw)


def time_of_day(raw: object) -> int | None:
    """Return the seconds since midnight in "HH:MM" or "HH:MM:SS", if it is one."""
    try:
        moment = raw if isinstance(raw, time) else dt_util.parse_time(str(raw))
    except OverflowError:
        return None
    if moment is None:
        return None
    return moment.hour * 3600 + moment.minute * 60 + moment.second


def parse_weekdays(raw: Any) -> tuple[int, ...]:
    """Return the numbers of some days of the week. Monday is 0."""
    for day in as_list(raw):
        if day not in WEEKDAYS:
            raise ConfigError(
                f"'{day}' is not a day of the week",
                at=day,
                suggestion=closest(str(day)[:3], WEEKDAYS),
            )
    return tuple(sorted({WEEKDAYS.index(day) for day in as_list(raw)}))
