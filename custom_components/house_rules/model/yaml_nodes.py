"""Walks and copies YAML trees, keeping the file and line of each value."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import Any

from homeassistant.util.yaml.objects import NodeDictClass, NodeListClass, NodeStrClass

from ..logic.policy import Location
from .errors import locate


def marked(value: Any, location: Location | None) -> Any:
    """Return a copy of a mapping, list or string that carries a file and line."""
    node: NodeDictClass | NodeListClass | NodeStrClass
    match value:
        case dict():
            node = NodeDictClass(value)
        case list():
            node = NodeListClass(value)
        case str():
            node = NodeStrClass(value)
        case _:
            return value
    if location:
        node.__config_file__, node.__line__ = location.file, location.line
    return node


def replace_leaves(root: Any, replace: Callable[[Any], Any]) -> Any:
    """Return a copy of a tree, positions included, with each scalar replaced."""
    copies: dict[int, Any] = {}  # An anchor used many times is copied once.

    def copy(node: Any) -> Any:
        if not isinstance(node, dict | list):
            return replace(node)
        if id(node) not in copies:
            contents = (
                {replace(key): copy(value) for key, value in node.items()}
                if isinstance(node, dict)
                else [copy(item) for item in node]
            )
            copies[id(node)] = marked(contents, locate(node))
        return copies[id(node)]

    return copy(root)


def leaves(root: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Yield the scalars and keys of a tree, each with the keys that lead to it."""
    seen: set[int] = set()
    stack: list[tuple[tuple[Any, ...], Any]] = [((), root)]
    while stack:
        path, node = stack.pop()
        if not isinstance(node, dict | list):
            yield path, node
        elif id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, list):
                stack.extend((path, item) for item in node)
                continue
            for key, value in node.items():
                yield path, key
                stack.append(((*path, key), value))


def descendants(
    tree: Any, wanted: Callable[[Any], bool] = lambda _: True
) -> Iterator[Any]:
    """Yield a tree and its values in written order, each mapping or list once.

    A mapping or list that is not `wanted` is left out, with all that is in it.
    """
    seen, stack = set(), [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, str) or not isinstance(node, (Mapping, list, tuple)):
            yield node
        elif id(node) not in seen and wanted(node):
            seen.add(id(node))
            yield node
            stack += reversed([*node.values()] if isinstance(node, Mapping) else node)


def mappings(tree: Any) -> Iterator[Mapping[Any, Any]]:
    """Yield every mapping in a tree, the outer ones first."""
    return (node for node in descendants(tree) if isinstance(node, Mapping))


def as_mapping(value: Any) -> dict[Any, Any]:
    """Return a mapping, or an empty one for anything else."""
    return value if isinstance(value, dict) else {}


def plain(node: Any) -> Any:
    """Return a copy of a tree that shares nothing, and remembers no file or line."""
    if isinstance(node, Mapping):
        return {plain(key): plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [*map(plain, node)]
    if isinstance(node, date | None) or type(node) in (bool, int, float):
        return node
    return "".join(str(node))
