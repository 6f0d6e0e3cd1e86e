"""Triggers, conditions, the guard, and what a policy does when it is broken."""

import json

import pytest
from homeassistant.config_entries import ConfigEntryDisabler
from homeassistant.helpers import condition, trigger
from homeassistant.helpers import entity_registry as er
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_mock_service

from .devices import Devices, automation, step
from .test_blame import COOL, COOLING, FRESH_AIR, POLICY, UNIT, WINDOW, office  # noqa: F401

OPEN = step(f"cover.open_cover {WINDOW}")
STOP_COOLING = {"action": "climate.turn_off", "target": {"entity_id": "{{ ac }}"}}
SHUT = {
    "action": "cover.close_cover",
    "target": {"entity_id": "{{ window.entity_id }}"},
}


def guarded(name, trigger, action):
    guard = {"condition": "house_rules.allows", "options": action}
    return automation(name, trigger, guard, action)


def tell(message):
    return {"action": "notify.phone", "data": {"message": message}}


def messages(phone):
    return [call.data["message"] for call in phone]


async def break_it(devices):
    await devices.set("sensor.desk_1", "on")
    await devices.set("sensor.desk_2", "on", then=16)


class TestTriggersAndConditions:
    async def test_broken_restored_and_found(self, home):
        def on(name, **options):
            return {"trigger": f"house_rules.{name}", "options": options}

        phone, devices = home.add_phone(), Devices(home, "instant")
        await home.start_with(
            automation(
                "A",
                on("policy_broken", policy="draught"),
                tell("{{ trigger.binding.ac }}"),
            ),
            automation("B", on("policy_broken", severity="critical"), tell("never")),
            automation(
                "C",
                {"trigger": "house_rules.policy_restored"},
                tell("{{ trigger.name }}"),
            ),
            automation(
                "D",
                on("conflict_found", kind="joint_violation"),
                tell("{{ trigger.kind }}"),
            ),
            FRESH_AIR,
            COOLING,
            policies=POLICY,
            grace=0,
        )
        await break_it(devices)
        for state in ("unavailable", "cool", "off"):
            await devices.set(UNIT, state)
        assert messages(phone) == ["joint_violation", UNIT, "Draught"]

    async def test_a_policy_holds(self, home):
        holds = {
            "condition": "house_rules.policy_holds",
            "options": {"policy": "draught"},
        }
        phone, devices = home.add_phone(), Devices(home, "instant")
        ask = automation("Ask", "sensor.desk_1 on", tell("holds"), conditions=holds)
        await home.start_with(ask, policies=POLICY)
        for entity_id, state in [(WINDOW, "open"), (UNIT, "cool")]:
            await devices.set(entity_id, state)
            await devices.set("sensor.desk_1", "off")
            await devices.set("sensor.desk_1", "on")
        assert messages(phone) == ["holds"]

    async def test_they_load_before_house_rules_does(self, home):
        phone, devices = home.add_phone(), Devices(home, "instant")
        broken = automation(
            "A", {"trigger": "house_rules.policy_broken"}, tell("broken")
        )
        config = {"automation": [broken, guarded("Cooling", "sensor.desk_2 on", COOL)]}
        assert await async_setup_component(home.hass, "automation", config)
        await devices.set("sensor.desk_2", "on", then=1)
        await home.start_with(policies=POLICY)
        await devices.set(WINDOW, "open", then=1)
        assert messages(phone) == ["broken"]

    @pytest.mark.parametrize(("helper", "count"), [(trigger, 3), (condition, 2)])
    async def test_the_editor_has_their_descriptions(self, home, helper, count):
        await home.start_with()
        described = await helper.async_get_all_descriptions(home.hass)
        ours = [d for key, d in described.items() if key.startswith("house_rules.")]
        assert [bool(each["fields"]) for each in ours] == [True] * count


class TestGuard:
    async def test_a_small_step_over_a_limit(self, home):
        home.put(UNIT, "cool", temperature=25)
        hot = {"id": "hot", "never": f"state_attr('{UNIT}', 'temperature') > 25"}
        await home.start_with(policies=hot)
        warmer = step(f"climate.set_temperature {UNIT}", temperature=25.1)
        assert not (await home.act("allows", **warmer))["allowed"]

    @pytest.mark.parametrize("second", ["sensor.desk_1 on", "sensor.desk_2 on"])
    @pytest.mark.parametrize("pause", [0, 8])
    async def test_it_prevents_the_office_conflict(self, home, devices, second, pause):
        await home.start_with(
            guarded("Fresh air", "sensor.desk_1 on", OPEN),
            guarded("Cooling", second, COOL),
            policies=POLICY | {"for": 600},
        )
        await devices.set("sensor.desk_1", "on", then=pause)
        await devices.set("sensor.desk_2", "on")
        assert len(devices.calls) == 1

    async def test_it_sees_the_change_that_set_it_off(self, home, devices):
        await home.start_with(
            guarded("Cooling", f"{WINDOW} open", COOL), policies=POLICY
        )
        await devices.set(WINDOW, "open")
        assert not devices.calls

    async def test_it_lets_through_what_an_earlier_step_has_made_safe(
        self, home, devices
    ):
        cooling = guarded("Cooling", "sensor.desk_2 on", COOL)
        cooling["actions"].insert(0, step(f"cover.close_cover {WINDOW}"))
        home.put(WINDOW, "open")
        await home.start_with(cooling, policies=POLICY)
        await devices.set("sensor.desk_2", "on")
        assert (devices.state(UNIT), home.story) == ("cool", [])

    @pytest.mark.parametrize(
        ("action", "allowed"),
        [
            (COOL, False),
            (COOL | {"target": {"area_id": "office"}}, False),
            (COOL | {"target": {"entity_id": "all"}}, False),
            (COOL | {"data": {"hvac_mode": "heat"}}, True),
            (COOL | {"policy": "other"}, True),
            (step("scene.turn_on scene.breeze"), False),
            (step("script.turn_on script.any"), True),
        ],
    )
    async def test_the_action_gives_reasons_and_changes_nothing(
        self, home, action, allowed
    ):
        home.put(WINDOW, "open")
        scene = [{"name": "Breeze", "entities": {UNIT: "cool"}}]
        other = {"id": "other", "never": f"is_state('{UNIT}', 'dry')"}
        await home.start_with(scene=scene, policies=[POLICY, other])
        answer = await home.act("allows", **action)
        assert answer["allowed"] == allowed
        assert answer["understood"] == ("script" not in action["action"])
        expected = [] if allowed else ["office: Window is open and Unit is cool"]
        assert [reason["message"] for reason in answer["reasons"]] == expected
        await home.wait(1)
        assert not home.events
        await home.set(UNIT, "cool")
        assert home.story == ["started"]

    async def test_what_is_broken_already_forbids_nothing(self, home):
        home.put(WINDOW, "open")
        home.put(UNIT, "cool")
        await home.start_with(policies=POLICY)
        assert (await home.act("allows", **COOL))["allowed"]

    async def test_automations_go_on_while_house_rules_is_disabled(self, home):
        devices = Devices(home, "instant")
        home.put(WINDOW, "open")
        await home.start_with(
            guarded("Cooling", "sensor.desk_2 on", COOL), policies=POLICY
        )
        await home.hass.config_entries.async_set_disabled_by(
            home.entry.entry_id, ConfigEntryDisabler.USER
        )
        await devices.set("sensor.desk_2", "on")
        assert devices.state(UNIT) == "cool"

    async def test_a_policy_cannot_ask_it(self, home):
        guard = {"condition": "house_rules.allows", "options": COOL}
        await home.start_with(policies={"id": "odd", "always": guard})
        assert "is for automations" in home.repair_text("mistake_in_odd")


class TestResponses:
    async def test_they_run_with_the_binding_as_variables(self, home, devices):
        phone = home.add_phone()
        responses = {
            "on_violation": STOP_COOLING,
            "on_restore": tell("{{ ac.name }}: {{ ac.state }}"),
        }
        await home.start_with(FRESH_AIR, COOLING, policies=POLICY | responses)
        await break_it(devices)
        assert (home.story, messages(phone)) == (["started", "restored"], ["Unit: off"])

    async def test_only_good_news_runs_on_restore_and_a_restart_runs_nothing(
        self, home
    ):
        phone, devices = home.add_phone(), Devices(home, "instant")
        responses = {"on_violation": tell("broken"), "on_restore": tell("restored")}
        await home.start_with(FRESH_AIR, COOLING, policies=POLICY | responses, grace=0)
        await break_it(devices)
        await home.reboot()
        await devices.set(UNIT, "unavailable")
        assert messages(phone) == ["broken"]

    @pytest.mark.parametrize(("overrule", "state"), [(False, "open"), (True, "closed")])
    async def test_a_person_is_not_overruled(
        self, home, devices, hass_admin_user, overrule, state
    ):
        phone = home.add_phone()
        steps = [{"if": "{{ true }}", "then": SHUT}, tell("all the same")]
        home.put(UNIT, "cool")
        await home.start_with(
            policies=POLICY | {"on_violation": steps, "overrule_people": overrule}
        )
        await devices.by_hand(hass_admin_user, "cover.open_cover", WINDOW, then=16)
        assert (devices.state(WINDOW), messages(phone)) == (state, ["all the same"])

    @pytest.mark.parametrize("key", ["on_violation", "on_restore"])
    async def test_nor_is_one_who_has_acted_since(self, home, hass_admin_user, key):
        phone, devices = home.add_phone(), Devices(home, "instant")
        steps = [{"delay": 20}, COOL, tell("all the same")]
        await home.start_with(FRESH_AIR, COOLING, policies=POLICY | {key: steps})
        await break_it(devices)
        await devices.by_hand(hass_admin_user, "climate.turn_off", UNIT, then=25)
        assert (devices.state(UNIT), messages(phone)) == ("off", ["all the same"])

    async def test_they_are_limited_and_what_waits_is_made_later(self, home):
        phone, devices = home.add_phone(), Devices(home, "instant")
        home.put(UNIT, "cool")
        await home.start_with(policies=POLICY | {"on_violation": tell("broken")})
        for state in ("closed", "open") * 15:
            await devices.set(WINDOW, state, then=0.25)
        assert len(phone) == 10
        await home.wait(60)
        assert len(phone) == 11

    async def test_they_stop_with_a_repair_in_a_fight(self, home, devices):
        stubborn = automation("Stubborn", f"{UNIT} off", COOL, mode="queued")
        home.put(WINDOW, "open")
        await home.start_with(
            stubborn, policies=POLICY | {"on_violation": STOP_COOLING}
        )
        await devices.set(UNIT, "cool", then=60)
        assert "“Stubborn”" in home.repair_text("response_stopped_draught")
        assert 3 <= devices.calls.count(("climate.turn_off", UNIT)) <= 10
        assert devices.state(UNIT) == "cool"

    async def test_only_a_reload_lets_them_fight_again(self, home):
        devices = Devices(home, "instant")
        stubborn = automation("Stubborn", f"{UNIT} off", COOL, mode="queued")
        home.put(WINDOW, "open")
        await home.start_with(
            stubborn, policies=POLICY | {"on_violation": STOP_COOLING}
        )
        await devices.set(UNIT, "cool", then=60)

        async def responds():
            devices.calls.clear()
            for state in ("closed", "open"):
                await devices.set(WINDOW, state, then=60)
            return ("climate.turn_off", UNIT) in devices.calls

        await home.set_options(notify=False)
        await home.hass.config.async_update(time_zone="Europe/Kyiv")
        assert not await responds()
        assert "response_stopped_draught" in home.repairs

        await home.hass.services.async_call("house_rules", "reload", blocking=True)
        assert "response_stopped_draught" not in home.repairs
        assert await responds()

    async def test_setting_things_right_often_is_no_fight(self, home, devices):
        home.put(WINDOW, "open")
        await home.start_with(COOLING, policies=POLICY | {"on_violation": STOP_COOLING})
        for state in ("on", "off") * 4:
            await devices.set("sensor.desk_2", state, then=15)
        assert home.story == ["started", "restored"] * 4
        assert not [repair for repair in home.repairs if "response" in repair]

    async def test_a_failure_is_a_repair(self, home):
        home.expects_errors = True
        devices = Devices(home, "instant")
        await home.start_with(
            FRESH_AIR, COOLING, policies=POLICY | {"on_violation": tell("x")}
        )
        await break_it(devices)
        assert "notify.phone" in home.repair_text(
            "response_failed_draught.on_violation"
        )

    async def test_actions_with_a_mistake_keep_the_last_good_ones(self, home):
        phone, devices = home.add_phone(), Devices(home, "instant")
        await home.start_with(
            FRESH_AIR, COOLING, policies=POLICY | {"on_violation": tell("old")}
        )
        edited = POLICY | {"on_violation": {"delay": "soon"}}
        await home.reload(json.dumps({"house_rules": {"policies": edited}}))
        assert "offset soon" in home.repair_text("mistake_in_draught")
        await break_it(devices)
        assert messages(phone) == ["old"]


class TestResolve:
    RESOLVING = POLICY | {"resolve": "priority"}

    @pytest.mark.parametrize(
        ("priorities", "states"),
        [
            ({}, ("open", "off")),
            ({"automations": {"cool_the_office": 1}}, ("closed", "cool")),
            ({"labels": {"comfort": -1}}, ("closed", "cool")),
        ],
    )
    async def test_the_lower_priority_is_undone(
        self, home, devices, priorities, states
    ):
        await home.start_with(
            FRESH_AIR, COOLING, policies=self.RESOLVING, priorities=priorities
        )
        er.async_get(home.hass).async_update_entity(
            "automation.fresh_air", labels={"comfort"}
        )
        await break_it(devices)
        assert (devices.state(WINDOW), devices.state(UNIT)) == states

    async def test_what_a_person_asked_for_earlier_is_no_obstacle(
        self, home, hass_admin_user
    ):
        devices = Devices(home, "instant")
        await home.start_with(COOLING, policies=self.RESOLVING)
        await devices.set("sensor.desk_2", "on")
        await devices.by_hand(
            hass_admin_user, "climate.set_hvac_mode", UNIT, hvac_mode="cool"
        )
        await devices.set(WINDOW, "open")
        assert devices.state(UNIT) == "off"

    async def test_a_person_has_the_right_of_way(self, home, devices, hass_admin_user):
        await home.start_with(COOLING, policies=self.RESOLVING)
        await devices.set("sensor.desk_2", "on")
        await devices.by_hand(hass_admin_user, "cover.open_cover", WINDOW, then=16)
        assert (devices.state(WINDOW), devices.state(UNIT)) == ("open", "off")

    @pytest.mark.parametrize(
        ("entity_id", "before", "action", "after"),
        [
            ("lock.door", "unlocked", "lock.lock", "locked"),
            (WINDOW, "open", "cover.close_cover", "closed"),
        ],
    )
    async def test_nothing_is_unlocked_or_opened(
        self, home, entity_id, before, action, after
    ):
        devices = Devices(home, "instant")
        home.add(entity_id, before)
        policy = {"id": "way_out", "never": f"is_state('{entity_id}', '{after}')"}
        night = automation("Night", "sensor.desk_1 on", f"{action} {entity_id}")
        await home.start_with(night, policies=policy | {"resolve": "priority"})
        await devices.set("sensor.desk_1", "on")
        assert (home.story, len(devices.calls)) == (["started"], 1)

    @pytest.mark.parametrize(
        ("entity_id", "before", "action", "after", "back"),
        [
            ("valve.tap", "closed", "open_valve", "open", "close_valve"),
            ("fan.tower", "on", "turn_off", "off", "turn_on"),
        ],
    )
    async def test_the_way_back_is_one_call(
        self, home, entity_id, before, action, after, back
    ):
        domain = entity_id.partition(".")[0]
        assert await async_setup_component(home.hass, domain, {})
        home.add(entity_id, before, oscillating=False)
        _, undone = (async_mock_service(home.hass, domain, a) for a in (action, back))
        policy = {"id": "no", "never": f"is_state('{entity_id}', '{after}')"}
        night = automation(
            "Night", "sensor.desk_1 on", f"{domain}.{action} {entity_id}"
        )
        await home.start_with(night, policies=policy | {"resolve": "priority"})
        await home.set("sensor.desk_1", "on")
        await home.set(entity_id, after)
        assert len(undone) == 1
        assert not [repair for repair in home.repairs if "response" in repair]

    async def test_an_undoing_that_would_break_another_policy_is_not_made(self, home):
        devices = Devices(home, "instant")
        cool = {"id": "stay_cool", "never": f"is_state('{UNIT}', 'off')"}
        await home.start_with(FRESH_AIR, COOLING, policies=[self.RESOLVING, cool])
        await break_it(devices)
        assert devices.state(UNIT) == "cool"
