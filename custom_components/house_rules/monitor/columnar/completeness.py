"""Finds the rows that have every reading which a policy uses."""

from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from ...logic.build import apply
from ...logic.fields import RAW_STATE, REGISTRY_FIELDS, STAMPS, STATE
from ...logic.formula import Field, Formula, Var
from ...logic.policy import Policy
from ..blindness import reads
from .evaluator import LARGEST_EXACT, ColumnEvaluator
from .table import Mask, Table

_FROM_REGISTRIES = {Field(Var(""), name) for name in REGISTRY_FIELDS}
#: A row that has a state has these.
_ALWAYS_THERE = {Field(Var(""), name) for name in (STATE, RAW_STATE, *STAMPS)}


def complete_rows(policy: Policy, table: Table) -> Mask:
    """Return which rows are *complete*, or are not read by a policy at all.

    Only of those do the columns tell all that the monitor would make of them. It gives
    any other a grace period or a default, or keeps a violation open because of it.
    """
    is_complete = np.ones(len(table), bool)
    for source, readings in _readings(policy).items():
        rows = table.members(source).rows
        values, own = ColumnEvaluator(table, {"": rows}), table.has_state(rows)
        for reading in readings - _FROM_REGISTRIES - _ALWAYS_THERE:
            own &= values.is_known(reading)
            own &= ~(np.abs(values.numbers(reading)) >= LARGEST_EXACT)
        is_complete[rows[~own]] = False
    return is_complete


def registered_rows(policy: Policy, table: Table) -> Mask:
    """Return which rows have all the areas, floors and so on that a policy reads."""
    is_registered = np.ones(len(table), bool)
    for source, readings in _readings(policy).items():
        rows = table.members(source).rows
        for reading in readings & _FROM_REGISTRIES:
            is_registered[rows] &= ColumnEvaluator(table, {"": rows}).is_known(reading)
    return is_registered


@lru_cache(maxsize=1024)
def _readings(policy: Policy) -> dict[Hashable, set[Formula]]:
    """Return what a policy reads from each set and each id."""
    found: dict[Hashable, set[Formula]] = {over: set() for over in policy.sets}
    for formula in policy.formulas:
        for source, node, name in reads(formula, dict(policy.variables)):
            field = Field(Var(""), name)
            is_plain = isinstance(node, Field) or name in STAMPS
            reading = field if is_plain else apply("number", field)
            found.setdefault(source, set()).add(reading)
    return found
