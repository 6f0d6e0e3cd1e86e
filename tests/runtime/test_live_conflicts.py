"""Conflicts that are seen as they happen, and the ordinary things that are none."""

import json

import pytest
from homeassistant.core import Context, EventOrigin

from custom_components.house_rules.bridge.attribution import pattern_detector

from .devices import Devices, automation, step

LAMP, MOTION = "light.lamp", "binary_sensor.motion"
ON, OFF = f"light.turn_on {LAMP}", f"light.turn_off {LAMP}"
#: The analyser cannot read this, so that what is found was seen live.
OPAQUE = "{{ ['light.lamp'] | shuffle | first }}"


def hidden(verb):
    return {"action": f"light.turn_{verb}", "target": {"entity_id": OPAQUE}}


UP = automation("Up", "sensor.a on", ON)
DOWN = automation("Down", "sensor.b on", OFF)


@pytest.fixture(autouse=True)
def hall(home):
    home.add(LAMP, "off")
    home.add(MOTION, "off", device_class="motion")
    for name in ("sensor.a", "sensor.b"):
        home.add(name, "off")


async def pulse(devices, entity_id, then):
    devices.home.put(entity_id, "off")
    await devices.set(entity_id, "on", then)


async def kinds(home):
    await home.wait(10)
    await home.wait(10)
    return [conflict["kind"] for conflict in home.conflicts]


async def tussle(devices, rounds):
    for _ in range(rounds):
        await pulse(devices, "sensor.a", 3)
        await pulse(devices, "sensor.b", 8)
        await devices.home.wait(600)


class TestFight:
    async def test_three_reversals_in_an_hour(self, home, devices):
        await home.start_with(UP, DOWN)
        await tussle(devices, 2)
        assert await kinds(home) == []
        await tussle(devices, 1)
        (fight,) = home.conflicts
        assert (fight["kind"], fight["certainty"]) == ("fight", "confirmed")
        assert (fight["automations"], fight["entities"]) == (["up", "down"], [LAMP])
        assert "“Down” set Lamp to off at 12:00:03." in fight["witness"]["lines"]
        assert home.sensor("conflicts").attributes["kinds"] == {"fight": 1}
        assert "/config/automation/edit/up" in home.repair_text(
            f"conflict_{fight['id']}"
        )
        await home.wait(24 * 3600)
        assert not home.repairs

    async def test_reversals_far_apart_are_none(self, home, devices):
        await home.start_with(UP, DOWN)
        for _ in range(4):
            await tussle(devices, 1)
            await home.wait(1500)
        assert await kinds(home) == []

    async def test_thresholds_and_ignores_apply(self, home):
        devices = Devices(home, "instant")
        await home.start_with(UP, DOWN, live_conflicts={"fight": {"times": 1}})
        await tussle(devices, 1)
        assert await kinds(home) == ["fight"]
        await home.set_options(ignored_kinds=["fight"])
        assert not home.repairs

    async def test_an_edit_clears_it(self, home):
        await home.start_with(UP, DOWN)
        await tussle(Devices(home, "instant"), 3)
        edited = [UP, DOWN | {"conditions": "{{ now().hour > 20 }}"}]
        await home.reload(json.dumps({"automation": edited}), "automation")
        await home.wait(2)
        assert not home.repairs

    async def test_every_reversal_is_counted(self, home, devices):
        await home.start_with(UP, DOWN)
        await tussle(devices, 5)
        (fight,) = (await home.act("analyze"))["findings"]
        assert (fight["kind"], fight["seen"]) == ("fight", 5)

    async def test_a_race_that_happens_is_confirmed_and_no_fight_too(
        self, home, devices
    ):
        await home.start_with(UP, automation("Down", "sensor.a on", OFF))
        for _ in range(4):
            await pulse(devices, "sensor.a", 15)
        (race,) = (await home.act("analyze"))["findings"]
        assert (race["kind"], race["certainty"], race["seen"]) == (
            "race",
            "confirmed",
            4,
        )

    async def test_two_that_answer_each_other_after_a_pause(self, home, devices):
        await home.start_with(
            automation(
                "Down", f"{LAMP} on", {"delay": 1}, hidden("off"), mode="queued"
            ),
            automation("Up", f"{LAMP} off", {"delay": 1}, hidden("on"), mode="queued"),
        )
        await devices.set(LAMP, "on", then=70)
        assert [conflict["kind"] for conflict in home.conflicts] == ["fight"]
        await home.hass.services.async_call(
            "automation", "turn_off", {"entity_id": "all"}
        )
        await devices.run(8)

    async def test_over_many_lights_only_some_are_counted(self, home):
        for number in range(60):
            home.add(f"light.spot_{number}", "off")
        await home.start_with(
            automation("Up", "sensor.a on", "light.turn_on all"),
            automation("Down", "sensor.b on", "light.turn_off all"),
        )
        await tussle(Devices(home, "instant"), 3)
        (fight,) = home.conflicts
        assert (
            pattern_detector.MOST_ENTITIES
            <= len(fight["entities"])
            <= 3 * pattern_detector.MOST_ENTITIES
        )

    async def test_ordinary_reversals_do_not_crowd_it_out(self, home, monkeypatch):
        monkeypatch.setattr(pattern_detector, "MOST_ACTIVITIES", 4)
        home.add("light.porch", "off")
        blink = ["light.turn_on light.porch", "light.turn_off light.porch"] * 3
        await home.start_with(UP, DOWN, automation("Blink", "sensor.b on", *blink))
        await tussle(Devices(home, "instant"), 3)
        assert await kinds(home) == ["fight"]


class TestOrdinary:
    @pytest.mark.parametrize(
        "sources",
        [
            ("mqtt topic remote", "mqtt topic remote"),
            ("webhook", "webhook"),
            ("mqtt topic z2m/by the door/action", "mqtt topic z2m/by the bed/action"),
            ("state of event.remote", "event 'zha_event'"),
        ],
    )
    async def test_the_buttons_of_remotes(self, home, sources):
        devices = Devices(home, "instant")
        await home.start_with(UP, DOWN)
        automations = home.hass.data["automation"]
        for name, source in [*zip(("up", "down"), sources, strict=True)] * 4:
            context = None if source.startswith(("mqtt", "webhook")) else Context()
            await automations.get_entity(f"automation.{name}").async_trigger(
                {"trigger": {"description": source}}, context
            )
            await devices.run(2)
        assert (len(devices.calls), await kinds(home)) == (8, [])

    async def test_a_door_that_locks_itself_once_shut(self, home, hass_admin_user):
        devices, door = Devices(home, "instant"), "binary_sensor.door"
        home.add("lock.door", "locked")
        home.add(door, "off", device_class="door")
        await home.start_with(automation("Shut", f"{door} off", "lock.lock lock.door"))
        await devices.by_hand(hass_admin_user, "lock.unlock", "lock.door", then=2)
        for state in ("on", "off"):
            await devices.set(door, state, then=2)
        assert (devices.state("lock.door"), await kinds(home)) == ("locked", [])

    async def test_a_motion_light(self, home, devices):
        await home.start_with(
            automation("Motion", f"{MOTION} on", ON),
            automation("Still", f"{MOTION} off", OFF),
        )
        for state in ("on", "off") * 5:
            await devices.set(MOTION, state, then=7)
        assert await kinds(home) == []

    async def test_someone_waves_at_a_light_that_has_timed_out(self, home, devices):
        timed = {"trigger": "state", "entity_id": LAMP, "to": "on", "for": 2}
        await home.start_with(
            automation("Motion", f"{MOTION} on", ON), automation("Time-out", timed, OFF)
        )
        for _ in range(5):
            await pulse(devices, MOTION, 16 if devices.pace == "late" else 8)
        assert devices.calls.count(("light.turn_off", LAMP)) == 5
        assert await kinds(home) == []

    async def test_a_dimming_ramp_and_a_blink(self, home, devices):
        ramp = [step(ON, brightness=level) for level in range(10, 200, 10)]
        blink = {"repeat": {"count": 5, "sequence": [step(OFF), step(ON)]}}
        await home.start_with(
            automation("Dawn", "sensor.a on", *ramp),
            automation("Noon", "sensor.b on", step(ON, brightness=255), blink),
        )
        await pulse(devices, "sensor.a", 25)
        await pulse(devices, "sensor.b", 20)
        assert await kinds(home) == []

    async def test_a_fast_timer(self, home, devices):
        tick = {"trigger": "time_pattern", "seconds": "/1"}
        limits = {"runaway": {"times": 5}}
        await home.start_with(
            automation("Tick", tick, {"event": "x"}), live_conflicts=limits
        )
        await devices.run(20)
        assert await kinds(home) == []
        await home.hass.services.async_call(
            "automation", "turn_off", {"entity_id": "all"}
        )

    async def test_a_helper_as_a_push_button(self, home, hass_admin_user):
        button = "input_boolean.bell"
        reset = automation("Ring", f"{button} on", f"input_boolean.turn_off {button}")
        config = {
            "input_boolean": {"bell": None},
            "automation": reset,
            "house_rules": {},
        }
        await home.start(json.dumps(config), "input_boolean", "automation")
        devices = Devices(home, "instant")
        await devices.by_hand(hass_admin_user, "input_boolean.turn_on", button)
        assert devices.state(button) == "off"
        assert await kinds(home) == []


class TestRunaway:
    async def test_a_flood_of_triggers(self, home):
        await home.start_with(automation("Chatter", "sensor.a on", {"event": "x"}))
        devices = Devices(home, "instant")
        for _ in range(99):
            await pulse(devices, "sensor.a", 0)
        assert await kinds(home) == []
        for _ in range(100):
            await pulse(devices, "sensor.a", 0)
        assert await kinds(home) == ["runaway"]
        assert "100 times" in home.conflicts[0]["summary"]

    @pytest.mark.parametrize("kind", ["state", "event"])
    async def test_one_run_for_each_of_many_entities_is_none(self, home, kind):
        sensors = [f"sensor.battery_{number}" for number in range(6)]
        each = {
            "state": {"trigger": "state", "entity_id": sensors},
            "event": {"trigger": "event", "event_type": "state_changed"},
        }[kind]
        ours = "{{ 'entity_id' in trigger or 'batt' in trigger.event.data.entity_id }}"
        await home.start_with(
            automation("Log", each, {"event": "x"}, conditions=ours),
            live_conflicts={"runaway": {"times": 5}},
        )
        for sensor in sensors:
            await home.set(sensor, "low")
        assert await kinds(home) == []

    @pytest.mark.parametrize(
        ("lasting", "steps"), [(0, [{"delay": 1}, hidden("off")]), (1, [hidden("off")])]
    )
    async def test_a_cycle_with_one_delay_is_none(self, home, lasting, steps):
        devices = Devices(home, "instant")
        lit = {"trigger": "state", "entity_id": LAMP, "to": "on", "for": lasting}
        await home.start_with(
            automation("Down", lit, *steps, mode="parallel"),
            automation("Up", f"{LAMP} off", hidden("on"), mode="parallel"),
            live_conflicts={"runaway": {"times": 10, "period": 2}},
        )
        await devices.set(LAMP, "on", then=25)
        await home.hass.services.async_call(
            "automation", "turn_off", {"entity_id": "all"}
        )
        await devices.run(2)
        assert len(devices.calls) > 30
        assert "runaway" not in await kinds(home)

    async def test_a_cycle_is_one_finding(self, home):
        devices = Devices(home, "slow")
        await home.start_with(
            automation("Down", f"{LAMP} on", hidden("off"), mode="parallel"),
            automation("Up", f"{LAMP} off", hidden("on"), mode="parallel"),
            live_conflicts={"runaway": {"times": 10}},
        )
        await devices.set(LAMP, "on", then=30)
        await home.hass.services.async_call(
            "automation", "turn_off", {"entity_id": "all"}
        )
        await devices.run(3)
        (finding,) = (await home.act("analyze"))["findings"]
        assert (finding["kind"], sorted(finding["automations"])) == (
            "runaway",
            ["down", "up"],
        )


class TestManualOverride:
    @pytest.mark.parametrize(("pause", "found"), [(3, ["manual_override"]), (12, [])])
    async def test_an_automation_undoes_a_person(
        self, home, devices, hass_admin_user, pause, found
    ):
        await home.start_with(DOWN)
        await devices.by_hand(hass_admin_user, "light.turn_on", LAMP, then=pause)
        await pulse(devices, "sensor.b", 8)
        assert await kinds(home) == found

    async def test_a_needless_command_is_no_change(self, home, hass_admin_user):
        devices = Devices(home, "instant")
        await home.start_with(automation("Motion", f"{MOTION} on", ON))
        await devices.by_hand(hass_admin_user, "light.turn_off", "all", then=3)
        await devices.set(MOTION, "on")
        assert (devices.state(LAMP), await kinds(home)) == ("on", [])

    async def test_a_person_may_undo_an_automation(
        self, home, devices, hass_admin_user
    ):
        await home.start_with(UP)
        await pulse(devices, "sensor.a", 2)
        await devices.by_hand(hass_admin_user, "light.turn_off", LAMP)
        assert await kinds(home) == []

    async def test_an_automation_may_add_to_what_a_person_did(
        self, home, devices, hass_admin_user
    ):
        await home.start_with(automation("Dim", f"{LAMP} on", step(ON, brightness=30)))
        await devices.by_hand(
            hass_admin_user, "light.turn_on", LAMP, 15, brightness=200
        )
        assert await kinds(home) == []


class TestNoEffect:
    async def test_a_device_that_does_not_follow(self, home, devices):
        await home.start_with(UP)
        devices.deaf.add(LAMP)
        await pulse(devices, "sensor.a", 8)
        assert await kinds(home) == []
        await home.wait(100)
        assert await kinds(home) == ["no_effect"]
        assert home.conflicts[0]["entities"] == [LAMP]

    @pytest.mark.parametrize(("asked_again", "left"), [(False, "0"), (True, "1")])
    async def test_one_that_follows_in_the_end(self, home, asked_again, left):
        devices = Devices(home, "instant")
        await home.start_with(UP)
        devices.deaf.add(LAMP)
        await pulse(devices, "sensor.a", 1)
        await home.wait(120)
        assert await kinds(home) == ["no_effect"]
        if asked_again:
            devices.deaf.clear()
            await pulse(devices, "sensor.a", 1)
        await devices.set(LAMP, "on", then=1)
        await home.wait(10)
        assert (home.sensor("conflicts").state, len(home.repairs)) == (left, int(left))

    async def test_one_that_does_or_need_not(self, home, devices):
        await home.start_with(UP, DOWN)
        await pulse(devices, "sensor.a", 15)
        await devices.set(LAMP, "off")
        devices.deaf.add(LAMP)
        await pulse(devices, "sensor.a", 15)
        await pulse(devices, "sensor.b", 15)
        await devices.set(LAMP, "unavailable")
        await pulse(devices, "sensor.a", 15)
        await home.wait(200)
        assert await kinds(home) == []

    @pytest.mark.parametrize(
        ("attributes", "steps", "then"),
        [
            ({}, ["cover.close_cover cover.a", "cover.stop_cover cover.a"], {}),
            (
                {"current_position": 100},
                ["cover.close_cover cover.a"],
                {"current_position": 2},
            ),
            ({"assumed_state": True}, ["cover.close_cover cover.a"], {}),
            ({"entity_id": ["cover.b"]}, ["cover.close_cover cover.a"], {}),
            (
                {"supported_features": 3},
                [step("cover.set_cover_position cover.a", position=0)],
                {},
            ),
            ({}, [step(ON, brightness_step_pct=-10)], {}),
        ],
    )
    async def test_what_need_not_get_there(self, home, attributes, steps, then):
        home.hass.states.async_set("cover.a", "open", attributes)
        devices = Devices(home, "instant")
        devices.deaf |= {"cover.a", LAMP}
        await home.start_with(automation("Night", "sensor.a on", *steps))
        await pulse(devices, "sensor.a", 1)
        home.hass.states.async_set("cover.a", "open", attributes | then)
        await home.wait(120)
        assert (len(devices.calls), await kinds(home)) == (len(steps), [])

    async def test_events_that_only_look_like_calls(self, home):
        await home.start_with()
        call = {
            "domain": "light",
            "service": "turn_on",
            "service_data": {"entity_id": LAMP},
        }
        home.hass.bus.async_fire("call_service", call, EventOrigin.remote)
        home.hass.bus.async_fire("call_service", {})
        await home.wait(120)
        assert await kinds(home) == []

    @pytest.mark.parametrize(
        ("state", "found"), [("jammed", ["no_effect"]), ("locked", [])]
    )
    async def test_a_lock_that_jams(self, home, state, found):
        home.add("lock.door", "unlocked")
        devices = Devices(home, "instant")
        devices.deaf.add("lock.door")
        await home.start_with(automation("Night", "sensor.a on", "lock.lock lock.door"))
        await pulse(devices, "sensor.a", 1)
        for each in ("locking", state):
            await devices.set("lock.door", each, then=1)
        await home.wait(120)
        assert await kinds(home) == found


async def test_a_threshold_that_a_kind_lacks_is_a_mistake(home):
    await home.start("house_rules:\n  live_conflicts:\n    no_effect:\n      times: 2")
    assert "line 4: 'times' is not a key" in home.repair_text("mistake_yaml")
