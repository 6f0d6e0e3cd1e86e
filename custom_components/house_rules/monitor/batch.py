"""Finds which step of a batch made each binding start or stop being a violation."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from .backends import Ids
from .contexts import Change
from .lookups import HOME


class BatchStep(NamedTuple):
    """One change of the store, and what it did to a policy's contexts."""

    version: int
    time: float
    removal: bool
    changes: list[Change]


def date_flips(
    batch: Sequence[BatchStep],
    flipped: Collection[Ids],
    has_flipped: Callable[[Ids, BatchStep], bool],
) -> list[tuple[BatchStep, Ids]]:
    """Pair each flipped binding with the step that flipped it, earliest step first.

    A binding flips at most once in a batch, so a binary search finds the step.
    """
    if len(batch) == 1:
        return [(batch[0], ids) for ids in sorted(flipped)]
    arity = len(next(iter(flipped)))
    # A change to a context that is not a top-level variable's may flip any binding.
    steps_of: dict[str, set[int]] = {HOME: set()}
    for index, step in enumerate(batch):
        for context, element, _, _ in step.changes:
            owner = element if context < arity else HOME
            steps_of.setdefault(owner, set()).add(index)

    def cause(ids: Ids) -> BatchStep:
        steps = sorted(steps_of[HOME].union(*(steps_of.get(e, ()) for e in ids)))
        first = bisect_left(
            steps, True, hi=len(steps) - 1, key=lambda n: has_flipped(ids, batch[n])
        )
        return batch[steps[first]]

    pairs = ((cause(ids), ids) for ids in flipped)
    return sorted(pairs, key=lambda pair: (pair[0].version, pair[0].time, pair[1]))
