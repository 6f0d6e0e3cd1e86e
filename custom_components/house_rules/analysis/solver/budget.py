"""Limits the time and memory that one question may take, by counting its work.

Whatever can run away calls `spend`, in units of about a microsecond on a desktop.
The count depends only on the question: not on the machine, its load or what is cached.
So the same home always has the same undecided questions, and a memo can keep them.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from sys import maxsize

from .undecided import Undecided

UNLIMITED = maxsize


@dataclass(slots=True)
class Share:
    """The work that one question may do, and what it has done."""

    size: int
    spent: int = 0
    #: The cached results that it has paid for, and may use again for nothing.
    paid: set[Hashable] = field(default_factory=set)

    @property
    def left(self) -> int:
        """The work that it may still do."""
        return self.size - self.spent


_current: ContextVar[Share | None] = ContextVar("share", default=None)


def current_share() -> Share:
    """Return the share that work is charged to. Outside any, work is free."""
    return _current.get() or Share(UNLIMITED)


def spend(units: int) -> None:
    """Count some work, and raise `Undecided` if the present share is used up."""
    if share := _current.get():
        share.spent += units
        if share.spent > share.size:
            raise Undecided


@contextmanager
def share_of(size: int) -> Iterator[Share]:
    """Give the enclosed work a share of its own, which the outer one then pays for.

    The outer share fails only when it next spends, so the work's result is not lost.
    """
    outer, share = current_share(), Share(size)
    token = _current.set(share)
    try:
        yield share
    finally:
        _current.reset(token)
        outer.spent += share.spent
