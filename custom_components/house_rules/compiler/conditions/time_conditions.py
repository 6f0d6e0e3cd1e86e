"""Translates the `time` and `sun` conditions."""

from typing import Any

from ...logic import build
from ...logic.formula import FALSE, TRUE, Clock, Const, Formula, Opaque
from ...model.configuration import Yaml
from ...model.errors import ConfigError, closest
from ...model.yaml_values import parse_duration, parse_weekdays, time_of_day
from ..jinja.number_comparisons import TIME, numeral
from ..jinja.scope import Scope
from ..jinja.symbols import StateOf, Untranslatable, branch

_SUN_EVENTS = ("sunrise", "sunset")


def on_weekdays(raw: Any) -> Formula:
    """Return whether today is one of some days. With none given, it is true."""
    if raw is None:
        return TRUE
    return build.compare("in", Clock("weekday"), Const(parse_weekdays(raw)))


def time_in(scope: Scope, entity_id: str) -> Formula:
    """Return the time of day that an entity holds."""
    state = StateOf(Const(entity_id))
    if entity_id.startswith("sensor."):
        # Its state is a moment in UTC, and a formula cannot know the local time zone.
        if scope.policy:
            raise Untranslatable
        return Opaque("value", "{# local time #}", ("v0",), (scope.state(state),))
    return build.apply("time_of_day", scope.state(state))


def _bound(scope: Scope, raw: Any) -> Formula:
    if (seconds := time_of_day(raw)) is not None:
        return Const(seconds)
    if str(raw).lower().startswith(("input_datetime.", "time.", "sensor.")):
        return time_in(scope, str(raw).lower())
    hint = ": put it in quotes" if isinstance(raw, int) else ""
    raise ConfigError(f"'{raw}' is not a time of day{hint}", at=raw)


def time_condition(raw: Yaml, scope: Scope) -> Formula:
    """Return the meaning of `condition: time`."""
    after, before = (
        None if raw.get(key) is None else _bound(scope, raw[key])
        for key in ("after", "before")
    )
    begun = build.compare(">=", TIME, after) if after else TRUE
    unfinished = build.compare("<", TIME, before) if before else TRUE
    window = build.all_of([begun, unfinished])
    if before:
        wraps = build.compare("<=", before, after or Const(0))
        window = build.if_else(wraps, build.any_of([begun, unfinished]), window)
    if not scope.policy:
        for bound in (after, before):
            if bound and not isinstance(bound, Const):
                window = branch(build.known(bound), window, FALSE)
    return build.all_of([window, on_weekdays(raw.get("weekday"))])


def sun_time(event: Any, offset: float) -> Formula:
    """Return the time of day that is some seconds after today's sunrise or sunset."""
    name = str(event).lower()
    if name not in _SUN_EVENTS:
        raise ConfigError(
            f"'{event}' is neither sunrise nor sunset",
            at=event,
            suggestion=closest(event, _SUN_EVENTS),
        )
    moment = Clock("sunrise" if name == "sunrise" else "sunset")
    return build.apply("+", moment, numeral(offset)) if offset else moment


def sun_condition(raw: Yaml, _: Scope) -> Formula:
    """Return the meaning of `condition: sun`."""
    tests = [
        build.compare(
            operator,
            TIME,
            sun_time(raw[key], parse_duration(raw.get(f"{key}_offset", 0))),
        )
        for key, operator in (("after", ">="), ("before", "<"))
        if key in raw
    ]
    events = [str(raw.get(key)).lower() for key in ("after", "before")]
    spans_midnight = events == ["sunset", "sunrise"]
    return build.any_of(tests) if spans_midnight else build.all_of(tests)
