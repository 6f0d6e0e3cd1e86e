"""Gives bindings keys that are equal wherever a loop's equality or bands can hold."""

from collections.abc import Iterable

import numpy as np

from ...logic.formula import Field, Value
from ..bands import LARGEST, Bands
from ..links import Loop
from ..plan import Plan
from .evaluator import ColumnEvaluator
from .overlaps import ANY, Keys
from .table import Floats, Ints, Mask

#: The cells along one column of a grid. Beyond that, distant ones share a key.
_CELLS = 1 << 15
#: A grid has no more dimensions than this, since each doubles the keys.
_DIMENSIONS = 2


def join_keys(
    plan: Plan, loop: Loop, bound: ColumnEvaluator, own: ColumnEvaluator
) -> tuple[Keys, Keys]:
    """Return the keys of the bindings so far, and of the rows of a loop's context."""
    if loop.bands:
        return _grid_keys(plan, loop.bands, bound, own)
    if not (link := loop.link):
        return Keys.alike(len(bound)), Keys.alike(len(own))
    shared: dict[Value, int] = {}
    left = bound.coded(plan.unfold(link.key)).numbered(shared)
    right = own.coded(plan.unfold(link.column)).numbered(shared)
    return Keys.of(left), Keys.of(right)


def _grid_keys(
    plan: Plan, bands: Bands, bound: ColumnEvaluator, own: ColumnEvaluator
) -> tuple[Keys, Keys]:
    """Give each row its cell in a grid, and each binding the cells that it reaches.

    A cell is wider than nearly all bands, so those reach two at most in each direction.
    """
    positions, keys = Keys.alike(len(bound))
    own_keys, dimensions = np.zeros(len(own), int), 0
    is_narrow = _are_plain(plan, bands.bound_fields, bound)
    is_placed = _are_plain(plan, bands.own_fields, own)
    for band in bands.each:
        low, high = (bound.numbers(plan.unfold(end)) for end in (band.low, band.high))
        with np.errstate(all="ignore"):
            widths = (high - low)[is_narrow]
            if dimensions == _DIMENSIONS or not np.isfinite(widths).any():
                continue
            width = 1.01 * abs(np.quantile(widths[np.isfinite(widths)], 0.99)) or 1.0
            first, last = np.floor(low / width), np.floor(high / width)
            is_narrow &= np.isfinite(first) & np.isfinite(last) & (last - first <= 1)
            cells = np.floor(own.numbers(plan.unfold(band.column)) / width)
        is_placed &= np.isfinite(cells)
        own_keys = own_keys * _CELLS + _wrapped(cells)
        both = np.flatnonzero(last[positions] > first[positions])
        reached = np.concatenate([first[positions], last[positions[both]]])
        keys = np.concatenate([keys, keys[both]]) * _CELLS + _wrapped(reached)
        positions = np.concatenate([positions, positions[both]])
        dimensions += 1
    left = Keys(positions, np.where(is_narrow[positions], keys, ANY))
    return left, Keys.of(np.where(is_placed, own_keys, ANY))


def _are_plain(plan: Plan, fields: Iterable[Field], values: ColumnEvaluator) -> Mask:
    are_plain = np.ones(len(values), bool)
    for field in fields:
        are_plain &= np.abs(values.numbers(plan.unfold(field))) < LARGEST
    return are_plain


def _wrapped(cells: Floats) -> Ints:
    """Return cells' numbers within a key's range. Those far out all get the same."""
    bounded: Floats = np.fmin(np.fmax(cells, -(2.0**62)), 2.0**62)
    return bounded.astype(np.int64) % _CELLS
