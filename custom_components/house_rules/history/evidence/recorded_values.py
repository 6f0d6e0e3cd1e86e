"""Evaluates the analyser's formulas on recorded states."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from math import floor
from typing import Final

from ...analysis.rules import Age, Pinned, element_of, is_entity
from ...logic import fields
from ...logic.formula import (
    And,
    Apply,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Or,
    Value,
    walk,
)
from ...logic.functions import FUNCTIONS, RELATIONS, call
from ...model.entity_record import as_value
from ...monitor.calendar import Calendar
from ..sources.rows import REMOVED, Row


class _Unrecorded(Enum):
    UNRECORDED = "unrecorded"


#: The value of what the history does not tell. None is a value like any other.
UNRECORDED: Final = _Unrecorded.UNRECORDED

type Recorded = Value | _Unrecorded
type Read = Callable[[Formula], Recorded]


class Snapshot:
    """A home at one time, as far as it was recorded."""

    __slots__ = ("_calendar", "_rows", "_time")

    def __init__(
        self, rows: Mapping[str, Row], time: float, calendar: Calendar
    ) -> None:
        self._rows, self._time, self._calendar = rows, time, calendar

    def read(self, leaf: Formula) -> Recorded:
        """Return a single reading."""
        match leaf:
            case Field(_, name) if row := self._rows.get(element_of(leaf)):
                return _field(row, name)
            case Clock(unit):
                value, _ = self._calendar.read(unit, floor(self._time))
                return UNRECORDED if value is None else value
            case Age(subject):
                # As in Home Assistant, `for` counts from the last change of state.
                rows = [self._rows.get(each) for each in entities_read(subject)]
                changes = [row.last_changed_timestamp for row in rows if row]
                if changes and len(changes) == len(rows):
                    return self._time - max(changes)
        return UNRECORDED


def _field(row: Row, name: str) -> Recorded:
    if name == fields.RAW_STATE:
        return "unknown" if row.state is REMOVED else row.state
    if name in (fields.LAST_CHANGED, fields.RAW_LAST_CHANGED):
        return row.last_changed_timestamp
    if name == fields.LAST_UPDATED:
        return row.last_updated_timestamp
    # The recorder leaves out many attributes, so a missing one may have had any value.
    attribute = name.removeprefix(fields.ATTRIBUTE)
    if attribute != name and attribute in row.attributes:
        return as_value(row.attributes[attribute])
    return UNRECORDED


def around_event(label: str, before: Snapshot, after: Snapshot) -> Read:
    """Return the readings of an event, whose new values are pinned to `label`."""

    def read(leaf: Formula) -> Recorded:
        if not isinstance(leaf, Pinned):
            return before.read(leaf)
        return after.read(leaf.reading) if leaf.moment == label else UNRECORDED

    return read


class Evaluation:
    """The values of formulas, each `UNRECORDED` unless the recorded parts decide it."""

    __slots__ = ("_done", "_read")

    def __init__(self, read: Read) -> None:
        self._read = read
        self._done: dict[Formula, Recorded] = {}

    def value(self, formula: Formula) -> Recorded:
        """Return a formula's value."""
        if type(formula) is Const:
            return formula.value
        if formula not in self._done:
            self._done[formula] = self._work_out(formula)
        return self._done[formula]

    def holds(self, test: Formula) -> bool | None:
        """Return whether a test is true, or None if the history does not tell."""
        value = self.value(test)
        return None if value is UNRECORDED else bool(value)

    def _work_out(self, node: Formula) -> Recorded:
        match node:
            case And(operands) | Or(operands):
                return self._connect(operands, decisive=isinstance(node, Or))
            case IfElse(test, then, otherwise):
                if (choice := self.value(test)) is None or choice is UNRECORDED:
                    return choice
                return self.value(then if choice else otherwise)
            case Apply() | Compare() | Known() | Not():
                parts = [*map(self.value, node.children)]
                known = [part for part in parts if part is not UNRECORDED]
                return _of_parts(node, known) if known == parts else UNRECORDED
        return self._read(node)

    def _connect(self, operands: tuple[Formula, ...], *, decisive: bool) -> Recorded:
        result: Recorded = not decisive
        for value in map(self.value, operands):
            if value is UNRECORDED or value is None:
                result = result if result is UNRECORDED else value
            elif bool(value) is decisive:
                return decisive
        return result


def _of_parts(node: Formula, parts: list[Value]) -> Value:
    match node:
        case Apply(function, _):
            return call(FUNCTIONS[function], *parts)
        case Compare(relation, _, _):
            return call(RELATIONS[relation], *parts)
        case Known():
            return parts[0] is not None
    return None if parts[0] is None else not parts[0]


def readings(*formulas: Formula) -> Iterator[Field | Clock]:
    """Yield the fields and clocks that formulas read, also through pins and ages."""
    for node in walk(*formulas):
        match node:
            case Pinned(_, inner) | Age(inner):
                yield from readings(inner)
            case Field() | Clock():
                yield node


def entities_read(*formulas: Formula) -> set[str]:
    """Return the entities that formulas read, at any moment."""
    found = {element_of(x) for x in readings(*formulas) if isinstance(x, Field)}
    return {each for each in found if each and is_entity(each)}
