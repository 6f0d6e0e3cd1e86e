"""Groups items into lists by key, keeping their order."""

from collections.abc import Callable, Iterable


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
