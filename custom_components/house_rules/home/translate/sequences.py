"""Template functions and filters on lists, whose items may depend on the home."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

from ...logic import build
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Formula
from ..inventory import Entity
from . import library
from .kinds import is_opaque, kind_of
from .library import Function
from .members import join, member, state_of
from .operators import arithmetic, entries, operand, truth
from .scope import Scope
from .symbols import (
    EMPTY,
    MAX_SIZE,
    NONE,
    UNDEFINED,
    Selection,
    StateOf,
    Symbol,
    Untranslatable,
    across,
    choose,
    constant,
    lift,
    scalar,
)
from .thresholds import count


def _selection(items: list[tuple[Formula, Symbol]]) -> Symbol:
    kept = [(test, item) for test, item in items if test is not FALSE]
    if all(test is TRUE for test, _ in kept):
        return tuple(item for _, item in kept)
    return Selection(tuple(kept))


def _items(value: Symbol) -> tuple[Symbol, ...]:
    """Return the items of a list, which must be sure to hold them all."""
    if isinstance(value, Selection):
        raise Untranslatable
    return tuple(item for _, item in entries(value))


def _path(scope: Scope, item: Symbol, attribute: Symbol) -> Symbol:
    for key in str(constant(attribute)).split("."):
        step = int(key) if key.isdecimal() else key
        item = across(partial(member, scope, key=step), item)
    return item


def _call(
    table: dict[str, Function], scope: Scope, name: Symbol, *rest: Symbol
) -> Symbol:
    if (function := table.get(str(constant(name)))) is None:
        raise Untranslatable
    return across(partial(function, scope), *rest)


def _filter(keep: bool, by_attribute: bool) -> Function:
    """Return one of `select`, `reject`, `selectattr` and `rejectattr`."""

    def select(scope: Scope, value: Symbol, *arguments: Symbol) -> Symbol:
        def passes(item: Symbol) -> Formula:
            test = arguments
            if by_attribute:
                item, test = _path(scope, item, arguments[0]), arguments[1:]
            if test:
                item = _call(library.TESTS, scope, test[0], item, *test[1:])
            return truth(item) if keep else build.negate(truth(item))

        if by_attribute and not arguments:
            return UNKNOWN
        return _selection(
            [(build.all_of([test, passes(i)]), i) for test, i in entries(value)]
        )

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
            return _call(library.FILTERS, scope, arguments[0], item, *arguments[1:])
        return _path(scope, item, attribute)

    if named or not (attribute or arguments):
        raise Untranslatable
    return _selection([(test, mapped(item)) for test, item in entries(value)])


def _count(_: Scope, value: Symbol) -> Symbol:
    if isinstance(value, Formula) and not is_opaque(value):
        return build.apply("length", value)
    return UNKNOWN if value is NONE else count([test for test, _ in entries(value)])


def _first(_: Scope, value: Symbol, *, last: bool = False) -> Symbol:
    result: Symbol = UNDEFINED
    for test, item in entries(value) if last else reversed(entries(value)):
        result = choose(test, item, result)
    return result


def _sum(scope: Scope, value: Symbol, attribute: Symbol | None = None) -> Symbol:
    if attribute is not None:
        value = _map(scope, value, attribute=attribute)
    parts = [choose(test, item, Const(0)) for test, item in entries(value)]
    return reduce(partial(arithmetic, "+"), parts) if parts else Const(0)


def _average(scope: Scope, *values: Symbol) -> Symbol:
    items = _items(values[0]) if len(values) == 1 else values
    return arithmetic("/", _sum(scope, items), Const(len(items)))


def _extreme(name: str) -> Function:
    def extreme(_: Scope, *values: Symbol) -> Symbol:
        items = _items(values[0]) if len(values) == 1 else values
        if len(items) < 2:
            return items[0] if items else UNDEFINED
        numbers = [scalar(across(operand, item)) for item in items]
        if any(kind_of(number) == "text" for number in numbers):
            raise Untranslatable
        return build.apply(name, *numbers)

    return extreme


def _range(_: Scope, *bounds: Symbol) -> Symbol:
    limits = [constant(bound) for bound in bounds]
    if not all(isinstance(limit, int) for limit in limits) or 0 in limits[2:]:
        return UNKNOWN
    numbers = range(*limits)
    if numbers[MAX_SIZE:]:
        raise Untranslatable
    return tuple(map(Const, numbers))


def _unique(_: Scope, value: Symbol) -> Symbol:
    first: dict[str, Symbol] = {}
    for item in _items(value):
        first.setdefault(repr(constant(item)).lower(), item)
    return tuple(first.values())


def _sort(_: Scope, value: Symbol) -> Symbol:
    items = constant(_items(value))
    return lift(sorted(items, key=lambda i: i.lower() if isinstance(i, str) else i))


def _expand(scope: Scope, *values: Symbol) -> Symbol:
    """Return the state objects of entities, with each group's members in its place."""
    if scope.policy:
        raise Untranslatable
    found: dict[StateOf, bool] = {}
    waiting = list(values)
    while waiting:
        if isinstance(value := waiting.pop(), tuple):
            waiting += value
        elif (state := state_of(value)) not in found:
            entity_id = constant(state.entity)
            found[state] = entity_id not in scope.groups
            if found[state] and _may_be_group(scope, entity_id):
                raise Untranslatable
            waiting += map(Const, scope.groups.get(entity_id, ()))
    return tuple(state for state, is_member in found.items() if is_member)


def _may_be_group(scope: Scope, entity_id: str) -> bool:
    entity = scope.inventory.entities.get(entity_id)
    integration = entity.integration if entity else None
    return integration == "group" or entity_id.startswith(("group.", "zone."))


def _entities_of(
    names: Callable[[Scope], dict[str, str]], belongs: Callable[[Entity, str], bool]
) -> Function:
    """Return a function that lists the entities of an area, say, by its id or name."""

    def listed(scope: Scope, name: Symbol) -> Symbol:
        if scope.policy or not scope.inventory.complete:
            raise Untranslatable
        wanted = str(constant(name))
        entities = scope.inventory.entities.values()
        return tuple(
            Const(entity.id)
            for key in _matching(names(scope), wanted)
            for entity in entities
            if belongs(entity, key)
        )

    return listed


def _matching(names: dict[str, str], wanted: str) -> Iterator[str]:
    def plain(name: str) -> str:
        return name.casefold().replace(" ", "")

    if wanted in names:
        return iter([wanted])
    return (key for key, name in names.items() if plain(name) == plain(wanted))


_SHARED: dict[str, Function] = {
    "expand": _expand,
    "min": _extreme("min"),
    "max": _extreme("max"),
    "average": _average,
    "area_entities": _entities_of(
        lambda scope: {key: a.name for key, a in scope.inventory.areas.items()},
        lambda entity, area: entity.area == area,
    ),
    "floor_entities": _entities_of(
        lambda scope: dict(scope.inventory.floors),
        lambda entity, floor: entity.floor == floor,
    ),
    "label_entities": _entities_of(
        lambda scope: dict(scope.inventory.labels),
        lambda entity, label: label in entity.labels,
    ),
    "device_entities": _entities_of(
        lambda scope: {key: key for key in scope.inventory.devices},
        lambda entity, device: entity.device == device,
    ),
}

FUNCTIONS: dict[str, Function] = {**library.FUNCTIONS, **_SHARED, "range": _range}

FILTERS: dict[str, Function] = {
    **library.FILTERS,
    **_SHARED,
    "select": _filter(keep=True, by_attribute=False),
    "reject": _filter(keep=False, by_attribute=False),
    "selectattr": _filter(keep=True, by_attribute=True),
    "rejectattr": _filter(keep=False, by_attribute=True),
    "map": _map,
    "list": lambda _, value: _selection([*entries(value)]),
    "count": _count,
    "length": _count,
    "first": _first,
    "last": partial(_first, last=True),
    "sum": _sum,
    "unique": _unique,
    "sort": _sort,
    "join": lambda _, value, d=EMPTY: join(_items(value), d),
}
