"""Policies with a mean, a total or the like, in a running Home Assistant."""

from datetime import UTC, datetime

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)

HOUR = 3600
PUMP, CO2, DOOR = "switch.pump", "sensor.co2", "binary_sensor.door"
RUNS = f"is_state('{PUMP}', 'on')"
AIR = {"forall": {"s": {"device_class": "carbon_dioxide"}}}
MEAN = AIR | {"always": {"mean": "s.value", "within": "20 min", "at_most": 1000}}
DAILY = {"always": {"total_time": RUNS, "within": "24h", "at_most": "2h"}}
CYCLES = {"always": {"starts": RUNS, "within": "1h", "at_most": 2}}
EMPTIED = {
    "never": {"after": f"not {RUNS}", "until": f"is_state('{DOOR}', 'on')"},
    "for": "30 min",
}


def config(policy):
    return str({"house_rules": {"policies": [{"id": "p"} | policy]}})


def furnish(home, pump="off"):
    home.add(PUMP, pump)
    home.add(DOOR, "off")
    home.add(CO2, "800", device_class="carbon_dioxide", unit_of_measurement="ppm")


async def start(home, policy, pump="off"):
    furnish(home, pump)
    await home.start(config(policy))


def began(home):
    """Return the seconds from the test's start to that of the only episode."""
    (event,) = home.events
    return (datetime.fromisoformat(event["start"]) - NOON).total_seconds()


def message(home):
    (violation,) = home.sensor("p").attributes["violations"]
    return violation["message"]


async def test_a_mean_crosses_its_limit_between_changes(home):
    await start(home, MEAN)
    await home.wait(1190)
    assert home.sensor("p").state == "unknown"
    await home.wait(20)
    assert home.sensor("p").state == "off"
    await home.set(CO2, "1600")
    raised = (dt_util.utcnow() - NOON).total_seconds()
    await home.wait(360)
    assert began(home) == pytest.approx(raised + 300, abs=0.5)
    assert message(home) == (
        "The mean of Co2 in the last 20 minutes is 1040.08 ppm (limit: 1000 ppm)"
    )


async def test_a_message_has_the_value_as_it_is_now(home):
    words = "{{ measured }}, which is {{ measured.value - measured.limit > 600 }}"
    await start(home, DAILY | {"message": words}, pump="on")
    await home.wait(2 * HOUR + 1)
    assert message(home) == "2 h, which is False"
    await home.wait(HOUR / 2 + 5)
    assert message(home) == "2 h 30 min, which is True"
    assert "2 h 30 min" in home.repair_text(*home.repairs)


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        (
            {"total_time": RUNS, "within": "today", "at_most": 30},
            "Pump has been on for 1 min today (limit: 30 s)",
        ),
        (
            {"starts": RUNS, "within": "2 days", "at_most": 0},
            "Pump has changed to on once in the last 2 days (limit: 0)",
        ),
        (
            {"change": f"states('{CO2}') | float(0)", "within": 120, "at_most": 50},
            "Co2 has changed by +100 ppm in the last 2 minutes (limit: 50 ppm)",
        ),
        (
            {"max": f"states('{CO2}') | float / 100", "within": "1h", "at_most": 8},
            "The highest value of Co2 in the last hour is 9 (limit: 8)",
        ),
    ],
)
async def test_the_default_message_says_what_was_measured(home, formula, said):
    await start(home, {"always": formula})
    await home.wait(120)
    await home.set(PUMP, "on")
    await home.set(CO2, "900")
    await home.wait(60)
    assert message(home) == said


@pytest.mark.parametrize("crash", [False, True])
async def test_a_total_runs_on_through_a_restart(home, crash):
    await start(home, DAILY, pump="on")
    await home.wait(HOUR + 100)
    await home.restart(crash=crash)
    await home.wait(HOUR)
    assert began(home) == pytest.approx(2 * HOUR, abs=1)


async def test_a_long_outage_is_not_counted_and_not_ruled_out(home):
    await start(home, DAILY)
    await home.wait(24 * HOUR)
    await home.set(PUMP, "on")
    await home.restart(down=1.5 * HOUR)
    assert home.sensor("p").state == "off"
    await home.wait(HOUR)
    assert (home.story, home.sensor("p").state) == ([], "unknown")
    await home.wait(HOUR + 5)
    assert home.story == ["started"]


async def test_dropouts_and_restarts_are_no_starts_and_no_falls(home):
    steady = {"change": f"states('{CO2}') | float(0)", "within": 600}
    never = {"starts": RUNS, "within": "1h", "at_most": 0}
    await start(
        home, {"always": [steady | {"at_least": -5, "at_most": 5}, never]}, "on"
    )
    await home.wait(HOUR)
    await home.drop_out(PUMP, CO2, seconds=200)
    await home.restart()
    await home.wait(HOUR)
    assert (home.story, home.sensor("p").state) == ([], "off")


async def test_an_episode_stays_open_until_its_window_can_tell(home):
    await start(home, MEAN)
    await home.set(CO2, "1500")
    await home.wait(1300)
    await home.set(CO2, "unavailable")
    await home.wait(HOUR)
    await home.set(CO2, "500")
    await home.wait(1100)
    assert home.story == ["started"]
    await home.wait(200)
    assert home.story == ["started", "restored"]


async def test_the_past_follows_an_edited_limit_and_a_renamed_sensor(home):
    await start(home, MEAN)
    await home.wait(1300)
    er.async_get(home.hass).async_update_entity(CO2, new_entity_id="sensor.air")
    attributes = home.hass.states.get(CO2).attributes
    home.hass.states.async_remove(CO2)
    home.hass.states.async_set("sensor.air", "800", attributes)
    await home.wait(1)
    assert home.sensor("p").state == "off"
    stricter = {"mean": "s.value", "within": "10 min", "at_most": 700}
    await home.reload(config(AIR | {"always": stricter}))
    assert home.events[0]["binding"] == {"s": "sensor.air"}


@pytest.mark.parametrize("crash", [False, True])
async def test_what_must_follow_is_still_awaited_after_a_restart(home, crash):
    await start(home, EMPTIED, pump="on")
    await home.set(PUMP, "off")
    await home.wait(60)
    await home.set(PUMP, "on")
    await home.wait(60)
    await home.restart(crash=crash)
    await home.wait(1800)
    assert began(home) == pytest.approx(1800, abs=1)
    await home.set(DOOR, "on")
    await home.set(DOOR, "off")
    assert home.story == ["started", "restored"]


async def allows(home, action):
    answer = await home.act("allows", action=action, target={"entity_id": PUMP})
    return answer["allowed"]


async def test_the_guard_refuses_one_start_too_many(home):
    await start(home, CYCLES)
    for _ in range(2):
        assert await allows(home, "switch.turn_on")
        await home.set(PUMP, "on")
        await home.set(PUMP, "off")
    assert not await allows(home, "switch.turn_on")
    await home.wait(HOUR + 1)
    assert await allows(home, "switch.turn_on")
    assert home.story == []


async def test_the_guard_refuses_to_add_to_a_total_that_is_spent(home):
    await start(home, DAILY, pump="on")
    await home.wait(2 * HOUR + 60)
    assert await allows(home, "switch.turn_off")
    await home.set(PUMP, "off")
    assert not await allows(home, "switch.turn_on")


async def test_what_traces_are_stored_under_does_not_change(home):
    await start(home, MEAN)
    await home.set(CO2, "900")
    await home.wait(1300)
    await home.wait(HOUR)
    await home.reboot()
    (history,) = home.storage["house_rules.windows"]["data"]["policies"]["p"][
        "histories"
    ]
    assert (history["test"], history["span"]) == ("9c5d15c3f3004133", 1200)
    assert home.sensor("p").state == "off"


async def test_damaged_traces_are_set_aside_and_nothing_is_claimed(home):
    await start(home, MEAN)
    await home.wait(1300)

    home.expects_errors = True

    def damage():
        stored = home.storage["house_rules.windows"]["data"]["policies"]["p"]
        stored["histories"][0]["traces"][0][5][1] = "AAAA"

    await home.reboot(damage)
    assert home.sensor("p").state == "unknown"
    assert "damaged_house_rules.windows" in home.repairs


async def test_a_default_in_an_untranslated_template_fills_no_gap(home):
    opaque = f"[states('{CO2}') | float(0)] | statistical_mode"
    await start(home, {"always": {"min": opaque, "within": 600, "at_least": 500}})
    await home.wait(700)
    assert home.sensor("p").state == "off"
    await home.set(CO2, "unavailable")
    await home.pass_time(200)
    assert (home.story, home.sensor("p").state) == ([], "unknown")
    await home.set(CO2, "400")
    await home.wait(1)
    assert home.story == ["started"]


async def test_dropouts_can_be_counted_and_a_restart_is_none(home):
    flaky = {"starts": f"not has_value('{CO2}')", "within": "today", "at_most": 1}
    await start(home, {"always": flaky})
    await home.drop_out(CO2, seconds=5)
    await home.restart()
    await home.wait(120)
    assert home.story == []
    await home.drop_out(CO2, seconds=5)
    assert home.story == ["started"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("reading", "state"),
    [
        ("s.value", "unknown"),
        (f"states('{CO2}') | float(0)", "unknown"),
        ("s.value / (1000 if s.unit == 'ppb' else 1)", "off"),
    ],
)
async def test_another_unit_is_no_change_of_the_reading(home, reading, state, restart):
    steady = {"change": reading, "within": "20 min", "at_most": 50}
    await start(home, AIR | {"always": steady})
    await home.wait(1300)

    def convert():
        home.put(
            CO2, "800000", device_class="carbon_dioxide", unit_of_measurement="ppb"
        )

    if restart:
        await home.reboot(convert)
    else:
        convert()
    await home.wait(120)
    assert (home.story, home.sensor("p").state) == ([], state)
    await home.wait(1200)
    assert (home.story, home.sensor("p").state) == ([], "off")


async def test_responses_can_say_what_was_measured(home):
    calls = home.add_phone()
    words = "{{ measured }} of {{ measured.limit }}"
    tell = [{"action": "notify.phone", "data": {"message": words}}]
    peak = {"max": "s.value", "within": 600, "at_most": 1000}
    await start(home, AIR | {"always": peak, "on_violation": tell, "on_restore": tell})
    assert not home.repairs
    await home.set(CO2, "1500")
    await home.wait(10)
    await home.set(CO2, "700")
    await home.pass_time(700)
    said = [call.data["message"] for call in calls]
    assert said == ["1500 ppm of 1000", "700 ppm of 1000"]


async def test_a_sum_whose_members_change_their_unit_begins_again(home):
    total = {"sum": AIR["forall"], "of": "s.value"}
    await start(home, {"always": {"change": total, "within": 600, "at_most": 50}})
    await home.wait(700)
    home.put(CO2, "800000", device_class="carbon_dioxide", unit_of_measurement="ppb")
    await home.wait(1)
    assert (home.story, home.sensor("p").state) == ([], "unknown")
