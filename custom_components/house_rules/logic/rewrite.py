"""Passes that turn one formula into another."""

from collections.abc import Callable, Iterable, Sequence

from . import build
from .formula import (
    After,
    And,
    Apply,
    AtLeast,
    Bounded,
    Compare,
    Const,
    Field,
    Formula,
    Held,
    IfElse,
    Known,
    Not,
    Opaque,
    Or,
    Sum,
    Var,
)


def rebuild(node: Formula, children: Sequence[Formula]) -> Formula:
    """Return a node with other children, simplified."""
    match node:
        case Field(_, name):
            return Field(children[0], name)
        case Apply(function, _):
            return build.apply(function, *children)
        case Compare(relation, _, _):
            return build.compare(relation, *children)
        case Known():
            return build.known(*children)
        case IfElse():
            return build.if_else(*children)
        case Not():
            return build.negate(*children)
        case And():
            return build.all_of(children)
        case Or():
            return build.any_of(children)
        case AtLeast(count, variable, over, _):
            return AtLeast(count, variable, over, children[0])
        case Sum(variable, over, _):
            return Sum(variable, over, children[0])
        case Held(_, seconds):
            return Held(children[0], seconds)
        case Bounded(statistic, _, span, side, _):
            return Bounded(statistic, children[0], span, side, children[1])
        case After():
            return After(*children)
        case Opaque(kind, source, names, _):
            return Opaque(kind, source, names, tuple(children))
    return node


def rewriter(rule: Callable[[Formula], Formula]) -> Callable[[Formula], Formula]:
    """Return a pass that applies `rule` to every node, from the leaves up.

    The pass remembers its results, so keep it to rewrite many related formulas.
    """
    done: dict[Formula, Formula] = {}

    def rewrite(node: Formula) -> Formula:
        if (result := done.get(node)) is None:
            old = node.children
            new = tuple(map(rewrite, old))
            result = done[node] = rule(node if new == old else rebuild(node, new))
        return result

    return rewrite


def named_as_variables(
    elements: Iterable[str],
) -> tuple[list[tuple[str, Const]], Callable[[Formula], Formula]]:
    """Return a variable for each of some ids, and a pass that puts them in."""

    def rule(node: Formula) -> Formula:
        match node:
            case Field(Const(element), name):
                return Field(Var(f"named {element}"), name)
        return node

    return [(f"named {each}", Const(each)) for each in sorted(elements)], rewriter(rule)
