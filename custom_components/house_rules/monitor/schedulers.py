"""Decide how many changes may be checked together."""

from collections.abc import Callable, Hashable

from .contexts import ENDS, STARTS, Change
from .links import partition
from .plan import Plan

_BOTH = STARTS | ENDS


class Scheduler:
    """Says where one plan's stream of changes is cut into batches."""

    #: Whether a change may ever wait.
    batches = True

    def __init__(self, _plan: Plan) -> None:
        self.clear()

    def clear(self) -> None:
        """Begin a new batch."""
        self.size = self.effects = 0

    def add(self, _changes: list[Change], effect: int) -> None:
        """Note that a step has joined the batch."""
        self.size += 1
        self.effects |= effect

    def cuts(self, _changes: list[Change], _effect: int, /) -> bool:
        """Return whether the batch, which is not empty, must be checked first."""
        return True


class Immediate(Scheduler):
    """Checks after every change."""

    batches = False


class PaperGeas(Scheduler):
    """The paper's own rule. It finds every violation, but merges some episodes."""

    def cuts(self, _changes: list[Change], effect: int, /) -> bool:
        """Cut before a change that could end what the batch has started."""
        return bool(self.effects & STARTS and effect & ENDS)


class Geas(Scheduler):
    """Cuts before a change that could undo what the batch has done.

    A batch can then only start violations or only end them, so none comes and goes
    unseen, and none ends and restarts unseen.
    """

    def cuts(self, _changes: list[Change], effect: int, /) -> bool:
        """Cut before a suspicious pair, in either order."""
        return self.effects | effect == _BOTH


class KeyedGeas(Geas):
    """The default: changes in different rooms are not a suspicious pair."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._columns = partition(plan)

    def clear(self) -> None:
        """Begin a new batch."""
        super().clear()
        #: The effects under each key. Those under None may be felt everywhere.
        self._effects_at: dict[Hashable, int] = {}

    def add(self, changes: list[Change], effect: int) -> None:
        """Note that a step has joined the batch."""
        super().add(changes, effect)
        for key in self._keys(changes):
            self._effects_at[key] = self._effects_at.get(key, 0) | effect

    def cuts(self, changes: list[Change], effect: int, /) -> bool:
        """Cut before a suspicious pair that has a key in common."""
        if not super().cuts(changes, effect):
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


class FixedSize(Scheduler):
    """The baseline that GEAS is measured against. It misses violations."""

    def __init__(self, size: int, plan: Plan) -> None:
        super().__init__(plan)
        self._full = size

    def cuts(self, _changes: list[Change], _effect: int, /) -> bool:
        """Cut when the batch is full."""
        return self.size >= self._full


type Schedule = Callable[[Plan], Scheduler]
