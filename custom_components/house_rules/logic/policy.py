"""A policy: what must always or never be so."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations, product
from math import inf
from typing import Any, Literal

from .build import all_of, definitely, negate
from .fields import STAMPS
from .formula import (
    TRUE,
    After,
    AtLeast,
    Bounded,
    Const,
    Field,
    Formula,
    Held,
    Sum,
    contains,
    field_names,
    longest,
    walk,
)

type Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True, order=True, slots=True)
class Location:
    """A place in the user's files."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def relative_to(self, folder: str) -> Location:
        """Return the same place as seen from the configuration folder."""
        return Location(self.file.removeprefix(folder.rstrip("/") + "/"), self.line)


@dataclass(frozen=True, kw_only=True, slots=True)
class Responses:
    """What is done about a policy's episodes. The actions are YAML, as written."""

    on_violation: tuple[Any, ...] = ()
    on_restore: tuple[Any, ...] = ()
    #: Whether to undo the write of the automation with the lowest priority.
    by_priority: bool = False
    overrule_people: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Policy:
    """A rule: `holds` must be true for each binding of `variables` where `when` is.

    Two policies are equal if they mean the same, whatever their names and messages.
    """

    id: str
    holds: Formula
    when: Formula = TRUE
    #: The top-level variables, each with its set.
    variables: tuple[tuple[str, Hashable], ...] = ()
    #: Whether variables over one set take different elements, ordered by id.
    distinct: bool = False
    #: The seconds for which a violation must last before its episode starts.
    delay: float = 0.0
    #: If given, an episode stays open until this is true.
    clear_when: Formula | None = None
    violate_if_unknown: bool = False
    severity: Severity = "warning"

    #: The `if` of an `always` that is an implication. The report takes it as `when`.
    premise: Formula = field(default=TRUE, compare=False)
    name: str = field(default="", compare=False)
    message: str | None = field(default=None, compare=False)
    notify: tuple[str, ...] = field(default=(), compare=False)
    #: A starter's parameters in words, such as "below 15 %".
    limits: tuple[str, ...] = field(default=(), compare=False)
    #: Whether it has a `notify`, even an empty one, and so takes no other recipients.
    names_recipients: bool = field(default=False, compare=False)
    location: Location | None = field(default=None, compare=False)
    responses: Responses = field(default=Responses(), compare=False)

    @property
    def broken(self) -> Formula:
        """The test that is true for exactly the bindings that are violations."""
        holds = definitely(self.holds) if self.violate_if_unknown else self.holds
        return all_of([self.when, negate(holds)])

    @property
    def formulas(self) -> tuple[Formula, ...]:
        """Everything that the policy evaluates."""
        return self.when, self.holds, self.clear_when or TRUE

    @property
    def sets(self) -> list[Hashable]:
        """The sets that the policy ranges over, at any depth."""
        inner = (n.over for n in walk(*self.formulas) if isinstance(n, AtLeast | Sum))
        return list(dict.fromkeys([*(over for _, over in self.variables), *inner]))

    @property
    def named_elements(self) -> set[str]:
        """The elements that the policy reads by their ids."""
        return {
            str(node.element.value)
            for node in walk(*self.formulas)
            if isinstance(node, Field) and isinstance(node.element, Const)
        }

    @property
    def reads_stamps(self) -> bool:
        """Whether the policy reads when an entity last changed, updated or reported."""
        return not STAMPS.isdisjoint(field_names(*self.formulas))

    @property
    def has_statistics(self) -> bool:
        """Whether the policy has a `mean`, a `total_time` or the like."""
        return contains(Bounded, *self.formulas)

    @property
    def memory(self) -> float:
        """The most seconds that the policy's `for` and its windows look back."""
        nodes = [*walk(*self.formulas)]
        held = sum(node.seconds for node in nodes if isinstance(node, Held))
        spans = {(n.body, n.span) for n in nodes if isinstance(n, Bounded)}
        return self.delay + held + sum(longest(span) for _, span in spans)

    @property
    def lookback(self) -> float:
        """The seconds of history that it needs. A timestamp or `after` has any age."""
        is_endless = self.reads_stamps or contains(After, *self.formulas)
        return inf if is_endless else self.memory

    @property
    def ordered_pairs(self) -> list[tuple[int, int]]:
        """The pairs of variables, by position, whose ids `distinct` keeps in order."""
        sets = [over for _, over in self.variables] if self.distinct else []
        pairs = combinations(range(len(sets)), 2)
        return [(i, j) for i, j in pairs if sets[i] == sets[j]]

    def elements(self, members: Callable[[Hashable], Collection[str]]) -> set[str]:
        """Return the elements that the policy names or ranges over."""
        return self.named_elements.union(*map(members, self.sets))

    def binding(self, ids: Iterable[str]) -> dict[str, str]:
        """Return the top-level variables, each with its element from `ids`."""
        return {name: e for (name, _), e in zip(self.variables, ids, strict=True)}

    def bindings(
        self, members: Callable[[Hashable], Collection[str]]
    ) -> Iterator[tuple[str, ...]]:
        """Yield every choice of elements for the top-level variables."""
        pairs = self.ordered_pairs
        for ids in product(*(members(over) for _, over in self.variables)):
            if all(ids[i] < ids[j] for i, j in pairs):
                yield ids


def nodes_of(policies: Iterable[Policy]) -> Iterator[Formula]:
    """Yield each distinct node of some policies' formulas."""
    return walk(*(formula for policy in policies for formula in policy.formulas))
