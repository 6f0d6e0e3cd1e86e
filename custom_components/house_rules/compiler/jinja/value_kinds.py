"""Tells a formula's kind of value, and whether it can fail, without evaluating it."""

from functools import lru_cache

from ...analysis.rules import unpinned
from ...logic import formula_kinds
from ...logic.formula import (
    UNKNOWN,
    And,
    Apply,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Opaque,
    Or,
)
from ...logic.formula_kinds import Kind

_NEVER_FAIL = {"truthy", "text", "concat", "parsed", "strftime", "list"}
_NEVER_FAIL_ON: dict[Kind, set[str]] = {
    "number": {"+", "-", "*", "abs", "min", "max", "round", "truncate", "number"},
    "text": {"lower", "upper", "strip", "startswith", "endswith", "length", "replace"},
}


def is_opaque(value: object) -> bool:
    """Return whether nothing is known of a value, not even that it is defined."""
    node = unpinned(value) if isinstance(value, Formula) else None
    return isinstance(node, Opaque) and node.kind == "value"


@lru_cache(maxsize=4096)
def kind_of(formula: Formula) -> Kind:
    """Return the kind of value that a formula has, looking inside `Pinned` nodes."""
    node = unpinned(formula)
    if not isinstance(node, IfElse):
        return formula_kinds.kind_of(node)
    sides = {kind_of(s) for s in (node.then, node.otherwise) if s is not UNKNOWN}
    return sides.pop() if len(sides) == 1 else "any"


def is_whole(formula: Formula) -> bool:
    """Return whether a formula is plainly a whole number."""
    match formula:
        case Clock(unit):
            return unit in ("minute", "hour", "weekday", "day", "month", "year")
        case Apply(function, _):
            return function in ("truncate", "length")
    return False


@lru_cache(maxsize=4096)
def can_fail(formula: Formula) -> bool:
    """Return whether an automation's formula may raise an error.

    A field does not: one that may be missing is only read behind a `Known`.
    """
    given = {kind_of(child) for child in formula.children}
    match formula:
        case Const():
            return formula is UNKNOWN
        case Known() | Opaque() | Field():
            return False
        case IfElse(Known(guarded), then, otherwise) if then is guarded:
            return can_fail(otherwise)
        case Compare("<" | "<=", _, _) if given not in ({"number"}, {"text"}):
            return True
        case Compare("in", _, right) if kind_of(right) != "list" and given != {"text"}:
            return True
        case Apply(function, _) if function not in _NEVER_FAIL and not all(
            function in _NEVER_FAIL_ON.get(kind, ()) for kind in given
        ):
            return True
    return any(map(can_fail, formula.children))


@lru_cache(maxsize=4096)
def is_strict_in(formula: Formula, part: Formula) -> bool:
    """Return whether a formula is sure to be unknown whenever `part` is."""
    match formula:
        case _ if formula is part or formula is UNKNOWN:
            return True
        case Apply() | Compare() | Not():
            return any(is_strict_in(child, part) for child in formula.children)
        case IfElse(test, then, otherwise):
            in_both = (is_strict_in(side, part) for side in (then, otherwise))
            return is_strict_in(test, part) or all(in_both)
    connective = isinstance(formula, And | Or)
    return connective and all(is_strict_in(child, part) for child in formula.children)
