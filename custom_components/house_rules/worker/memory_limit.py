"""How much memory Home Assistant and its child processes may use."""

import os
from contextlib import suppress
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")
#: Where a container sees its own limit, in cgroup v2 and in v1.
_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


def memory_limit() -> int:
    """Return the bytes of RAM, or the container's limit if lower. This reads files."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in _LIMITS:
        with suppress(OSError, ValueError):  # No limit is written as "max".
            limits.append(int((CGROUP / name).read_text()))
    return min(limits)
