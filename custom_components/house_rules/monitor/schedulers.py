"""Decide how many changes may be checked together."""

from typing import Protocol

from .contexts import ENDS, STARTS


class Scheduler(Protocol):
    """Says where one policy's stream of changes is cut into batches."""

    def cuts(self, size: int, effects: int, effect: int) -> bool:
        """Return whether a batch must be checked before another change joins it.

        The batch has `size` changes, which together have `effects`.
        """

    @property
    def batches(self) -> bool:
        """Whether any change ever waits."""


class Immediate:
    """Checks after every change."""

    batches = False

    def cuts(self, size: int, effects: int, effect: int) -> bool:  # noqa: ARG002
        """Always."""
        return True


class Geas:
    """Cuts before a change that could undo what the batch has done.

    A batch can then only start violations or only end them, so none comes and goes
    unseen, and none ends and restarts unseen.
    """

    batches = True

    def cuts(self, size: int, effects: int, effect: int) -> bool:  # noqa: ARG002
        """Before a suspicious pair, in either order."""
        return effects | effect == STARTS | ENDS


class PaperGeas:
    """The paper's own rule. It finds every violation, but merges some episodes."""

    batches = True

    def cuts(self, size: int, effects: int, effect: int) -> bool:  # noqa: ARG002
        """Before a change that could end what the batch has started."""
        return bool(effects & STARTS and effect & ENDS)


class FixedSize:
    """The baseline that GEAS is measured against. It misses violations."""

    batches = True

    def __init__(self, size: int) -> None:
        self._size = size

    def cuts(self, size: int, effects: int, effect: int) -> bool:  # noqa: ARG002
        """When the batch is full."""
        return size >= self._size
