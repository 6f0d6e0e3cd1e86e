"""Decides which changes may be checked together in one batch."""

from collections.abc import Callable, Hashable

from .contexts import ENDS, STARTS, Change
from .links import partition
from .plan import Plan

_BOTH = STARTS | ENDS
#: The steps in a batch, or changes in a step that joins one. It bounds a check's time.
LARGEST_BATCH = 256


class KeyedGeas:
    """A scheduler, after the GEAS paper, that cuts a plan's changes into batches.

    It cuts before a change that could undo an earlier one in the batch, so no violation
    comes and goes unseen, or ends and restarts unseen. Changes under different keys,
    such as different rooms, cannot undo each other.
    """

    #: Whether a change may ever wait in a batch.
    batches = True

    def __init__(self, plan: Plan) -> None:
        self._columns = partition(plan)
        self.clear()

    def clear(self) -> None:
        """Begin a new batch."""
        self.size = self.effects = 0
        #: The batch's effects under each key. Those under None apply to every key.
        self._effects_at: dict[Hashable, int] = {}

    def add(self, changes: list[Change], effect: int, /) -> None:
        """Note that a step has joined the batch."""
        self.size += 1
        self.effects |= effect
        for key in self._keys(changes):
            self._effects_at[key] = self._effects_at.get(key, 0) | effect

    def cuts(self, changes: list[Change], effect: int, /) -> bool:
        """Return whether the batch must be checked before these changes join it."""
        if self.size + len(changes) > LARGEST_BATCH:
            return True
        if self.effects | effect != _BOTH:
            return False
        if None in (keys := self._keys(changes)):
            return True
        earlier = map(self._effects_at.get, (None, *keys))
        return any(other and other | effect == _BOTH for other in earlier)

    def _keys(self, changes: list[Change]) -> list[Hashable]:
        keys: list[Hashable] = []
        for context, element, old, new in changes:
            if (column := self._columns.get(context)) is None:
                return [None]
            # The element is a key too: it may leave one room and turn up in another.
            keys += (element, *(row[column] for row in (old, new) if row))
        return keys


type SchedulerFactory = Callable[[Plan], KeyedGeas]
