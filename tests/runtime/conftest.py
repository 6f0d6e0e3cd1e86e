"""A home in real Home Assistant core, with which a test reads as a story."""

import asyncio
import json
from copy import deepcopy
from datetime import timedelta
from pathlib import Path
from textwrap import dedent

import pytest
from homeassistant.components import persistent_notification
from homeassistant.config import async_hass_config_yaml
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers import restore_state
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import (
    async_capture_events,
    async_fire_time_changed_exact,
    async_mock_service,
)

from custom_components.house_rules.diagnostics import async_get_config_entry_diagnostics
from custom_components.house_rules.runtime.conflicts import (
    conflict_manager,
    name_watcher,
)
from custom_components.house_rules.worker import delta_pickle, worker_process

from .devices import devices  # noqa: F401

# No index helps with it, so a backend that is asked for by name takes it.
DENSE_POLICY = """
house_rules:
  policies:
    - id: window_vs_cooling
      forall:
        w: {domain: binary_sensor, device_class: window}
        c: {entity_id: climate.office_unit}
      never: w.state == 'on' and (c.state == 'cool' or w.area == c.area)
"""
WINDOW_POLICY = """
house_rules:
  sets:
    windows: {domain: binary_sensor, device_class: window}
  policies:
    - id: window_vs_cooling
      name: No cooling with a window open
      forall: {window: windows, ac: {domain: climate}}
      when: window.area == ac.area
      never: window.state == 'on' and ac.state == 'cool'
"""


class Home:
    def __init__(self, hass, freezer, storage=None):
        self.hass, self.freezer, self.storage = hass, freezer, storage
        self._events = async_capture_events(hass, "house_rules_violation")
        self._conflicts = async_capture_events(hass, "house_rules_conflict")
        self._attributes = {}

    def add(self, entity_id, state, area=None, labels=(), **attributes):
        """Register a device's entity, and give it a state."""
        domain, object_id = entity_id.split(".")
        registry = er.async_get(self.hass)
        registry.async_get_or_create(
            domain, "test", entity_id, suggested_object_id=object_id
        )
        area_id = area and ar.async_get(self.hass).async_get_or_create(area).id
        registry.async_update_entity(entity_id, area_id=area_id, labels=set(labels))
        name = object_id.replace("_", " ").capitalize()
        self._attributes[entity_id] = {"friendly_name": name} | attributes
        self.hass.states.async_set(entity_id, state, self._attributes[entity_id])

    def add_room(self, room, window="off", ac="cool"):
        self.add(f"binary_sensor.{room}_window", window, room, device_class="window")
        self.add(f"climate.{room}_unit", ac, room)

    def add_phone(self):
        """Provide `notify.phone`, and return the calls that it will get."""
        return async_mock_service(self.hass, "notify", "phone")

    def write(self, text, name="configuration.yaml"):
        path = Path(self.hass.config.path(name))
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))

    async def start(self, yaml, *components):
        self.write(yaml)
        config = await async_hass_config_yaml(self.hass)
        for component in (*components, "house_rules"):
            assert await async_setup_component(self.hass, component, config)
        await self.hass.async_block_till_done()

    async def start_with(self, *automations, script=None, scene=None, **house_rules):
        """Start with some automations, and the keys of a `house_rules:` block."""
        config = {"automation": automations, "script": script, "scene": scene}
        config = {key: value for key, value in config.items() if value}
        await self.start(json.dumps(config | {"house_rules": house_rules}), *config)

    async def reload(self, yaml, domain="house_rules"):
        self.write(yaml)
        await self.hass.services.async_call(domain, "reload", blocking=True)
        await self.hass.async_block_till_done()

    async def restart_entry(self):
        assert await self.hass.config_entries.async_reload(self.entry.entry_id)
        await self.hass.async_block_till_done()

    async def reboot(self, meanwhile=lambda: None):
        """Stop, and start as Home Assistant does: with devices yet to connect."""
        assert await self.hass.config_entries.async_unload(self.entry.entry_id)
        self.hass.set_state(CoreState.starting)
        meanwhile()
        assert await self.hass.config_entries.async_setup(self.entry.entry_id)
        self.hass.set_state(CoreState.running)
        self.hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
        await self.hass.async_block_till_done()

    async def restart(self, *, down=120, crash=False, connect=20, changed=None):
        """Stop or be killed, and start again. Every device then comes back anew.

        It does so `connect` seconds after the start, as it was or as `changed` has it.
        """
        saved = deepcopy(self.storage)
        states = {e: self.hass.states.get(e) for e in self._attributes}

        def stay_down():
            if crash:
                self.storage.clear()
                self.storage.update(saved)
                restore_state.async_get(self.hass).last_states.clear()
            self.freezer.tick(down)
            for entity_id in states:
                self.hass.states.async_remove(entity_id)
                self.put(entity_id, "unavailable")

        await self.reboot(stay_down)
        await self.wait(connect)
        for entity_id, state in states.items():
            value = (changed or {}).get(entity_id, state.state)
            self.put(entity_id, value, **state.attributes)
        await self.wait(0)

    async def drop_out(self, *entity_ids, seconds):
        """Have some entities be unavailable for a while, and come back as they were."""
        states = [*map(self.hass.states.get, entity_ids)]
        for entity_id in entity_ids:
            self.put(entity_id, "unavailable")
        await self.pass_time(seconds)
        for state in states:
            self.put(state.entity_id, state.state, **state.attributes)
        await self.wait(0)

    async def pass_time(self, seconds, steps=4):
        """Wait in steps, so that a timer which another sets has its turn too."""
        for _ in range(steps):
            await self.wait(seconds / steps)

    async def act(self, action, /, **data):
        """Perform an action of House Rules, and return its response."""
        response = await self.hass.services.async_call(
            "house_rules", action, data, blocking=True, return_response=True
        )
        await self.hass.async_block_till_done()
        return response

    async def diagnostics(self):
        return await async_get_config_entry_diagnostics(self.hass, self.entry)

    def put(self, entity_id, state, **attributes):
        """Set a state."""
        attributes = self._attributes.get(entity_id, {}) | attributes
        self.hass.states.async_set(entity_id, state, attributes)

    async def set_options(self, **options):
        flows = self.hass.config_entries.options
        form = await flows.async_init(self.entry.entry_id)
        await flows.async_configure(form["flow_id"], options)
        await self.hass.async_block_till_done()

    async def set(self, entity_id, state, **attributes):
        """Set a state, and wait for as long as the monitor may."""
        self.put(entity_id, state, **attributes)
        await self.wait(0.125)

    async def wait(self, seconds):
        await self.hass.async_block_till_done()
        self.freezer.tick(timedelta(seconds=seconds))
        async_fire_time_changed_exact(self.hass)
        await self.hass.async_block_till_done()

    @property
    def entry(self):
        return self.hass.config_entries.async_entries("house_rules")[0]

    @property
    def events(self):
        return [event.data for event in self._events]

    @property
    def story(self):
        """Each event as "started", or the reason for which it ended."""
        return [event.get("reason", event["type"]) for event in self.events]

    @property
    def conflicts(self):
        return [event.data for event in self._conflicts]

    @property
    def repairs(self):
        issues = ir.async_get(self.hass).issues.items()
        return {
            key: i for (owner, key), i in issues if owner == "house_rules" and i.active
        }

    def repair_text(self, issue_id):
        return "\n".join(self.repairs[issue_id].translation_placeholders.values())

    @property
    def notifications(self):
        return persistent_notification._async_get_or_create_notifications(self.hass)  # noqa: SLF001

    def sensor(self, name):
        get = self.hass.states.get
        return get(f"binary_sensor.house_rules_{name}") or get(
            f"sensor.house_rules_{name}"
        )


class InProcess(worker_process.WorkerProcess):
    """The same worker and the same parcels, without the seconds that a start takes."""

    def __init__(self, worker):
        super().__init__(worker)
        self.worker = worker()
        self.there = delta_pickle.Packer(), delta_pickle.Unpacker()
        self.back = delta_pickle.Packer(), delta_pickle.Unpacker()

    async def async_ask(self, question, on_partial=None):
        def send(payload, packer, unpacker):
            return [*map(unpacker.take, packer.pieces(payload))][-1].value

        def tell(payload):
            partial_answers.append(send(payload, *self.back))

        def work():
            return send(self.worker(send(question, *self.there), tell), *self.back)

        partial_answers = []
        answer = await asyncio.get_running_loop().run_in_executor(None, work)
        for each in partial_answers if on_partial else ():
            await on_partial(each)
        return answer


@pytest.fixture(autouse=True)
def analysis_in_process(monkeypatch):
    monkeypatch.setattr(conflict_manager, "WorkerProcess", InProcess)


@pytest.fixture(autouse=True)
def absent_names_are_expected(monkeypatch):
    """Most homes here have only the entities and actions that their story needs."""
    monkeypatch.setattr(name_watcher, "SETTLING", 10**9)


@pytest.fixture
async def home(
    hass,
    freezer,
    tmp_path,
    hass_storage,
    enable_custom_integrations,  # noqa: ARG001
    caplog,
):
    freezer.move_to("2026-03-04 12:00:00+00:00")
    await hass.config.async_set_time_zone("UTC")
    hass.config.config_dir = str(tmp_path)
    home = Home(hass, freezer, hass_storage)
    yield home
    errors = [r for r in caplog.get_records("call") if r.levelname == "ERROR"]
    errors += [key for key in home.repairs if key.startswith("damaged")]
    assert not errors or getattr(home, "expects_errors", False)
