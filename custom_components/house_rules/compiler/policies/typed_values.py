"""Reads durations and conditions as people type them, allowing for YAML pitfalls."""

import re
from collections.abc import Mapping
from copy import copy
from typing import Any

from homeassistant.util import dt as dt_util
from probatio import Invalid

from ...logic.functions import boolean, number, parsed
from ...model.errors import ConfigError
from ...model.yaml_nodes import descendants
from ...model.yaml_values import is_template, parse_duration
from .template_checks import CURLY_QUOTES, check_expression, check_template
from .validation import shown, within

_SECONDS_IN = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+),? ?")
_NOTES = ("alias", "note")
_NESTED = ("condition", "conditions", "and", "or", "not")
_NUMBERS = ("above", "below")


def duration(raw: Any) -> float:
    """Return the seconds in one of Home Assistant's durations, "1h 30m" or "PT90M"."""
    amounts = raw.values() if isinstance(raw, Mapping) else [raw]
    if any(isinstance(amount, bool | None) for amount in amounts):
        raise Invalid("expected a duration, such as \"00:05:00\" or '5 minutes'")
    if (seconds := parse_duration(_in_seconds(raw) or raw)) < 0:
        raise Invalid("a duration cannot be negative")
    return seconds


def _in_seconds(raw: Any) -> str | None:
    """Return a duration that names its units in words or in ISO 8601."""
    text = " ".join(raw.lower().split()) if isinstance(raw, str) else ""
    if re.fullmatch(r"p(\d{1,6}d)?(t(\d{1,9}[hms])+)?", text) and text != "p":
        span = dt_util.parse_duration(text.upper())
        return None if span is None else str(span.total_seconds())
    parts = _AMOUNT.findall(text)
    has_units = all(unit in _SECONDS_IN for _, unit in parts)
    if not parts or not has_units or _AMOUNT.sub("", text):
        return None
    return str(sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts))


def refuse_curly_quotes(value: Any) -> None:
    """Refuse text in curly quotes, which YAML keeps as part of the value."""
    if isinstance(value, str) and {value[:1], value[-1:]} <= CURLY_QUOTES:
        cause = f"{value[:60]} is in curly quotes: use straight ones"
        raise ConfigError(cause, at=value)


def condition_as_meant(raw: Any) -> Any:
    """Return conditions with their values in the form that Home Assistant expects.

    A value that would silently mean something else raises a `ConfigError`.
    """
    if isinstance(raw, list):
        return list(map(condition_as_meant, raw))
    if isinstance(raw, str):
        check_expression(raw)
    if not isinstance(raw, Mapping):
        return raw
    meant: Any = copy(raw)  # A copy keeps its location.
    for key, value in raw.items():
        with within(key, raw):
            try:
                meant[key] = _option(key, value, raw)
            except Invalid as error:
                cause = f"'{key}' cannot be {shown(value)}: {error.msg}"
                raise ConfigError(cause) from None
    above, below = (number(raw.get(key)) for key in _NUMBERS)
    if above is not None and below is not None and above >= below:
        cause = f"No number is both above {above:g} and below {below:g}"
        raise ConfigError(
            f"{cause}. For either, write two conditions under 'or'", at=raw
        )
    return meant


def _option(key: Any, value: Any, condition: Mapping[Any, Any]) -> Any:
    if key in _NOTES or (value is None and key == "options"):
        return value
    if value is None and not (key == "state" and "attribute" in condition):
        raise Invalid("give it a value, or leave it out")
    if key in _NUMBERS and isinstance(value, bool):
        raise Invalid("expected a number")
    if key == "value_template" and condition.get("condition") == "template":
        return condition_as_meant(value)
    if key == "options" or (key in _NESTED and not _is_name(value)):
        return condition_as_meant(value)
    parts = [*descendants(value)]
    for part in parts:
        (check_template if is_template(part) else refuse_curly_quotes)(part)
    if key == "for" and not any(map(is_template, parts)):
        return duration(value)
    if key == "state" and "attribute" in condition:
        values = value if isinstance(value, list) else [value]
        return [*values, *(other for v in values for other in _other_readings(v))]
    return value


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[\w.]+", value))


def _other_readings(value: Any) -> list[Any]:
    """Return what an attribute's value may have been with quotes, or without them."""
    if isinstance(value, bool):
        return ["on" if value else "off"]
    if isinstance(value, str) and (spelt := parsed(value)) != value:
        return [spelt]
    return []


def is_disabled(raw: Any) -> bool:
    """Return whether a formula is a condition that is switched off."""
    return (
        isinstance(raw, Mapping)
        and "condition" in raw
        and boolean(raw.get("enabled")) is False
    )
