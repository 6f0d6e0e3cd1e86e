"""Keeps track of the elements that a policy cannot read."""

from collections.abc import Hashable, Iterable, Iterator, Mapping

from ..logic import fields
from ..logic.build import all_of, apply, known
from ..logic.formula import (
    Apply,
    AtLeast,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Sum,
    Var,
    walk,
)
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .codegen import RecordModule
from .store import Store

_ELEMENT = Var("element")
_STATE = Field(_ELEMENT, fields.STATE)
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
        optional = _optional(self._policy.formulas)
        for formula in self._policy.formulas:
            for source, reading in _readings(formula, dict(self._policy.variables)):
                needed = _STATE if reading in optional else _generalise(reading)
                readings.setdefault(source, []).append(known(needed))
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


def _optional(formulas: Iterable[Formula]) -> set[Formula]:
    """Return the numbers and attributes that are provided for if they are missing."""
    provided: list[Formula] = []
    for node in walk(*formulas):
        match node:
            case IfElse(Known(), _, fallback):
                provided += walk(fallback)
            case Known(tested):
                provided += tested.children if isinstance(tested, Apply) else [tested]
    return {
        reading
        for node in provided
        if isinstance(node, Field)
        and (node.name == fields.VALUE or node.name.startswith(fields.ATTRIBUTE))
        for reading in (node, apply("number", node))
    }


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
