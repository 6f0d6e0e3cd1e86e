"""Finds the range in which a column must lie for an inequality between rows to hold.

From `(a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= 4` follows that `b.x` is within 2 of `a.x`,
so a sorted index can skip most rows. A band may be too wide, since the test itself is
still made. It is never too narrow, so each step leaves room for rounding.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import inf
from typing import NamedTuple

from ..logic.build import apply
from ..logic.formula import Apply, Compare, Const, Field, Formula, free_variables, walk
from ..logic.formula_kinds import kind_of
from ..logic.polarity import certainly, possibly
from .plan import Context, Plan

#: A *plain* number is smaller than this. Bands say nothing about any other value.
LARGEST = 1e30
#: A product of more plain numbers than this could overflow.
_MOST_FACTORS = 8
#: A limit's formula doubles with each step, so larger tests get no band.
_MOST_NODES = 60
_ROUNDING, _UNDERFLOW = Const(1e-12), Const(1e-150)
_AT_MOST, _AT_LEAST = 1, -1
_ZERO, _TWO, _HALF = Const(0), Const(2), Const(0.5)


class Band(NamedTuple):
    """A column's range, as formulas over the rows that are bound already."""

    column: Field
    low: Formula
    high: Formula


@dataclass(frozen=True, slots=True)
class Bands:
    """The bands in which a row must lie to join, if these fields are plain numbers."""

    each: tuple[Band, ...]
    own_fields: tuple[Field, ...]
    bound_fields: tuple[Field, ...]


def bands(
    plan: Plan, joins: Iterable[Formula], context: Context, bound: Collection[str]
) -> Bands | None:
    """Return the bands that some joins give a context's rows, if they give any."""
    limits: dict[Field, dict[int, list[Formula]]] = {}
    fields: dict[Field, None] = {}
    usable = (
        (smaller, larger)
        for join in joins
        if context.name in free_variables(join) <= {context.name, *bound}
        for smaller, larger in _inequalities(join)
        if max(_factors(plan, smaller), _factors(plan, larger)) <= _MOST_FACTORS
    )
    for smaller, larger in usable:
        for column, side, limit in (
            *_limits(context.name, smaller, _AT_MOST, larger),
            *_limits(context.name, larger, _AT_LEAST, smaller),
        ):
            limits.setdefault(column, {}).setdefault(side, []).append(limit)
            fields |= {n: None for n in walk(smaller, larger) if isinstance(n, Field)}
    if not limits:
        return None
    return Bands(
        tuple(
            Band(
                column,
                _tightest("max", sides.get(_AT_LEAST, [Const(-inf)])),
                _tightest("min", sides.get(_AT_MOST, [Const(inf)])),
            )
            for column, sides in limits.items()
        ),
        tuple(f for f in fields if plan.context_of(f) is context),
        tuple(f for f in fields if plan.context_of(f) is not context),
    )


def _tightest(function: str, limits: list[Formula]) -> Formula:
    return reduce(lambda first, second: apply(function, first, second), limits)


@lru_cache(maxsize=256)
def _inequalities(join: Formula) -> list[tuple[Formula, Formula]]:
    """Return the smaller and the larger side, if a join is one inequality."""
    nodes = [*walk(join)]
    return [
        (node.left, node.right) if outcome else (node.right, node.left)
        for node in (nodes if len(nodes) <= _MOST_NODES else ())
        if isinstance(node, Compare) and node.relation in ("<", "<=")
        for outcome in (True, False)
        if join in (certainly(node, outcome), possibly(node, outcome))
    ]


def _factors(plan: Plan, node: Formula) -> float:
    """Return how many numbers a term multiplies, or inf if it can fail on any."""
    match node:
        case Const(int() | float() as value) if abs(value) < LARGEST:
            return 1
        case Field() if kind_of(plan.unfold(node)) in ("number", "any"):
            return 1
        case (
            Apply("+" | "-" | "*", (_, _))
            | Apply("min" | "max", (_, _, *_))
            | Apply("abs", (_,))
        ):
            parts = [_factors(plan, argument) for argument in node.arguments]
            return sum(parts) if node.function == "*" else max(parts)
        case Apply("/", (part, Const(int() | float() as by))) if abs(by) > 1 / LARGEST:
            return _factors(plan, part) + 1
        case Apply("**", (base, Const(2))):
            return 2 * _factors(plan, base)
        case Apply("**", (base, Const(0.5))) if _is_never_negative(base):
            return _factors(plan, base)
    return inf


def _is_never_negative(node: Formula) -> bool:
    match node:
        case Const(int() | float() as value):
            return value >= 0
        case Apply("abs", _) | Apply("**", (_, Const(2 | 0.5))):
            return True
        case Apply("*", (left, right)) if left is right:
            return True
        case Apply("+" | "*" | "/" | "min" | "max", arguments):
            return all(map(_is_never_negative, arguments))
    return False


def _limits(
    row: str, node: Formula, side: int, limit: Formula
) -> Iterator[tuple[Field, int, Formula]]:
    """Yield the limits on a row's columns that follow from a limit on a term."""
    if row not in free_variables(node) or row in free_variables(limit):
        return
    if isinstance(node, Field):
        yield node, side, limit
        return
    for operand, its_side, its_limit in _solved(node, side, limit):
        yield from _limits(row, operand, its_side, its_limit)


def _solved(
    node: Formula, side: int, limit: Formula
) -> Iterator[tuple[Formula, int, Formula]]:
    """Yield the limits on a term's operands that follow from a limit on the term."""
    match node:
        case Apply("+", (left, right)):
            for part, other in ((left, right), (right, left)):
                rest = apply("-", limit, other)
                yield part, side, _widened(rest, side, limit, other)
                if side == _AT_MOST and _is_never_negative(other):
                    yield part, side, limit
        case Apply("-", (left, right)):
            yield left, side, _widened(apply("+", limit, right), side, limit, right)
            yield right, -side, _widened(apply("-", left, limit), -side, limit, left)
        case Apply("*", (Const(int() | float() as by), part)) | Apply(
            "*", (part, Const(int() | float() as by))
        ) if abs(by) > 1 / LARGEST:
            rest, side = apply("/", limit, Const(by)), side if by > 0 else -side
            yield part, side, _widened(rest, side, rest, _UNDERFLOW)
        case Apply("/", (part, Const(int() | float() as by))):
            rest, side = apply("*", limit, Const(by)), side if by > 0 else -side
            yield part, side, _widened(rest, side, rest, _UNDERFLOW)
        case Apply("max" | "min" as function, parts):
            if (function == "max") == (side == _AT_MOST):
                yield from ((part, side, limit) for part in parts)
        case Apply("**", (base, Const(0.5))) if side == _AT_MOST:
            square = apply("**", limit, _TWO)
            yield base, side, _widened(square, side, square, _UNDERFLOW)
        case _ if side == _AT_MOST and (size := _largest_size(node, limit)):
            yield node.children[0], _AT_MOST, size
            yield node.children[0], _AT_LEAST, apply("-", _ZERO, size)


def _largest_size(node: Formula, limit: Formula) -> Formula | None:
    """Return how far from 0 the operand of `abs` or of a square can be."""
    match node:
        case Apply("abs", _):
            return limit
        case Apply("**", (_, Const(2))):
            pass
        case Apply("*", (left, right)) if left is right:
            pass
        case _:
            return None
    root = apply("**", apply("max", limit, _ZERO), _HALF)
    return apply("+", _widened(root, _AT_MOST, root, _ZERO), _UNDERFLOW)


def _widened(limit: Formula, side: int, first: Formula, second: Formula) -> Formula:
    """Return a limit with room for the rounding of two terms of these sizes."""
    size = apply("+", apply("abs", first), apply("abs", second))
    return apply("+" if side == _AT_MOST else "-", limit, apply("*", _ROUNDING, size))
