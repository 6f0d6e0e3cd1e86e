"""The triggers that fire at times of day."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...analysis.home_protocol import SUN
from ...analysis.report.wording import clock_time, duration
from ...analysis.rules import CLOCK, reading
from ...logic import build
from ...logic.formula import Apply, Clock, Const, Formula
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import (
    DAY,
    as_list,
    parse_duration,
    resolve_entity,
    time_of_day,
)
from ..conditions.time_conditions import on_weekdays, sun_time
from ..jinja.datetimes import PRESENT
from ..jinja.number_comparisons import TIME
from ..jinja.scope import Scope
from ..jinja.symbols import NONE, Symbol, Untranslatable, constant
from ..jinja.templates import translate_data
from .firing import Firing, signed_offset

#: The parts of a time pattern, from the largest, each with how many values it has.
_PATTERN: dict[str, tuple[Formula, int]] = {
    "hours": (Clock("hour"), 24),
    "minutes": (Clock("minute"), 60),
    "seconds": (Apply("%", (TIME, Const(60))), 60),
}
#: For each event, the sun's state, which way from it the night lies, and the seconds of
#: offset in any other direction within which the state stays so.
SUN_POSITIONS = {
    "dawn": ("below_horizon", -1, 20 * 60),
    "dusk": ("below_horizon", 1, 20 * 60),
    "solar_noon": ("above_horizon", 0, 2 * 3600),
    "solar_midnight": ("below_horizon", 0, 2 * 3600),
}


def _shifted(offset: float, moment: str) -> str:
    if not offset:
        return moment
    return f"{duration(abs(offset))} {'after' if offset > 0 else 'before'} {moment}"


def time(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: time`."""
    days = on_weekdays(raw.get("weekday"))
    for at in as_list(constant(translate_data(raw.get("at"), scope))):
        if (seconds := time_of_day(at)) is not None:
            fires = build.all_of([build.compare("==", TIME, Const(seconds)), days])
            variables: dict[str, Symbol] = {"now": PRESENT, "entity_id": NONE}
            yield Firing(f"it is {clock_time(seconds)}", (CLOCK,), fires, variables)
            continue
        options = at if isinstance(at, Mapping) else {"entity_id": at}
        entity_id = resolve_entity(options.get("entity_id"), scope.inventory)
        if entity_id is None:
            raise ConfigError(f"'{at}' is not a time of day", at=raw)
        offset = parse_duration(options.get("offset", 0))
        name = scope.inventory.name(entity_id)
        yield Firing(
            f"it is {_shifted(offset, f'the time in {name}')}",
            (f"at:{entity_id}{offset:+g}",),
            days,
            {"now": PRESENT, "entity_id": Const(entity_id)},
        )


def _pattern_values(raw: Any, count: int) -> tuple[int, ...]:
    text = str(raw)
    if text == "*":
        return tuple(range(count))
    digits = text.removeprefix("/")
    if not digits.isdecimal() or len(digits) > 9 or text.rstrip("0") == "/":
        raise ConfigError(f"'{raw}' is not a time pattern", at=raw)
    return tuple(range(0, count, int(digits))) if text != digits else (int(digits),)


def time_pattern(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: time_pattern`."""
    tests, written, fallback = [], [], "*"
    for key, (part, count) in _PATTERN.items():
        pattern = fallback if raw.get(key) is None else raw[key]
        # Once a unit is given, the smaller ones default to 0 and not to "*".
        fallback = fallback if raw.get(key) is None else "0"
        values = _pattern_values(pattern, count)
        if len(values) != count:
            tests.append(build.compare("in", part, Const(values)))
        written.append(str(pattern))
    description = f"the time matches {':'.join(written)}"
    yield Firing(description, (CLOCK,), build.all_of(tests), {"now": PRESENT})


def sun(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: sun`, `sun.sunrise` and `sun.sunset`."""
    event = str(raw.get("event")).lower()
    offset = signed_offset(raw)
    moment = sun_time(event, offset)
    if offset:  # It may cross midnight.
        moment = build.apply("%", sun_time(event, offset % DAY), Const(DAY))
    yield Firing(
        f"it is {_shifted(offset, event)}",
        (f"sun:{event}{offset + 0.0:+g}",),
        build.compare("==", TIME, moment),
        {"event": Const(event)},
    )


def sun_position(name: str, raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate one of `SUN_POSITIONS`. Only whether the sun is up then is known."""
    offset, (state, towards_night, margin) = signed_offset(raw), SUN_POSITIONS[name]
    if abs(offset) > (2 * 3600 if offset * towards_night > 0 else margin):
        raise Untranslatable
    event = " ".join([str(raw.get("type", "civil")), name] if towards_night else [name])
    yield Firing(
        f"it is {_shifted(offset, event.replace('_', ' '))}",
        (f"sun:{event}{offset + 0.0:+g}",),
        build.compare("==", reading(SUN), Const(state)),
    )
