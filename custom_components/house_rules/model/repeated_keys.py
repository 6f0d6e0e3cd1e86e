"""Finds keys that are written twice in one mapping, of which YAML keeps the last."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from homeassistant.util.yaml.objects import NodeStrClass

from ..analysis.iteration import reachable
from ..logic.policy import Location
from .errors import ConfigError

_TEXT = "tag:yaml.org,2002:str"


class RepeatedKey(NodeStrClass):
    """A key that is written twice in one YAML mapping, located at its first use."""

    __slots__ = ("again",)

    #: The line on which it is next written.
    again: int

    @classmethod
    def at(cls, name: str, first: Location, again: int) -> Self:
        """Return a key that is written at a place, and again on some line."""
        key = cls(name)
        key.__config_file__, key.__line__, key.again = first.file, first.line, again
        return key

    def mistake(self) -> ConfigError:
        """Return the error that reports this key."""
        return ConfigError(
            f"'{self}' is written twice, and YAML drops the one on line "
            f"{self.__line__}",
            at=Location(self.__config_file__, self.again),
        )


def mapping_nodes(file: Path) -> Iterator[yaml.MappingNode]:
    """Yield the mappings in a file as they are written, with every repeated key."""

    def children(node: yaml.Node | None) -> list[yaml.Node]:
        if isinstance(node, yaml.MappingNode):
            return [value for _, value in reversed(node.value)]
        return node.value[::-1] if isinstance(node, yaml.SequenceNode) else []

    nodes = reachable([yaml.compose(file.read_bytes(), yaml.CSafeLoader)], children)
    return (node for node in nodes if isinstance(node, yaml.MappingNode))


def repeats_in(mapping: yaml.MappingNode) -> dict[yaml.Node, int]:
    """Return the first node of each repeated key, with the line of the second."""
    firsts: dict[str, yaml.Node] = {}
    repeats: dict[yaml.Node, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.tag == _TEXT:
            first = firsts.setdefault(key.value, key)
            if first is not key:
                repeats.setdefault(first, key.start_mark.line + 1)
    return repeats


def repeated_keys(tree: Any) -> Iterator[RepeatedKey]:
    """Yield the repeated keys of some YAML, at any depth."""
    if isinstance(tree, RepeatedKey):
        yield tree
    elif isinstance(tree, Mapping | list):
        for item in [*tree, *tree.values()] if isinstance(tree, Mapping) else tree:
            yield from repeated_keys(item)


def refuse_repeats(*trees: Any) -> None:
    """Raise a `ConfigError` if some YAML has a repeated key."""
    for key in repeated_keys([*trees]):
        raise key.mistake()
