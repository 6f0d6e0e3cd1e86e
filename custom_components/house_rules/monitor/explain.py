"""Says which facts give a formula its value: the paper's link."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..logic.formula import (
    And,
    AtLeast,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Opaque,
    Or,
    Sum,
    Value,
    Var,
    walk,
)
from ..logic.meaning import Binding
from .codegen import Moment, compiled

_MOST_WITNESSES = 50


class Fact(NamedTuple):
    """One field of one element."""

    element: str
    field: str
    value: Value


def explain(
    formula: Formula, moment: Moment, binding: Binding, origins: Mapping[str, Formula]
) -> tuple[Fact, ...]:
    """Return the facts behind a formula's value, those of inner witnesses included.

    `origins` holds the formula behind each lookup.
    """

    def value(node: Formula, binding: Binding) -> Value:
        return compiled(node)(moment, binding)

    def facts(node: Formula, binding: Binding) -> Iterator[Fact]:
        match node:
            case Field(element, name):
                owner = str(value(element, binding))
                yield Fact(owner, name, moment.field(owner, name))
            case Opaque(source=key):
                for field in _fields_at_hand(origins[key], binding):
                    yield from facts(field, binding)
            case _:
                for part, inner in reasons(node, binding):
                    yield from facts(part, inner)

    def reasons(node: Formula, binding: Binding) -> list[tuple[Formula, Binding]]:
        match node:
            case And(operands) | Or(operands):
                outcome = value(node, binding)
                alike = [part for part in operands if value(part, binding) == outcome]
                # One false conjunct is reason enough, and often the only one to read.
                enough = isinstance(node, And) and outcome is False
                return [(part, binding) for part in (alike[:1] if enough else alike)]
            case AtLeast(_, variable, over, body) | Sum(variable, over, body):
                each = [{**binding, variable: m} for m in sorted(moment.members(over))]
                test = compiled(body)
                if isinstance(node, Sum):
                    return [(body, inner) for inner in each if test(moment, inner) != 0]
                outcome = value(node, binding)
                witnesses = [inner for inner in each if test(moment, inner) == outcome]
                return [(body, inner) for inner in witnesses[:_MOST_WITNESSES]]
            case IfElse(test, then, otherwise) if not isinstance(test, Known):
                branch = then if value(test, binding) else otherwise
                return [(test, binding), (branch, binding)]
        return [(child, binding) for child in node.children]

    return tuple(dict.fromkeys(facts(formula, binding)))


def _fields_at_hand(formula: Formula, binding: Binding) -> Iterator[Field]:
    for node in walk(formula):
        match node:
            case Field(Const()):
                yield node
            case Field(Var(name)) if name in binding:
                yield node
