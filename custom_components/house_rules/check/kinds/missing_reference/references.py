"""Lists the names that a routine spells out, and the entities that it creates."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from homeassistant.util import slugify

from ....model.configuration import Yaml
from ....model.existence import Sort
from ....model.yaml_nodes import as_mapping
from ....model.yaml_values import as_list, is_template
from ..action_calls import Call, calls_in, entity_ids, plain_names
from ..action_catalogue import action_called
from ..outline import Outline, Part

_TARGETS: dict[str, Sort] = {
    "device_id": "device",
    "area_id": "area",
    "floor_id": "floor",
    "label_id": "label",
}
#: The keys of a trigger or condition that may have an entity in place of a value.
_MAY_BE_ENTITIES = ("at", "after", "before", "above", "below", "zone")
#: For each action that creates an entity, its domain and the key with its name.
_CREATORS = {
    "scene.create": ("scene", "scene_id"),
    "group.set": ("group", "object_id"),
    "device_tracker.see": ("device_tracker", "dev_id"),
    "zone.create": ("zone", "name"),
}
#: The domains of the actions that run the user's code, which may set any state.
_PROGRAMS = ("python_script", "pyscript", "variable")

_REGISTRY_ID = re.compile(r"[0-9a-f]{32}")
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_READERS = "states|is_state|state_attr|is_state_attr|has_value|expand|state_translated"
_READ = re.compile(
    rf"""(?<![\w.])(?:{_READERS})\(\s*['"]([a-z_]+\.\w+)['"]\s*[,)]"""
    r"""|(?<![\w.'"])states\.([a-z_]+\.\w+)\.(?:state|attributes|last_\w+|name)\b""",
    re.ASCII,
)


@dataclass(frozen=True, slots=True, eq=False)
class Reference:
    """A name, and where it is written."""

    sort: Sort
    name: str
    part: Part
    #: The mapping, and its key whose value is the name or has it in it.
    holder: Yaml
    key: str
    #: The text that has the name in it.
    text: str


def references(outline: Outline) -> Iterator[Reference]:
    """Yield the names of entities, actions, devices, areas, floors and labels."""
    for call in calls_in(outline):
        yield from _of_call(call)
    for part in outline.parts:
        if part.role in ("trigger", "condition") or part.kind in ("device", "scene"):
            yield from _of_part(part)
    for use in outline.templates:
        for called, dotted in _READ.findall(_COMMENT.sub("", use.text)):
            name = (called or dotted).lower()
            yield Reference("entity", name, use.part, use.holder, use.key, use.text)


def created(outline: Outline) -> Iterator[tuple[str, bool]]:
    """Yield the entities that a routine may create, or their domain if computed."""
    for call in calls_in(outline):
        if call.action in _CREATORS:
            domain, key = _CREATORS[call.action]
            name = call.data.get(key)
            is_plain = isinstance(name, str) and not is_template(name)
            yield f"{domain}.{slugify(str(name))}" if is_plain else domain, True
        elif call.domain in _PROGRAMS:
            yield from ((e, True) for v in call.data.values() for e in entity_ids(v))


def _of_call(call: Call) -> Iterator[Reference]:
    node = call.step.node
    key = next(k for k in ("action", "service", "service_template") if k in node)
    yield Reference("action", call.action, call.step, node, key, node[key])
    # Another integration's data may have ids of its own, such as a vacuum's areas.
    known = action_called(call.action)
    takes_target = call.domain in ("homeassistant", "script") and known
    for key, holder in call.holders.items():
        is_target = holder is node or holder is node.get("target")
        if is_target or takes_target or (known and known.needs_target):
            yield from _under(call.step, holder, key)
    if call.action == "scene.create" and "snapshot_entities" in call.holders:
        holder = call.holders[key := "snapshot_entities"]
        yield from _entities(call.step, holder, key, holder[key])


def _of_part(part: Part) -> Iterator[Reference]:
    if not isinstance(node := part.node, Mapping):
        return
    for holder in (node, *(as_mapping(node.get(k)) for k in ("target", "options"))):
        for key, value in holder.items():
            if key in _MAY_BE_ENTITIES or key == "scene":
                items = [as_mapping(v).get("entity_id", v) for v in as_list(value)]
                yield from _entities(part, holder, key, items)
            else:
                yield from _under(part, holder, key)


def _under(part: Part, holder: Yaml, key: str) -> Iterator[Reference]:
    if key == "entity_id":
        yield from _entities(part, holder, key, holder[key])
        for name in filter(_REGISTRY_ID.fullmatch, plain_names(holder[key])):
            yield Reference("entity", name, part, holder, key, name)
    elif sort := _TARGETS.get(key):
        for name in plain_names(holder[key]):
            if name not in ("", "none"):
                yield Reference(sort, name, part, holder, key, name)


def _entities(part: Part, holder: Yaml, key: str, value: Any) -> Iterator[Reference]:
    for name in entity_ids(value):
        if not name.partition(".")[0].isdigit():  # Such as `above: "0.5"`.
            yield Reference("entity", name.lower(), part, holder, key, name)
