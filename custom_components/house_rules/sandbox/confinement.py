"""Keeps this process away from the network, other programs and the user's files.

It guards against accidents, behind the allow-lists of `stand_ins` and `switchboard`.
Python code that wants to get out can, but a configuration holds none.
"""

import os
import resource
import sys
import time
from math import ceil
from pathlib import Path
from typing import Any

MEMORY = 1 << 30
#: What the process must start with. The limit counts memory that is only reserved:
#: a buffer for each of OpenBLAS's threads, and 1 GiB by Home Assistant OS's allocator.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MIMALLOC_ARENA_RESERVE": "0"}

_FORBIDDEN = frozenset(
    {"os.exec", "os.fork", "os.forkpty", "os.kill", "os.killpg", "os.posix_spawn"}
    | {"os.system", "subprocess.Popen"}
    | {"socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto"}
    | {"socket.getaddrinfo", "socket.gethostbyaddr", "socket.gethostbyname"}
    | {"socket.getnameinfo"}
)
#: The events that change files, each with how many of its arguments are paths.
_CHANGES = {
    **dict.fromkeys(("os.chmod", "os.chown", "os.mkdir", "os.remove"), 1),
    **dict.fromkeys(("os.rmdir", "os.truncate", "os.utime", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.link", "os.rename", "os.symlink"), 2),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def confine(folder: Path) -> None:
    """From now on, change no file outside a folder, and reach nothing else at all."""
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
    """Have the system end this process once it has computed for so much longer."""
    _limit(resource.RLIMIT_CPU, ceil(time.process_time() + seconds))


def _limit(what: int, most: int) -> None:
    _, hard = resource.getrlimit(what)
    unlimited = hard == resource.RLIM_INFINITY
    resource.setrlimit(what, (most if unlimited else min(most, hard), hard))
