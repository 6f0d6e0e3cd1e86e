"""Searching and grouping, for any kind of item."""

from collections.abc import Callable, Iterable, Iterator


def reachable[T](
    starts: Iterable[T], successors: Callable[[T], Iterable[T]]
) -> Iterator[T]:
    """Yield some nodes and all that they lead to, each once, in preorder."""
    seen: set[T] = set()
    stack = [*starts][::-1]
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack += [*successors(node)][::-1]


def index_by[K, V](
    items: Iterable[V], keys: Callable[[V], Iterable[K]]
) -> dict[K, list[V]]:
    """Return the items under each of their keys."""
    index: dict[K, list[V]] = {}
    for item in items:
        for key in keys(item):
            index.setdefault(key, []).append(item)
    return index


def group_by[K, V](items: Iterable[V], key: Callable[[V], K]) -> dict[K, list[V]]:
    """Return the items under their one key."""
    return index_by(items, lambda item: [key(item)])
