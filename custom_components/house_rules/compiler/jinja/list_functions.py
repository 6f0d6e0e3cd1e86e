"""Template functions and filters on lists, whose items may depend on the home.

The tables at the end also take in the functions, filters and tests of other modules.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial, reduce
from hashlib import sha256
from itertools import combinations
from typing import Any

from ...analysis.rules import payload
from ...logic import build
from ...logic.formula import FALSE, TRUE, UNKNOWN, Apply, Const, Field, Formula
from . import (
    constant_functions,
    regex_functions,
    registry_functions,
    scalar_functions,
    type_tests,
)
from .members import call_method, first_of, join, member, state_of
from .number_comparisons import count
from .operators import arithmetic, as_number, entries, operand, truth
from .scalar_functions import Function
from .scope import Scope
from .symbols import (
    EMPTY,
    MAX_SIZE,
    NONE,
    UNDEFINED,
    ZERO,
    ConditionalList,
    Groups,
    States,
    Symbol,
    Untranslatable,
    choose,
    constant,
    is_constant,
    map_cases,
    scalar,
)
from .value_kinds import is_opaque, kind_of


def _list_of(items: Iterable[tuple[Formula, Symbol]]) -> Symbol:
    kept = [(test, item) for test, item in items if test is not FALSE]
    if all(test is TRUE for test, _ in kept):
        return tuple(item for _, item in kept)
    return ConditionalList(tuple(kept))


def _items(value: Symbol) -> tuple[Symbol, ...]:
    """Return the items of a list, none of which may be conditional."""
    if isinstance(value, ConditionalList):
        raise Untranslatable
    return tuple(item for _, item in entries(value))


def _attribute(scope: Scope, item: Symbol, attribute: Symbol) -> Symbol:
    for key in () if attribute is NONE else str(constant(attribute)).split("."):
        step = int(key) if key.isdecimal() else key
        item = map_cases(partial(member, scope, key=step), item)
    return item


def _translated(
    table: Mapping[str, Function], on_constants: Callable[..., Symbol]
) -> Callable[..., Symbol]:
    """Return what calls a table's functions by name, or else Home Assistant's own."""

    def call(scope: Scope, name: str, /, *values: Symbol, **named: Symbol) -> Symbol:
        if name in table:
            # A `TypeError` comes of an argument that only the real function takes.
            with suppress(Untranslatable, TypeError):
                return table[name](scope, *values, **named)
        return on_constants(name, *values, **named)

    return call


def _call(
    call: Callable[..., Symbol], scope: Scope, name: Symbol, *rest: Symbol
) -> Symbol:
    return map_cases(partial(call, scope, str(constant(name))), *rest)


def _filter(keep: bool, by_attribute: bool) -> Function:
    """Return one of `select`, `reject`, `selectattr` and `rejectattr`."""

    def select(scope: Scope, value: Symbol, *arguments: Symbol) -> Symbol:
        def passes(item: Symbol) -> Formula:
            test = arguments
            if by_attribute:
                item, test = _attribute(scope, item, arguments[0]), arguments[1:]
            if test:
                item = _call(call_test, scope, test[0], item, *test[1:])
            return truth(item) if keep else build.negate(truth(item))

        match value, arguments:
            case _, () if by_attribute:
                return UNKNOWN
            case States(domain), (Const("entity_id"), Const("in"), tuple() as ids) if (
                keep and by_attribute
            ):
                named = sorted({*map(str, constant(ids))})
                ours = [i for i in named if domain in (None, i.partition(".")[0])]
                return tuple(state_of(Const(entity_id)) for entity_id in ours)
        items = entries(scope.listed(value))
        return _list_of((build.all_of([test, passes(i)]), i) for test, i in items)

    return select


def _map(
    scope: Scope,
    value: Symbol,
    *arguments: Symbol,
    attribute: Symbol | None = None,
    **named: Symbol,
) -> Symbol:
    def mapped(item: Symbol) -> Symbol:
        if attribute is None:
            return _call(
                partial(call_filter, **named), scope, arguments[0], item, *arguments[1:]
            )
        found = _attribute(scope, item, attribute)
        if (default := named.get("default", NONE)) is NONE:
            return found
        return _call(call_filter, scope, Const("default"), found, default)

    if named.keys() - {"default"} or not (attribute or arguments):
        raise Untranslatable
    items = entries(scope.listed(value))
    return _list_of((test, mapped(item)) for test, item in items)


def _list(scope: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Field | Apply) and kind_of(value) in ("list", "any"):
        return value
    return _list_of(entries(scope.listed(value)))


def _flatten(scope: Scope, value: Symbol) -> Symbol:
    flat: list[tuple[Formula, Symbol]] = []
    for test, item in entries(value):
        if isinstance(item, tuple | ConditionalList):
            inner = entries(_flatten(scope, item))
            flat += ((build.all_of([test, t]), i) for t, i in inner)
        elif isinstance(item, Formula) and kind_of(item) in ("text", "number"):
            flat.append((test, item))
        else:
            raise Untranslatable
    return _list_of(flat)


def _count(_: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Formula) and not is_opaque(value):
        return build.apply("length", value)
    return UNKNOWN if value is NONE else count([test for test, _ in entries(value)])


def _first(_: Scope, value: Symbol, *, last: bool = False) -> Symbol:
    return first_of(entries(value)[:: -1 if last else 1])


def _sum(scope: Scope, value: Symbol, attribute: Symbol | None = None) -> Symbol:
    if attribute is not None:
        value = _map(scope, value, attribute=attribute)
    parts = [choose(test, item, Const(0)) for test, item in entries(value)]
    return reduce(partial(arithmetic, scope, "+"), parts) if parts else Const(0)


def _average(scope: Scope, *values: Symbol) -> Symbol:
    items = _items(values[0]) if len(values) == 1 else values
    return arithmetic(scope, "/", _sum(scope, items), Const(len(items)))


def _extreme_present(name: str, items: ConditionalList) -> Symbol:
    """Return the least or greatest of the numbers that are present."""
    numbers = [(test, scalar(item)) for test, item in items.items]
    if any(kind_of(number) != "number" for _, number in numbers):
        raise Untranslatable
    # One that is absent is replaced by the first that is present.
    first = scalar(first_of(numbers))
    result = build.apply(name, first, *(build.if_else(t, n, first) for t, n in numbers))
    return choose(truth(items), result, UNDEFINED)


def _extreme(name: str, _: Scope, *values: Symbol) -> Symbol:
    if len(values) == 1 and isinstance(values[0], ConditionalList):
        return _extreme_present(name, values[0])
    items = _items(values[0]) if len(values) == 1 else values
    if len(items) < 2:
        return items[0] if items else UNDEFINED
    numbers = [scalar(map_cases(operand, item)) for item in items]
    if any(kind_of(number) == "text" for number in numbers):
        raise Untranslatable
    return build.apply(name, *numbers)


def _join(_: Scope, value: Symbol, d: Symbol = EMPTY) -> Symbol:
    """Return items joined as text, with a case for each set of conditional items."""
    items = entries(value)
    if sum(test is not TRUE for test, _ in items) > 6:
        raise Untranslatable

    def joined(index: int, kept: tuple[Symbol, ...]) -> Symbol:
        for position, (test, item) in enumerate(items[index:], index + 1):
            if test is not TRUE:
                sides = (joined(position, part) for part in ((*kept, item), kept))
                return choose(test, *sides)
            kept = (*kept, item)
        return map_cases(lambda *parts: join(parts, d), *kept)

    return joined(0, ())


def _range(_: Scope, *bounds: Symbol) -> Symbol:
    limits = [constant(bound) for bound in bounds]
    if not all(isinstance(limit, int) for limit in limits) or 0 in limits[2:]:
        return UNKNOWN
    numbers = range(*limits)
    if numbers[MAX_SIZE:]:
        raise Untranslatable
    return tuple(map(Const, numbers))


def _unique(_: Scope, value: Symbol) -> Symbol:
    seen: dict[str, Formula] = {}
    items = []
    for test, item in entries(value):
        key = repr(constant(item)).lower()
        earlier = seen.get(key, FALSE)
        items.append((build.all_of([test, build.negate(earlier)]), item))
        seen[key] = build.any_of([earlier, test])
    return _list_of(items)


def _groupby(scope: Scope, value: Symbol, attribute: Symbol) -> Symbol:
    items = entries(scope.listed(value))
    return Groups(
        ConditionalList(items), tuple(_attribute(scope, i, attribute) for _, i in items)
    )


def _random(scope: Scope, value: Symbol) -> Symbol:
    """Return one item, chosen by a variable that nothing else constrains."""
    items = tuple(item for _, item in entries(value))
    if scope.policy or not items:
        raise Untranslatable
    digest = sha256(f"{scope.place} {items}".encode()).hexdigest()[:8]
    roll = build.default(payload(f"random:{digest}", "roll"), ZERO)
    if isinstance(value, ConditionalList):
        rolled = [
            (build.all_of([build.compare("==", roll, Const(index)), test]), item)
            for index, (test, item) in enumerate(value.items)
        ]
        return first_of([*rolled, *value.items])
    first, *others = items
    if len(others) > 8 and isinstance(low := constant(first), int):
        high = low + len(others)
        if constant(items) == [*range(low, high + 1)]:
            at_least = build.apply("max", build.apply("truncate", roll), Const(low))
            return build.apply("min", at_least, Const(high))
    for index, item in enumerate(others, 1):
        first = choose(build.compare("==", roll, Const(index)), item, first)
    return first


def _dict(_: Scope, *groups: Symbol, **items: Symbol) -> Symbol:
    match groups:
        case ():
            return items
        case (Groups() as grouped,) if not items:
            return grouped
        case (Mapping() as mapping,):
            return {**mapping, **items}
        case (tuple() as pairs,) if all(
            isinstance(p, tuple) and len(p) == 2 for p in pairs
        ):
            return {**{constant(k): v for k, v in map(_items, pairs)}, **items}
    raise Untranslatable


def _sort(
    scope: Scope, value: Symbol, reverse: Symbol = FALSE, *, attribute: Symbol = NONE
) -> Symbol:
    def key(entry: tuple[Formula, Symbol]) -> Any:
        found = constant(_attribute(scope, entry[1], attribute))
        return found.lower() if isinstance(found, str) else found

    if isinstance(value, tuple) and attribute is NONE and not is_constant(value):
        return _sorted_numbers(value)[:: -1 if constant(reverse) else 1]
    items = entries(scope.listed(value))
    return _list_of(sorted(items, key=key, reverse=bool(constant(reverse))))


def _sorted_numbers(items: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
    """Sort a few numbers, as in `([low, x, high] | sort)[1]`, which limits `x`."""
    numbers = [*map(scalar, items)]
    if len(numbers) > 3 or any(kind_of(number) != "number" for number in numbers):
        raise Untranslatable
    for i, j in combinations(range(len(numbers)), 2):
        pair = numbers[i], numbers[j]
        numbers[i], numbers[j] = build.apply("min", *pair), build.apply("max", *pair)
    return tuple(numbers)


def _reverse(_: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Formula):
        raise Untranslatable
    return _list_of(reversed(entries(value)))


def _zip(_: Scope, *values: Symbol) -> Symbol:
    return tuple(zip(*map(_items, values), strict=False))


def _pairs(scope: Scope, value: Symbol) -> Symbol:
    if not isinstance(value, Mapping):
        raise Untranslatable
    return call_method(scope, "items", value)


def _clamp(_: Scope, value: Symbol, min_value: Symbol, max_value: Symbol) -> Symbol:
    if is_opaque(value):
        raise Untranslatable
    at_most = build.apply("min", as_number(max_value), as_number(value))
    return build.apply("max", as_number(min_value), at_most)


_SHARED: dict[str, Function] = {
    **registry_functions.LOOKUPS,
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "average": _average,
    "clamp": _clamp,
    "flatten": _flatten,
}

FUNCTIONS: dict[str, Function] = {
    **scalar_functions.FUNCTIONS,
    **registry_functions.FUNCTIONS,
    **_SHARED,
    "dict": _dict,
    "range": _range,
    "zip": _zip,
}

FILTERS: dict[str, Function] = {
    **scalar_functions.FILTERS,
    **regex_functions.FILTERS,
    **_SHARED,
    "select": _filter(keep=True, by_attribute=False),
    "reject": _filter(keep=False, by_attribute=False),
    "selectattr": _filter(keep=True, by_attribute=True),
    "rejectattr": _filter(keep=False, by_attribute=True),
    "map": _map,
    "list": _list,
    "items": _pairs,
    "reverse": _reverse,
    "count": _count,
    "length": _count,
    "first": _first,
    "last": partial(_first, last=True),
    "sum": _sum,
    "unique": _unique,
    "sort": _sort,
    "random": _random,
    "groupby": _groupby,
    "join": _join,
}

TESTS: dict[str, Function] = {
    **scalar_functions.TESTS,
    **registry_functions.TESTS,
    **regex_functions.TESTS,
    **type_tests.TESTS,
}

#: Each takes the scope, a name, and the arguments.
call_function = _translated(FUNCTIONS, constant_functions.call_function)
call_filter = _translated(FILTERS, constant_functions.call_filter)
call_test = _translated(TESTS, constant_functions.call_test)
