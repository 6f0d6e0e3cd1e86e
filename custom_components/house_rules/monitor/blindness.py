"""Keeps track of the elements that a policy cannot read."""

from collections.abc import Collection, Hashable, Iterator, Mapping

from ..logic.build import all_of, known
from ..logic.formula import Apply, AtLeast, Const, Field, Formula, Sum, Var
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .codegen import Module, Moment
from .store import Store

_ELEMENT = Var("element")
_generalise = rewriter(
    lambda node: Field(_ELEMENT, node.name) if isinstance(node, Field) else node
)


class Blindness:
    """The elements for which something that a policy reads of them is unknown."""

    def __init__(self, policy: Policy, store: Store, present: Moment) -> None:
        self.elements: set[str] = set()
        self._present = present
        readings: dict[Hashable, list[Formula]] = {}
        for formula in policy.formulas:
            for source, reading in _readings(formula, dict(policy.variables)):
                readings.setdefault(source, []).append(known(_generalise(reading)))
        module = Module()
        element = module.variable(_ELEMENT.name)
        lines = []
        for source, tests in readings.items():
            members = module.refer(
                {source.value} if isinstance(source, Const) else store.sets[source]
            )
            sees = module.test(all_of(tests))
            lines.append(f"if {element} in {members} and not {sees}: return True")
        self._is_blind = module.define(["m", element], *lines, "return False")

    def update(self, elements: Collection[str]) -> bool:
        """Look at elements again, and return whether anything has changed."""
        changed = False
        for element in elements:
            if self._is_blind(self._present, element) != (element in self.elements):
                self.elements ^= {element}
                changed = True
        return changed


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
