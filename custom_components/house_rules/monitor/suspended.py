"""An index of the bindings that wait for a missing reading."""

from collections.abc import Collection

from ..logic.fields import RAW_STATE, STATE, UNDATED
from ..logic.formula import field_names
from ..logic.policy import Policy
from .backends import Ids
from .codegen import View, compiled
from .explain import join_equalities
from .store import Record, Store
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


class SeenRecords:
    """Each element's last record while violations are suspended, and what is read."""

    def __init__(self, policy: Policy, store: Store) -> None:
        self._store, self._sets = store, policy.sets
        self._fields = [*field_names(*policy.formulas), STATE, RAW_STATE, UNDATED]
        self._seen: dict[str, tuple[Record | None, tuple[object, ...]]] = {}

    def clear(self) -> None:
        """Forget every element."""
        self._seen.clear()

    def may_differ(self, element: str) -> bool:
        """Return False if an element's new record differs in nothing that is read."""
        record = self._store.records.get(element)
        earlier, before = self._seen.get(element, (None, ()))
        read = (
            *(record and record.get(name) for name in self._fields),
            *(element in self._store.sets[over] for over in self._sets),
        )
        self._seen[element] = record, read
        # An element with the same record is here because a lookup's answer expired.
        return record is earlier or read != before


def _ranges_over(reads: Dependencies, elements: Collection[str], moment: View) -> bool:
    return any(
        element in moment.members(node.over)
        and compiled(join_equalities(node))(moment, {**binding, node.variable: element})
        is not False
        for node, binding in reads.ranges
        for element in elements
    )
