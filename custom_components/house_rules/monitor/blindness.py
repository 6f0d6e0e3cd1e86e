"""Keeps track of the elements that a policy cannot read."""

from collections.abc import Hashable, Iterator, Mapping

from ..logic.build import all_of, known
from ..logic.formula import Apply, AtLeast, Const, Field, Formula, Sum, Var
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .codegen import RecordModule
from .store import Store

_ELEMENT = Var("element")
_generalise = rewriter(
    lambda node: Field(_ELEMENT, node.name) if isinstance(node, Field) else node
)


class Blindness:
    """The elements for which something that a policy reads of them is unknown."""

    def __init__(self, policy: Policy, store: Store, blinked: set[str]) -> None:
        """The policy's id is added to `blinked` whenever `elements` changes."""
        self.elements: set[str] = set()
        self._policy = policy
        self._store = store
        self._blinked = blinked

    def lines(self, module: RecordModule) -> list[str]:
        """Return the lines with which a projection keeps this up to date."""
        readings: dict[Hashable, list[Formula]] = {}
        for formula in self._policy.formulas:
            for source, reading in _readings(formula, dict(self._policy.variables)):
                readings.setdefault(source, []).append(known(_generalise(reading)))
        ways = []
        for source, tests in readings.items():
            members = (
                {source.value}
                if isinstance(source, Const)
                else self._store.sets[source]
            )
            unseen = module.test(all_of(tests), False)
            ways.append(f"element in {module.refer(members)} and {unseen}")
        was_blind = f"element in {module.refer(self.elements)}"
        is_blind = " or ".join(ways) or "False"
        return [
            f"if ({is_blind}) != ({was_blind}): {module.refer(self._flip)}(element)"
        ]

    def _flip(self, element: str) -> None:
        self.elements ^= {element}
        self._blinked.add(self._policy.id)


def _readings(
    node: Formula, scope: Mapping[str, Hashable]
) -> Iterator[tuple[Hashable, Formula]]:
    """Yield each reading of a field, with the set or the constant id that it is of."""
    match node:
        case Field(element) | Apply("number", (Field(element),)):
            yield scope[element.name] if isinstance(element, Var) else element, node
        case AtLeast() | Sum():
            yield from _readings(node.body, {**scope, node.variable: node.over})
        case _:
            for child in node.children:
                yield from _readings(child, scope)
