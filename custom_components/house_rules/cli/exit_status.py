"""The exit statuses of the `house-rules` command."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """A command's exit status. The last two are a shell's for SIGINT and SIGPIPE."""

    NOTHING_FOUND = 0
    FOUND = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    CRASHED = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141
