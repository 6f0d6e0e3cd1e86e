"""Depth-first search of a graph that is given as a function."""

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
