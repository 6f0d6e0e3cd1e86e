"""Finds the values that some writes only ever move one way, as dimming does."""

from collections.abc import Iterable, Iterator, Sequence

from ...logic.formula import Const, Field, Formula
from ...logic.functions import number
from ...logic.rewrite import rewriter
from ..iteration import group_by
from ..rules import Write, reading, unpinned
from ..solver import Model
from ..solver.sorts import Domains, sort_of
from .clashes import is_step


def end_points(writes: Iterable[Write], domains: Domains) -> dict[Field, Formula]:
    """Return the value at which each such field comes to rest, if they are repeated."""
    return {
        field: Const(end)
        for field, own in group_by(writes, lambda write: write.target).items()
        if all(map(is_step, own))
        for end in _ends(field, own, domains)
    }


def _ends(
    field: Field, writes: Sequence[Write], domains: Domains
) -> Iterator[float | str]:
    """Yield the end of a field's range that all writes move to, and none leaves."""
    sort = sort_of(field, domains)
    if sort.minimum is None or sort.maximum is None:
        return
    middle = (sort.minimum + sort.maximum) / 2
    for end in (sort.minimum, sort.maximum):
        nearer = (_after(write, middle) for write in writes)
        at_end = (_after(write, end) for write in writes)
        if all(
            n is not None and (n - middle) * (end - middle) > 0 for n in nearer
        ) and all(n is None or (n - end) * (end - middle) >= 0 for n in at_end):
            yield str(end) if sort.only_text else end


def _after(write: Write, value: float) -> float | None:
    """Return the number that a write leaves in place of another."""
    model = Model({reading(write.entity): "on", write.target: value}, certain=True)
    return number(model.value(rewriter(unpinned)(write.value)))
