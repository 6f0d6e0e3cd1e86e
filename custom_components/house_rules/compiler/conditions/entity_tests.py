"""The tests of one entity that conditions and triggers share."""

from collections.abc import Mapping
from typing import Any

from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Field, Formula
from ...logic.functions import number
from ...model.errors import ConfigError
from ...model.yaml_values import SECONDS_IN, is_template, parse_duration, resolve_entity
from ..jinja.comparisons import compare
from ..jinja.datetimes import NOW
from ..jinja.number_comparisons import compare_numbers, numeral
from ..jinja.operators import as_number, as_text, is_parsed
from ..jinja.scope import Scope
from ..jinja.symbols import (
    NONE,
    Nothing,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    branch,
    constant,
    lower,
    map_cases,
    scalar,
)
from ..jinja.templates import translate_data
from ..jinja.value_kinds import kind_of

_THRESHOLD_DOMAINS = ("input_number.", "number.", "sensor.", "zone.")
_IN_ZONES = fields.ATTRIBUTE + "in_zones"


def watched(scope: Scope, state: StateOf, attribute: object) -> Symbol:
    """Return an entity's state, or the attribute that is named in its place."""
    if attribute is None:
        return scope.state(state)
    return scope.maybe_missing(state.read(f"{fields.ATTRIBUTE}{attribute}"), NONE)


def duration(raw: Any, scope: Scope) -> Formula:
    """Return the seconds in a duration that may have templates in it."""
    if isinstance(raw, Mapping) and any(map(is_template, raw.values())):
        parse_duration(dict.fromkeys(raw, 0))
        total: Formula = Const(0)
        for unit, amount in raw.items():
            value = as_number(lower(translate_data(amount, scope)))
            part = build.apply("*", value, Const(SECONDS_IN[unit]))
            total = part if total is Const(0) else build.apply("+", total, part)
        return total
    if not is_template(raw):
        return numeral(parse_duration(raw))
    return scalar(map_cases(_seconds, translate_data(raw, scope)))


def _seconds(value: Symbol) -> Formula:
    if isinstance(value, Formula) and kind_of(value) == "number":
        return value
    if isinstance(value, Span):
        return value.seconds
    return numeral(parse_duration(constant(value)))


def unchanged_for(scope: Scope, state: StateOf, seconds: Formula) -> Formula:
    """Return whether an entity's state has been unchanged for at least `seconds`."""
    if seconds is Const(0):
        return TRUE
    due = build.apply("+", scope.last_changed(state), seconds)
    return build.compare(">=", NOW, due)


def in_range(scope: Scope, value: Symbol, above: Any, below: Any) -> Formula:
    """Return whether a value lies strictly between a `numeric_state`'s limits."""
    limits = [
        (operator, _limit(scope, raw))
        for operator, raw in (("<", below), (">", above))
        if raw is not None
    ]

    def within(reading: Symbol) -> Formula:
        if isinstance(reading, Nothing):
            return UNKNOWN if scope.policy else FALSE
        tests = [_is_available(scope, reading)]
        for operator, limit in limits:
            bound = limit if isinstance(limit, Const) else as_number(limit)
            sides = as_number(reading), bound
            tests.append(_is_available(scope, limit))
            tests.append(compare_numbers(operator, *sides, policy=scope.policy))
        return build.all_of(tests)

    return scalar(map_cases(within, value))


def _is_available(scope: Scope, value: Symbol) -> Formula:
    """Return a test that makes an unavailable number false, rather than an error."""
    if scope.policy or not isinstance(value, Formula) or kind_of(value) == "number":
        return TRUE
    if isinstance(value, Const) or kind_of(value) == "text" or is_parsed(value):
        return build.compare("not in", as_text(value), Const(fields.NO_VALUE))
    return TRUE


def _limit(scope: Scope, raw: Any) -> Formula:
    if (limit := number(raw)) is not None:
        return numeral(limit)
    if not str(raw).lower().startswith(_THRESHOLD_DOMAINS):
        raise ConfigError(
            f"'{raw}' is neither a number nor an entity that holds one", at=raw
        )
    return scope.state(StateOf(Const(str(raw).lower())))


def in_zone(scope: Scope, state: StateOf, zone: object) -> Formula:
    """Return whether a person or tracker is in a zone."""
    if (zone_id := resolve_entity(zone, scope.inventory)) is None:
        raise Untranslatable
    home = zone_id == "zone.home"
    name = Const("home") if home else Field(Const(zone_id), fields.NAME)
    named = compare(scope, "==", scope.state(state), name)
    zones = state.read(_IN_ZONES)
    listed = build.compare("in", Const(zone_id), zones)
    if scope.policy:
        return build.if_else(build.known(zones), listed, named)
    # Automations mix `zone.home` with the state `home`, and mean the same by both.
    return named if home else branch(build.known(zones), listed, FALSE)
