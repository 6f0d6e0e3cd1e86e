"""Drops the rows that cannot change any comparison, to make replay faster.

Most of a history is measurements, and most policies only compare those with constants.
Between two such constants one reading is as good as another, since replay says when a
policy was broken and not by how much.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from math import inf

from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT, UnitOfTemperature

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
from ..sources.rows import Attributes, Raw

type Constants = tuple[Value, ...] | None
"""The constants that a value is compared with. None if it matters in other ways."""
type _Band = tuple[float, float, Attributes | None]
"""A row between these bounds, with these attributes, is as good as the last one."""

_TEXTS = (fields.STATE, fields.RAW_STATE)
#: The fields that are the same for as long as the attributes are.
_STEADY = (fields.ATTRIBUTE, fields.UNIT, *fields.REGISTRY_FIELDS)


class RowFilter:
    """A filter that drops numeric rows until one crosses a constant of a policy."""

    def __init__(
        self, configuration: Configuration, constants: Mapping[str, list[float]]
    ) -> None:
        self._entities = configuration.inventory.entities
        self._converted = {*UnitOfTemperature} - {configuration.site.temperature_unit}
        self._constants = constants
        self._bands: dict[str, _Band | None] = {}

    def keep(self, rows: list[Raw]) -> list[Raw]:
        """Return the rows that may matter."""
        bands, constants, passed = self._bands, self._constants, []
        for row in rows:
            if band := bands.get(row[1]):
                low, high, attributes = band
                try:
                    if low < float(row[2]) < high and row[3] == attributes:
                        continue
                except TypeError, ValueError:
                    pass
            if row[1] in constants:
                bands[row[1]] = self._band_around(*row[1:4])
            passed.append(row)
        return passed

    def _band_around(
        self, entity_id: str, state: str | None, attributes: Attributes | None
    ) -> _Band | None:
        if (value := number(state)) is None:
            return None
        entity, constants = self._entities.get(entity_id), self._constants[entity_id]
        unit = attributes and attributes.get(ATTR_UNIT_OF_MEASUREMENT)
        above = bisect_left(constants, value)
        is_converted = str(unit or (entity and entity.unit)) in self._converted
        if is_converted or constants[above] == value:
            return None
        return constants[above - 1], constants[above], attributes


def constants_of(
    policies: Iterable[Policy], members: Callable[[Hashable], Collection[str]]
) -> dict[str, list[float]]:
    """Return the sorted constants of each entity that is only compared with some."""
    found: dict[str, set[float]] = {}
    exact: set[str] = set()
    for policy in policies:
        for formula in policy.formulas:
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
