"""An index of the bindings that wait for a missing reading."""

from collections.abc import Collection

from .backends import Ids
from .codegen import View, compiled
from .explain import join_equalities
from .unknowns import Dependencies


class Suspended:
    """A set of bindings whose outcome is unknown, indexed by what each has read."""

    def __init__(self) -> None:
        self.reads: dict[Ids, Dependencies] = {}
        self._by_element: dict[str, set[Ids]] = {}
        self._ranging: dict[Ids, Dependencies] = {}

    def __len__(self) -> int:
        return len(self.reads)

    def add(self, ids: Ids, reads: Dependencies) -> None:
        """Suspend a binding, or replace the dependencies of a suspended one."""
        self.discard(ids)
        reads.elements.update(ids)
        self.reads[ids] = reads
        if reads.ranges:
            self._ranging[ids] = reads
        for element in reads.elements:
            self._by_element.setdefault(element, set()).add(ids)

    def discard(self, ids: Ids) -> None:
        """Remove a binding, if it is suspended."""
        if reads := self.reads.pop(ids, None):
            self._ranging.pop(ids, None)
            for element in reads.elements:
                self._by_element[element].remove(ids)
                if not self._by_element[element]:
                    del self._by_element[element]

    def affected(
        self, elements: Collection[str], moment: View, *, removal: bool
    ) -> list[Ids]:
        """Return the bindings that a change of some elements may decide, in order."""
        found = set[Ids]().union(*(self._by_element.get(e, ()) for e in elements))
        found.update(
            ids
            for ids, reads in self._ranging.items()
            if removal or _ranges_over(reads, elements, moment)
        )
        return sorted(found)


def _ranges_over(reads: Dependencies, elements: Collection[str], moment: View) -> bool:
    return any(
        element in moment.members(node.over)
        and compiled(join_equalities(node))(moment, {**binding, node.variable: element})
        is not False
        for node, binding in reads.ranges
        for element in elements
    )
