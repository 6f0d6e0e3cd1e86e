"""Finds all that a policy makes of one entity's row, as formulas about that row alone.

A row that leaves each such *part* as it was cannot matter. For `s.value < 1000`, one
reading below 1000 is as good as another.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from homeassistant.const import ATTR_UNIT_OF_MEASUREMENT

from ...logic import fields
from ...logic.formula import (
    TEST_STATISTICS,
    AtLeast,
    Bounded,
    Clock,
    Const,
    Field,
    Formula,
    Opaque,
    Sum,
    Temporal,
    Var,
    contains,
    field_names,
    free_variables,
    walk,
)
from ...logic.formula_kinds import kind_of
from ...logic.policy import Policy
from ...logic.rewrite import named_as_variables
from ...monitor.columnar.involvement import is_searchable
from ...report.terms import Terms, is_static

_UNIT = Field(Var("row"), fields.ATTRIBUTE + ATTR_UNIT_OF_MEASUREMENT)


class Part(NamedTuple):
    """A formula of one variable, and the set or the `Const` id that this stands for."""

    source: Hashable
    formula: Formula


class PolicyParts(NamedTuple):
    """The parts of a policy, by when their changes matter."""

    always: set[Part]
    #: If it is not None, the policy's involved rows are searched for.
    while_involved: set[Part] | None
    #: The sets and ids of which every row matters, since its time does.
    timed: set[Hashable]

    @classmethod
    def of(cls, policy: Policy, *, with_readings: bool) -> PolicyParts:
        """`with_readings` adds the values of the quantity that the policy limits."""
        terms = Terms.of(policy)
        limits = terms.limits if with_readings else ()
        measured = [side for each in limits for side in (each.quantity, each.bound)]
        parts = _parts_of([*policy.formulas, *measured], policy)
        if limits:  # A reading is shown in its unit.
            parts |= {Part(part.source, _UNIT) for part in parts}
        timed = {p.source for p in parts if fields.STAMPS & field_names(p.formula)}
        # A mean or a clock moves between rows, and is looked at with each.
        if contains(Bounded | Clock, *measured) or any(
            isinstance(node, Bounded) and node.statistic not in TEST_STATISTICS
            for node in walk(*policy.formulas)
        ):
            timed = {*policy.sets, *map(Const, policy.named_elements)}
        parts = {part for part in parts if part.source not in timed}
        named = {part for part in parts if isinstance(part.source, Const)}
        conditions = _parts_of(terms.conditions, policy)
        always = named | {part for part in conditions if part.source not in timed}
        # Tests seldom change, so a search would leave out few more rows than they do.
        has_values = any(kind_of(part.formula) != "test" for part in parts - always)
        if has_values and is_searchable(policy):
            return cls(always, parts - always, timed)
        return cls(parts | always, None, timed)


def _parts_of(formulas: Iterable[Formula], policy: Policy) -> set[Part]:
    named, rewrite = named_as_variables(policy.named_elements)
    scope = dict((*policy.variables, *named))
    return {part for each in formulas for part in _parts(rewrite(each), scope)}


def _parts(node: Formula, scope: Mapping[str, Hashable]) -> Iterator[Part]:
    if is_static(node):
        return
    names = free_variables(node)
    if len(names) == 1 and not contains(
        Clock | Temporal | Opaque | AtLeast | Sum, node
    ):
        yield Part(scope[min(names)], node)
        return
    if isinstance(node, AtLeast | Sum):
        scope = {**scope, node.variable: node.over}
    for child in node.children:
        yield from _parts(child, scope)
