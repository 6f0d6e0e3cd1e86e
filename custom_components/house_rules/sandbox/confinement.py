"""Keeps this process away from the network, other programs and the user's files.

It backs up the allow-lists of `stand_ins` and `sandbox_services` against accidents.
Hostile Python code could get out, but a configuration contains no Python code.
"""

import os
import resource
import sys
import time
from math import ceil
from pathlib import Path
from typing import Any

MEMORY = 1 << 30
#: The process's environment variables. `MEMORY` also counts memory that is only
#: reserved: a buffer for each OpenBLAS thread, and 1 GiB by HA OS's allocator.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MIMALLOC_ARENA_RESERVE": "0"}

_FORBIDDEN = frozenset(
    {"os.exec", "os.fork", "os.forkpty", "os.kill", "os.killpg", "os.posix_spawn"}
    | {"os.system", "subprocess.Popen"}
    | {"socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto"}
    | {"socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname"}
    | {"socket.getnameinfo"}
)
#: The audit events that change files, each with how many of its arguments are paths.
_CHANGES = {
    **dict.fromkeys(("os.chmod", "os.chown", "os.mkdir", "os.remove"), 1),
    **dict.fromkeys(("os.rmdir", "os.truncate", "os.utime", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.link", "os.rename", "os.symlink"), 2),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def confine(folder: Path) -> None:
    """From now on, forbid the network, other programs, and writes outside a folder."""
    folder = folder.resolve()

    def is_outside(path: Any) -> bool:
        if isinstance(path, int):  # It is open already.
            return False
        return not Path(os.fsdecode(path)).resolve().is_relative_to(folder)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        paths = (
            bool(arguments[2] & _WRITING) if event == "open" else _CHANGES.get(event)
        )
        if event in _FORBIDDEN or (paths and any(map(is_outside, arguments[:paths]))):
            raise PermissionError(f"The sandbox does not allow {event}")

    os.chdir(folder)
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_DATA, MEMORY)
    sys.addaudithook(audit)


def allow_cpu(seconds: float) -> None:
    """Have the system end this process after so many more seconds of CPU time."""
    _limit(resource.RLIMIT_CPU, ceil(time.process_time() + seconds))


def _limit(kind: int, limit: int) -> None:
    _, hard = resource.getrlimit(kind)
    unlimited = hard == resource.RLIM_INFINITY
    resource.setrlimit(kind, (limit if unlimited else min(limit, hard), hard))
