"""Starters offline: their settings, their mistakes, and what analysis makes of them."""

import json
import re
from pathlib import Path

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.cli import main
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.compiler.policies.starters import catalogue
from custom_components.house_rules.logic.formula import Opaque
from custom_components.house_rules.logic.policy import nodes_of
from custom_components.house_rules.model.inventory import Inventory
from tests.folders import write_folder

#: Each entity's device class and area.
HOME = {
    "alarm_control_panel.house": (None, "hall"),
    "binary_sensor.den_window": ("window", "den"),
    "binary_sensor.den_presence": ("occupancy", "den"),
    "binary_sensor.hall_motion": ("motion", "hall"),
    "binary_sensor.leak": ("moisture", "hall"),
    "binary_sensor.smoke": ("smoke", "hall"),
    "climate.radiator": (None, "den"),
    "climate.split": (None, "den"),
    "cover.curtain": ("curtain", "den"),
    "cover.garage": ("garage", None),
    "device_tracker.ann": (None, None),
    "input_select.mode": (None, None),
    "light.den": (None, "den"),
    "light.hall": (None, "hall"),
    "light.porch": (None, None),
    "lock.front": (None, "hall"),
    "media_player.beamer": ("projector", "den"),
    "person.ann": (None, None),
    "person.bob": (None, None),
    "sensor.co2": ("carbon_dioxide", "den"),
    "sensor.kettle": ("power", "hall"),
    "sensor.remote": ("battery", "den"),
    "siren.hall": (None, "hall"),
    "switch.kettle": ("outlet", "hall"),
    "valve.main": ("water", "hall"),
}


def rule(key, trigger, *steps):
    if isinstance(trigger, str):
        entity_id, state = trigger.split()
        trigger = {"trigger": "state", "entity_id": entity_id, "to": state}
    actions = [
        {
            "action": action,
            "entity_id": entity_id,
            "data": dict(d.split("=") for d in data),
        }
        for action, entity_id, *data in map(str.split, steps)
    ]
    return {"id": key, "triggers": [trigger], "actions": actions}


def at(time):
    return {"trigger": "time", "at": time}


EVERYDAY = [
    rule("hall_on", "binary_sensor.hall_motion on", "light.turn_on light.hall"),
    rule("hall_off", "binary_sensor.hall_motion off", "light.turn_off light.hall"),
    rule("den_on", "binary_sensor.den_presence on", "light.turn_on light.den"),
    rule("den_off", "binary_sensor.den_presence off", "light.turn_off light.den"),
    rule("porch", {"trigger": "sun", "event": "sunset"}, "light.turn_on light.porch"),
    rule("night", at("23:00:00"), "lock.lock lock.front", "light.turn_off light.porch"),
    rule("tea", at("07:00:00"), "switch.turn_on switch.kettle"),
    rule("curtain", at("08:00:00"), "cover.open_cover cover.curtain"),
    rule(
        "warm", at("06:00:00"), "climate.set_hvac_mode climate.radiator hvac_mode=heat"
    ),
    rule("air", "binary_sensor.den_window on", "climate.turn_off climate.radiator"),
    rule(
        "arrive",
        "person.ann home",
        "lock.unlock lock.front",
        "alarm_control_panel.alarm_disarm alarm_control_panel.house",
        "cover.open_cover cover.garage",
    ),
    rule(
        "leave",
        "person.ann not_home",
        "lock.lock lock.front",
        "alarm_control_panel.alarm_arm_away alarm_control_panel.house",
    ),
    rule(
        "fire",
        "binary_sensor.smoke on",
        "siren.turn_on siren.hall",
        "lock.unlock lock.front",
    ),
    rule("clear", "binary_sensor.smoke off", "siren.turn_off siren.hall"),
    rule("flood", "binary_sensor.leak on", "valve.close_valve valve.main"),
]


def write_home(folder, configuration, options=(), **stores):
    entities = [
        {"entity_id": key, "original_device_class": device_class, "area_id": area}
        for key, (device_class, area) in HOME.items()
    ]
    entry = {
        "entry_id": "1",
        "domain": "house_rules",
        "options": {"starters": [*options]},
    }
    return write_folder(
        folder,
        configuration,
        core_entity_registry={"entities": entities},
        core_area_registry={"areas": [{"id": "den"}, {"id": "hall"}]},
        core_config_entries={"entries": [entry]},
        **stores,
    )


def run(capsys, *arguments):
    main([*map(str, arguments), "--format", "json"])
    return json.loads(capsys.readouterr().out)


def test_starters_name_nothing_and_are_wholly_understood():
    policy_config = parse_policies([{"starters": [*catalogue()]}], Inventory())
    assert len(policy_config.policies) == len(catalogue())
    assert not any(policy_config.references.values())
    assert not [
        node for node in nodes_of(policy_config.policies) if isinstance(node, Opaque)
    ]


@pytest.mark.parametrize("solver", ["sat", "z3"])
def test_all_at_once_in_an_everyday_home(tmp_path, capsys, solver):
    write_home(tmp_path, json.dumps({"automation": EVERYDAY}), catalogue())
    report = run(capsys, "check", tmp_path, "--solver", solver)
    gaps = [gap["cause"].split("”")[0] for gap in report["coverage"]["gaps"]]
    assert gaps == [
        "The policy “Heating warms the room",
        "The policy “No short cycling",
    ]
    unenforced = [f for f in report["findings"] if f["kind"] == "unenforced"]
    others = [f for f in report["findings"] if f not in unenforced]
    # Nothing answers when Bob leaves last, nor stops the porch light or the split.
    assert {f["policies"][0]: bool(f["fixes"]) for f in unenforced} == {
        "armed_when_away": True,
        "lights_off_when_away": False,
        "locked_when_away": True,
        "window_vs_climate": False,
    }
    # Each does act without looking at a window, a detector or another device.
    assert {f["kind"] for f in others} == {"unguarded"}
    assert {f["policies"][0]: sorted(f["automations"]) for f in others} == {
        "dark_for_projector": ["curtain"],
        "heating_vs_cooling": ["warm"],
        "smoke_unlocks_doors": ["leave", "night"],
        "window_vs_climate": ["warm"],
    }


def test_replay_sees_the_options_and_the_unit_system(tmp_path, capsys):
    history = tmp_path / "history.csv"
    history.write_text(
        "entity_id,state,last_changed,current_temperature\n"
        "climate.radiator,off,2026-01-01T00:00:00.000Z,60\n"
        "climate.radiator,off,2026-01-01T01:00:00.000Z,36\n"
        "climate.radiator,off,2026-01-01T05:00:00.000Z,60\n"
    )
    write_home(tmp_path, "homeassistant: {unit_system: us_customary}", ["frost"])
    (episode,) = run(capsys, "replay", tmp_path, history)["episodes"]
    assert (episode["policy"], episode["start"][11:16]) == ("frost", "01:30")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("frots:", 3, "no starter called 'frots'. Did you mean 'frost'?"),
        ("- frost\n    - nope", 4, "no starter called 'nope'"),
        ("- 5", 2, "by its name, not as '5'"),
        ("frost: 5", 3, "must be a mapping"),
        ("frost:\n      belwo: 3", 4, "the starter frost. Did you mean 'below'?"),
        ("frost:\n      below: 1 or true", 4, "expected a number"),
        ("frost:\n      below: '{{ 1 }}'", 4, "expected a number"),
        ("frost:\n      below: .nan", 4, "expected a number"),
        ("frost:\n      for: soon", 4, "'soon' is not a duration"),
        ("frost:\n      never: true", 4, "'never' is not a key"),
        ("frost:\n      when: 1 +", 4, "not a valid template"),
        ("frost:\n      exclude: {area: attic}", 4, "no area with the id 'attic'"),
        ("frost:\n      exclude: {areas: den}", 4, "expected entities"),
        ("frost:\n      thermometers: mine", 4, "no set called 'mine'"),
        ("frost: {for: 1}\n  policies: {id: frost, always: true}", 3, "Another policy"),
    ],
)
def test_mistakes_have_their_lines(tmp_path, capsys, text, line, cause):
    write_home(tmp_path, f"house_rules:\n  starters:\n    {text}")
    assert main(["check", str(tmp_path)]) == 2
    errors = capsys.readouterr().err
    assert f"configuration.yaml:{line}: error: " in errors
    assert cause in errors


def test_a_bare_name_gives_way_to_settings_and_to_the_users_own_policy():
    written = """
    starters: {frost: {for: 5}, fresh_air: }
    policies: {id: low_battery, always: true, for: 7}
    """
    options = {"starters": ["frost", "fresh_air", "low_battery"]}
    policy_config = parse_policies([options, parse_yaml(written)], Inventory())
    delays = {policy.id: policy.delay for policy in policy_config.policies}
    assert delays == {"frost": 5, "fresh_air": 900, "low_battery": 7}
    assert not policy_config.mistakes


def test_a_secret_that_is_not_at_hand_is_no_mistake(tmp_path):
    write_home(tmp_path, "house_rules: {starters: {frost: {notify: !secret phone}}}")
    assert main(["check", str(tmp_path)]) == 0


def test_the_manual_has_every_starter_with_its_settings():
    page = (Path(__file__).parents[2] / "docs" / "starters.md").read_text()
    for name, starter in catalogue().items():
        (row,) = re.findall(rf"^\| `{name}` (.*)", page, re.MULTILINE)
        assert re.findall(r"`(\w+)`", row) == [*starter.parameters, *starter.sets]
        assert f"| {starter.policy.get('severity', 'warning')} |" in row
