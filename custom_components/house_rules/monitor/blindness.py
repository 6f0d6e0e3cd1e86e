"""Keeps track of the readings that a policy lacks, and of when each was lost."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from ..logic import fields
from ..logic.build import apply, compare, known, negate
from ..logic.formula import (
    Apply,
    AtLeast,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Sum,
    Var,
    walk,
)
from ..logic.policy import Policy
from .codegen import RecordModule
from .store import Store

type Losses = Mapping[tuple[str, str], float]
"""The mark at which each missing reading was lost, by its element and its name."""
type _Had = tuple[bool | None, ...]
"""For each reading, whether an element has it. None if it is not read of this one."""

#: Seconds between the marks of losses at one instant.
_MARK_STEP = 1e-5
_ELEMENT = Var("element")
_RAW = (fields.RAW_STATE, fields.RAW_LAST_CHANGED)


def reading_name(node: Formula) -> str:
    """Return the name of a field, or of a field that is read as a number."""
    if isinstance(node, Field):
        return node.name
    return f"{reading_name(node.children[0])} as a number"


def can_drop_out(field: str) -> bool:
    """Return whether a field's absence is a fault, and not just how things are."""
    if field.startswith(fields.ATTRIBUTE):
        return field.startswith(fields.MEASUREMENT)
    return field != fields.UNIT and field not in fields.REGISTRY_FIELDS


class _Reading(NamedTuple):
    """One thing that a policy reads of the members of some sets."""

    name: str
    field: str
    #: The test that `_ELEMENT` has it.
    had: Formula
    #: Whether the policy says nothing of what to do without it.
    is_needed: bool


class Blindness:
    """The elements for which something that a policy reads of them is unknown."""

    def __init__(self, policy: Policy, store: Store) -> None:
        #: The elements that lack a reading which the policy needs.
        self.elements: set[str] = set()
        #: The elements that lack any reading.
        self.incomplete: set[str] = set()
        #: The readings that were lost while they were being watched.
        self.losses: dict[tuple[str, str], float] = {}
        #: The mark of the latest loss. A mark is a time, made later by a trifle where
        #: that is needed to tell what came before a loss from what came after.
        self.mark = -inf
        #: The differences that projections have seen, and `update` has yet to take.
        self.pending: dict[str, _Had | None] = {}
        self._store = store
        self._had: dict[str, _Had] = {}
        self._sources = _sources(policy)
        #: The names of the readings that can be lost.
        self.losable = {r.name for r in self._sources if can_drop_out(r.field)}

    def lines(self, module: RecordModule) -> list[str]:
        """Return the lines with which a projection fills `pending`."""
        if not self._sources:
            return []
        names = {
            source: module.refer(
                {source.value}
                if isinstance(source, Const)
                else self._store.sets[source]
            )
            for sources in self._sources.values()
            for source in sources
        }

        def is_in(sources: Iterable[Hashable]) -> str:
            return " or ".join(f"element in {names[source]}" for source in sources)

        had = "".join(
            f"{module.test(reading.had)} if {is_in(sources)} else None, "
            for reading, sources in self._sources.items()
        )
        return [
            f"had = ({had}) if {is_in(names)} else None",
            f"if had != {module.refer(self._had)}.get(element):",
            f" {module.refer(self.pending)}[element] = had",
        ]

    @property
    def is_total(self) -> bool:
        """Whether every element that the policy reads lacks something that it needs."""
        return len(self.elements) == len(self._had)

    @property
    def is_losing(self) -> bool:
        """Whether a reading is lost among the pending differences."""
        return any(
            (old, new) == (True, False)
            for element, had in self.pending.items()
            for old, new in zip(self._had.get(element, ()), had or (), strict=False)
        )

    def update(self, now: float) -> None:
        """Take the pending differences, which are of one change."""
        if self.is_losing:
            self.mark = max(now, self.mark) + _MARK_STEP
        unread: _Had = (None,) * len(self._sources)
        for element, had in self.pending.items():
            before = self._had.pop(element, unread)
            if had:
                self._had[element] = had
            self._note(element, before, had or unread)
        self.pending.clear()

    def _note(self, element: str, before: _Had, after: _Had) -> None:
        self.elements.discard(element)
        self.incomplete.discard(element)
        for reading, old, new in zip(self._sources, before, after, strict=True):
            if new is False:
                self.incomplete.add(element)
                if reading.is_needed:
                    self.elements.add(element)
                if old and reading.name in self.losable:
                    self.losses[element, reading.name] = self.mark
            elif old is False:
                self.losses.pop((element, reading.name), None)

    def is_merely_inactive(self, element: str) -> bool:
        """Return whether an element lacks only what one that is off is expected to."""
        return self._store.records[element].get(
            fields.STATE
        ) in fields.INACTIVE and all(
            reading.field.startswith(fields.ATTRIBUTE)
            and not can_drop_out(reading.field)
            for reading in self._missing(element)
            if reading.is_needed
        )

    def missing(self) -> Losses:
        """Return every losable reading that is missing. One never had has mark 0."""
        return {
            (key := (element, reading.name)): self.losses.get(key, 0.0)
            for element in self.incomplete
            for reading in self._missing(element)
            if reading.name in self.losable
        }

    def take_over(self, earlier: Losses, mark: float) -> None:
        """Go on from another's `missing`. Any other reading is lost after `mark`."""
        self.mark = mark + _MARK_STEP
        marks = {key: earlier.get(key, self.mark) for key in self.missing()}
        self.losses = {key: each for key, each in marks.items() if each > 0}
        if self.mark not in self.losses.values():
            self.mark = mark

    def _missing(self, element: str) -> Iterator[_Reading]:
        readings = zip(self._sources, self._had[element], strict=True)
        return (reading for reading, had in readings if had is False)


def _sources(policy: Policy) -> dict[_Reading, Collection[Hashable]]:
    """Return what a policy reads, each with the sets and constant ids that it is of."""
    provided = _provided_for(policy.formulas)
    found: dict[_Reading, dict[Hashable, None]] = {}
    for formula in policy.formulas:
        for source, node, field in _reads(formula, dict(policy.variables)):
            for reading in _readings(node, field, is_needed=node not in provided):
                found.setdefault(reading, {})[source] = None
    return dict(found)


def _readings(node: Formula, field: str, *, is_needed: bool) -> Iterator[_Reading]:
    """Yield what must be followed for a field that `node` reads."""
    if field in _RAW:
        silent = compare(
            "in", Field(_ELEMENT, fields.RAW_STATE), Const(fields.NO_VALUE)
        )
        yield _Reading(fields.RAW_STATE, fields.RAW_STATE, negate(silent), False)
        return
    if field not in fields.REGISTRY_FIELDS:
        state = Field(_ELEMENT, fields.STATE)
        yield _Reading(fields.STATE, fields.STATE, known(state), True)
    if field not in fields.STAMPS and (
        is_needed or field.startswith(fields.MEASUREMENT)
    ):
        own: Formula = Field(_ELEMENT, field)
        own = own if isinstance(node, Field) else apply("number", own)
        yield _Reading(reading_name(own), field, known(own), is_needed)


def _provided_for(formulas: Iterable[Formula]) -> set[Formula]:
    """Return the readings that have a fallback, or are tested for having a value."""
    provided: list[Formula] = []
    for node in walk(*formulas):
        match node:
            case IfElse(Known(), _, fallback):
                provided += walk(fallback)
            case Known(tested):
                provided += tested.children if isinstance(tested, Apply) else [tested]
    return {
        reading
        for node in provided
        if isinstance(node, Field)
        for reading in (node, apply("number", node))
    }


def _reads(
    node: Formula, scope: Mapping[str, Hashable]
) -> Iterator[tuple[Hashable, Formula, str]]:
    """Yield each reading of a field: its set or constant id, its node and its field."""
    match node:
        case Field(element, field) | Apply("number", (Field(element, field),)):
            source = scope[element.name] if isinstance(element, Var) else element
            yield source, node, field
        case AtLeast() | Sum():
            yield from _reads(node.body, {**scope, node.variable: node.over})
        case _:
            for child in node.children:
                yield from _reads(child, scope)
