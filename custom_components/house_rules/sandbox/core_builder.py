"""Builds a real Home Assistant core that has a home's entities and automations."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from homeassistant import bootstrap, loader
from homeassistant.components.sun.entity import Sun
from homeassistant.config_entries import ConfigEntries
from homeassistant.core import CoreState, HomeAssistant
from homeassistant.helpers.entity_component import EntityComponent
from homeassistant.helpers.entity_platform import DATA_DOMAIN_ENTITIES
from homeassistant.setup import async_setup_component
from homeassistant.util.unit_system import US_CUSTOMARY_SYSTEM

from ..model.configuration import Configuration, Site
from ..model.inventory import Entity
from ..model.yaml_nodes import mappings
from ..model.yaml_values import as_list
from .core_patches import new_core
from .device_kinds import KINDS
from .helper_configs import HELPERS, helper_config, is_accepted
from .registry_writer import Owner, write_registries
from .sandbox_services import SandboxServices
from .stand_ins import disarmed
from .timeline import SandboxGap
from .timeline_recorder import plain
from .virtual_device import Wiring

type Note = Callable[[str, SandboxGap], None]
"""Hears the key of what is not staged as it is written, and why."""

#: The domains in which a group is Home Assistant's own. Others are plain states.
_GROUPS = frozenset(
    {"binary_sensor", "cover", "fan", "group", "light", "lock", "media_player"}
    | {"switch", "valve"}
)
_RESTING = {"binary_sensor": "off", "person": "not_home", "device_tracker": "not_home"}


async def _anyone(_user_id: str) -> Any:
    return SimpleNamespace(is_admin=True)


class _Sun(Sun):
    _attr_should_poll = False  # It has timers of its own.


class Core:
    """One core, set up in steps so that a stage can give it states in between."""

    def __init__(self, home: Configuration) -> None:
        self.hass = hass = new_core(str(Path.cwd()))
        self.sandbox_services = hass.services = SandboxServices(hass)
        self._home = home
        self._groups = {g for g in home.groups if g.partition(".")[0] in _GROUPS}
        self._entities: dict[str, list[Entity]] = defaultdict(list)
        for entity in home.inventory.entities.values():
            self._entities[entity.domain].append(entity)
        self._owners = dict(self._find_owners())

    def _find_owners(self) -> Iterator[tuple[str, Owner]]:
        """Yield the entities that a real integration provides."""
        for automation in reversed(self._home.automations):
            unique_id = automation.config.get("id") or automation.entity_id
            yield automation.entity_id, ("automation", str(unique_id))
        yield from ((scene, ("homeassistant", scene)) for scene in self._home.scenes)
        yield from ((group, ("group", group)) for group in self._groups)
        helpers = (entity.id for domain in HELPERS for entity in self._entities[domain])
        for entity_id in (*self._home.scripts, *helpers):
            domain, _, name = entity_id.partition(".")
            yield entity_id, (domain, name)

    async def start(self) -> None:
        """Have it running, with its registries and no entities."""
        hass, site = self.hass, self._home.site
        write_registries(Path.cwd(), self._home.inventory, self._owners)
        loader.async_setup(hass)
        hass.data[loader.DATA_CUSTOM_COMPONENTS] = {}
        hass.config.skip_pip = True
        hass.config_entries = ConfigEntries(hass, {})
        # There is no web server, and every user may do everything.
        fake: Any = SimpleNamespace(register_view=id, async_get_user=_anyone)
        hass.http = hass.auth = fake
        hass.config.components.add("http")
        await bootstrap.async_load_base_functionality(hass)
        _locate(hass, site)
        hass.set_state(CoreState.running)
        await self._set_up("homeassistant")

    async def add_devices(self, wiring: Wiring, note: Note) -> None:
        """Add the virtual devices, the helpers, and the entities that only report."""
        hass = self.hass
        devices = hass.data.setdefault(DATA_DOMAIN_ENTITIES, {})
        for domain, entities in self._entities.items():
            kind = KINDS.get(domain)
            resting = (
                kind.resting if kind else {"state": _RESTING.get(domain, "unknown")}
            )
            for entity in entities:
                if entity.id in self._owners or entity.id == "sun.sun":
                    continue
                wiring.report(entity.id, {**resting, **_attributes(entity)})
                if kind:
                    device = kind(hass, entity.id, wiring)
                    devices.setdefault(domain, {})[entity.id] = device
        texts = cache(self._texts)
        for domain in HELPERS:
            helpers = {}
            for entity in self._entities[domain]:
                if not is_accepted(domain, config := helper_config(entity, texts)):
                    note(entity.id, SandboxGap("settings"))
                    config = helper_config(replace(entity, capabilities={}), texts)
                helpers[_name(entity.id)] = config
            if helpers:
                await self._set_up(domain, helpers)

    async def add_groups(self) -> None:
        """Add the groups, and the actions of each domain that has devices."""
        groups = defaultdict(list)
        for entity_id in sorted(self._groups):
            entity = self._home.inventory.entities[entity_id]
            config = {"name": entity.name, "entities": [*self._home.groups[entity_id]]}
            extra: dict[str, Any] = {}
            if entity_id in self._home.unanimous_groups:
                extra["all"] = True
            if entity.domain == "binary_sensor" and entity.device_class:
                extra["device_class"] = entity.device_class
            groups[entity.domain].append((entity_id, config | extra))
        if old := groups.pop("group", None):
            await self._set_up("group", {_name(key): config for key, config in old})
        for domain in sorted({*groups, *filter(self._entities.get, KINDS)}):
            platforms = [
                {"platform": "group", "unique_id": entity_id, **config}
                for entity_id, config in groups[domain]
            ]
            await self._set_up(domain, platforms)

    async def add_routines(self, note: Note) -> None:
        """Add the sun, scenes, scripts and automations. Note what is not as written."""
        hass, home = self.hass, self._home
        if hass.states.get("sun.sun") is None:
            sun = EntityComponent[Sun](logging.getLogger(__name__), "sun", hass)
            await sun.async_add_entities([_Sun(hass)])
        scenes = [
            {"id": key, "name": home.inventory.name(key), "entities": plain(states)}
            for key, states in home.scenes.items()
        ]
        await self._set_up("scene", scenes)
        scripts = {
            _name(key): disarmed(plain(config), partial(note, key))
            for key, config in home.scripts.items()
        }
        await self._set_up("script", scripts)
        automations = [
            disarmed(plain(each.config), partial(note, each.key))
            | {"id": self._owners[each.entity_id][1], "initial_state": each.enabled}
            for each in home.automations
        ]
        await self._set_up("automation", automations)

    async def _set_up(self, domain: str, config: Any = None) -> None:
        whole = {domain: config} if config else {}
        if not await async_setup_component(self.hass, domain, whole):
            raise RuntimeError(f"Home Assistant could not set up '{domain}'")

    def _texts(self) -> list[str]:
        """Return what the home compares a state with, or sets one to."""
        home = self._home
        found = (
            str(text)
            for part in mappings([*home.routines, *home.scenes.values()])
            for key in ("option", "state", "from", "to")
            for text in as_list(part.get(key))
        )
        return [*dict.fromkeys(text for text in found if text != "unknown")]


def _locate(hass: HomeAssistant, site: Site) -> None:
    assert site.latitude is not None and site.longitude is not None  # noqa: PT018
    config = hass.config
    config.time_zone, config.elevation = site.time_zone, int(site.elevation)
    config.latitude, config.longitude = site.latitude, site.longitude
    if site.temperature_unit == "°F":
        config.units = US_CUSTOMARY_SYSTEM


def _name(entity_id: str) -> str:
    return entity_id.partition(".")[2]


def _attributes(entity: Entity) -> dict[str, Any]:
    known = {
        "friendly_name": entity.name,
        "device_class": entity.device_class,
        "unit_of_measurement": entity.unit,
    }
    return {**entity.capabilities, **{k: v for k, v in known.items() if v}}
