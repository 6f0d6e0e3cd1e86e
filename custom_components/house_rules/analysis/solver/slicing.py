"""Splits a question into parts that share no unknown.

Most questions are long conjunctions, and most of their parts have been asked before.
"""

from ...logic.build import all_of, negate
from ...logic.formula import Formula, Known
from ...logic.polarity import conjuncts
from ..iteration import group_by, reachable
from .budget import spend
from .candidates import is_reading

#: The cache is emptied when its formulas add up to this many nodes.
MOST_NODES = 200_000


class Slicer:
    """A splitter of conjunctions into independent parts, with a cache of readings."""

    def __init__(self) -> None:
        self._readings: dict[Formula, frozenset[Formula]] = {}
        self._nodes = 0

    def slices(self, question: Formula) -> list[Formula]:
        """Return parts that are all satisfiable exactly when the question is."""
        whole = dict.fromkeys(conjuncts(question))
        # What is true is also known.
        parts = [
            part
            for part in whole
            if not isinstance(part, Known)
            or not any(sign in whole for sign in (part.operand, negate(part.operand)))
        ]
        parents = [*range(len(parts))]

        def root(index: int) -> int:
            while parents[index] != index:
                index = parents[index]
            return index

        first_reader: dict[Formula, int] = {}
        for index, part in enumerate(parts):
            spend(5 + len(readings := self.readings(part)))
            for reading in readings:
                parents[root(index)] = root(first_reader.setdefault(reading, index))
        groups = group_by(range(len(parts)), root).values()
        return [all_of(parts[i] for i in group) for group in sorted(groups, key=len)]

    def readings(self, formula: Formula) -> frozenset[Formula]:
        """Return the unknowns that a formula depends on."""
        if (found := self._readings.get(formula)) is None:
            if self._nodes > MOST_NODES:
                self._readings, self._nodes = {}, 0
            nodes = [
                *reachable([formula], lambda n: () if is_reading(n) else n.children)
            ]
            found = self._readings[formula] = frozenset(filter(is_reading, nodes))
            self._nodes += len(nodes)
        return found
