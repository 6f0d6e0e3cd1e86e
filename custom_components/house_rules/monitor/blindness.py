"""Keeps track of the elements that a policy cannot read."""

from collections.abc import Collection, Hashable, Iterator, Mapping

from ..logic.build import all_of, known
from ..logic.formula import Apply, AtLeast, Const, Field, Formula, Sum, Var
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .codegen import RecordModule
from .store import NO_RECORD, Store

_ELEMENT = Var("element")
_generalise = rewriter(
    lambda node: Field(_ELEMENT, node.name) if isinstance(node, Field) else node
)


class Blindness:
    """The elements for which something that a policy reads of them is unknown."""

    def __init__(self, policy: Policy, store: Store, blinked: set[str]) -> None:
        """The policy's id is added to `blinked` whenever `elements` changes."""
        self.elements: set[str] = set()
        self._policy_id = policy.id
        self._blinked = blinked
        readings: dict[Hashable, list[Formula]] = {}
        for formula in policy.formulas:
            for source, reading in _readings(formula, dict(policy.variables)):
                readings.setdefault(source, []).append(known(_generalise(reading)))
        module = RecordModule(records=store.records, NO_RECORD=NO_RECORD)
        element = module.variable(_ELEMENT.name)
        lines = [f"record = records.get({element}, NO_RECORD)"]
        for source, tests in readings.items():
            members = module.refer(
                {source.value} if isinstance(source, Const) else store.sets[source]
            )
            sees = module.test(all_of(tests))
            lines.append(f"if {element} in {members} and not {sees}: return True")
        self._is_blind = module.define([element], *lines, "return False")

    def update(self, elements: Collection[str]) -> None:
        """Look at elements again."""
        for element in elements:
            if self._is_blind(element) != (element in self.elements):
                self.elements ^= {element}
                self._blinked.add(self._policy_id)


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
