"""Finds the facts that give a formula its value, a *link* in the GEAS paper."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ..logic.build import all_of
from ..logic.formula import (
    And,
    AtLeast,
    Compare,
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
    contains,
    free_variables,
    walk,
)
from ..logic.meaning import Binding
from ..logic.polarity import conjuncts
from .codegen import Module, View, compiled

type _Part = tuple[Formula, Binding]

_MOST_WITNESSES = 50


class Fact(NamedTuple):
    """The value of one field of one element."""

    element: str
    field: str
    value: Value


def explain(
    formula: Formula, moment: View, binding: Binding, origins: Mapping[str, Formula]
) -> tuple[Fact, ...]:
    """Return the facts behind a formula's value, those of inner witnesses included.

    `origins` holds the formula behind each lookup.
    """
    facts: dict[Fact, None] = {}
    for node, inner in _deciding_parts(formula, moment, binding):
        fields = _plain_fields(node)
        if isinstance(node, Opaque):
            fields = [*_fields_at_hand(origins[node.source], inner)]
        for field in fields or ():
            owner = str(compiled(field.element)(moment, inner))
            facts[Fact(owner, field.name, moment.field(owner, field.name))] = None
    return tuple(facts)


def deciding_lookups(
    formula: Formula, moment: View, binding: Binding
) -> list[tuple[Opaque, Binding]]:
    """Return the lookups behind a formula's value, each with the binding around it."""
    parts = _deciding_parts(formula, moment, binding)
    return [(node, inner) for node, inner in parts if isinstance(node, Opaque)]


def _deciding_parts(
    formula: Formula, moment: View, binding: Binding
) -> Iterator[_Part]:
    """Yield the lookups and the plain formulas that decide a formula's value."""
    stack: list[_Part] = [(formula, binding)]
    while stack:
        node, binding = stack.pop()
        if isinstance(node, Opaque) or _plain_fields(node) is not None:
            yield node, binding
        else:
            stack += reversed(_reasons(node, moment, binding))


def _reasons(node: Formula, moment: View, binding: Binding) -> list[_Part]:
    """Return the parts of a node that decide its value."""

    def value(part: Formula, binding: Binding) -> Value:
        return compiled(part)(moment, binding)

    parts = [(child, binding) for child in node.children]
    match node:
        case IfElse(test, _, _) if not isinstance(test, Known):
            return [parts[0], parts[1 if value(test, binding) else 2]]
        case AtLeast(_, variable, _, body) | Sum(variable, _, body):
            members = sorted(_concerned(node)(moment, binding))
            parts = [(body, {**binding, variable: member}) for member in members]
    if isinstance(node, Sum):
        return [part for part in parts if value(*part) != 0]
    if not parts or not isinstance(node, And | Or | AtLeast):
        return parts
    outcomes = [value(*part) for part in parts]
    if isinstance(node, And) and False in outcomes:
        return [parts[outcomes.index(False)]]  # One is reason enough.
    needed = len(parts) if isinstance(node, And) else getattr(node, "count", 1)
    holds = sum(map(bool, outcomes)) >= needed
    alike = (p for p, each in zip(parts, outcomes, strict=True) if bool(each) == holds)
    return [*alike][:_MOST_WITNESSES]


@lru_cache(maxsize=4096)
def join_equalities(node: AtLeast | Sum) -> Formula:
    """Return the equalities between variables that a quantifier's body requires."""
    return all_of(
        test
        for test in conjuncts(node.body)
        if isinstance(test, Compare)
        and test.relation == "=="
        and len(free_variables(test)) > 1
    )


@lru_cache(maxsize=4096)
def _concerned(node: AtLeast | Sum) -> Callable[[View, Binding], list[str]]:
    """Return a function that lists the members which `join_equalities` allows."""
    module = Module()
    member, elsewhere = (
        module.variable(node.variable),
        module.test(join_equalities(node), False),
    )
    members = f"[{member} for {member} in {module.candidates(node)} if not {elsewhere}]"
    return module.over_binding(node, members)


@lru_cache(maxsize=4096)
def _plain_fields(node: Formula) -> list[Field] | None:
    """Return the fields that a formula reads, or None if some may not matter."""
    if contains(And | Or | AtLeast | Sum | IfElse | Opaque, node):
        return None
    return [part for part in walk(node) if isinstance(part, Field)]


def _fields_at_hand(formula: Formula, binding: Binding) -> Iterator[Field]:
    for node in walk(formula):
        match node:
            case Field(Const()):
                yield node
            case Field(Var(name)) if name in binding:
                yield node
