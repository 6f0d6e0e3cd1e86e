"""The only module that relies on parts of Home Assistant that are not public."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from operator import attrgetter
from typing import Any

from homeassistant.const import ATTR_ENTITY_ID, __version__
from homeassistant.core import Context, HomeAssistant, State
from homeassistant.helpers import template
from homeassistant.helpers.entity_component import DATA_INSTANCES
from homeassistant.helpers.entity_platform import async_get_platforms
from homeassistant.helpers.script import Script
from homeassistant.helpers.script_variables import ScriptVariables
from homeassistant.helpers.template import Template

from ...model.configuration import Yaml

#: The attribute that holds a blueprint's inputs, as named in 2026.12 and in 2026.10.
BLUEPRINT_INPUTS = ("raw_blueprint_inputs", "_blueprint_inputs")


class UnsupportedVersion(Exception):
    """Raised when this Home Assistant lacks a private attribute that we read."""

    def __init__(self, missing: str) -> None:
        super().__init__(f"Home Assistant {__version__} has no {missing}")
        self.missing = missing


@dataclass(frozen=True, slots=True)
class LoadedConfig:
    """An automation or a script, as Home Assistant holds it."""

    entity_id: str
    #: With its blueprint filled in.
    config: Yaml
    #: What the user wrote: the inputs, if it uses a blueprint.
    written: Yaml
    #: False if Home Assistant found it invalid.
    valid: bool
    #: Why it did, if that can be read.
    error: str = ""


@dataclass(frozen=True, slots=True)
class ConfigEditor:
    """The parts of the HTTP view through which the frontend's editor saves."""

    #: It is held from reading the file until writing it.
    lock: asyncio.Lock
    #: These take an id and an entry, or the file's data before those.
    validate: Callable[[str, Any], Awaitable[object]]
    put: Callable[[Any, str, Any], None]
    delete: Callable[[Any, str], object]
    #: This takes `create_update` or `delete`, and an id.
    reload: Callable[[str, str], Awaitable[None]]


def config_editor(hass: HomeAssistant, domain: str) -> ConfigEditor | None:
    """Return the editor of automations or of scripts, if there is one that we know."""
    url = f"/api/config/{domain}/config/{{config_key}}"
    routes = hass.http.app.router.routes() if "config" in hass.config.components else ()
    for route in routes:
        if (
            route.method == "POST"
            and route.resource
            and route.resource.canonical == url
        ):
            view: Any = inspect.getclosurevars(route.handler).nonlocals.get("view")
            with suppress(UnsupportedVersion):
                return ConfigEditor(
                    lock=_read(view, "mutation_lock"),
                    validate=partial(_read(view, "data_validator"), hass),
                    put=partial(_read(view, "_write_value"), hass),
                    delete=partial(_read(view, "_delete_value"), hass),
                    reload=_read(view, "post_write_hook"),
                )
    return None


def automations(hass: HomeAssistant) -> Iterator[LoadedConfig]:
    """Yield the automations."""
    return map(_loaded, _entities(hass, "automation", key="automation"))


def queued_events(
    hass: HomeAssistant, event_type: str
) -> list[tuple[Mapping[str, Any], Context | None]]:
    """Return the events that were fired by a listener and are not yet dispatched.

    The list is empty on a version of Home Assistant that has no such queue.
    """
    queue = getattr(hass.bus, "_event_queue", ())
    return [(each[1], each[3]) for each in queue if each[0] == event_type and each[4:]]


def scripts(hass: HomeAssistant) -> Iterator[LoadedConfig]:
    """Yield the scripts."""
    return map(_loaded, _entities(hass, "script", key="script"))


def intent_scripts(hass: HomeAssistant) -> Iterator[tuple[str, Yaml]]:
    """Yield the intent scripts. Only their validated form is kept, so it is undone."""
    for name, config in hass.data.get("intent_script", {}).items():
        yield f"intent_script.{name}", _as_written(config)


def _as_written(node: Any) -> Any:
    match node:
        case Template():
            return node.template
        case Script():
            return _as_written(node.sequence)
        case ScriptVariables():
            return _as_written(node.variables)
        case Mapping():
            return {key: _as_written(value) for key, value in node.items()}
        case list() | tuple() | set():
            return [*map(_as_written, node)]
        case timedelta():
            return node.total_seconds()
    return node if isinstance(node, str | int | float | None) else str(node)


def scenes(hass: HomeAssistant) -> Iterator[tuple[str, Mapping[str, State]]]:
    """Yield Home Assistant's own scenes, with the states that each sets.

    Those made by `scene.create` are left out: the next call replaces their states.
    """
    for scene in _entities(hass, "homeassistant.scene", key="homeassistant_scene"):
        if not _read(scene, "from_service"):
            yield scene.entity_id, _read(scene, "scene_config.states")


def groups(hass: HomeAssistant) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield `group.*` and the light, switch and other groups, with their members."""
    for platform in async_get_platforms(hass, "group"):
        for entity_id, group in platform.entities.items():
            # Not from its state, which lists no members while it is unavailable.
            listed = (group.extra_state_attributes or {}).get(ATTR_ENTITY_ID)
            if listed is not None:
                yield entity_id, tuple(listed)


def unanimous_groups(hass: HomeAssistant) -> Iterator[str]:
    """Yield the groups that are on only if every member is."""
    for platform in async_get_platforms(hass, "group"):
        for entity_id, group in platform.entities.items():
            if getattr(group, "mode", None) is all:
                yield entity_id


def custom_templates(hass: HomeAssistant) -> dict[str, str]:
    """Return the files of macros as they were last loaded, by name."""
    return dict(_read(template, "_get_hass_loader")(hass).sources)


def timer_seconds(hass: HomeAssistant, entity_id: str) -> float | None:
    """Return a timer's configured duration, or None if that cannot be read.

    Its state has only the duration of the present run.
    """
    timers = hass.data.get(DATA_INSTANCES, {}).get("timer")
    timer = timers.get_entity(entity_id) if timers else None
    duration = getattr(timer, "_configured_duration", None)
    return duration.total_seconds() if duration else None


def _entities(hass: HomeAssistant, component: str, key: str) -> list[Any]:
    if key in hass.data:
        entities = _read(hass.data[key], "entities")
        return list(entities.values() if isinstance(entities, Mapping) else entities)
    if component in hass.config.components:
        raise UnsupportedVersion(f"hass.data['{key}']")
    return []


def _loaded(entity: Any) -> LoadedConfig:
    config = _read(entity, "raw_config") or {}
    # These only improve a line number, so analysis goes on without them.
    inputs = (getattr(entity, name, None) for name in BLUEPRINT_INPUTS)
    written = next(filter(None, inputs), config)
    error = getattr(entity, "_validation_error", "").partition(". Got ")[0]
    return LoadedConfig(entity.entity_id, config, written, entity.available, error)


def _read(owner: object, path: str) -> Any:
    try:
        return attrgetter(path)(owner)
    except AttributeError:
        raise UnsupportedVersion(f"{type(owner).__name__}.{path}") from None
