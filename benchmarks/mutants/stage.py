"""A throwaway Home Assistant core with obedient devices, which notes who does what.

The sandbox takes a fresh core for each scenario, which is too slow for so many.
"""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, config_entries, loader
from homeassistant.core import (
    Context,
    Event,
    HomeAssistant,
    ServiceCall,
    ServiceResponse,
    SupportsResponse,
    callback,
)
from homeassistant.exceptions import HomeAssistantError
from homeassistant.setup import async_setup_component

from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.sandbox.virtual_clock import VirtualLoop

from .mutations import DEVICES
from .scenarios import PLAYABLE, Field, Scenario
from .trees import Tree, action, entity_ids, mappings, part, plain, platform

#: The state that each action leaves.
RESULTS = {
    "turn_on": "on",
    "turn_off": "off",
    "lock": "locked",
    "unlock": "unlocked",
    "open_cover": "open",
    "close_cover": "closed",
}
#: The field of its data that says so, for other actions.
CHOICES = {"select_option": "option", "set_hvac_mode": "hvac_mode"}
REAL = ("automation", "script", "scene")
GENERIC = {("homeassistant", d) for d in ("light", "switch", "fan", "input_boolean")}
ACTIVE = ("on", "home", "open", "unlocked")
MOST_CALLS = 200


@dataclass(slots=True)
class Run:
    """One run of an automation."""

    automation: str
    context: Context
    started: float
    #: What triggered it, in Home Assistant's words: "state of light.hall".
    source: str
    #: The last state that it gave each entity before any time passed.
    writes: dict[str, str] = field(default_factory=dict)


class Stage:
    """The scripts, scenes and groups of one home, and any automations put on it."""

    def __init__(self, home: Configuration, folder: Path, loop: VirtualLoop) -> None:
        self.hass = HomeAssistant(str(folder))
        self._home, self._folder, self._loop = home, folder, loop
        self._runs: dict[str, Run] = {}
        # Kept apart, since a run's first writes come before the event that tells of it.
        self._writes: list[tuple[Context, float, str, str]] = []
        self._calls = 0

    async def open(self) -> None:
        """Start Home Assistant."""
        hass = self.hass
        loader.async_setup(hass)
        hass.config.skip_pip = True
        hass.config.latitude, hass.config.longitude = 45, 0
        hass.config_entries = config_entries.ConfigEntries(hass, {})
        await bootstrap.async_load_base_functionality(hass)
        scripts = {key[7:]: plain(s) for key, s in self._home.scripts.items()}
        scenes = [
            {"name": key[6:], "entities": plain(states)}
            for key, states in self._home.scenes.items()
        ]
        config = {"script": scripts, "scene": scenes}
        for domain in ("homeassistant", *REAL):
            await async_setup_component(hass, domain, config)
        for name in (f"{d}.{verb}" for d in DEVICES for verb in RESULTS):
            self._mock(name)
        self._mock_actions_of(scripts)
        hass.bus.async_listen("automation_triggered", self._note_run)
        await hass.async_start()

    async def load(self, automations: dict[str, Tree]) -> set[str]:
        """Replace the automations. Return the names of those that can run here."""
        configs = [_staged(name, config) for name, config in automations.items()]
        text = json.dumps({"automation": configs}, ensure_ascii=False)
        (self._folder / "configuration.yaml").write_text(text)
        self._mock_actions_of(configs)
        await self._call("automation.reload")
        states = self.hass.states
        return {n for n in automations if states.is_state(f"automation.{n}", "off")}

    async def play(self, scenario: Scenario, cast: list[str]) -> list[Run]:
        """Return what some of the automations do in a scenario."""
        self._runs, self._writes, self._calls = {}, [], 0
        # Long enough ago for any `for` in a condition.
        self._loop.set_clock((scenario.moment - timedelta(days=2)).timestamp())
        for state in self.hass.states.async_all():
            if state.domain not in REAL:
                self.hass.states.async_remove(state.entity_id)
        groups_first = sorted(
            scenario.start, key=lambda f: f[0] not in self._home.groups
        )
        for where in groups_first:
            self._set(where, scenario.start[where], Context())
        self._loop.set_clock(scenario.moment.timestamp())
        for name in cast:
            await self._call("automation.turn_on", entity_id=f"automation.{name}")

        if scenario.change:
            self._set(*scenario.change, Context())
        if scenario.event:
            self.hass.bus.async_fire(*scenario.event)
        await asyncio.sleep(scenario.wait)

        for context, when, entity_id, value in self._writes:
            if (run := self._runs.get(context.id)) and when - run.started < 1e-3:
                run.writes[entity_id] = value
        runs = list(self._runs.values())
        await self._stop_everything()
        return runs

    async def _stop_everything(self) -> None:
        # Stopping one run can let another, which was queued or waiting for it, start.
        for _ in range(100):
            routines = self.hass.states.async_all(("automation", "script"))
            busy = [
                s for s in routines if s.state == "on" or s.attributes.get("current")
            ]
            if not busy:
                return
            for state in busy:
                await self._call(f"{state.domain}.turn_off", entity_id=state.entity_id)
            await asyncio.sleep(0.01)
        raise RuntimeError(f"These will not stop: {busy}")

    async def _call(self, name: str, **data: Any) -> None:
        domain, service = name.split(".")
        await self.hass.services.async_call(domain, service, data, blocking=True)

    def _mock_actions_of(self, tree: Any) -> None:
        for name in filter(None, map(action, mappings(tree))):
            if not name.startswith(tuple(f"{domain}." for domain in REAL)):
                self._mock(name)

    def _mock(self, name: str) -> None:
        domain, service = name.split(".")
        self.hass.services.async_register(
            domain, service, self._obey, supports_response=SupportsResponse.OPTIONAL
        )

    @callback
    def _note_run(self, event: Event) -> None:
        self._runs[event.context.id] = Run(
            automation=event.data["entity_id"].partition(".")[2],
            context=event.context,
            started=event.time_fired_timestamp,
            source=event.data.get("source", ""),
        )

    @callback
    def _obey(self, call: ServiceCall) -> ServiceResponse:
        self._calls += 1
        if self._calls > MOST_CALLS:
            raise HomeAssistantError("This would go on for ever")
        if (state := _result(call)) is None:
            return {}
        targets = (m for e in entity_ids(call.data) for m in self.members(e))
        for entity_id in targets:
            domain = entity_id.partition(".")[0]
            if domain == call.domain or (call.domain, domain) in GENERIC:
                now = self._loop.timestamp()
                self._writes.append((call.context, now, entity_id, state))
                if not self.hass.states.is_state(entity_id, state):
                    self._set((entity_id, None), state, call.context)
        return {}

    def members(self, entity_id: str) -> Iterator[str]:
        """Yield the devices in a group and its subgroups, or else the entity itself."""
        for member in self._home.groups.get(entity_id, ()):
            yield from self.members(member) if member != entity_id else ()
        if entity_id not in self._home.groups:
            yield entity_id

    def _set(self, where: Field, value: Any, context: Context) -> None:
        entity_id, attribute = where
        states = self.hass.states
        for member in [entity_id] if attribute else self.members(entity_id):
            if member.partition(".")[0] in REAL:
                continue
            old = states.get(member)
            state, attributes = (old.state, old.attributes) if old else ("on", {})
            if attribute:
                attributes = {**attributes, attribute: value}
            else:
                state = str(value)
            states.async_set(member, state, attributes, context=context)
            self._update_groups_of(member, context)

    def _update_groups_of(self, member: str, context: Context) -> None:
        for group, members in self._home.groups.items():
            if member in members and member != group:
                known = [s.state for s in map(self.hass.states.get, members) if s]
                state = next((s for s in known if s in ACTIVE), known[0])
                self.hass.states.async_set(group, state, context=context)
                self._update_groups_of(group, context)


def _result(call: ServiceCall) -> str | None:
    if call.service in CHOICES:
        return str(call.data.get(CHOICES[call.service]))
    if call.domain not in DEVICES:
        return None
    if 0 in (call.data.get("brightness"), call.data.get("brightness_pct")):
        return "off"
    return RESULTS.get(call.service)


def _staged(name: str, automation: Tree) -> Tree:
    """Return an automation, switched off, whose triggers all exist here."""
    config = {k: v for k, v in automation.items() if k not in ("trigger", "triggers")}
    never = {"trigger": "event", "event_type": "never"}
    triggers = [
        t if platform(t) in PLAYABLE else never for t in part(automation, "trigger")
    ]
    named = {"id": name, "alias": name, "initial_state": False}
    return config | named | {"triggers": triggers}
