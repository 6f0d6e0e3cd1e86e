"""Every row of the effects table, and every scene, does what Home Assistant does.

Each is played from each of its domain's states, through the real actions and
entity classes. What is predicted must happen, and nothing else may change.
"""

import sys
from contextlib import suppress
from importlib import import_module
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from homeassistant import components
from homeassistant.components import date, datetime, time, update
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.entity_platform import DATA_DOMAIN_ENTITIES
from homeassistant.setup import async_setup_component
from probatio import Invalid
from pytest_homeassistant_custom_component.common import setup_test_component_platform

from custom_components.house_rules.compiler.context.shared_definitions import (
    SharedDefinitions,
)
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.compiler.effects.entity_actions import EFFECTS
from custom_components.house_rules.compiler.effects.scene_effects import SCENE_EFFECTS
from custom_components.house_rules.compiler.jinja.symbols import lift, lower
from custom_components.house_rules.logic import fields
from custom_components.house_rules.logic.formula import Clock, walk
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.domain_states import STATES
from custom_components.house_rules.model.inventory import Entity, Inventory
from custom_components.house_rules.sandbox.device_kinds import KINDS
from custom_components.house_rules.sandbox.options import Pace
from custom_components.house_rules.sandbox.virtual_device import DeviceLink

from . import effect_examples as examples
from .jinja.world import Snapshot, is_modelled

# Cameras import a library for pictures, which is not installed.
sys.modules.setdefault("turbojpeg", Mock())
camera = import_module("homeassistant.components.camera")

#: The attributes that the table does not follow.
NOT_FOLLOWED = {"finishes_at", "remaining", "skipped_version", "installed_version"}


class Minimal:
    _attr_name = "it"


class HoldsValue(Minimal):
    native_value = None

    async def async_set_value(self, value):
        self.native_value = value
        self.async_write_ha_state()


class Camera(Minimal, camera.Camera):
    _attr_supported_features = camera.CameraEntityFeature.ON_OFF

    def turn_on(self):
        self._attr_is_on = True

    def turn_off(self):
        self._attr_is_on = False

    async def async_enable_motion_detection(self):
        self._attr_motion_detection_enabled = True
        self.async_write_ha_state()

    async def async_disable_motion_detection(self):
        self._attr_motion_detection_enabled = False
        self.async_write_ha_state()


class Update(Minimal, update.UpdateEntity):
    _attr_supported_features = update.UpdateEntityFeature.INSTALL
    _attr_installed_version, _attr_latest_version = "1", "2"

    async def async_install(self, *_):
        self._attr_installed_version = "2"


#: For the domains that have no virtual device.
OTHER_KINDS = {
    "camera": Camera,
    "date": type("Date", (HoldsValue, date.DateEntity), {}),
    "datetime": type("DateTime", (HoldsValue, datetime.DateTimeEntity), {}),
    "time": type("Time", (HoldsValue, time.TimeEntity), {}),
    "update": Update,
}


class World(Snapshot):
    """A snapshot in which what only the device knows is unknown."""

    def recall(self, _node, _binding):
        return None


class Bench:
    """Some entities of one domain in a real core, and the analysis's view of them."""

    def __init__(self, hass, domain, names=("it",), groups=None):
        self.hass, self.domain = hass, domain
        self.ids = [f"{domain}.{name}" for name in names]
        self.capabilities = examples.CAPABILITIES.get(domain, {})
        entities = {
            key: Entity(id=key, name="", capabilities=self.capabilities)
            for key in self.ids
        }
        inventory = Inventory(entities=entities)
        home = Configuration(folder="/", inventory=inventory, groups=groups or {})
        self.definitions = SharedDefinitions(AnalysisHome(home))

    async def set_up(self, config=None):
        hass, domain = self.hass, self.domain
        if domain in examples.HELPERS:
            config = {"it": examples.HELPERS[domain]}
        elif domain == "automation":
            config = {"alias": "it", "triggers": [], "actions": []}
        elif domain in OTHER_KINDS:
            setup_test_component_platform(hass, domain, [OTHER_KINDS[domain]()])
            config = {"platform": "test"}
        for each, given in (("homeassistant", {}), ("scene", {}), (domain, config)):
            assert await async_setup_component(
                hass, each, {each: given or {}} if given else {}
            )
        await hass.async_block_till_done()

    @property
    def starts(self):
        if self.domain in KINDS:
            return examples.DEVICE_STARTS[self.domain]
        return examples.CALLED_STARTS.get(self.domain, [[]])

    async def start(self, entity_id, start):
        hass = self.hass
        if self.domain not in KINDS:
            for name, data in start:
                await self.call(f"{self.domain}.{name}", entity_id=entity_id, **data)
            return
        kind, link = KINDS[self.domain], DeviceLink(hass, Pace("instant"))
        attributes = {**kind.defaults, **self.capabilities, **start}
        hass.states.async_set(entity_id, attributes.pop("state"), attributes)
        device = kind(hass, entity_id, link)
        if self.domain == "vacuum":
            areas = {"vacuum": {"area_mapping": {"hall": ["1"]}}}
            device.registry_entry = SimpleNamespace(options=areas)
            device.async_clean_segments = device.async_start
        hass.data[DATA_DOMAIN_ENTITIES][self.domain][entity_id] = device
        await hass.async_block_till_done()

    async def call(self, action, **data):
        """Call an action, and return whether Home Assistant accepted it."""
        with suppress(Invalid, HomeAssistantError, ValueError):
            await self.hass.services.async_call(*action.split("."), data, True)
            await self.hass.async_block_till_done()
            return True
        return False

    def writes(self, action, entity_id, data):
        values = {key: lower(lift(value)) for key, value in data.items()}
        return self.definitions.writes(action, entity_id, values)

    def disagreements(self, writes, before):
        after = World(self.hass)
        for entity_id in self.ids:
            own = [write for write in writes if write.entity == entity_id]
            states = (world.states[entity_id] for world in (before, after))
            names = {name for state in states for name in state.attributes}
            changed = {fields.ATTRIBUTE + name for name in names - NOT_FOLLOWED}
            for field in {fields.RAW_STATE, *changed, *(write.field for write in own)}:
                expected = before.field(entity_id, field)
                for write in (write for write in own if write.field == field):
                    happens = evaluate(write.when, before, {})
                    value = evaluate(write.value, before, {})
                    is_open = happens is None and not is_modelled(write.when)
                    if is_open or (happens and not is_foreseeable(write.value, value)):
                        expected = after.field(entity_id, field)
                    elif happens:
                        expected = value
                if (actual := after.field(entity_id, field)) != expected:
                    yield f"{entity_id} {field} is {actual!r}, not {expected!r}"


def is_foreseeable(formula, value):
    is_known = value is not None or is_modelled(formula)
    return is_known and Clock("timestamp") not in walk(formula)


def data_for(domain, name):
    return examples.DATA.get(f"{domain}.{name}") or examples.DATA.get(name, [{}])


@pytest.mark.parametrize("expected_lingering_timers", [True])
@pytest.mark.parametrize("domain", EFFECTS)
async def test_every_action_does_what_the_table_says(hass, domain):
    bench, accepted, faults = Bench(hass, domain), set(), []
    await bench.set_up()
    (it,) = bench.ids
    # An update cannot be taken back, so it is installed last.
    for name in sorted(EFFECTS[domain], key="install".__eq__):
        for data, start in product(data_for(domain, name), bench.starts):
            await bench.start(it, start)
            before, action = World(hass), f"{domain}.{name}"
            if await bench.call(action, entity_id=it, **data):
                accepted.add(name)
            found = bench.disagreements(bench.writes(action, it, data), before)
            faults += [f"{name} {data} from {start}: {fault}" for fault in found]

    assert not faults, "\n".join(faults)
    assert accepted == set(EFFECTS[domain])


@pytest.mark.parametrize("expected_lingering_timers", [True])
@pytest.mark.parametrize("domain", sorted({*EFFECTS} & {*STATES, *examples.SCENES}))
async def test_a_scene_does_what_the_table_says(hass, domain):
    bench, faults, has_written = Bench(hass, domain), [], False
    await bench.set_up()
    (it,) = bench.ids
    states = examples.each("state", *STATES.get(domain, ()))
    if domain == "climate":
        states = bench.starts
    for wanted, start in product(
        states + examples.SCENES.get(domain, []), bench.starts
    ):
        if domain == "lock" and wanted == start and start["state"].endswith("ing"):
            continue  # It is left to finish.
        await bench.start(it, start)
        before, writes = World(hass), bench.definitions.set_states({it: wanted})
        await bench.call("scene.apply", entities={it: {**wanted}})
        found = bench.disagreements(writes, before)
        faults += [f"{wanted} from {start}: {fault}" for fault in found]
        has_written |= bool(writes)

    assert not faults, "\n".join(faults)
    assert has_written == (domain in SCENE_EFFECTS)


def test_scenes_set_the_domains_that_home_assistant_can_reproduce():
    folder = Path(components.__file__).parent
    able = {d for d in EFFECTS if (folder / d / "reproduce_state.py").exists()}

    assert set(SCENE_EFFECTS) == able
    assert able <= {*STATES, *examples.SCENES}


@pytest.mark.parametrize(
    ("action", "data"),
    [
        *((f"{d}.toggle", {}) for d in ("cover", "fan", "light", "switch", "valve")),
        ("light.turn_on", {"brightness_step_pct": 10}),
        ("light.turn_on", {"brightness_step": -20}),
        ("lock.open", {}),
        ("media_player.toggle", {}),
        ("media_player.media_play_pause", {}),
    ],
)
async def test_a_group_decides_once_for_its_members(hass, action, data):
    domain = action.partition(".")[0]
    group, members = f"{domain}.both", (f"{domain}.a", f"{domain}.b")
    bench, faults = Bench(hass, domain, "ab", {group: members}), []
    await bench.set_up({"platform": "group", "name": "both", "entities": [*members]})
    features = {
        "supported_features": int(KINDS[domain](hass, "", None).supported_features or 0)
    }
    for starts in product(bench.starts[:4], repeat=2):
        for member, start in zip(members, starts, strict=True):
            await bench.start(member, start | features | {"color_mode": "hs"})
        before = World(hass)
        assert await bench.call(action, entity_id=group, **data)
        found = bench.disagreements(bench.writes(action, group, data), before)
        faults += [f"from {starts}: {fault}" for fault in found]

    assert not faults, "\n".join(faults)
