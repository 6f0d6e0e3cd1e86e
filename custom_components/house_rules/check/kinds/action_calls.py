"""Reads the target and the data of a step that calls an action."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from homeassistant.core import valid_entity_id

from ...analysis.node_edits import NodeEdit, setting
from ...model.configuration import Yaml
from ...model.yaml_values import as_list, is_template
from .outline import Outline, Part

_DATA = ("data", "data_template", "target")


@dataclass(frozen=True, slots=True, eq=False)
class Call:
    """A step that calls an action whose name is not computed."""

    step: Part
    action: str
    #: For each key of its data and target, the mapping that has the value that counts.
    holders: Mapping[str, Yaml]
    #: Whether a template computes all its data, or its whole target.
    is_computed: bool

    @property
    def domain(self) -> str:
        """The part of the action's name before the dot."""
        return self.action.partition(".")[0]

    @property
    def name(self) -> str:
        """The part of the action's name after the dot."""
        return self.action.partition(".")[2]

    @property
    def data(self) -> dict[str, Any]:
        """Its data and its target, as the action gets them."""
        return {key: holder[key] for key, holder in self.holders.items()}

    @property
    def entities(self) -> list[str]:
        """The entity ids that its target spells out."""
        return [name.lower() for name in entity_ids(self.data.get("entity_id"))]

    @property
    def strays(self) -> list[str]:
        """The keys of its data that look like a target, and are none."""
        keys = ("entity", "entities", "entity_ids", "target")
        return [k for k in keys if any(entity_ids(self.data.get(k)))]

    def calling(self, action: str) -> NodeEdit:
        """Return the edit that calls another action instead."""
        node = self.step.node
        key = next(k for k in ("action", "service", "service_template") if k in node)
        return setting(node, {key: action}, f"call {action} instead")


def calls_in(outline: Outline) -> Iterator[Call]:
    """Yield the calls of a routine."""
    for step, action in outline.calls():
        parts = [step.node.get(key) for key in _DATA]
        holders = {k: part for part in parts if isinstance(part, Mapping) for k in part}
        if "entity_id" in step.node:
            holders["entity_id"] = step.node
        yield Call(step, action, holders, any(map(is_template, parts)))


def plain_names(written: Any) -> Iterator[str]:
    """Yield the names in a list, or in text with commas, that are not computed."""
    for item in as_list(written):
        if isinstance(item, str) and not is_template(item):
            yield from map(str.strip, item.split(",")) if "," in item else [item]


def entity_ids(written: Any) -> Iterator[str]:
    """Yield the entity ids in a list, or in text with commas."""
    return (name for name in plain_names(written) if valid_entity_id(name.lower()))
