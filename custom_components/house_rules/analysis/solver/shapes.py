"""Cache keys for questions that differ only in which entities they name.

The rooms of a building, and the uses of a blueprint, ask the same things again.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from ...logic.formula import Apply, Clock, Compare, Const, Formula, Opaque, Value
from ..rules import unpinned
from .assignment import Model
from .candidates import is_reading
from .sorts import Domains, sort_of


class Shapes:
    """A maker of cache keys that describe formulas without their entity names."""

    def __init__(self, domains: Domains) -> None:
        self._kinds: dict[Hashable, int] = {}
        self.use(domains)

    def use(self, domains: Domains) -> None:
        """Change to other domains. Earlier keys keep their meaning."""
        self._sort_of = partial(sort_of, domains=domains)
        self._label = lru_cache(maxsize=1 << 14)(self._labelled)

    def of(self, formulas: Sequence[Formula]) -> tuple[Hashable, int]:
        """Return a key for some formulas, and the number of their nodes.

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
        return (roots, *key), len(positions)

    def _labelled(self, reading: Formula) -> str:
        kind = reading if isinstance(reading, Clock) else isinstance(reading, Opaque)
        sort = self._sort_of(reading)
        return f"unknown {self._kinds.setdefault((kind, sort), len(self._kinds))}"


@dataclass(frozen=True, slots=True)
class ShapeModel:
    """A model that fits every formula of one shape."""

    #: The values of the unknowns, by their positions among the formula's nodes.
    by_position: dict[int, Value]
    certain: bool

    @classmethod
    def of(cls, formula: Formula, model: Model) -> ShapeModel:
        """Return a formula's model without its names."""
        nodes = enumerate(_nodes(formula))
        values = {i: model.value(node) for i, node in nodes if node in model.unknowns}
        return cls(values, model.certain)

    def values(self, formula: Formula) -> dict[Formula, Value]:
        """Return the values of the unknowns of a formula that has this shape."""
        nodes = _nodes(formula)
        return {nodes[position]: value for position, value in self.by_position.items()}


def _nodes(formula: Formula) -> list[Formula]:
    """Return a formula's nodes, in an order that depends only on its shape."""
    found: dict[Formula, None] = {}

    def visit(node: Formula) -> None:
        if node not in found:
            for child in () if is_reading(node) else node.children:
                visit(child)
            found[node] = None

    visit(formula)
    return [*found]


def _operator(node: Formula) -> Hashable:
    if isinstance(node, Apply):
        return node.function
    return node.relation if isinstance(node, Compare) else type(node)
