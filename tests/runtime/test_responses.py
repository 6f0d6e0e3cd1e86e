"""Responses get through: past people, each other, absent devices and restarts."""

import json
from copy import deepcopy

import pytest
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import entity_registry as er
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components.house_rules import logbook

from .devices import Devices, automation, step

LEAK, MAINS, SIREN = "binary_sensor.leak", "switch.mains", "switch.siren"
SHUT, OPEN = step(f"switch.turn_off {MAINS}"), step(f"switch.turn_on {MAINS}")
SOUND, HUSH = step(f"switch.turn_on {SIREN}"), step(f"switch.turn_off {SIREN}")
WET = {"id": "leak", "never": f"is_state('{LEAK}', 'on')"}
FLOWING = {
    "id": "leak",
    "never": f"is_state('{LEAK}', 'on') and is_state('{MAINS}', 'on')",
}
CRITICAL = {"severity": "critical"}
RESPONSES, EPISODES = "house_rules.responses", "house_rules.episodes"


def tell(message):
    return {"action": "notify.phone", "data": {"message": message}}


class Cellar(Devices):
    """Devices that are skipped while away, and a phone that can be out of order."""

    def __init__(self, home, pace="instant"):
        super().__init__(home, pace)
        self.messages, self.failures = [], 0
        self.events = async_capture_events(self.hass, "house_rules_response")
        self.hass.services.async_register("notify", "phone", self._notify)
        for entity_id, state in {LEAK: "off", MAINS: "on", SIREN: "off"}.items():
            home.add(entity_id, state)

    async def _obey(self, call):
        self.deaf = {
            s.entity_id
            for s in self.hass.states.async_all()
            if s.state == "unavailable"
        }
        await super()._obey(call)

    async def _notify(self, call):
        if self.failures:
            self.failures -= 1
            raise HomeAssistantError("No signal")
        self.messages.append(call.data["message"])

    @property
    def told(self):
        return [(event.data["type"], event.data["reason"]) for event in self.events]

    @property
    def repairs(self):
        return [repair for repair in self.home.repairs if "response" in repair]

    async def crash(self, storage, meanwhile=lambda: None, **older):
        """Start again from what is stored now, or from some older files."""
        files = deepcopy(storage) | older

        def lose_the_last_writes():
            storage.clear()
            storage.update({key: file for key, file in files.items() if file})
            meanwhile()

        await self.home.reboot(lose_the_last_writes)


@pytest.fixture
async def cellar(home):
    yield Cellar(home)
    await home.hass.config_entries.async_unload(home.entry.entry_id)


class TestPeople:
    @pytest.mark.parametrize("severity", ["info", "warning", "critical"])
    @pytest.mark.parametrize("ago", [1, 30 * 86400])
    @pytest.mark.parametrize("delay", [0, 5])
    async def test_what_they_did_before_is_no_obstacle(
        self, home, cellar, hass_admin_user, severity, ago, delay
    ):
        home.put(MAINS, "off")
        more = {"on_violation": SHUT, "severity": severity, "for": delay}
        await home.start_with(policies=FLOWING | more)
        await cellar.by_hand(hass_admin_user, "switch.turn_on", MAINS, then=0.25)
        await home.wait(ago)
        await cellar.set(LEAK, "on")
        assert (cellar.state(MAINS), cellar.told) == ("off", [])

    @pytest.mark.parametrize(
        "policy",
        [
            FLOWING,
            FLOWING | {"for": 5},
            {"id": "leak", "never": {"held": FLOWING["never"], "for": 5}},
        ],
    )
    async def test_one_who_starts_it_is_spared_and_that_is_told(
        self, home, cellar, hass_admin_user, policy
    ):
        home.put(MAINS, "off")
        home.put(LEAK, "on")
        await home.start_with(policies=policy | {"on_violation": SHUT})
        await cellar.run(10)
        await cellar.by_hand(hass_admin_user, "switch.turn_on", MAINS)
        assert (cellar.state(MAINS), cellar.told) == ("on", [("skipped", "person")])
        assert cellar.events[0].data["message"] == "left Mains as a person had set"
        assert cellar.events[0].data["entity_id"] == home.sensor("leak").entity_id
        assert not cellar.repairs

    async def test_a_skip_is_in_the_logbook(self, home, cellar):
        await home.start_with(policies=FLOWING | {"resolve": "priority"})
        await cellar.set(LEAK, "on")
        describers = {}
        logbook.async_describe_events(
            home.hass, lambda _, event, how: describers.update({event: how})
        )
        assert describers["house_rules_response"](cellar.events[0]) == {
            "name": "Leak",
            "message": "undid nothing: no automation's command is to blame",
            "entity_id": home.sensor("leak").entity_id,
        }

    async def test_a_critical_policy_spares_nobody(self, home, cellar, hass_admin_user):
        home.put(MAINS, "off")
        home.put(LEAK, "on")
        await home.start_with(policies=FLOWING | CRITICAL | {"on_violation": SHUT})
        await cellar.by_hand(hass_admin_user, "switch.turn_on", MAINS)
        assert cellar.state(MAINS) == "off"

    async def test_the_rest_of_a_step_runs(self, home, cellar, hass_admin_user):
        both = step("switch.turn_off {{both}}")
        steps = [{"variables": {"both": [MAINS, SIREN]}}, both]
        for entity_id, state in {MAINS: "off", SIREN: "on", LEAK: "on"}.items():
            home.put(entity_id, state)
        await home.start_with(policies=FLOWING | {"on_violation": steps})
        await cellar.by_hand(hass_admin_user, "switch.turn_on", MAINS)
        assert (cellar.state(MAINS), cellar.state(SIREN)) == ("on", "off")


class TestOrder:
    @pytest.mark.parametrize("pause", [5, 30, 3600])
    async def test_on_restore_is_not_overtaken(self, home, cellar, pause):
        responses = {"on_violation": [{"delay": pause}, SOUND], "on_restore": HUSH}
        await home.start_with(policies=WET | responses)
        await cellar.set(LEAK, "on", then=1)
        await cellar.set(LEAK, "off", then=11)
        assert cellar.calls[-1] == ("switch.turn_off", SIREN)
        await home.wait(pause)
        assert cellar.state(SIREN) == "off"
        assert cellar.told == ([] if pause == 5 else [("skipped", "outdated")])

    async def test_it_waits_for_a_slow_action(self, home, cellar):
        slow = {"slow": {"sequence": [{"delay": 40}, SOUND]}}
        steps = [{"action": "script.slow"}, tell("sounded")]
        responses = {"on_violation": steps, "on_restore": [HUSH, tell("hushed")]}
        await home.start_with(script=slow, policies=WET | responses)
        await cellar.set(LEAK, "on", then=1)
        await cellar.set(LEAK, "off", then=45)
        assert (cellar.state(SIREN), cellar.messages) == ("off", ["sounded", "hushed"])

    @pytest.mark.parametrize(
        ("wait", "seconds"),
        [
            ({"wait_template": "{{ false }}"}, 11),
            (
                {"repeat": {"while": "{{ true }}", "sequence": [SOUND, {"delay": 1}]}},
                11,
            ),
            (
                {
                    "repeat": {
                        "while": "{{ true }}",
                        "sequence": {"action": "script.short"},
                    }
                },
                14,
            ),
            ({"action": "script.long"}, 121),
        ],
    )
    async def test_it_is_not_held_for_long(self, home, cellar, wait, seconds):
        scripts = {
            "short": {"sequence": [SOUND, {"delay": 3}]},
            "long": {"sequence": [{"delay": 3600}, SOUND]},
        }
        responses = {"on_violation": [SOUND, wait, tell("late")], "on_restore": HUSH}
        await home.start_with(script=scripts, policies=WET | responses)
        await cellar.set(LEAK, "on", then=1)
        await cellar.set(LEAK, "off", then=seconds)
        assert cellar.state(SIREN) == "off"
        await cellar.run(7200, step=60)
        assert (cellar.state(SIREN), cellar.messages) == ("off", [])

    async def test_an_overtaken_one_finishes_with_its_own_devices(self, home, cellar):
        steps = [SOUND, {"delay": 60}, tell("late"), SHUT, HUSH]
        responses = {"on_violation": steps, "on_restore": tell("dry")}
        await home.start_with(policies=WET | responses)
        await cellar.set(LEAK, "on", then=1)
        await cellar.set(LEAK, "off", then=11)
        assert (cellar.state(SIREN), cellar.messages) == ("on", ["dry"])
        await cellar.run(50)
        assert (cellar.state(SIREN), cellar.state(MAINS)) == ("off", "on")
        assert cellar.messages == ["dry"]

    async def test_a_critical_start_does_not_wait_for_a_delay(self, home, cellar):
        responses = {"on_violation": SHUT, "on_restore": [{"delay": 8}, OPEN]}
        await home.start_with(policies=WET | CRITICAL | responses)
        for state in ("on", "off", "on"):
            await cellar.set(LEAK, state, then=0.5)
        assert cellar.calls == [("switch.turn_off", MAINS)] * 2
        await cellar.run(20)
        assert cellar.state(MAINS) == "off"

    @pytest.mark.parametrize("severity", ["warning", "critical"])
    async def test_many_that_wait_hold_up_no_other(self, home, cellar, severity):
        for n in range(120):
            home.add(f"light.lamp_{n}", "off")
        lamps = {
            "id": "lamps",
            "severity": "info",
            "forall": {"lamp": {"domain": "light"}},
            "never": "lamp.state == 'on'",
            "on_violation": [tell("lamp"), {"delay": 3600}],
        }
        leak = WET | {"severity": severity, "on_violation": SHUT}
        await home.start_with(policies=[lamps, leak])
        for n in range(120):
            home.put(f"light.lamp_{n}", "on")
        await cellar.run(0.5)
        await cellar.set(LEAK, "on", then=0.25)
        assert cellar.state(MAINS) == "off"
        await cellar.run(3)
        assert len(cellar.messages) == 120

    async def test_a_script_that_broke_the_policy_can_be_called(self, home, cellar):
        set_mains = {"action": "switch.turn_{{ to }}", "target": {"entity_id": MAINS}}
        scripts = {"mains": {"mode": "queued", "sequence": [set_mains, {"delay": 1}]}}
        shut = {"action": "script.mains", "data": {"to": "off"}}
        home.put(MAINS, "off")
        home.put(LEAK, "on")
        await home.start_with(
            script=scripts, policies=FLOWING | CRITICAL | {"on_violation": shut}
        )
        await home.hass.services.async_call("script", "mains", {"to": "on"})
        await cellar.run(4)
        assert home.story == ["started", "restored"]


class TestRetries:
    @pytest.mark.parametrize(
        "shut", [SHUT, {"action": "script.shut"}, {"scene": "scene.dry"}]
    )
    async def test_a_device_that_was_away_gets_its_call(self, home, cellar, shut):
        home.put(MAINS, "unavailable")
        await home.start_with(
            script={"shut": {"sequence": [SHUT]}},
            scene=[{"name": "Dry", "entities": {MAINS: "off"}}],
            policies=WET | {"on_violation": [shut, tell("leak"), {"delay": 3600}]},
        )
        await cellar.set(LEAK, "on", then=10)
        assert cellar.messages == ["leak"]
        await cellar.set(MAINS, "on", then=0.5)
        assert (cellar.state(MAINS), cellar.messages) == ("off", ["leak"])
        assert (cellar.told, cellar.repairs) == ([("postponed", "unavailable")], [])

    async def test_only_the_last_state_is_sent_and_only_to_it(self, home, cellar):
        home.put(SIREN, "unavailable")
        both = {"action": "switch.turn_off", "target": {"entity_id": [MAINS, SIREN]}}
        await home.start_with(policies=WET | {"on_violation": [SOUND, both]})
        await cellar.set(LEAK, "on")
        cellar.calls.clear()
        await cellar.set(SIREN, "on")
        assert cellar.calls == [("switch.turn_off", SIREN)]

    async def test_one_that_stays_away_is_a_repair_if_critical(self, home, cellar):
        home.put(MAINS, "unavailable")
        await home.start_with(policies=WET | CRITICAL | {"on_violation": SHUT})
        await cellar.set(LEAK, "on", then=61)
        assert "Mains cannot" in home.repair_text("response_failed_leak.on_violation")
        await cellar.set(MAINS, "on")
        assert (cellar.state(MAINS), cellar.repairs) == ("off", [])

    async def test_old_news_is_not_retried(self, home, cellar):
        home.put(SIREN, "unavailable")
        cellar.failures = 1
        await home.start_with(policies=WET | {"on_violation": [SOUND, tell("leak")]})
        await cellar.set(LEAK, "on", then=1)
        await cellar.set(LEAK, "off")
        await cellar.set(SIREN, "off", then=60)
        assert (cellar.state(SIREN), cellar.messages) == ("off", [])
        assert cellar.told[-1] == ("skipped", "outdated")

    async def test_a_failure_goes_on_from_its_step(self, home, cellar):
        cellar.failures, home.expects_errors = 2, True
        steps = [
            {"variables": {"was": f"{{{{ states('{MAINS}') }}}}"}},
            {
                "if": f"{{{{ is_state('{MAINS}', 'on') }}}}",
                "then": [SHUT, tell("{{ was }}")],
            },
            SOUND,
        ]
        await home.start_with(policies=WET | {"on_violation": steps})
        await cellar.set(LEAK, "on")
        assert cellar.repairs == ["response_failed_leak.on_violation"]
        await cellar.run(10)
        assert cellar.calls == [("switch.turn_off", MAINS), ("switch.turn_on", SIREN)]
        assert (cellar.messages, cellar.repairs) == (["on"], [])
        assert cellar.told == [("postponed", "error")]

    async def test_one_that_may_fail_is_retried_by_itself(self, home, cellar):
        cellar.failures = 2
        steps = [tell("leak") | {"continue_on_error": True}, SHUT]
        await home.start_with(policies=WET | {"on_violation": steps})
        await cellar.set(LEAK, "on", then=1)
        assert (cellar.state(MAINS), cellar.repairs) == ("off", [])
        await cellar.run(11)
        assert (cellar.messages, len(cellar.calls)) == (["leak"], 1)

    async def test_a_mended_step_is_tried_at_once(self, home, cellar):
        await home.start_with(
            policies=WET | {"on_violation": [tell("a"), {"action": "switch.shut"}]}
        )
        await cellar.set(LEAK, "on", then=1)
        mended = WET | {"on_violation": [tell("a"), SHUT]}
        await home.reload(json.dumps({"house_rules": {"policies": mended}}))
        await cellar.run(0.25)
        assert (cellar.state(MAINS), cellar.messages) == ("off", ["a"])

    async def test_resolve_waits_for_its_device(self, home, cellar):
        home.put(MAINS, "off")
        home.put(LEAK, "on")
        await home.start_with(
            automation("Water", "sensor.dawn on", OPEN),
            policies=FLOWING | {"resolve": "priority", "for": 5},
        )
        await cellar.set("sensor.dawn", "on", then=2)
        await cellar.set(MAINS, "unavailable", then=10)
        await cellar.set(MAINS, "on")
        assert cellar.state(MAINS) == "off"

    async def test_a_renamed_entity_keeps_its_order(self, home, cellar):
        policy = {
            "id": "leak",
            "forall": {"sensor": {"domain": "binary_sensor"}},
            "never": "sensor.state == 'on'",
            "on_violation": [{"delay": 30}, SOUND],
            "on_restore": HUSH,
        }
        await home.start_with(policies=policy)
        await cellar.set(LEAK, "on", then=1)
        er.async_get(home.hass).async_update_entity(LEAK, new_entity_id=f"{LEAK}_2")
        home.hass.states.async_remove(LEAK)
        await cellar.set(f"{LEAK}_2", "on")
        await cellar.set(f"{LEAK}_2", "off", then=60)
        assert cellar.calls == [("switch.turn_off", SIREN)]


class TestRestarts:
    @pytest.fixture(params=["reload", "restart", "crash"])
    def interrupt(self, request, home, cellar, hass_storage):
        return {
            "reload": home.restart_entry,
            "restart": home.reboot,
            "crash": lambda: cellar.crash(hass_storage),
        }[request.param]

    async def test_it_goes_on_where_it_was(self, home, cellar, interrupt):
        each = [tell("{{ repeat.item }} {{ was }}"), {"delay": 20}]
        steps = [
            {"variables": {"was": f"{{{{ states('{MAINS}') }}}}"}},
            SHUT,
            {"repeat": {"for_each": ["a", "b", "c"], "sequence": each}},
        ]
        await home.start_with(policies=WET | {"on_violation": steps})
        await cellar.set(LEAK, "on", then=30)
        await interrupt()
        await cellar.run(9)
        assert cellar.messages == ["a on", "b on"]
        await cellar.run(25)
        await interrupt()
        await cellar.run(90)
        assert (cellar.messages, len(cellar.calls)) == (["a on", "b on", "c on"], 1)

    async def test_on_restore_waits_on_for_its_device(self, home, cellar, interrupt):
        responses = {"on_violation": SOUND, "on_restore": [HUSH, tell("dry")]}
        await home.start_with(policies=WET | responses)
        await cellar.set(LEAK, "on")
        await cellar.set(SIREN, "unavailable")
        await cellar.set(LEAK, "off")
        await interrupt()
        await cellar.set(SIREN, "on")
        assert (cellar.state(SIREN), cellar.messages) == ("off", ["dry"])

    async def test_what_has_ended_meanwhile_only_finishes_with_its_devices(
        self, home, cellar
    ):
        steps = [SOUND, {"delay": 30}, tell("still wet"), HUSH]
        await home.start_with(policies=WET | {"on_violation": steps})
        await cellar.set(LEAK, "on")
        await home.reboot(lambda: home.put(LEAK, "off"))
        await cellar.run(30)
        assert (cellar.state(SIREN), cellar.messages) == ("off", [])

    async def test_a_crash_that_loses_the_episode_repeats_nothing(
        self, home, cellar, hass_storage
    ):
        await home.start_with(policies=WET | {"on_violation": tell("leak")})
        await cellar.set(LEAK, "on", then=1)
        await cellar.crash(hass_storage, **{EPISODES: None})
        await cellar.run(90)
        assert cellar.messages == ["leak"]

    async def test_a_crash_that_loses_the_response_makes_it(
        self, home, cellar, hass_storage
    ):
        await home.start_with(policies=WET | {"on_violation": tell("leak")})
        await cellar.run(1)
        before, cellar.failures = deepcopy(hass_storage.get(RESPONSES)), 1
        await cellar.set(LEAK, "on", then=3)
        await cellar.crash(hass_storage, **{RESPONSES: before})
        await cellar.run(90)
        assert cellar.messages == ["leak"]

    @pytest.mark.parametrize(("state", "more"), [("off", []), ("on", ["leak"])])
    async def test_a_crash_that_loses_the_end(
        self, home, cellar, hass_storage, state, more
    ):
        responses = {"on_violation": tell("leak"), "on_restore": tell("dry")}
        await home.start_with(policies=WET | responses)
        await cellar.set(LEAK, "on")
        while_open = deepcopy(hass_storage[EPISODES])
        await cellar.set(LEAK, "off", then=1)
        await cellar.crash(
            hass_storage, lambda: home.put(LEAK, state), **{EPISODES: while_open}
        )
        await cellar.run(90)
        assert cellar.messages == ["leak", "dry", *more]

    async def test_an_upgrade_repeats_nothing(self, home, cellar, hass_storage):
        await home.start_with(policies=WET | {"on_violation": tell("leak")})
        await cellar.set(LEAK, "on")
        await home.reboot(lambda: hass_storage.pop(RESPONSES, None))
        await cellar.run(90)
        assert cellar.messages == ["leak"]

    async def test_what_is_over_is_not_stored_for_long(
        self, home, cellar, hass_storage
    ):
        await home.start_with(policies=WET | {"on_violation": tell("leak")})
        await cellar.set(LEAK, "on")
        await cellar.run(1900, step=100)
        await home.reboot()
        await cellar.run(90)
        assert hass_storage[RESPONSES]["data"]["responses"] == []
        assert cellar.messages == ["leak"]


def keep(state, delay=15, **more):
    """Return a policy that keeps the mains in a state."""
    response = OPEN if state == "on" else SHUT
    never = f"not is_state('{MAINS}', '{state}')"
    return {
        "id": f"keep_{state}",
        "never": never,
        "for": delay,
        "on_violation": response,
        **more,
    }


class TestFights:
    @pytest.mark.parametrize("pace", ["instant", "late"])
    @pytest.mark.parametrize("delay", [0, 15, 600])
    @pytest.mark.parametrize(
        ("on", "off", "state"),
        [
            ("warning", "warning", None),
            ("critical", "critical", None),
            ("critical", "warning", "on"),
            ("warning", "critical", "off"),
        ],
    )
    async def test_opposing_responses_stop(
        self, home, cellar, pace, delay, on, off, state
    ):
        cellar.pace = pace
        policies = [keep("on", delay, severity=on), keep("off", delay, severity=off)]
        await home.start_with(policies=policies)
        await cellar.run(20 * (delay + 8), step=max(delay / 5, 1))
        assert len(cellar.calls) <= 8
        assert state in (None, cellar.state(MAINS))
        assert cellar.told == [("skipped", "fight")]
        assert len(cellar.repairs) == 1

    async def test_so_do_those_that_only_a_meter_shows(self, home, cellar):
        home.add("sensor.flow", "5")
        await home.start_with(
            policies=[
                keep("on", never="is_state('sensor.flow', '0')"),
                keep("off", never="is_state('sensor.flow', '5')"),
            ]
        )
        for _ in range(100):
            await cellar.set(
                "sensor.flow", "5" if cellar.state(MAINS) == "on" else "0", then=4
            )
        assert len(cellar.calls) <= 8
        assert cellar.told == [("skipped", "fight")]

    async def test_on_restore_gives_way_to_its_own_on_violation(self, home, cellar):
        await home.start_with(policies=keep("off", on_restore=OPEN))
        await cellar.run(300, step=1)
        assert (cellar.state(MAINS), len(cellar.calls)) == ("off", 7)

    async def test_one_that_gave_way_answers_the_next_cause(self, home, cellar):
        await home.start_with(
            policies=[keep("on"), keep("off", never=FLOWING["never"])]
        )
        await cellar.set(LEAK, "on", then=150)
        await cellar.set(LEAK, "off")
        assert not cellar.repairs
        await cellar.set(LEAK, "on", then=16)
        assert cellar.state(MAINS) == "off"

    async def test_policies_that_take_turns_do_not_fight(self, home, cellar):
        dry = f"is_state('{LEAK}', 'off') and is_state('{MAINS}', 'off')"
        policies = [keep("on", never=dry), keep("off", never=FLOWING["never"])]
        await home.start_with(policies=policies)
        for state in ("on", "off") * 6:
            await cellar.set(LEAK, state, then=20)
        assert (len(cellar.calls), cellar.told) == (12, [])

    async def test_an_automation_with_its_own_reasons_is_always_answered(
        self, home, cellar
    ):
        home.put(MAINS, "off")
        await home.start_with(
            automation("Water", "sensor.soil dry", OPEN), policies=keep("off", 0)
        )
        for state in ("dry", "damp") * 8:
            await cellar.set("sensor.soil", state, then=2)
        assert (home.story, cellar.repairs) == (["started", "restored"] * 8, [])

    async def test_a_critical_response_outlasts_an_automation(self, home, cellar):
        stubborn = automation("Stubborn", f"{MAINS} off", OPEN, mode="queued")
        await home.start_with(stubborn, policies=keep("off", 0, severity="critical"))
        await cellar.run(30)
        await home.hass.services.async_call(
            "automation", "turn_off", {"entity_id": "all"}
        )
        await cellar.run(60)
        assert (cellar.state(MAINS), cellar.repairs) == ("off", [])

    async def test_a_fight_leaves_other_bindings_alone(self, home, cellar):
        policy = {
            "id": "off",
            "forall": {"it": {"domain": "switch"}},
            "never": "it.state == 'on'",
            "on_violation": step("switch.turn_off {{it}}"),
        }
        stubborn = automation("Stubborn", f"{MAINS} off", OPEN, mode="queued")
        await home.start_with(stubborn, policies=policy)
        await cellar.run(30)
        await cellar.set(SIREN, "on")
        assert (cellar.state(MAINS), cellar.state(SIREN)) == ("on", "off")
