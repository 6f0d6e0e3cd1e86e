"""How a command ends."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """An exit status. The last two are what a shell reports for those signals."""

    NOTHING_FOUND = 0
    FOUND = 1
    BAD_INPUT = 2
    CRASHED = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141
