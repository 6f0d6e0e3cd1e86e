"""The guard: what is worse, what it does at start-up, and what it cannot tell."""

import json

import pytest
from homeassistant.components.automation.config import async_validate_config_item
from homeassistant.components.trace.util import async_get_trace, async_list_traces
from homeassistant.const import EVENT_HOMEASSISTANT_STARTED
from homeassistant.core import CoreState
from homeassistant.exceptions import ServiceValidationError
from homeassistant.setup import async_setup_component
from probatio import Invalid

from custom_components.house_rules.loaders.live import direct_reader
from custom_components.house_rules.runtime.runtime_data import RuntimeData

from .devices import Devices, automation, step

WINDOW, UNIT = "binary_sensor.office_window", "climate.office_unit"
COOL = step(f"climate.set_hvac_mode {UNIT}", hvac_mode="cool")
OFF = step(f"climate.turn_off {UNIT}")
DRAUGHT = {
    "id": "draught",
    "name": "No cooling with a window open",
    "forall": {"window": {"device_class": "window"}, "ac": {"domain": "climate"}},
    "when": "window.area == ac.area",
    "never": "window.state == 'on' and ac.state == 'cool'",
}
COOLS = f"is_state('{UNIT}', 'cool')"
HEATERS = {"heater": {"domain": "switch"}}
IS_ON = "heater.state == 'on'"
TWO_HEATERS = {"count": HEATERS, "holds": IS_ON, "at_most": 2}
LOAD = {"sum": HEATERS, "when": IS_ON, "of": "heater.attributes.watts", "at_most": 2000}
OPAQUE = f"expand('{UNIT}') | map(attribute='state') | join | md5 == 'cool' | md5"
START = {"trigger": "homeassistant", "event": "start"}
TELL = {"action": "notify.phone", "data": {"message": "ran"}}


def guard(action):
    return {"condition": "house_rules.allows", "options": action}


def guarded(name, trigger, action):
    return automation(name, trigger, guard(action), action)


def add_heaters(home, *states):
    for number, state in enumerate(states):
        home.add(f"switch.heater_{number}", state, watts=1000)


async def trace(home, automation_id):
    key = f"automation.{automation_id}"
    *_, last = await async_list_traces(home.hass, "automation", key)
    found = await async_get_trace(home.hass, key, last["run_id"])
    return json.dumps(found["trace"], default=str)


async def allowed(home, text, **data):
    return (await home.act("allows", **step(text, **data)))["allowed"]


class TestWorse:
    @pytest.mark.parametrize("delay", [0, 600])
    @pytest.mark.parametrize(
        "always",
        [TWO_HEATERS, LOAD, {"forall": HEATERS, "holds": "heater.state == 'off'"}],
    )
    async def test_a_fourth_heater_is_refused(self, home, always, delay):
        add_heaters(home, "on", "on", "on", "on", "off")
        await home.start_with(policies={"id": "load", "always": always, "for": delay})
        assert not await allowed(home, "switch.turn_on switch.heater_4")
        assert await allowed(home, "switch.turn_on switch.heater_0")
        assert await allowed(home, "switch.turn_off switch.heater_0")

    @pytest.mark.parametrize("always", [TWO_HEATERS, LOAD])
    async def test_one_heater_may_take_the_place_of_another(self, home, always):
        add_heaters(home, "on", "on", "on", "off")
        states = {"switch.heater_0": "off", "switch.heater_3": "on"}
        scene = [{"name": "Swap", "entities": states}]
        await home.start_with(scene=scene, policies={"id": "load", "always": always})
        assert await allowed(home, "scene.turn_on scene.swap")

    @pytest.mark.parametrize(
        ("degrees", "passes"), [(28, False), (27, True), (26, True)]
    )
    async def test_a_limit_is_not_passed_further(self, home, degrees, passes):
        home.add(UNIT, "heat", temperature=27)
        hot = {"id": "hot", "never": f"state_attr('{UNIT}', 'temperature') > 25"}
        await home.start_with(policies=hot)
        warm = f"climate.set_temperature {UNIT}"
        assert await allowed(home, warm, temperature=degrees) == passes


async def finish_starting(home):
    home.hass.set_state(CoreState.running)
    home.hass.bus.async_fire(EVENT_HOMEASSISTANT_STARTED)
    await home.wait(0.125)


class TestAtStart:
    async def boot(self, home, *automations, policies=DRAUGHT, pace="instant"):
        devices = Devices(home, pace)
        home.hass.set_state(CoreState.starting)
        await home.start_with(*automations, policies=policies)
        return devices

    @pytest.mark.parametrize(
        ("window", "action", "state", "said"),
        [
            ("on", COOL, "heat", "Office window is"),
            ("off", COOL, "cool", '"allowed": true'),
            ("unavailable", COOL, "heat", "yet. Office window has no value"),
            ("unavailable", OFF, "off", '"understood": true'),
            (None, COOL, "heat", "Nothing matches its set"),
            (None, OFF, "off", '"understood": true'),
        ],
    )
    async def test_it_goes_by_the_present_states(
        self, home, window, action, state, said
    ):
        home.add(UNIT, "heat", "office")
        if window:
            home.add(WINDOW, window, "office", device_class="window")
        devices = await self.boot(home, guarded("A", START, action))
        await finish_starting(home)
        assert devices.state(UNIT) == state
        assert said in await trace(home, "a")

    @pytest.mark.parametrize("pace", ["instant", "late"])
    async def test_two_cannot_slip_past_each_other(self, home, pace):
        add_heaters(home, "on", "off", "off")
        both = (
            guarded(f"A{n}", START, step(f"switch.turn_on switch.heater_{n}"))
            for n in (1, 2)
        )
        policy = {"id": "load", "always": TWO_HEATERS}
        devices = await self.boot(home, *both, policies=policy, pace=pace)
        await finish_starting(home)
        await devices.run(8)
        assert len(devices.calls) == 1

    async def test_a_call_from_before_the_start_counts_until_it_is_reported(self, home):
        add_heaters(home, "on", "off", "off")
        policy = {"id": "load", "always": TWO_HEATERS}
        devices = await self.boot(home, policies=policy, pace="late")
        first = {"entity_id": "switch.heater_1"}
        await home.hass.services.async_call("switch", "turn_on", first, blocking=True)
        assert not await allowed(home, "switch.turn_on switch.heater_2")
        await finish_starting(home)
        assert not await allowed(home, "switch.turn_on switch.heater_2")
        await devices.run(31)
        await home.set("switch.heater_1", "off")
        assert await allowed(home, "switch.turn_on switch.heater_2")

    async def test_it_waits_a_minute_for_a_device_to_connect(self, home):
        home.add_room("office", window="unavailable", ac="off")
        await self.boot(home)
        await finish_starting(home)
        assert not (await home.act("allows", **COOL))["allowed"]
        await home.wait(61)
        assert (await home.act("allows", **COOL))["allowed"]

    @pytest.mark.parametrize("never", [{"held": COOLS, "for": 60}, OPAQUE])
    async def test_it_refuses_only_what_it_cannot_tell(self, home, never):
        home.add_room("office", ac="off")
        add_heaters(home, "off")
        await self.boot(home, policies={"id": "p", "never": never})
        assert not (await home.act("allows", **COOL))["allowed"]
        assert await allowed(home, "switch.turn_on switch.heater_0")

    async def test_it_does_not_read_a_huge_home_at_once(self, home, monkeypatch):
        monkeypatch.setattr(direct_reader, "MOST_ENTITIES", 3)
        home.add_room("office", ac="off")
        add_heaters(home, *["off"] * 4)
        await self.boot(home, policies=[DRAUGHT, {"id": "p", "always": TWO_HEATERS}])
        assert (await home.act("allows", **COOL))["allowed"]
        answer = await home.act("allows", **step("switch.turn_on switch.heater_0"))
        assert (answer["allowed"], answer["causes"][0]["cause"]) == (False, "too_large")

    async def test_it_fails_while_the_integration_is_reloaded(self, home):
        home.add_room("office", window="on", ac="off")
        devices = Devices(home, "instant")
        await home.start_with(guarded("A", "sensor.desk on", COOL), policies=DRAUGHT)
        await home.hass.config_entries.async_unload(home.entry.entry_id)
        await home.set("sensor.desk", "on")
        assert not devices.calls
        assert "has not read its policies" in await trace(home, "a")


class TestUnderstood:
    async def causes(self, home, action):
        answer = await home.act("allows", **action)
        assert answer["understood"] == (not answer["causes"])
        return [each["cause"] for each in answer["causes"]]

    @pytest.mark.parametrize(
        "policy",
        [
            DRAUGHT,
            {"id": "p", "never": f"{COOLS} and is_state('{WINDOW}', 'on')"},
            {"id": "p", "never": f"{COOLS} and states('{WINDOW}') | float(0) > 1"},
        ],
    )
    @pytest.mark.parametrize("state", ["unavailable", None])
    async def test_a_vanished_sensor(self, home, policy, state):
        home.add_room("office", ac="heat")
        await home.start_with(policies=policy)
        assert await self.causes(home, COOL) == []
        if state:
            home.put(WINDOW, state)
        else:
            home.hass.states.async_remove(WINDOW)
        await home.wait(1)
        assert await self.causes(home, COOL) == ["no_value"]
        assert await self.causes(home, OFF) == []

    async def test_a_sensor_of_another_room_does_not_matter(self, home):
        home.add_room("office", ac="off")
        home.add_room("den", window="unavailable")
        await home.start_with(policies=DRAUGHT)
        assert await self.causes(home, COOL) == []

    async def test_a_sum_with_an_unknown_term_can_be_lowered(self, home):
        add_heaters(home, "on", "unavailable", "off")
        await home.start_with(policies={"id": "load", "always": LOAD})
        assert await self.causes(home, step("switch.turn_off switch.heater_0")) == []
        more = step("switch.turn_on switch.heater_2")
        assert await self.causes(home, more) == ["no_value"]

    @pytest.mark.parametrize(
        ("policy", "cause"),
        [
            ({"never": {"held": COOLS, "for": 60}}, "window"),
            (
                {"never": [COOLS, {"was": f"is_state('{WINDOW}', 'on')", "within": 9}]},
                "window",
            ),
            ({"never": OPAQUE}, "template"),
            (
                {
                    "forall": {"ac": {"domain": "climate"}},
                    "never": "ac.state | md5 == 'a'",
                },
                "template",
            ),
        ],
    )
    async def test_what_cannot_be_foreseen(self, home, policy, cause):
        home.add_room("office", ac="off")
        add_heaters(home, "off")
        await home.start_with(policies={"id": "p"} | policy)
        assert await self.causes(home, COOL) == [cause]
        assert await self.causes(home, step("switch.turn_on switch.heater_0")) == []

    async def test_an_action_whose_effect_is_not_known(self, home):
        home.add_room("office", ac="off")
        home.add("scene.hue", "unknown")
        await home.start_with(policies=DRAUGHT)
        for text, cause in {
            "scene.turn_on scene.hue": "unknown_effect",
            "climate.turn_on climate.nowhere": "no_target",
        }.items():
            assert await self.causes(home, step(text)) == [cause]

    async def test_a_policy_that_a_mistake_has_stopped(self, home):
        home.add_room("office", ac="off")
        await home.start_with(policies=DRAUGHT | {"nevr": "true"})
        assert await self.causes(home, COOL) == ["mistake"]


class TestMistakes:
    @pytest.mark.parametrize(
        ("options", "error"),
        [
            ({"action": "input_boolean.turn_on"}, "needs a target"),
            (
                step("input_boolean.turn_onn input_boolean.a"),
                "mean 'input_boolean.turn_on'",
            ),
        ],
    )
    async def test_a_sure_one_cannot_be_saved(self, home, options, error):
        assert await async_setup_component(home.hass, "input_boolean", {})
        await home.start_with()
        config = automation("A", "sensor.desk on", guard(options))
        with pytest.raises(Invalid, match=error):
            await async_validate_config_item(home.hass, "a", config)

    async def test_what_has_yet_to_load_is_not_refused_or_reported(self, home):
        home.hass.set_state(CoreState.starting)
        home.add_room("office")
        late = guard({"action": "notify.phone", "policy": "draught"})
        await home.start_with(automation("A", "sensor.desk on", late), policies=DRAUGHT)
        await finish_starting(home)
        assert "mention_automation.a" not in home.repairs
        home.add_phone()
        await home.wait(61)
        assert home.hass.states.is_state("automation.a", "on")
        assert "mention_automation.a" not in home.repairs

    @pytest.mark.parametrize(
        ("wrong", "hint"),
        [
            (
                guard(COOL | {"action": "climat.set_hvac_mode"}),
                r"climate.set\_hvac\_mode",
            ),
            (
                guard(step("climate.turn_on climate.ofice_unit")),
                r"climate.office\_unit",
            ),
            (guard(step(f"switch.turn_on {UNIT}")), "does nothing to"),
            (guard(COOL | {"policy": "draft"}), "'draught'"),
            (
                {
                    "condition": "house_rules.policy_holds",
                    "options": {"policy": "draugt"},
                },
                "'draught'",
            ),
            (
                {
                    "action": "house_rules.snooze",
                    "data": {"policy": "No cooling with a window"},
                },
                "'draught'",
            ),
            (
                {
                    "wait_for_trigger": {
                        "trigger": "house_rules.policy_broken",
                        "options": {"policy": "draugt"},
                    }
                },
                "'draught'",
            ),
        ],
    )
    async def test_any_other_is_a_repair_until_it_is_corrected(self, home, wrong, hint):
        home.add_room("office", ac="off")
        await home.start_with(
            automation("A", "sensor.desk on", wrong), policies=DRAUGHT
        )
        assert hint in home.repair_text("mention_automation.a")
        right = automation("A", "sensor.desk on", guard(COOL | {"policy": "draught"}))
        await home.reload(json.dumps({"automation": right}), "automation")
        await home.wait(6)
        assert "mention_automation.a" not in home.repairs

    async def test_a_mistyped_action_does_not_pass(self, home):
        home.add_room("office", ac="off")
        phone, wrong = home.add_phone(), COOL | {"action": "climate.set_hvac_mod"}
        await home.start_with(automation("A", "sensor.desk on", guard(wrong), TELL))
        await home.set("sensor.desk", "on")
        assert not phone
        assert "Did you mean climate.set_hvac_mode" in await trace(home, "a")
        with pytest.raises(ServiceValidationError, match="needs a target"):
            await home.act("allows", action="climate.turn_on")

    async def test_mistyped_data_does_not_pass(self, home):
        phone = home.add_phone()
        config = {"input_number": {"level": {"min": 0, "max": 9}}}
        assert await async_setup_component(home.hass, "input_number", config)
        wrong = step("input_number.set_value input_number.level", valeu=9)
        await home.start_with(automation("A", "sensor.desk on", guard(wrong), TELL))
        await home.set("sensor.desk", "on")
        assert not phone
        assert "does not suit" in home.repair_text("mention_automation.a")

    async def test_a_name_stands_for_its_policy(self, home):
        home.add_room("office")
        phone, name = home.add_phone(), {"policy": DRAUGHT["name"].lower()}
        broken = {"trigger": "house_rules.policy_broken", "options": name}
        await home.start_with(automation("A", broken, TELL), policies=DRAUGHT)
        await home.set(WINDOW, "on")
        assert len(phone) == 1
        assert len((await home.act("episodes", **name))["episodes"]) == 1
        for action in ("snooze", "acknowledge"):
            assert await home.act(action, **name) == {"violations": 1}
        assert "mention_automation.a" not in home.repairs

    @pytest.mark.parametrize("action", ["episodes", "snooze", "acknowledge"])
    async def test_an_action_suggests_the_id(self, home, action):
        await home.start_with(policies=DRAUGHT)
        with pytest.raises(ServiceValidationError, match="Did you mean draught"):
            await home.act(action, policy="draugt")

    async def test_a_removed_policy_still_has_its_episodes(self, home):
        home.add_room("office", window="on")
        await home.start_with(policies=DRAUGHT)
        await home.reload("house_rules:")
        assert len((await home.act("episodes", policy="draught"))["episodes"]) == 1


@pytest.mark.parametrize("negated", [False, True])
async def test_a_policy_that_cannot_be_checked_neither_holds_nor_fails(
    home, monkeypatch, negated
):
    monkeypatch.setattr(RuntimeData, "status", lambda *_: "unchecked")
    home.add_room("office", window="unavailable")
    holds = {"condition": "house_rules.policy_holds", "options": {"policy": "draught"}}
    phone, asked = home.add_phone(), {"not": [holds]} if negated else holds
    ask = automation("A", "sensor.desk on", TELL, conditions=asked)
    await home.start_with(ask, policies=DRAUGHT)
    await home.set("sensor.desk", "on")
    assert not phone
    assert "draught cannot be checked" in await trace(home, "a")
