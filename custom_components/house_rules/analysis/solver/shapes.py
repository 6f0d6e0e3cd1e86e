"""Cache keys for questions that differ only in which entities they name.

The rooms of a building, and the uses of a blueprint, ask the same things again.
"""

from collections.abc import Hashable, Sequence
from functools import cache, partial

from ...logic.formula import Apply, Clock, Compare, Const, Formula, Opaque
from ..rules import unpinned
from .candidates import is_reading
from .sorts import Domains, sort_of


class Shapes:
    """A maker of cache keys that describe formulas without their entity names."""

    def __init__(self, domains: Domains) -> None:
        self._sort_of = partial(sort_of, domains=domains)
        self._kinds: dict[Hashable, int] = {}
        self._label = cache(self._labelled)

    def of(self, formulas: Sequence[Formula]) -> tuple[Hashable, list[Formula]]:
        """Return a key for some formulas, and their nodes in order.

        Questions with equal keys have equal answers, node for node.
        """
        positions: dict[Formula, int] = {}
        key: list[Hashable] = []

        def visit(node: Formula) -> int:
            if (position := positions.get(node)) is None:
                if is_reading(node):
                    key.append(self._label(unpinned(node)))
                elif isinstance(node, Const):
                    key.append(node)
                else:
                    parts = [*map(visit, node.children)]
                    key.extend((_operator(node), *parts, None))
                position = positions[node] = len(positions)
            return position

        roots = tuple(map(visit, formulas))
        return (roots, *key), [*positions]

    def _labelled(self, reading: Formula) -> str:
        kind = reading if isinstance(reading, Clock) else isinstance(reading, Opaque)
        sort = self._sort_of(reading)
        return f"unknown {self._kinds.setdefault((kind, sort), len(self._kinds))}"


def _operator(node: Formula) -> Hashable:
    if isinstance(node, Apply):
        return node.function
    return node.relation if isinstance(node, Compare) else type(node)
