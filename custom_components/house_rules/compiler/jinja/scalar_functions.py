"""Home Assistant's template functions, filters and tests on single values.

Each takes the scope and then its own arguments, named as Home Assistant names them.
No argument is a `ConditionalSymbol`. To add a function, add it to a table at the end.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from homeassistant.core import valid_entity_id
from homeassistant.util import dt as dt_util
from homeassistant.util import slugify

from ...analysis.rules import Pinned, element_of, payload
from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Field, Formula
from . import dates, datetimes
from .comparisons import compare, is_nothing
from .members import state_of, text_function
from .operators import arithmetic, as_number, as_text, operand, truth, unless_failed
from .scope import Scope
from .symbols import (
    EMPTY,
    NONE,
    UNDEFINED,
    ZERO,
    Fields,
    Instant,
    Nothing,
    Span,
    StateOf,
    Symbol,
    Untranslatable,
    choose,
    constant,
    lift,
    optional,
    scalar,
)
from .value_kinds import is_opaque, is_whole, kind_of

type Function = Callable[..., Symbol]


def has_value(entity: Symbol) -> Formula:
    """Return whether an entity is neither unavailable nor unknown."""
    state = state_of(entity).read(fields.RAW_STATE)
    return build.compare("not in", state, Const(fields.NO_VALUE))


def _is_no_id(scope: Scope, entity_id: Symbol) -> bool:
    """Return whether an automation names an entity by text that none can have."""
    match entity_id:
        case Const(str(text)) if not scope.policy:
            return not valid_entity_id(text.lower())
    return False


def _by_entity_id(read: Function) -> Function:
    """Make a reader of an entity fail in an automation, if its id is not even text."""

    def checked(scope: Scope, entity_id: Symbol, *rest: Any, **named: Any) -> Symbol:
        if not scope.policy and isinstance(entity_id, Nothing | tuple | Mapping):
            return UNKNOWN
        return read(scope, entity_id, *rest, **named)

    return checked


def _has_value(scope: Scope, entity_id: Symbol) -> Symbol:
    return FALSE if _is_no_id(scope, entity_id) else has_value(entity_id)


def _states(scope: Scope, entity_id: Symbol) -> Symbol:
    if _is_no_id(scope, entity_id):
        return Const("unknown")
    return scope.state(state_of(entity_id))


def _is_state(scope: Scope, entity_id: Symbol, state: Symbol) -> Symbol:
    if _is_no_id(scope, entity_id):
        return FALSE
    operator = "in" if isinstance(state, tuple) else "=="
    return compare(scope, operator, _states(scope, entity_id), state)


def _state_attr(scope: Scope, entity_id: Symbol, name: Symbol) -> Symbol:
    if _is_no_id(scope, entity_id):
        return NONE
    state, attribute = state_of(entity_id), constant(name)
    if attribute == "entity_id" and not scope.policy and state.moment is None:
        members = scope.groups.get(constant(state.entity))
        if members is not None:
            return lift(members)
    if attribute == "options" and isinstance(state.entity, Const):
        select = str(state.entity.value)
        if select.startswith("input_select.") and (options := scope.options_of(select)):
            return lift([*map(str, options)])
    return scope.maybe_missing(state.read(f"{fields.ATTRIBUTE}{attribute}"), NONE)


def _is_state_attr(
    scope: Scope, entity_id: Symbol, name: Symbol, value: Symbol
) -> Symbol:
    return compare(scope, "==", _state_attr(scope, entity_id, name), value)


def _or_default(
    scope: Scope, value: Symbol, result: Formula, default: Symbol | None
) -> Symbol:
    """Return a conversion's result, or the default where the conversion fails."""
    if default is None or (result is value and not scope.policy):
        return result
    return unless_failed(scope, value, optional(result, default))


def _via_float(
    function: Callable[[Formula], Formula],
    scope: Scope,
    value: Symbol,
    default: Symbol | None,
) -> Symbol:
    """Apply a function to `float(value)`, or give the default if that fails."""
    if value is UNDEFINED:
        return UNKNOWN
    number = as_number(value)
    if default is None or (number is value and not scope.policy):
        return function(number)
    result = choose(build.known(number), function(number), default)
    return unless_failed(scope, value, result)


def _float(scope: Scope, value: Symbol, default: Symbol | None = None) -> Symbol:
    return _via_float(lambda number: number, scope, value, default)


def _int(scope: Scope, value: Symbol, default: Symbol | None = None) -> Symbol:
    def truncate(number: Formula) -> Formula:
        return number if is_whole(number) else build.apply("truncate", number)

    return _via_float(truncate, scope, value, default)


def _times(number: Formula, factor: int) -> Formula:
    return number if factor == 1 else build.apply("*", number, Const(factor))


def _round(
    scope: Scope,
    value: Symbol,
    precision: Symbol = ZERO,
    method: Symbol = NONE,
    default: Symbol | None = None,
) -> Symbol:
    digits = constant(precision)
    if digits not in range(16):
        raise Untranslatable

    def rounded(number: Formula) -> Formula:
        match constant(method):
            case "half":
                steps, scale = build.apply("round", _times(number, 2)), 2
            case "floor" | "ceil" as direction:
                scale = 10 ** int(digits) * (1 if direction == "floor" else -1)
                steps = build.apply("//", _times(number, scale), Const(1))
            case _:
                places = [Const(int(digits))] if digits else []
                return build.apply("round", number, *places)
        result = steps if scale == 1 else build.apply("/", steps, Const(scale))
        return result if digits else build.apply("truncate", result)

    return _via_float(rounded, scope, value, default)


def _bool(scope: Scope, value: Symbol, default: Symbol | None = None) -> Symbol:
    if isinstance(value, Nothing):
        return UNKNOWN if default is None else default
    formula = scalar(value)
    result = formula if kind_of(formula) == "test" else build.apply("boolean", formula)
    return _or_default(scope, value, result, default)


def _default(
    scope: Scope,
    value: Symbol,
    default_value: Symbol = EMPTY,
    boolean: Symbol = FALSE,
) -> Symbol:
    if constant(boolean):
        test = truth(value)
        test = build.definitely(test) if scope.policy else test
        return choose(test, value, default_value)
    present = build.negate(scalar(is_nothing(scope, value, UNDEFINED)))
    return choose(present, value, default_value)


def _iif(
    scope: Scope,
    value: Symbol,
    if_true: Symbol = TRUE,
    if_false: Symbol = FALSE,
    if_none: Symbol | None = None,
) -> Symbol:
    result = choose(truth(value), if_true, if_false)
    if if_none is not None:
        result = choose(scalar(is_nothing(scope, value, NONE)), if_none, result)
    return unless_failed(scope, if_true, unless_failed(scope, if_false, result))


def _as_timestamp(scope: Scope, value: Symbol, default: Symbol | None = None) -> Symbol:
    seconds = datetimes.timestamp(value)
    if (isinstance(value, Instant) and not scope.policy) or seconds is datetimes.NOW:
        return seconds
    return _or_default(scope, value, seconds, default)


def _as_datetime(scope: Scope, value: Symbol, default: Symbol | None = None) -> Symbol:
    if isinstance(value, Instant):
        return replace(value, kind="naive") if value.kind == "date" else value
    if isinstance(value, Formula) and kind_of(value) == "number":
        return Instant(value)
    seconds = datetimes.timestamp(value)
    if default is None and (scope.policy or isinstance(value, Nothing)):
        return UNKNOWN if seconds is UNKNOWN else Instant(seconds)
    fallback = NONE if default is None else default
    # The state of an `input_datetime` is on the local clock.
    is_local = isinstance(value, Field) and element_of(value).startswith(
        "input_datetime."
    )
    return choose(build.known(seconds), Instant(seconds, is_local), fallback)


def _as_local(_: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Nothing):
        return UNKNOWN
    return Instant(datetimes.instant(value).seconds, local=True)


def _as_timedelta(_: Scope, value: Symbol) -> Symbol:
    length = dt_util.parse_duration(str(constant(value)))
    return NONE if length is None else Span(Const(length.total_seconds()))


def _is_number(scope: Scope, value: Symbol) -> Symbol:
    return unless_failed(scope, value, build.known(as_number(value)))


def _remainder_is(scope: Scope, value: Symbol, divisor: Symbol, rest: int) -> Symbol:
    return compare(scope, "==", arithmetic(scope, "%", value, divisor), Const(rest))


def _without_scope(function: Function) -> Function:
    """Adapt a function that does not take the scope, so that it fits the tables."""
    return lambda _, *arguments, **named: function(*arguments, **named)


def _text(name: str) -> Function:
    return _without_scope(partial(text_function, name))


def _comparison(operator: str) -> Function:
    return lambda scope, value, other: compare(scope, operator, value, other)


def _require_defined(_: Scope, value: Symbol) -> Symbol:
    if is_opaque(value):
        raise Untranslatable
    return UNKNOWN if value in (UNDEFINED, Nothing.ABSENT) else value


def _from_json(_: Scope, value: Symbol) -> Symbol:
    """Return the text of an MQTT message as the mapping that `payload_json` is."""
    match value:
        case Pinned(moment, Field(Const(str(source)) as owner, _) as text) if (
            text is payload(source, "text")
        ):
            return Fields(StateOf(owner, moment), payload(source, "json.").name)
    raise Untranslatable


def _slugify(_: Scope, value: Symbol) -> Symbol:
    return Const(slugify(str(constant(value))))


_SHARED: dict[str, Function] = {
    "states": _by_entity_id(_states),
    "state_attr": _by_entity_id(_state_attr),
    "has_value": _by_entity_id(_has_value),
    "float": _float,
    "int": _int,
    "bool": _bool,
    "is_number": _is_number,
    "iif": _iif,
    "slugify": _slugify,
    "as_timestamp": _as_timestamp,
    "as_datetime": _as_datetime,
    "as_local": _as_local,
    "as_timedelta": _as_timedelta,
    "today_at": _without_scope(datetimes.today_at),
}

FUNCTIONS: dict[str, Function] = {
    **_SHARED,
    "is_state": _by_entity_id(_is_state),
    "is_state_attr": _by_entity_id(_is_state_attr),
    "now": _without_scope(lambda: datetimes.PRESENT),
    "utcnow": _without_scope(lambda: Instant(datetimes.NOW)),
    "strptime": dates.strptime,
    "timedelta": _without_scope(datetimes.span),
}

FILTERS: dict[str, Function] = {
    **_SHARED,
    **{name: _text(name) for name in ("lower", "upper", "capitalize", "replace")},
    "trim": _text("strip"),
    "format": lambda scope, value, *parts: arithmetic(scope, "%", value, parts),
    "string": _without_scope(as_text),
    "from_json": _from_json,
    "default": _default,
    "d": _default,
    "is_defined": _require_defined,
    "round": _round,
    "abs": lambda _, value: build.apply("abs", operand(value)),
    "multiply": lambda scope, value, amount: arithmetic(
        scope, "*", as_number(value), amount
    ),
    "add": lambda scope, value, amount: arithmetic(
        scope, "+", as_number(value), amount
    ),
    "contains": lambda scope, value, item: compare(scope, "in", item, value),
    "timestamp_custom": dates.timestamp_custom,
}

TESTS: dict[str, Function] = {
    **{
        name: _comparison(names[0])
        for names in (
            ("==", "eq", "equalto"),
            ("!=", "ne"),
            ("<", "lt", "lessthan"),
            ("<=", "le"),
            (">", "gt", "greaterthan"),
            (">=", "ge"),
            ("in",),
        )
        for name in names
    },
    **{name: FUNCTIONS[name] for name in ("is_state", "is_state_attr")},
    **{name: FILTERS[name] for name in ("has_value", "is_number", "contains")},
    "even": lambda scope, value: _remainder_is(scope, value, Const(2), 0),
    "odd": lambda scope, value: _remainder_is(scope, value, Const(2), 1),
    "divisibleby": lambda scope, value, num: _remainder_is(scope, value, num, 0),
}
