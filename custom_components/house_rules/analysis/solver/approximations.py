"""Small stand-ins for a large question, which often settle it.

A long run makes values such as `a if earlier_branch else b`. Its tests hold nearly
all of the formula, and yet it seldom matters which way they go.
"""

from collections.abc import Callable
from functools import cache

from ...logic.build import if_else
from ...logic.formula import UNKNOWN, Const, Formula, IfElse, Opaque, Value
from ...logic.rewrite import rebuild
from ..iteration import reachable
from ..rules import unpinned
from .budget import spend
from .candidates import Candidates, is_reading
from .sorts import Domains

#: The fewest nodes of a question that is worth approximating.
LARGE_QUESTION = 1000
#: The fewest nodes of a test that is left out, counting each use of a shared one.
LARGE_TEST = 50


class Approximations:
    """Two questions without the large tests of a third: a narrower and a wider one."""

    def __init__(self, question: Formula) -> None:
        self._question = question
        self._sizes: dict[Formula, int] = {}
        self._size(question)
        spend(2 * len(self._sizes))
        self._outline = {*reachable([question], self._outline_parts)}

    @property
    def are_smaller(self) -> bool:
        """Whether the question is large, and mostly made of large tests."""
        return len(self._sizes) >= max(LARGE_QUESTION, 2 * len(self._outline))

    def narrower(self, domains: Domains) -> tuple[Formula, dict[Formula, Value]]:
        """Return the question with values for what only large tests read, and those.

        If it can be true, so can the question. Opaque values stay open.
        """
        fixed = [
            node
            for node in self._sizes
            if is_reading(node)
            and node not in self._outline
            and not isinstance(unpinned(node), Opaque)
        ]

        @cache
        def plainest(reading: Formula) -> Value:
            return Candidates([reading], domains, arithmetic=False).of(reading)[0]

        values = {node: plainest(unpinned(node)) for node in fixed}
        done: dict[Formula, Formula] = {n: Const(v) for n, v in values.items()}
        return self._rewritten(done, lambda _: None), values

    def wider(self) -> Formula:
        """Return the question with any outcome for each large test.

        If it cannot be true, nor can the question.
        """

        def free(test: Formula) -> Formula | None:
            if self._sizes[test] < LARGE_TEST:
                return None
            has_value, value = (
                Opaque("test", f"{{# {part} #}}", ("of",), (test,))
                for part in ("known", "true")
            )
            return if_else(has_value, value, UNKNOWN)

        return self._rewritten({}, free)

    def _rewritten(
        self, done: dict[Formula, Formula], instead: Callable[[Formula], Formula | None]
    ) -> Formula:
        """Return the question with some nodes replaced, and some of its tests."""

        def rewrite(node: Formula) -> Formula:
            if node not in done:
                spend(8)
                if isinstance(node, IfElse):
                    test = instead(node.test) or rewrite(node.test)
                    sides = (node.then, node.otherwise)
                    if isinstance(test, Const):  # Only one side is worth rewriting.
                        done[node] = rewrite(if_else(test, *sides))
                    else:
                        done[node] = if_else(test, *map(rewrite, sides))
                else:
                    parts = [*map(rewrite, _parts(node))]
                    done[node] = rebuild(node, parts) if parts else node
            return done[node]

        return rewrite(self._question)

    def _size(self, node: Formula) -> int:
        if (size := self._sizes.get(node)) is None:
            size = min(1 + sum(map(self._size, _parts(node))), LARGE_TEST)
            self._sizes[node] = size
        return size

    def _outline_parts(self, node: Formula) -> tuple[Formula, ...]:
        if isinstance(node, IfElse) and self._sizes[node.test] >= LARGE_TEST:
            return node.then, node.otherwise
        return _parts(node)


def _parts(node: Formula) -> tuple[Formula, ...]:
    return () if is_reading(node) else node.children
