"""The bindings that wait for a reading, indexed by what could decide them."""

from collections.abc import Collection

from .backends import Ids
from .codegen import Moment, compiled
from .explain import ties
from .unknowns import Reads


class Suspended:
    """Bindings whose outcome is unknown, each with what its evaluation has read."""

    def __init__(self) -> None:
        self.reads: dict[Ids, Reads] = {}
        self._by_element: dict[str, set[Ids]] = {}
        self._ranging: dict[Ids, Reads] = {}

    def __len__(self) -> int:
        return len(self.reads)

    def add(self, ids: Ids, reads: Reads) -> None:
        """Suspend a binding, or note what it depends on now."""
        self.discard(ids)
        reads.elements.update(ids)
        self.reads[ids] = reads
        if reads.ranges:
            self._ranging[ids] = reads
        for element in reads.elements:
            self._by_element.setdefault(element, set()).add(ids)

    def discard(self, ids: Ids) -> None:
        """Suspend a binding no longer."""
        if reads := self.reads.pop(ids, None):
            self._ranging.pop(ids, None)
            for element in reads.elements:
                self._by_element[element].remove(ids)
                if not self._by_element[element]:
                    del self._by_element[element]

    def affected(
        self, elements: Collection[str], moment: Moment, *, removal: bool
    ) -> list[Ids]:
        """Return the bindings that a change of some elements may decide, in order."""
        found = set[Ids]().union(*(self._by_element.get(e, ()) for e in elements))
        found.update(
            ids
            for ids, reads in self._ranging.items()
            if removal or _ranges_over(reads, elements, moment)
        )
        return sorted(found)


def _ranges_over(reads: Reads, elements: Collection[str], moment: Moment) -> bool:
    return any(
        element in moment.members(node.over)
        and compiled(ties(node))(moment, {**binding, node.variable: element})
        is not False
        for node, binding in reads.ranges
        for element in elements
    )
