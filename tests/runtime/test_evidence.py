"""Findings weighed against what a real recorder wrote while real automations ran."""

import csv
import json
from collections import Counter
from random import Random

import pytest
from homeassistant.components.recorder import get_instance
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.helpers import issue_registry as ir
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import async_capture_events
from pytest_homeassistant_custom_component.components.recorder.common import (
    async_wait_recording_done,
)

from custom_components.house_rules.cli import main
from custom_components.house_rules.runtime.conflicts.recorded_evidence import DELAY

from .devices import Devices, automation

HOUR, DAY = 3600, 86400
DOOR, MOTION, HEAT = "binary_sensor.door", "binary_sensor.motion", "sensor.heat"
ECO, GUEST, AWAY = "switch.eco", "switch.guest", "switch.away"


def when(entity_id, state="on"):
    return {"condition": "state", "entity_id": entity_id, "state": state}


def above(limit, **more):
    return {"trigger": "numeric_state", "entity_id": HEAT, "above": limit, **more}


def race(name, trigger, first=None, second=None, other_trigger=None):
    return [
        automation(
            f"{name} on", trigger, f"light.turn_on light.{name}", conditions=first or []
        ),
        automation(
            f"{name} off",
            other_trigger or trigger,
            f"light.turn_off light.{name}",
            conditions=second or [],
        ),
    ]


HALL = race("hall", f"{DOOR} on", second=when(ECO))
JUMP = race("heat", above(25), other_trigger=above(30))
APART = race("porch", f"{MOTION} on", when(GUEST), when(AWAY))


@pytest.fixture
def persistent_database():
    return True


class Recorded:
    """A home whose automations run and are recorded before House Rules is set up."""

    def __init__(self, home, database, capsys):
        self.home, self.hass, self.database = home, home.hass, database
        self.devices, self._capsys = Devices(home, "instant"), capsys

    async def run(self, automations):
        for entity_id in (DOOR, MOTION, ECO, GUEST, AWAY):
            self.home.add(entity_id, "off")
        self.home.add(HEAT, "20")
        for name in {each["id"].partition("_")[0] for each in automations}:
            self.home.add(f"light.{name}", "off")
        core = {"time_zone": "Europe/Berlin", "latitude": 52.5, "longitude": 13.4}
        await self.hass.config.async_update(**core, elevation=0)
        self.config = {"homeassistant": core, "automation": automations}
        self.home.write(json.dumps(self.config))
        assert await async_setup_component(self.hass, "automation", self.config)
        await self.home.wait(1)

    async def pulse(self, entity_id):
        await self.home.set(entity_id, "on")
        await self.home.wait(30)
        await self.home.set(entity_id, "off")

    async def switch(self, entity_id, state):
        data = {"entity_id": entity_id}
        await self.hass.services.async_call("automation", f"turn_{state}", data, True)

    async def add_house_rules(self):
        await self.home.start(json.dumps({"house_rules": {}} | self.config))

    async def let_it_look(self, seconds=DELAY):
        await async_wait_recording_done(self.hass)
        await self.home.wait(seconds + 1)
        await self.hass.async_block_till_done(wait_background_tasks=True)

    @property
    def live(self):
        report = self.home.entry.runtime_data.conflicts.report
        return by_name(report.as_dict(everything=True))

    async def check(self, history=None):
        await async_wait_recording_done(self.hass)
        command = ["check", self.hass.config.config_dir, "--all", "--format", "json"]
        command += ["--solver", "sat", "--history", str(history or self.database)]
        await self.hass.async_add_executor_job(main, command)
        return by_name(json.loads(self._capsys.readouterr().out))


def by_name(report):
    return {f["automations"][0].partition("_")[0]: f for f in report["findings"]}


def certainties(findings):
    return {name: finding["certainty"] for name, finding in findings.items()}


@pytest.fixture
async def recorded(recorder_mock, home, recorder_db_url, capsys):  # noqa: ARG001
    yield Recorded(home, recorder_db_url.removeprefix("sqlite:///"), capsys)
    everything = {"entity_id": "all"}
    await home.hass.services.async_call("automation", "turn_off", everything, True)


async def live_a_week(recorded):
    """From Wednesday at 13:00. The door opens in eco mode four times that count."""
    home = recorded.home
    for day in range(7):
        for mode in (GUEST, AWAY):
            await home.set(mode, "on")
            for _ in range(2):
                await home.wait(3 * HOUR)
                await recorded.pulse(MOTION)
            await home.wait(HOUR)
            await home.set(mode, "off")
            await home.wait(600)
        await home.set(ECO, "off" if day in (1, 4) else "on")
        await recorded.switch("automation.hall_off", "off" if day == 2 else "on")
        await home.wait(1)
        await home.set(DOOR, "on")
        await home.wait(10)
        await home.set(DOOR, "on", battery=day)
        await home.set(DOOR, "off")
        for degrees in (26, 31, 20):
            await home.set(HEAT, str(degrees))
        home.freezer.move_to(f"2026-03-{5 + day:02} 12:00:00+00:00")


async def test_one_finding_is_confirmed_one_shown_and_one_hidden(recorded):
    home = recorded.home
    await recorded.run([*HALL, *JUMP, *APART])
    await live_a_week(recorded)
    await recorded.switch("automation.heat_off", "off")
    await home.set(HEAT, "35")
    await recorded.switch("automation.heat_off", "on")

    await recorded.add_house_rules()
    assert certainties(recorded.live) == {
        "hall": "certain",
        "heat": "possible",
        "porch": "certain",
    }
    await recorded.let_it_look()
    for findings in (recorded.live, await recorded.check()):
        assert certainties(findings) == {
            "hall": "confirmed",
            "heat": "certain",
            "porch": "possible",
        }
        hall = findings["hall"]
        assert (hall["seen"], hall["last_seen"][:16]) == (4, "2026-03-11T02:22")
        assert hall["history"] == (
            "This happened 4 times in the last 8 days, "
            "most recently on Wednesday at 03:22."
        )
        assert "which did happen here once" in findings["heat"]["history"]
        assert "no fault" not in findings["heat"]["summary"]
        assert "happened 28 times" in findings["porch"]["history"]

    repair = f"conflict_{hall['id']}"
    assert {*home.repairs} == {repair, f"conflict_{findings['heat']['id']}"}
    assert "happened 4 times" in home.repair_text(repair)

    before = recorded.live
    await home.restart_entry()
    assert recorded.live == before
    await recorded.let_it_look(30 * DAY)  # All that it saw is now too old to be read.
    assert certainties(recorded.live) == certainties(before)


async def test_a_new_count_leaves_an_ignore_alone_and_counts_nothing_twice(recorded):
    home = recorded.home
    await recorded.run(HALL)
    await home.set(ECO, "on")
    await recorded.add_house_rules()
    await recorded.pulse(DOOR)
    await recorded.let_it_look()
    assert recorded.live["hall"]["seen"] == 1
    (repair,) = home.repairs
    ir.async_ignore_issue(home.hass, "house_rules", repair, ignore=True)
    for _ in range(2):
        await home.wait(HOUR)
        await recorded.pulse(DOOR)
    await recorded.let_it_look(DAY)
    assert recorded.live["hall"]["seen"] == 3
    assert "3 times" in home.repair_text(repair)
    assert home.repairs[repair].dismissed_version
    assert len(home.conflicts) == 1


async def test_what_an_automation_did_before_an_edit_does_not_count(recorded):
    home, agreeing = recorded.home, json.dumps(HALL).replace("turn_off", "turn_on")
    await recorded.run(json.loads(agreeing))
    await recorded.add_house_rules()
    await home.set(ECO, "on")
    await recorded.pulse(DOOR)
    await home.reload(json.dumps(recorded.config | {"automation": HALL}), "automation")
    await home.wait(2)
    await recorded.let_it_look()
    for findings in (recorded.live, await recorded.check()):
        assert certainties(findings) == {"hall": "certain"}


@pytest.mark.parametrize(
    ("recorder_config", "history"),
    [
        ({"exclude": {"entities": [ECO]}}, "This happened once"),
        ({"exclude": {"domains": ["automation"]}}, "This would have happened once"),
    ],
)
async def test_runs_make_up_for_excluded_states_and_the_other_way_round(
    recorded, history
):
    await recorded.run(HALL)
    await recorded.home.set(ECO, "on")
    await recorded.pulse(DOOR)
    await recorded.add_house_rules()
    await recorded.let_it_look()
    assert recorded.live["hall"]["history"].startswith(history)


async def test_a_database_that_fails_leaves_the_findings_as_they_are(recorded, caplog):
    def spoil():
        with recorder.engine.begin() as db:
            db.exec_driver_sql("DROP TABLE recorder_runs")

    await recorded.run(HALL)
    await recorded.add_house_rules()
    recorder = get_instance(recorded.hass)
    await async_wait_recording_done(recorded.hass)
    await recorder.async_add_executor_job(spoil)
    await recorded.let_it_look()
    assert "shown without their history" in caplog.text
    assert certainties(recorded.live) == {"hall": "certain"}


TRIGGERS = {
    "edge": f"{DOOR} on",
    "bare": {"trigger": "state", "entity_id": DOOR},
    "held": {"trigger": "state", "entity_id": DOOR, "to": "on", "for": 339},
    "limit": above(25),
    "lasting": above(25, **{"for": 339}),
    "pattern": {"trigger": "time_pattern", "minutes": "/20"},
    "time": {"trigger": "time", "at": "15:00:00"},
    "dusk": {"trigger": "sun", "event": "sunset", "offset": "-03:50:29"},
    "template": {
        "trigger": "template",
        "value_template": f"{{{{ is_state('{DOOR}', 'on') "
        f"and is_state('{GUEST}', 'on') }}}}",
    },
    "event": {"trigger": "event", "event_type": "bell", "event_data": {"long": True}},
}


@pytest.mark.parametrize("seed", range(2))
async def test_counts_are_what_home_assistant_did(recorded, tmp_path, seed):
    home, random, calls = recorded.home, Random(seed), recorded.devices.calls
    changes = async_capture_events(home.hass, EVENT_STATE_CHANGED)
    pairs = (race(name, each, second=when(ECO)) for name, each in TRIGGERS.items())
    await recorded.run([each for pair in pairs for each in pair])
    happened = Counter()

    def count():
        done = {entity_id for action, entity_id in calls if action == "light.turn_on"}
        undone = {entity_id for action, entity_id in calls if action != "light.turn_on"}
        happened.update(each.removeprefix("light.") for each in done & undone)
        calls.clear()

    for _ in range(70):
        await home.wait(20)
        match random.choice("dddhhheeegbas"):
            case "d":
                state = random.choice(["on", "on", "off", "unavailable"])
                home.put(DOOR, state, battery=random.randrange(2))
            case "h":
                home.put(HEAT, random.choice(["20", "26", "28", "unknown"]))
            case "e":
                home.put(ECO, random.choice(["on", "on", "off"]))
            case "g":
                home.put(GUEST, random.choice(["on", "off"]))
            case "b" | "a":
                home.hass.bus.async_fire("bell", {"long": random.random() < 0.7})
            case "s":
                await recorded.switch(
                    "automation.edge_on", random.choice(["on", "off"])
                )
        await home.wait(0)
        count()
        await home.wait(100)  # Timers ring only now, so all are set for about now.
        count()

    assert len(happened) > len(TRIGGERS) / 2
    exported = tmp_path / "history.csv"
    with exported.open("w") as file:
        states = (event.data["new_state"] for event in changes)
        csv.writer(file).writerows(
            [
                ("entity_id", "state", "last_changed"),
                *((s.entity_id, s.state, s.last_updated.isoformat()) for s in states),
            ]
        )
    for history, invisible in [(None, {}), (exported, {"event": 0})]:
        findings = await recorded.check(history)
        counts = {name: finding["seen"] for name, finding in findings.items()}
        assert counts == {name: happened[name] for name in TRIGGERS} | invisible


async def test_a_joint_violation_counts_only_if_both_automations_did_it(recorded):
    home, both = (
        recorded.home,
        f"is_state('light.hall', 'on') and is_state('{ECO}', 'on')",
    )
    await recorded.run(
        [
            automation(
                "hall",
                f"{DOOR} on",
                "light.turn_on light.hall",
                conditions=when(ECO, "off"),
            ),
            automation("eco", f"{MOTION} on", f"switch.turn_on {ECO}"),
        ]
    )
    recorded.config["house_rules"] = {"policies": [{"id": "thrift", "never": both}]}
    for by_hand in (False, True, False):
        await (home.set("light.hall", "on") if by_hand else recorded.pulse(DOOR))
        await home.wait(HOUR)
        await recorded.pulse(MOTION)
        await home.set(ECO, "off")
        await home.set("light.hall", "off")
        await home.wait(HOUR)
    await recorded.add_house_rules()
    await recorded.let_it_look()
    found = recorded.live["hall"]
    assert (found["kind"], found["seen"]) == ("joint_violation", 2)
