"""The `reorder` relation: the same outcome with independent steps in another order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random
from typing import Any, Self

from ...analysis.report.wording import spelt
from ...compiler.policies.validation import ids
from ...loaders.folder.entity_mentions import mentions
from ...model.errors import ConfigError, closest
from ...model.inventory import Inventory
from ..scenario import Act, Case, ScenarioStep

type Order = tuple[int, ...]

_SHUFFLES = 2000
#: The kinds of step that concern everything, so that no other moves past them.
_FIXED = ("restart", "respond")


@dataclass(frozen=True, slots=True)
class Reorder:
    """A change to a case that reorders its independent steps, using the same times."""

    #: The steps that may move, in their written order.
    steps: tuple[ScenarioStep, ...]
    #: What each step concerns. Steps that concern the same thing keep their order.
    concerns: tuple[tuple[str, ...], ...]

    @classmethod
    def parse(cls, raw: Any, case: Case, _inventory: Inventory) -> Self:
        """Accept `all`, or the entities, actions and events whose steps may move."""
        acts = [(s, _concerns(s.what)) for s in case.steps if isinstance(s.what, Act)]
        if raw is not True and raw != "all":
            names = [{step.what.subject, *about} for step, about in acts]
            known = set().union(*names)
            for name in (chosen := ids(raw)):
                if name not in known:
                    cause = f"No step is about '{name}'"
                    raise ConfigError(cause, at=name, suggestion=closest(name, known))
            acts = [a for a, its in zip(acts, names, strict=True) if its & {*chosen}]
        self = cls(tuple(step for step, _ in acts), tuple(about for _, about in acts))
        if not any(self._are_independent(*pair) for pair in pairwise(range(len(acts)))):
            raise ConfigError("There are no two independent steps to reorder")
        return self

    def _are_independent(self, one: int, other: int) -> bool:
        if any(self.steps[n].what.kind in _FIXED for n in (one, other)):
            return False
        return {*self.concerns[one]}.isdisjoint(self.concerns[other])

    def points(self, _case: Case, _ended: float, random: Random) -> Iterator[Order]:
        """Yield the order that is most nearly backwards, then random ones."""
        written = tuple(range(len(self.steps)))
        for attempt in range(_SHUFFLES):
            left, order = [*written], []
            while left:
                free = [
                    step
                    for n, step in enumerate(left)
                    if all(self._are_independent(step, other) for other in left[:n])
                ]
                order.append(random.choice(free) if attempt else free[-1])
                left.remove(order[-1])
            if tuple(order) != written:
                yield tuple(order)

    def smaller(self, point: Order) -> Iterator[Order]:
        """Put two neighbours back in their written order."""
        for n, (first, second) in enumerate(pairwise(point)):
            if first > second:
                yield *point[:n], second, first, *point[n + 2 :]

    def _moves(self, case: Case, point: Order) -> dict[int, ScenarioStep]:
        """Return the steps that are still there, by the index of their new place."""
        places = {id(step): n for n, step in enumerate(case.steps)}
        moving = [self.steps[n] for n in point if id(self.steps[n]) in places]
        return dict(zip(sorted(places[id(s)] for s in moving), moving, strict=True))

    def apply(self, case: Case, point: Order) -> Case:
        """Return the case in another order."""
        moves = self._moves(case, point)
        steps = (replace(moves.get(n, s), at=s.at) for n, s in enumerate(case.steps))
        return replace(case, steps=tuple(steps))

    def describe(self, case: Case, point: Order) -> tuple[str, str]:
        """Name the steps that move."""
        moves = self._moves(case, point).items()
        moved = {n: step for n, step in moves if step is not case.steps[n]}
        before = ", then ".join(_name(case.steps[n]) for n in moved)
        return f"with {before}", f"with {', then '.join(map(_name, moved.values()))}"


def _concerns(act: Act) -> tuple[str, ...]:
    if act.kind == "set":
        return (act.subject,)
    return tuple(sorted({*mentions(act.data)})) or (act.subject,)


def _name(step: ScenarioStep) -> str:
    what = step.what
    about = spelt(what.data.get("state", "changing")) if what.kind == "set" else ""
    return " ".join((what.subject, *([about] if about else mentions(what.data))))
