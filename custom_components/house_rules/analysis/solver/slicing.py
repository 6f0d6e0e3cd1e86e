"""Splits a question into parts that share no unknown.

Most questions are long conjunctions, and most of their parts have been asked before.
"""

from ...logic.build import all_of, negate
from ...logic.formula import Formula, Known
from ...logic.polarity import conjuncts
from .candidates import is_reading


class Slicer:
    """Remembers the readings of every formula that it has seen."""

    def __init__(self) -> None:
        self._readings: dict[Formula, frozenset[Formula]] = {}

    def slices(self, question: Formula) -> list[Formula]:
        """Return formulas that can each be true just if the question can."""
        whole = dict.fromkeys(conjuncts(question))
        # What is true is also known.
        parts = [
            part
            for part in whole
            if not isinstance(part, Known)
            or not any(sign in whole for sign in (part.operand, negate(part.operand)))
        ]
        leaders = [*range(len(parts))]

        def leader(index: int) -> int:
            while leaders[index] != index:
                index = leaders[index]
            return index

        first_reader: dict[Formula, int] = {}
        for index, part in enumerate(parts):
            for reading in self.readings(part):
                leaders[leader(index)] = leader(first_reader.setdefault(reading, index))
        groups: dict[int, list[Formula]] = {}
        for index, part in enumerate(parts):
            groups.setdefault(leader(index), []).append(part)
        return [all_of(group) for group in sorted(groups.values(), key=len)]

    def readings(self, node: Formula) -> frozenset[Formula]:
        """Return the unknowns that a formula depends on."""
        if (found := self._readings.get(node)) is None:
            if is_reading(node):
                found = frozenset({node})
            else:
                found = frozenset[Formula]().union(*map(self.readings, node.children))
            self._readings[node] = found
        return found
