"""Finds in a policy the conditions under which it applies, and the limits it sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..logic import fields
from ..logic.build import all_of, exists, negate
from ..logic.formula import (
    TRUE,
    And,
    AtLeast,
    Bounded,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    Held,
    IfElse,
    Not,
    Opaque,
    Or,
    Sum,
    Temporal,
    Var,
    contains,
    field_names,
    free_variables,
    walk,
)
from ..logic.policy import Policy
from ..monitor.backends import Ids
from ..monitor.lookups import HOME


class Limit(NamedTuple):
    """A bound on a measured quantity. A policy is broken beyond it."""

    #: A number, or a `Bounded` that stands for its statistic.
    quantity: Formula
    bound: Formula
    is_upper: bool

    @property
    def measures(self) -> object:
        """A key that is equal for the limits on one quantity."""
        if isinstance(node := self.quantity, Bounded):
            return node.statistic, node.body, node.span
        return node


@dataclass(frozen=True, slots=True)
class Terms:
    """A policy as the report reads it. A violation always meets all its conditions."""

    #: The tests that are all true while the policy applies.
    conditions: tuple[Formula, ...]
    #: The limits on the one quantity that it measures. None if it has no such quantity.
    limits: tuple[Limit, ...]
    #: The position of the variable whose element says where a violation is.
    position: int

    @classmethod
    def of(cls, policy: Policy) -> Terms:
        """Return a policy's terms."""
        return cls._of(policy, policy.premise)

    @classmethod
    @lru_cache(maxsize=1024)
    def _of(cls, policy: Policy, premise: Formula) -> Terms:
        stated = [*_conjuncts(policy.when), *_conjuncts(premise)]
        parts = [*_conjuncts(policy.when), *_conjuncts(negate(policy.holds))]
        rest = [part for part in parts if part not in stated]
        conditions = [*(p for p in parts if p in stated), *_implied_conditions(rest)]
        limits = {
            limit: None for p in rest if p not in conditions for limit in _limits(p)
        }
        names = [name for name, _ in policy.variables]
        read = {name for limit in limits for name in _variables_of(limit)}
        if len({limit.measures for limit in limits}) > 1 or not read <= {*names}:
            limits = {}
        measured = {name for each in limits for name in free_variables(each.quantity)}
        ranks = [
            (getattr(over, "of_areas", False), name in measured)
            for name, over in policy.variables
        ]
        position = ranks.index(max(ranks)) if ranks else 0
        return cls(tuple(dict.fromkeys(conditions)), tuple(limits), position)

    def anchor(self, ids: Ids) -> str:
        """Return the element of a binding that says where it is, or `HOME`."""
        return ids[self.position] if ids else HOME


def is_static(formula: Formula) -> bool:
    """Return whether only an edit of the registries can change a formula's value."""
    return field_names(formula) <= fields.REGISTRY_FIELDS and not contains(
        Clock | Temporal | Opaque | AtLeast | Sum, formula
    )


def _conjuncts(test: Formula) -> list[Formula]:
    match test:
        case And(operands):
            return [part for each in operands for part in _conjuncts(each)]
        case Not(Or(operands)):
            return [part for each in operands for part in _conjuncts(negate(each))]
    return [] if test is TRUE else [test]


def _implied_conditions(parts: Sequence[Formula]) -> Iterator[Formula]:
    """Yield those of a violation's conjuncts that only say when to look.

    These are times and places. Beside a limit, they are also the tests of anything
    else, as `occupied` is in `occupied and co2 > 1000`.
    """
    limited = [part for part in parts if any(_limits(part))]
    limited = [part for part in limited if not _is_presence(part)] or limited
    measured = {node for node in walk(*limited) if _is_reading(node)}
    for part in parts:
        read = {node for node in walk(part) if _is_reading(node)}
        if part not in limited:
            is_setting = not read and not contains(Opaque | Temporal, part)
            if len(parts) > 1 and (is_setting or (limited and not read & measured)):
                yield part
        elif isinstance(part, AtLeast):
            inner = all_of(_implied_conditions(_conjuncts(part.body)))
            if inner is not TRUE:
                yield exists(part.variable, part.over, inner)


def _is_reading(node: Formula) -> bool:
    return isinstance(node, Field) and node.name not in fields.REGISTRY_FIELDS


def _is_presence(test: Formula) -> bool:
    """Return whether a test only asks if there is any of something, such as people."""
    return all(
        limit.is_upper
        and not isinstance(limit.quantity, Bounded)
        and isinstance(limit.bound, Const)
        and limit.bound.value in (0, 1)
        for limit in _limits(test)
    )


def _limits(test: Formula, outcome: bool = True) -> Iterator[Limit]:
    """Yield the limits that must be passed for a test to have an outcome."""
    match test:
        case Not(operand):
            yield from _limits(operand, not outcome)
        case And() | Or() | AtLeast() | Held():
            for part in test.children:
                yield from _limits(part, outcome)
        case Bounded(side=side, limit=bound):
            yield Limit(test, bound, is_upper=(side == "at_most") != outcome)
        case IfElse(_, then, otherwise):
            yield from (*_limits(then, outcome), *_limits(otherwise, outcome))
        case Compare("<" | "<=", low, high) if not _is_about_time(test):
            if _rank(high) >= _rank(low):
                yield Limit(high, low, is_upper=outcome)
            else:
                yield Limit(low, high, is_upper=not outcome)


def _is_about_time(test: Compare) -> bool:
    """Return whether a comparison is of times or names, rather than of an amount."""
    if not fields.STAMPS.isdisjoint(field_names(test)) or is_static(test):
        return True
    return contains(Clock, test) and max(map(_rank, test.children))[0] < _MEASUREMENT


_SETTING, _MEASUREMENT, _OWN_MEASUREMENT = 1, 2, 3


def _rank(side: Formula) -> tuple[int, int]:
    """Return how much a side of a comparison looks like a quantity, not like a limit.

    Of two that read sensors, as in `supply > outside + 2`, it is the simpler one.
    """

    def rank(node: Formula) -> int:
        match node:
            case Field(Var(), fields.VALUE | fields.STATE | fields.RAW_STATE):
                return _OWN_MEASUREMENT
            case Field(_, name) if name.startswith(fields.MEASUREMENT):
                return _MEASUREMENT
            case Field(Const(str(entity_id))) if entity_id.startswith("sensor."):
                return _MEASUREMENT
        return _SETTING if _is_reading(node) or isinstance(node, Opaque | Sum) else 0

    nodes = [*walk(side)]
    return max(map(rank, nodes)), -len(nodes)


def _variables_of(limit: Limit) -> frozenset[str]:
    return free_variables(limit.quantity) | free_variables(limit.bound)
