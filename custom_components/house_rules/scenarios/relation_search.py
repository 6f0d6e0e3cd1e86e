"""Searches for a follow-up case that breaks a relation, and shrinks the example."""

from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from random import Random
from typing import Any

from ..analysis.report.wording import spelt
from .relations import Relation
from .scenario import Act, Case, CaseResult, Failure, Fields
from .values import alike

type Play = Callable[[Case], Awaitable[CaseResult]]

#: How many smaller pairs are tried, at most.
MAX_SHRINKS = 40
_NO_VERDICT = ("mistake", "error")


@dataclass(frozen=True, slots=True)
class _Pair:
    """A case and one of its follow-ups, with the result of each."""

    case: Case
    first: CaseResult
    point: Hashable
    second: CaseResult


class RelationSearch:
    """A search for a counterexample to one relation of one case."""

    def __init__(self, relation: Relation, play: Play, seed: int) -> None:
        self._relation, self._change = relation, relation.change
        self._play, self._seed = play, seed

    async def run(self, case: Case, outcome: CaseResult) -> Failure | None:
        """Return the relation's failure, if any. `outcome` is the original case's."""
        # A follow-up may rightly take another path, so the expectations are dropped.
        excused = (
            f.details["policy"] for f in outcome.failures if f.kind == "violation"
        )
        case = replace(
            case,
            steps=tuple(step for step in case.steps if isinstance(step.what, Act)),
            expect=(),
            always=(),
            never=(),
            violations=(),
            ignore=(*case.ignore, *case.violations, *excused),
        )
        points = self._change.points(case, outcome.seconds, Random(self._seed))
        for point in islice(_distinct(points), self._relation.cases):
            second = await self._play(self._change.apply(case, point))
            if self._fault(pair := _Pair(case, outcome, point, second)):
                if second.failures and second.failures[0].kind in _NO_VERDICT:
                    return self._failure(pair, case)
                return self._failure(await self._shrink(pair), case)
        return None

    def _differences(self, pair: _Pair) -> dict[str, tuple[Any, Any]]:
        both = zip(
            pair.case.observed, pair.first.values, pair.second.values, strict=False
        )
        return {
            what: (one, other)
            for what, one, other in both
            if what in self._relation.same
            and not alike(one, other, self._relation.tolerance)
        }

    def _fault(self, pair: _Pair) -> set[str]:
        """Return what is wrong with a pair: values that differ, and other failures."""
        others = (f"{f.kind} {f.details.get('policy')}" for f in pair.second.failures)
        return {*self._differences(pair), *others}

    async def _shrink(self, pair: _Pair) -> _Pair:
        """Keep taking the first smaller pair that has the same fault."""
        fault, tried = self._fault(pair), set[Hashable]()
        while True:
            for case, point in self._smaller(pair):
                if (key := (*map(id, case.steps), point)) in tried:
                    continue
                if len(tried) >= MAX_SHRINKS:
                    return pair
                tried.add(key)
                first = pair.first if case is pair.case else await self._play(case)
                # A step that the outcome depends on has to stay.
                if first is not pair.first and (
                    first.failures or first.values != pair.first.values
                ):
                    continue
                second = await self._play(self._change.apply(case, point))
                if self._fault(smaller := _Pair(case, first, point, second)) == fault:
                    pair = smaller
                    break
            else:
                return pair

    def _smaller(self, pair: _Pair) -> Iterator[tuple[Case, Hashable]]:
        case, steps = pair.case, pair.case.steps
        yield from ((case, point) for point in self._change.smaller(pair.point))
        for n in reversed(range(len(steps))):
            yield replace(case, steps=(*steps[:n], *steps[n + 1 :])), pair.point

    def _failure(self, pair: _Pair, written: Case) -> Failure:
        relation, case = self._relation, pair.case
        follow_up = self._change.apply(case, pair.point)
        # What the follow-up calls each value, which a swap changes.
        names = dict(zip(case.observed, follow_up.observed, strict=True))
        one, other = self._change.describe(case, pair.point)

        sentences = []
        for what, (first, second) in self._differences(pair).items():
            there = "at" if names[what] == what else f"{names[what]} at"
            ends = f"{spelt(first)} {one}, but {there} {spelt(second)} {other}"
            sentences.append(f"{what} ends at {ends}.")
        if sentences and relation.tolerance:
            sentences.append(f"The tolerance is {relation.tolerance:g}.")
        lead = other[0].upper() + other[1:]
        sentences += (f"{lead}: {failure.message}" for failure in pair.second.failures)
        lines = sorted({step.location.line for step in case.steps if step.location})
        if len(case.steps) < len(written.steps):
            kept = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
            needed = f"only the steps on {kept}" if lines else "none of the steps"
            sentences.append(f"That takes {needed}.")

        both = [self._side(one, case, pair.first, case.observed)]
        both.append(self._side(other, follow_up, pair.second, case.observed))
        worst = next(iter(pair.second.failures), None)
        return Failure(
            worst.kind if worst and worst.kind in _NO_VERDICT else "relation",
            " ".join(sentences),
            relation.location,
            (worst or pair.second).story,
            {
                "relation": relation.kind,
                "seed": self._seed,
                "lines": lines,
                "pair": both,
            },
        )

    def _side(
        self, description: str, case: Case, outcome: CaseResult, written: Sequence[str]
    ) -> Fields:
        """Describe one case of a pair. `written` has the values' original names."""
        found = zip(written, case.observed, outcome.values, strict=False)
        same = self._relation.same
        values = {name: value for what, name, value in found if what in same}
        return {"description": description, "values": values}


def _distinct[T](items: Iterator[T]) -> Iterator[T]:
    seen: set[T] = set()
    for item in items:
        if item not in seen:
            seen.add(item)
            yield item
