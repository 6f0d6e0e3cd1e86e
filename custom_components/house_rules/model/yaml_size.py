"""Limits the size and depth that YAML has once its aliases are written out."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from .errors import ConfigError, locate

DEEPEST = 100
TOO_DEEP = f"The YAML nests more than {DEEPEST} deep here"
_CHARACTERS_IN_A_VALUE = 100


def too_many(most: int) -> str:
    """Return the cause for YAML that has more values than it may."""
    return f"With every alias written out, this is more than {most:,} values"


def check_size(root: Any, most: int) -> None:
    """Raise a `ConfigError` if a tree is too large, too deep or contains itself.

    It may have `most` values and keys, of which a long text counts as several. The
    check visits each node once, however many aliases it has.
    """
    #: The size and height of each collection. None while it is being measured.
    measured: dict[int, tuple[int, int] | None] = {}

    def measure(node: Any, depth: int) -> tuple[int, int]:
        if isinstance(node, str):
            return 1 + len(node) // _CHARACTERS_IN_A_VALUE, 0
        if not isinstance(node, list | tuple | Mapping):
            return 1, 0
        if id(node) not in measured and depth < DEEPEST:
            measured[id(node)] = None
            size = height = 1
            for part in chain(*node.items()) if isinstance(node, Mapping) else node:
                more, below = measure(part, depth + 1)
                size, height = size + more, max(height, below + 1)
            measured[id(node)] = size, height
        if (extent := measured.get(id(node), (1, 1))) is None:
            raise ConfigError("This contains an alias of itself", at=locate(node, root))
        if depth + extent[1] > DEEPEST:
            raise ConfigError(TOO_DEEP, at=locate(node, root))
        if extent[0] > most:
            raise ConfigError(too_many(most), at=locate(node, root))
        return extent

    measure(root, 0)
