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
from homeassistant.helpers import restore_state
from homeassistant.helpers.entity_component import EntityComponent
from homeassistant.helpers.entity_platform import DATA_DOMAIN_ENTITIES
from homeassistant.setup import async_setup_component
from homeassistant.util.unit_system import US_CUSTOMARY_SYSTEM

from ..model.configuration import Automation, Configuration, Site
from ..model.inventory import Entity
from ..model.yaml_nodes import mappings
from ..model.yaml_values import as_list
from .core_patches import new_core
from .device_kinds import KINDS
from .helper_configs import HELPERS, helper_config, is_accepted
from .registry_writer import Owner, write_registries
from .sandbox_services import SandboxServices
from .shutdown import LastStates
from .stand_ins import with_stand_ins
from .timeline import SandboxGap
from .timeline_recorder import plain
from .virtual_device import DeviceLink
from .zone_positions import TRACKED

type OnGap = Callable[[str, SandboxGap], None]
"""Told the key of an automation, script or helper that differs here, and why."""

#: The domains whose groups Home Assistant runs. Other groups are only a state.
_GROUPS = frozenset(
    {"binary_sensor", "cover", "fan", "group", "light", "lock", "media_player"}
    | {"switch", "valve"}
)
_DEFAULT_STATES = {"binary_sensor": "off", **dict.fromkeys(TRACKED, "not_home")}


async def _admin_user(_user_id: str) -> Any:
    return SimpleNamespace(is_admin=True)


class _Sun(Sun):
    """Home Assistant's `sun.sun` entity, without polling."""

    _attr_should_poll = False  # It has timers of its own.


class CoreBuilder:
    """A builder of one core, in steps, so that states can be set between them."""

    def __init__(self, home: Configuration, last: LastStates | None = None) -> None:
        """With `last` it is a restart, which the caller ends with `async_start`."""
        self._is_restart, self._last = last is not None, last or LastStates()
        self.hass = hass = new_core(str(Path.cwd()))
        self.services = hass.services = SandboxServices(hass)
        self._home = home
        self._groups = {g for g in home.groups if g.partition(".")[0] in _GROUPS}
        self._entities: dict[str, list[Entity]] = defaultdict(list)
        for entity in home.inventory.entities.values():
            self._entities[entity.domain].append(entity)
        self._owners = dict(self._find_owners())

    def _find_owners(self) -> Iterator[tuple[str, Owner]]:
        """Yield each entity that a real integration provides, with that integration."""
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
        """Start the core, with its registries but no entities yet."""
        hass, site = self.hass, self._home.site
        write_registries(Path.cwd(), self._home.inventory, self._owners)
        loader.async_setup(hass)
        hass.data[loader.DATA_CUSTOM_COMPONENTS] = {}
        hass.config.skip_pip = True
        hass.config_entries = ConfigEntries(hass, {})
        # There is no web server, and every user may do everything.
        fake: Any = SimpleNamespace(register_view=id, async_get_user=_admin_user)
        hass.http = hass.auth = fake
        hass.config.components.add("http")
        await bootstrap.async_load_base_functionality(hass)
        _apply_site(hass, site)
        if self._is_restart:
            restore_state.async_get(hass).last_states = {**self._last.stored}
        else:
            hass.set_state(CoreState.running)
        await self._set_up("homeassistant")

    async def add_devices(self, link: DeviceLink, on_gap: OnGap) -> None:
        """Add the virtual devices, the helpers, and the entities that only report."""
        hass = self.hass
        devices = hass.data.setdefault(DATA_DOMAIN_ENTITIES, {})
        for domain, entities in self._entities.items():
            kind = KINDS.get(domain)
            state = _DEFAULT_STATES.get(domain, "unknown")
            defaults = kind.defaults if kind else {"state": state}
            for entity in entities:
                if entity.id in self._owners or entity.id == "sun.sun":
                    continue
                if last := self._last.reported.get(entity.id):
                    link.report(entity.id, {**last.attributes, "state": last.state})
                else:
                    link.report(entity.id, {**defaults, **_attributes(entity)})
                if kind:
                    device = kind(hass, entity.id, link)
                    devices.setdefault(domain, {})[entity.id] = device
        options = cache(self._possible_options)
        for domain in HELPERS:
            helpers = {}
            for entity in self._entities[domain]:
                last = self._last.reported.get(entity.id)
                config = helper_config(entity, options, last)
                if not is_accepted(domain, config):
                    on_gap(entity.id, SandboxGap("settings"))
                    bare = replace(entity, capabilities={})
                    config = helper_config(bare, options, last)
                helpers[_object_id(entity.id)] = config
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
            configs = {_object_id(key): config for key, config in old}
            await self._set_up("group", configs)
        for domain in sorted({*groups, *filter(self._entities.get, KINDS)}):
            platforms = [
                {"platform": "group", "unique_id": entity_id, **config}
                for entity_id, config in groups[domain]
            ]
            await self._set_up(domain, platforms)

    async def add_routines(self, on_gap: OnGap) -> None:
        """Add the sun, the scenes, the scripts and the automations."""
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
            _object_id(key): with_stand_ins(plain(config), partial(on_gap, key))
            for key, config in home.scripts.items()
        }
        await self._set_up("script", scripts)
        automations = [
            with_stand_ins(plain(each.config), partial(on_gap, each.key))
            | {"id": self._owners[each.entity_id][1]}
            | self._initial_state(each)
            for each in home.automations
        ]
        await self._set_up("automation", automations)

    def _initial_state(self, automation: Automation) -> dict[str, bool]:
        """Return an automation's `initial_state`, unless it restores its last state."""
        restores = self._is_restart and "initial_state" not in automation.config
        return {} if restores else {"initial_state": automation.enabled}

    async def _set_up(self, domain: str, config: Any = None) -> None:
        whole = {domain: config} if config else {}
        if not await async_setup_component(self.hass, domain, whole):
            raise RuntimeError(f"Home Assistant could not set up '{domain}'")

    def _possible_options(self) -> list[str]:
        """Return every text that the home compares a state with, or sets one to."""
        home = self._home
        found = (
            str(text)
            for part in mappings([*home.routines, *home.scenes.values()])
            for key in ("option", "state", "from", "to")
            for text in as_list(part.get(key))
        )
        return [*dict.fromkeys(text for text in found if text != "unknown")]


def _apply_site(hass: HomeAssistant, site: Site) -> None:
    assert site.latitude is not None and site.longitude is not None  # noqa: PT018
    config = hass.config
    config.time_zone, config.elevation = site.time_zone, int(site.elevation)
    config.latitude, config.longitude = site.latitude, site.longitude
    if site.temperature_unit == "°F":
        config.units = US_CUSTOMARY_SYSTEM


def _object_id(entity_id: str) -> str:
    return entity_id.partition(".")[2]


def _attributes(entity: Entity) -> dict[str, Any]:
    known = {
        "friendly_name": entity.name,
        "device_class": entity.device_class,
        "unit_of_measurement": entity.unit,
    }
    return {**entity.capabilities, **{k: v for k, v in known.items() if v}}
