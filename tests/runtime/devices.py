"""Devices that obey at once, take their time, or report only long afterwards."""

import asyncio
import time
from functools import partial

import pytest
from homeassistant.const import EVENT_COMPONENT_LOADED
from homeassistant.core import Context, callback
from homeassistant.helpers import target
from pytest_homeassistant_custom_component.common import async_fire_time_changed_exact

#: The seconds for which an action blocks, and after which the state follows. A device
#: that takes more than five has lost the call's context.
PACES = {"instant": (0, 0), "slow": (1, 0), "late": (0, 6)}
STATES = {
    **{
        f"{domain}.turn_{s}": s for domain in ("light", "switch") for s in ("on", "off")
    },
    "cover.open_cover": "open",
    "cover.close_cover": "closed",
    "cover.stop_cover": "open",
    "cover.set_cover_position": "open",
    "lock.lock": "locked",
    "lock.unlock": "unlocked",
    "climate.turn_on": "cool",
    "climate.turn_off": "off",
    "climate.set_hvac_mode": None,
}


class Devices:
    def __init__(self, home, pace):
        self.home, self.hass, self.pace = home, home.hass, pace
        self.deaf, self.calls = set(), []
        self._provide_actions()
        # The policies' switches bring in the real actions of their domain.
        is_switch = callback(lambda data: data["component"] == "switch")
        self.hass.bus.async_listen(
            EVENT_COMPONENT_LOADED, self._provide_actions, is_switch
        )

    @callback
    def _provide_actions(self, event=None):
        for action in ("switch.turn_on", "switch.turn_off") if event else STATES:
            self.hass.services.async_register(*action.split("."), self._obey)

    async def _obey(self, call):
        action, (busy, lag) = f"{call.domain}.{call.service}", PACES[self.pace]
        state = STATES[action] or call.data["hvac_mode"]
        attributes = {k: call.data[k] for k in ("brightness",) if k in call.data}
        found = target.async_extract_referenced_entity_ids(
            self.hass, target.TargetSelection(call.data)
        )
        entities = found.referenced | found.indirectly_referenced
        entities = {e for e in entities if e.startswith(f"{call.domain}.")}
        self.calls += [(action, entity_id) for entity_id in entities]
        if busy:
            await asyncio.sleep(busy)
        for entity_id in entities - self.deaf:
            merged = {**self.hass.states.get(entity_id).attributes, **attributes}
            report = partial(self._report, entity_id, state, merged)
            if lag:
                # Timers that are due together ring in any order.
                self.hass.loop.call_later(lag - 0.1 + len(self.calls) / 1e4, report)
            else:
                report(context=call.context)

    def _report(self, *state, context=None):
        # A real clock is finer than the microseconds that a state's dates keep.
        self.hass.states.async_set(
            *state, context=context, timestamp=time.time() + 3e-7
        )

    async def run(self, seconds, step=0.25):
        """Let time pass, though something may be waiting for it to."""
        for _ in range(round(seconds / step)):
            await self._turn()
            self.home.freezer.tick(step)
            async_fire_time_changed_exact(self.hass)
        await self._turn()

    async def _turn(self):
        for _ in range(8):
            await asyncio.sleep(0)

    async def set(self, entity_id, state, then=8):
        self.home.put(entity_id, state)
        await self.run(then)

    async def by_hand(self, user, action, entity_id, then=8, **data):
        data |= {"entity_id": entity_id} if entity_id else {}
        context = Context(user_id=user.id)
        await self.hass.services.async_call(*action.split("."), data, context=context)
        await self.run(then)

    def state(self, entity_id):
        return self.hass.states.get(entity_id).state


@pytest.fixture(params=PACES)
async def devices(home, request):
    return Devices(home, request.param)


def automation(name, trigger, *steps, **more):
    """Return an automation. A trigger is "entity state", and a step "action entity"."""
    if isinstance(trigger, str):
        entity_id, state = trigger.split()
        trigger = {"trigger": "state", "entity_id": entity_id, "to": state}
    steps = [step(each) if isinstance(each, str) else each for each in steps]
    return {
        "id": name.lower().replace(" ", "_"),
        "alias": name,
        "triggers": trigger,
        "actions": steps,
        **more,
    }


def step(text, **data):
    action, entity_id = text.split()
    return {"action": action, "target": {"entity_id": entity_id}, "data": data}
