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

type _Part = tuple[Formula, Binding]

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

    def reasons(node: Formula, binding: Binding) -> list[_Part]:
        match node:
            case And(operands) | Or(operands):
                return deciding(node, binding, [(part, binding) for part in operands])
            case AtLeast(_, variable, over, body) | Sum(variable, over, body):
                each = [{**binding, variable: m} for m in sorted(moment.members(over))]
                parts: list[_Part] = [(body, inner) for inner in each]
                if isinstance(node, Sum):
                    return [part for part in parts if value(*part) != 0]
                return deciding(node, binding, parts)[:_MOST_WITNESSES]
            case IfElse(test, then, otherwise) if not isinstance(test, Known):
                branch = then if value(test, binding) else otherwise
                return [(test, binding), (branch, binding)]
        return [(child, binding) for child in node.children]

    def deciding(node: Formula, binding: Binding, parts: list[_Part]) -> list[_Part]:
        outcome = value(node, binding)
        if isinstance(node, And) and outcome is False:
            # One false conjunct is reason enough.
            return [part for part in parts if value(*part) is False][:1]
        return [part for part in parts if bool(value(*part)) == bool(outcome)]

    return tuple(dict.fromkeys(facts(formula, binding)))


def _fields_at_hand(formula: Formula, binding: Binding) -> Iterator[Field]:
    for node in walk(formula):
        match node:
            case Field(Const()):
                yield node
            case Field(Var(name)) if name in binding:
                yield node
