"""Tracks which readings a policy lacks, and when each was lost.

A *reading* is one field of one element. A *mark* is a timestamp, raised slightly where
needed so that losses at the same instant still have an order.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from math import inf
from typing import NamedTuple

from ..logic import fields
from ..logic.build import apply, compare, known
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
type _Presence = tuple[bool | None, ...]
"""For each reading, whether an element has it, or None if it is not read there."""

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
    """Return whether a field is missing only when something is wrong."""
    if field.startswith(fields.ATTRIBUTE):
        return field.startswith(fields.MEASUREMENT)
    return field != fields.UNIT and field not in fields.REGISTRY_FIELDS


class _Reading(NamedTuple):
    """A field that a policy reads from the members of some sets."""

    name: str
    field: str
    #: The test that `_ELEMENT` has this reading.
    had: Formula
    #: Whether the policy has no fallback for it.
    is_needed: bool


class Blindness:
    """A tracker of the elements that lack a reading which one policy uses."""

    def __init__(self, policy: Policy, store: Store) -> None:
        #: The elements that lack a reading which the policy needs.
        self.elements: set[str] = set()
        #: The elements that lack any reading.
        self.incomplete: set[str] = set()
        #: The mark of each reading that was lost while it was being watched.
        self.losses: dict[tuple[str, str], float] = {}
        #: The mark of the latest loss.
        self.mark = -inf
        #: The changes that projections have found, until `update` applies them.
        self.pending: dict[str, _Presence | None] = {}
        self._store = store
        self._had: dict[str, _Presence] = {}
        self._sources = _sources(policy)
        self._unread: _Presence = (None,) * len(self._sources)
        #: The names of the readings that can be lost.
        self.losable = {r.name for r in self._sources if can_drop_out(r.field)}

    def lines(self, module: RecordModule) -> list[str]:
        """Return the source lines that make a projection fill `pending`."""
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
        known = module.refer(self._had)
        return [
            f"had = ({had}) if {is_in(names)} else None",
            f"if had != (before := {known}.get(element)):",
            " if (had and False in had) or (before and False in before):",
            f"  {module.refer(self.pending)}[element] = had",
            # An element that comes or goes with all its readings needs no `update`.
            f" elif had: {known}[element] = had",
            f" else: del {known}[element]",
        ]

    @property
    def is_total(self) -> bool:
        """Whether every element that the policy reads lacks a reading that it needs."""
        return len(self.elements) == len(self._had)

    @property
    def is_losing(self) -> bool:
        """Whether any pending change is the loss of a reading."""
        for element, had in self.pending.items():
            before = self._had.get(element)
            if had and before and (True, False) in zip(before, had, strict=True):
                return True
        return False

    def update(self, now: float, *, is_losing: bool) -> None:
        """Apply the pending changes, which all come from one change of the store."""
        if is_losing:
            self.mark = max(now, self.mark) + _MARK_STEP
        for element, had in self.pending.items():
            before = self._had.pop(element, self._unread)
            if had:
                self._had[element] = had
            if False in before or (had and False in had):
                self._note(element, before, had or self._unread)
        self.pending.clear()

    def _note(self, element: str, before: _Presence, after: _Presence) -> None:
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
        """Return whether an element is off, and lacks only what is normal for that."""
        state = self._store.records[element].get(fields.STATE)
        return state in fields.INACTIVE and all(
            reading.field.startswith(fields.ATTRIBUTE)
            and not can_drop_out(reading.field)
            for reading in self._missing(element)
            if reading.is_needed
        )

    def missing(self) -> Losses:
        """Return the losable readings that are missing. One never seen has mark 0."""
        return {
            (key := (element, reading.name)): self.losses.get(key, 0.0)
            for element in self.incomplete
            for reading in self._missing(element)
            if reading.name in self.losable
        }

    def take_over(self, earlier: Losses, mark: float) -> None:
        """Restore the marks from an earlier `missing`. Other losses follow `mark`."""
        self.mark = mark + _MARK_STEP
        marks = {key: earlier.get(key, self.mark) for key in self.missing()}
        self.losses = {key: each for key, each in marks.items() if each > 0}
        if self.mark not in self.losses.values():
            self.mark = mark

    def _missing(self, element: str) -> Iterator[_Reading]:
        readings = zip(self._sources, self._had[element], strict=True)
        return (reading for reading, had in readings if had is False)


def _sources(policy: Policy) -> dict[_Reading, Collection[Hashable]]:
    """Return each reading of a policy, with the sets and ids that it is read from."""
    provided = _with_fallback(policy.formulas)
    found: dict[_Reading, dict[Hashable, None]] = {}
    for formula in policy.formulas:
        for source, node, field in reads(formula, dict(policy.variables)):
            for reading in _readings(node, field, is_needed=node not in provided):
                found.setdefault(reading, {})[source] = None
    return dict(found)


def _readings(node: Formula, field: str, *, is_needed: bool) -> Iterator[_Reading]:
    """Yield the readings to track for a field that `node` reads."""
    if field in _RAW:
        raw = Field(_ELEMENT, fields.RAW_STATE)
        has_value = compare("not in", raw, Const(fields.NO_VALUE))
        yield _Reading(fields.RAW_STATE, fields.RAW_STATE, has_value, False)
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


def _with_fallback(formulas: Iterable[Formula]) -> set[Formula]:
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


def reads(
    node: Formula, scope: Mapping[str, Hashable]
) -> Iterator[tuple[Hashable, Formula, str]]:
    """Yield each reading of a field: its set or constant id, its node and its field."""
    match node:
        case Field(element, field) | Apply("number", (Field(element, field),)):
            source = scope[element.name] if isinstance(element, Var) else element
            yield source, node, field
        case AtLeast() | Sum():
            yield from reads(node.body, {**scope, node.variable: node.over})
        case _:
            for child in node.children:
                yield from reads(child, scope)
