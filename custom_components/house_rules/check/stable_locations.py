"""Locations that stay the same when an edit elsewhere moves the lines.

Analysis works on a copy of the YAML in which every node has a *stable location*: its
file is a serial number for its automation or script, and its line is the node's index
within that. So equal YAML gives equal findings wherever it is written. Only the
finished report is given the real files and lines.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, repeat
from typing import Any

from homeassistant.util.yaml.objects import NodeDictClass

from ..logic.policy import Location, Policy
from ..model.configuration import Configuration, Yaml
from ..model.errors import locate
from ..model.repeated_keys import RepeatedKey
from ..model.yaml_nodes import marked

#: Whether a location is in this folder is all that the compiler reads from it.
_BLUEPRINTS = "blueprints/"
#: A stable location as text. It starts with NUL, which no real file name has.
_AS_TEXT = re.compile(rf"(\0\d+(?:{_BLUEPRINTS})?), line (\d+)")


class _StableYaml(NodeDictClass):
    """A copy of an automation's or script's YAML, with stable locations.

    It is compared by identity: a new copy is made whenever the original differs.
    """

    __slots__ = ()
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]


@dataclass(slots=True)
class _Item:
    """An automation, script or policy, with the nodes that it had last time."""

    file: str
    #: What a stable line number indexes: its location, then the nodes of its YAML.
    nodes: list[Any]
    #: Its YAML, in a form that does not depend on line numbers.
    shape: object = None
    copy: Yaml | None = None


class StableLocations:
    """A two-way map between a home's real and stable locations, kept across edits."""

    def __init__(self) -> None:
        self._serials = count()
        self._items: dict[Hashable, _Item] = {}
        self._former: dict[Hashable, _Item] = {}
        self._by_file: dict[str, _Item] = {}

    def stabilise(
        self, configuration: Configuration, policies: Sequence[Policy]
    ) -> tuple[Configuration, list[Policy]]:
        """Return copies of a configuration and its policies with stable locations."""
        self._former, self._items = self._items, {}
        automations = tuple(
            replace(each, config=copy, location=place)
            for each in configuration.automations
            for copy, place in [self._relocate(each.key, each.config, each.location)]
        )
        scripts = {
            name: self._relocate(("script", name), script, None)[0]
            for name, script in configuration.scripts.items()
        }
        intents = {
            name: self._relocate(("intent", name), script, None)[0]
            for name, script in configuration.intent_scripts.items()
        }
        relocated = [
            replace(
                each, location=self._relocate(("policy", each.id), {}, each.location)[1]
            )
            for each in policies
        ]
        self._by_file = {item.file: item for item in self._items.values()}
        return replace(
            configuration,
            automations=automations,
            scripts=scripts,
            intent_scripts=intents,
        ), relocated

    def resolve(self, stable: Location) -> Location:
        """Return the real location for a stable one. Any other is left as it is."""
        item = self._by_file.get(stable.file.removesuffix(_BLUEPRINTS))
        return (item and locate(item.nodes[stable.line])) or stable

    def resolve_in(self, text: str, folder: str) -> str:
        """Return text with each stable location in it replaced by the real one."""
        return _AS_TEXT.sub(
            lambda m: str(self.resolve(Location(m[1], int(m[2]))).relative_to(folder)),
            text,
        )

    def _relocate(
        self, name: Hashable, tree: Yaml, location: Location | None
    ) -> tuple[Yaml, Location | None]:
        while name in self._items:  # Two automations may have one id.
            name = (name, "again")
        item = self._former.get(name) or _Item(f"\0{next(self._serials)}", [None] * 2)
        self._items[name] = item
        if item.nodes[1] is not tree:
            item.nodes = _nodes(tree)
            if item.shape != (shape := _shape(item.nodes)):
                item.shape, item.copy = shape, _copied(item.nodes, item.file)
        item.nodes[0] = location
        assert item.copy is not None
        return item.copy, location and Location(item.file, 0)


def _nodes(tree: Yaml) -> list[Any]:
    """Return an empty slot for a location, then a tree, then every node in it."""
    nodes: list[Any] = [None, tree]
    seen = set()
    for node in nodes:  # It grows by the contents of each mapping and list.
        if isinstance(node, (dict, list)) and id(node) not in seen:
            seen.add(id(node))
            nodes += node
            if isinstance(node, dict):
                nodes += node.values()
    return nodes


def _shape(nodes: Sequence[Any]) -> object:
    """Return a value that is equal for trees that differ only in their position."""
    first: dict[int, int] = {}
    # This sees every node of the home after each edit, and `map` loops in C.
    files = [*map(getattr, nodes, repeat("__config_file__"), repeat(None))]
    in_blueprint = {file: file and _BLUEPRINTS in file for file in {*files}}
    return (
        repr(nodes[1]),
        [*compress(count(), map(isinstance, nodes, repeat(RepeatedKey)))],
        [*map(in_blueprint.get, files)],
        [*map(first.setdefault, map(id, compress(nodes, files)), count())],
    )


def _copied(nodes: Sequence[Any], file: str) -> Yaml:
    copies: dict[int, Any] = {}
    for number, node in reversed([*enumerate(nodes)]):
        copy = node
        if isinstance(node, (dict, list)):
            copy = {} if isinstance(node, dict) else []
        if written := getattr(node, "__config_file__", None):
            suffix = _BLUEPRINTS if _BLUEPRINTS in written else ""
            copy = marked(copy, place := Location(file + suffix, number))
            if isinstance(node, RepeatedKey):
                copy = RepeatedKey.at(node, place, node.again)
        copies[id(node)] = copy
    root = _StableYaml()
    if top := locate(copies[id(nodes[1])]):
        root.__config_file__, root.__line__ = top.file, top.line
    copies[id(nodes[1])] = root
    for node in {id(node): node for node in nodes}.values():
        if isinstance(node, dict):
            copies[id(node)].update(
                (copies[id(k)], copies[id(v)]) for k, v in node.items()
            )
        elif isinstance(node, list):
            copies[id(node)].extend(copies[id(item)] for item in node)
    return root
