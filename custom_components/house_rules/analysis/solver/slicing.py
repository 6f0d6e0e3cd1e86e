"""Splits a question into parts that share no unknown.

Most questions are long conjunctions, and most of their parts have been asked before.
"""

from ...logic.build import all_of, negate
from ...logic.formula import Formula, Known
from ...logic.polarity import conjuncts
from ..iteration import group_by
from .budget import spend
from .candidates import is_reading

#: The most nodes whose readings are kept from one question to the next.
MOST_KEPT = 50_000


class Slicer:
    """A splitter of conjunctions into independent parts, with a cache of readings."""

    def __init__(self) -> None:
        self._readings: dict[Formula, frozenset[Formula]] = {}

    def slices(self, question: Formula) -> list[Formula]:
        """Return parts that are all satisfiable exactly when the question is."""
        if len(self._readings) > MOST_KEPT:
            self._readings.clear()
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

    def readings(self, node: Formula) -> frozenset[Formula]:
        """Return the unknowns that a formula depends on."""
        if (found := self._readings.get(node)) is None:
            if is_reading(node):
                found = frozenset({node})
            else:
                parts = [*map(self.readings, node.children)]
                widest = max(parts, key=len, default=frozenset[Formula]())
                # Most nodes read no more than one child does, and can share its set.
                found = max(widest, widest.union(*parts), key=len)
            self._readings[node] = found
        return found
