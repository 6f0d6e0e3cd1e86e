"""Locations that stay the same when an edit elsewhere moves the lines.

What is analysed is a copy of the YAML in which a node's file names its automation or
script, and its line is its number there. So equal YAML gives equal findings, wherever
it stands, and only the report is told where that is.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from homeassistant.util.yaml.objects import NodeDictClass

from ..logic.policy import Location, Policy
from ..model.configuration import Configuration, Yaml
from ..model.errors import locate
from ..model.yaml_nodes import marked

#: Translation asks of a location only whether it is in here.
_BLUEPRINTS = "blueprints/"
#: An anchor as text. No file's name has this character.
_SPELT = re.compile(rf"(\0\d+(?:{_BLUEPRINTS})?), line (\d+)")


class _Copy(NodeDictClass):
    """Anchored YAML. A new one is made if its original differs."""

    __slots__ = ()
    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__  # type: ignore[assignment]


@dataclass(slots=True)
class _Owner:
    """An automation, script or policy."""

    file: str
    #: What its anchors stand for: its location, then the nodes of its YAML.
    nodes: list[Any]
    #: All of that but the positions.
    shape: object = None
    copy: Yaml | None = None


class StableLocations:
    """Follows one home from edit to edit."""

    def __init__(self) -> None:
        self._serials = count()
        self._owners: dict[Hashable, _Owner] = {}
        self._former: dict[Hashable, _Owner] = {}
        self._by_file: dict[str, _Owner] = {}

    def attach(
        self, home: Configuration, policies: Sequence[Policy]
    ) -> tuple[Configuration, list[Policy]]:
        """Return a home and its policies with anchors for their locations."""
        self._former, self._owners = self._owners, {}
        automations = tuple(
            replace(each, config=copy, location=place)
            for each in home.automations
            for copy, place in [self._anchor(each.key, each.config, each.location)]
        )
        scripts = {
            name: self._anchor(("script", name), script, None)[0]
            for name, script in home.scripts.items()
        }
        anchored = [
            replace(
                each, location=self._anchor(("policy", each.id), {}, each.location)[1]
            )
            for each in policies
        ]
        self._by_file = {owner.file: owner for owner in self._owners.values()}
        return replace(home, automations=automations, scripts=scripts), anchored

    def place(self, anchor: Location) -> Location:
        """Return where an anchor is now. Any other location is left as it is."""
        owner = self._by_file.get(anchor.file.removesuffix(_BLUEPRINTS))
        return (owner and locate(owner.nodes[anchor.line])) or anchor

    def placed_in(self, text: str, folder: str) -> str:
        """Return text with the place of each anchor that it names."""
        return _SPELT.sub(
            lambda m: str(self.place(Location(m[1], int(m[2]))).relative_to(folder)),
            text,
        )

    def _anchor(
        self, name: Hashable, tree: Yaml, location: Location | None
    ) -> tuple[Yaml, Location | None]:
        while name in self._owners:  # Two automations may have one id.
            name = (name, "again")
        owner = self._former.get(name) or _Owner(f"\0{next(self._serials)}", [None] * 2)
        self._owners[name] = owner
        if owner.nodes[1] is not tree:
            owner.nodes = _nodes(tree)
            if owner.shape != (shape := _shape(owner.nodes)):
                owner.shape, owner.copy = shape, _copied(owner.nodes, owner.file)
        owner.nodes[0] = location
        assert owner.copy is not None
        return owner.copy, location and Location(owner.file, 0)


def _nodes(tree: Yaml) -> list[Any]:
    """Return a place for a location, then a tree, then everything in that."""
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
    """Return what is equal for trees that differ only in where they are written."""
    first: dict[int, int] = {}
    return repr(nodes[1]), [
        (file := getattr(node, "__config_file__", None))
        and (first.setdefault(id(node), number) * (-1 if _BLUEPRINTS in file else 1))
        for number, node in enumerate(nodes)
    ]


def _copied(nodes: Sequence[Any], file: str) -> Yaml:
    copies: dict[int, Any] = {}
    for number, node in reversed([*enumerate(nodes)]):
        copy = node
        if isinstance(node, (dict, list)):
            copy = {} if isinstance(node, dict) else []
        if written := getattr(node, "__config_file__", None):
            suffix = _BLUEPRINTS if _BLUEPRINTS in written else ""
            copy = marked(copy, Location(file + suffix, number))
        copies[id(node)] = copy
    root = _Copy()
    if place := locate(copies[id(nodes[1])]):
        root.__config_file__, root.__line__ = place.file, place.line
    copies[id(nodes[1])] = root
    for node in {id(node): node for node in nodes}.values():
        if isinstance(node, dict):
            copies[id(node)].update(
                (copies[id(k)], copies[id(v)]) for k, v in node.items()
            )
        elif isinstance(node, list):
            copies[id(node)].extend(copies[id(item)] for item in node)
    return root
