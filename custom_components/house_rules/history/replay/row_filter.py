"""Drops the rows that cannot change any comparison, to make replay faster.

Most of a history is measurements, and most policies only compare those with constants.
Between two such constants one reading is as good as another, since replay says when a
policy was broken and not by how much. The report does, so it keeps every row of the
quantities that policies limit.
"""

from collections.abc import (
    Callable,
    Collection,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from itertools import chain
from math import inf
from typing import Any

import numpy as np
from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT, UnitOfTemperature
from numpy.typing import NDArray

from ...logic import fields
from ...logic.formula import (
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Sum,
    Value,
    Var,
)
from ...logic.functions import number
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...report.terms import Terms
from ..sources.row_columns import Mask, RowColumns

type Constants = tuple[Value, ...] | None
"""The constants that a value is compared with. None if it matters in other ways."""

_TEXTS = (fields.STATE, fields.RAW_STATE)
#: The fields that are the same for as long as the attributes are.
_STEADY = (fields.ATTRIBUTE, fields.UNIT, *fields.REGISTRY_FIELDS)


class RowFilter:
    """A filter that drops numeric rows until one crosses a constant of a policy."""

    def __init__(
        self,
        configuration: Configuration,
        constants: Mapping[str, list[float]],
        ids: Sequence[str],
    ) -> None:
        """`ids` has the id of each entity that the rows refer to by its position."""
        entities = configuration.inventory.entities
        self._converted = {*UnitOfTemperature} - {configuration.site.temperature_unit}
        self._is_converted = np.array(
            [e in entities and entities[e].unit in self._converted for e in ids], bool
        )
        self._is_filtered = np.array([e in constants for e in ids], bool)
        self._constants = np.array(sorted({*chain(*constants.values())}), float)
        own = [(n, each) for n, e in enumerate(ids) for each in constants.get(e, ())]
        owners, values = np.array(own, float).reshape(-1, 2).T
        self._keys = self._key(owners.astype(np.int64), values)
        #: Each entity's last row: its band, or -1 if it had none, and its attributes.
        self._bands = np.full(len(ids), -1)
        self._attributes = np.full(len(ids), None, object)

    def __call__(self, rows: RowColumns) -> Mask:
        """Return which rows may matter, given their entity's row before."""
        if not (rows and len(self._keys)):
            return np.ones(len(rows), bool)
        order = np.argsort(rows.entities, kind="stable")
        entities, attributes = rows.entities[order], rows.attributes[order]
        bands = self._bands_of(entities, rows.numbers[order], attributes)
        firsts = np.flatnonzero(np.diff(entities, prepend=-1))
        lasts, owners = np.append(firsts[1:], len(rows)) - 1, entities[firsts]
        matters = bands < 0
        for values, last in ((bands, self._bands), (attributes, self._attributes)):
            before = np.roll(values, 1)
            before[firsts], last[owners] = last[owners], values[lasts]
            matters |= values != before
        keep = np.empty_like(matters)
        keep[order] = matters
        return keep

    def _bands_of(
        self, entities: NDArray[Any], numbers: NDArray[Any], attributes: NDArray[Any]
    ) -> NDArray[np.int64]:
        """Return a number that tells where each reading lies, or -1 if it is exact."""
        is_converted = self._is_converted[entities]
        for row in np.flatnonzero(attributes).tolist():
            if unit := attributes[row].get(ATTR_UNIT_OF_MEASUREMENT):
                is_converted[row] = str(unit) in self._converted
        bands = _rank(self._keys, self._key(entities.astype(np.int64), numbers))
        bands[is_converted | np.isnan(numbers) | ~self._is_filtered[entities]] = -1
        return bands

    def _key(self, entities: NDArray[Any], numbers: NDArray[Any]) -> NDArray[np.int64]:
        """Return whole numbers that sort by entity, and then as the numbers do."""
        ranks = 2 * len(self._constants) + 1
        return np.asarray(entities * ranks + _rank(self._constants, numbers), np.int64)


def _rank(marks: NDArray[Any], values: NDArray[Any]) -> NDArray[np.int64]:
    """Return the place of each value among sorted marks: odd on one, even between."""
    rank: NDArray[np.int64] = marks.searchsorted(values, "left") + marks.searchsorted(
        values, "right"
    )
    return rank


def constants_of(
    policies: Iterable[Policy],
    members: Callable[[Hashable], Collection[str]],
    *,
    with_readings: bool = False,
) -> dict[str, list[float]]:
    """Return the sorted constants of each entity that is only compared with some."""
    found: dict[str, set[float]] = {}
    exact: set[str] = set()
    for policy in policies:
        limits = Terms.of(policy).limits if with_readings else ()
        for formula in (*policy.formulas, *(limit.quantity for limit in limits)):
            for read, constants in _readings(formula, None, dict(policy.variables)):
                ids = [str(read.value)] if isinstance(read, Const) else members(read)
                numbers = [m for m in constants or () if isinstance(m, int | float)]
                exact.update(ids if constants is None else ())
                for entity_id in ids:
                    found.setdefault(entity_id, {-inf, inf}).update(numbers)
    return {key: sorted(each) for key, each in found.items() if key not in exact}


def _readings(
    node: Formula, constants: Constants, scope: Mapping[str, Hashable]
) -> Iterator[tuple[Hashable, Constants]]:
    """Yield the set or entity id of each state that is read, and its constants."""

    def source(element: Formula) -> Hashable:
        return scope[element.name] if isinstance(element, Var) else element

    match node:
        case Field(_, name) if name.startswith(_STEADY):
            pass
        case Field(element, fields.VALUE) | Apply(
            "number", (Field(element, fields.VALUE | fields.STATE | fields.RAW_STATE),)
        ):
            yield source(element), constants
        case Field(element, name):
            # No number equals a word. A timestamp changes with every row.
            is_word_test = name in _TEXTS and _are_words(constants)
            yield source(element), () if is_word_test else None
        case Compare("in", side, Const(tuple() as values)):
            yield from _readings(side, values, scope)
        case Compare("==", side, Const(value)) | Compare("==", Const(value), side):
            yield from _readings(side, (value,), scope)
        case Compare("<" | "<=", side, Const(int() | float() as value)) | Compare(
            "<" | "<=", Const(int() | float() as value), side
        ):
            yield from _readings(side, (value,), scope)
        case Known(operand):
            yield from _readings(operand, (), scope)
        case IfElse(test, then, otherwise):
            yield from _readings(test, None, scope)
            yield from _readings(then, constants, scope)
            yield from _readings(otherwise, constants, scope)
        case AtLeast() | Sum():
            yield from _readings(node.body, None, {**scope, node.variable: node.over})
        case _:
            for child in node.children:
                yield from _readings(child, None, scope)


def _are_words(values: Constants) -> bool:
    return values is not None and all(
        isinstance(value, str) and number(value) is None for value in values
    )
