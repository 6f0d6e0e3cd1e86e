"""`--changed` skips only what would pass again, and leaving out changes nothing."""

import json
import os
from collections import Counter
from dataclasses import replace
from datetime import UTC
from random import Random

import pytest

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.scenarios.runner import job
from custom_components.house_rules.scenarios.suite import Suite

from .homes import HALL, MOTION, home, rule, turn, when

SCENARIOS = """
- {name: hall, steps: [{set: {binary_sensor.motion: on}}], expect: {light.hall: on}}
- {name: porch, steps: [{set: {switch.porch: on}}], expect: {light.hall: off}}
"""
EXTRA = turn("fan.a", "on")


def ran(results):
    return [each["name"] for each in results if each["status"] != "skipped"]


@pytest.mark.parametrize(
    ("edited", "affected"),
    [
        ("# A comment\n" + HALL, []),
        (HALL.replace("00:05:00", "00:06:00"), ["hall"]),
        (HALL + rule("new", when("light.hall", "on"), EXTRA), ["hall", "porch"]),
        (HALL + rule("new", when("switch.porch", "on"), EXTRA), ["porch"]),
        (HALL + rule("new", when("switch.attic", "on"), EXTRA), []),
        (HALL + rule("new", "trigger: time, at: '12:00:30'", EXTRA), ["hall", "porch"]),
        (HALL + rule("new", "trigger: time, at: '18:00'", EXTRA), []),
        (HALL + "house_rules: {policies: {id: a, always: true}}", ["hall", "porch"]),
    ],
    ids=range(8),
)
def test_only_what_an_edit_can_affect_runs(write, report, edited, affected):
    folder, file = write(HALL, SCENARIOS)
    assert ran(report(folder, file, "--changed")) == ["hall", "porch"]
    (folder / "configuration.yaml").write_text(edited)
    assert ran(report(folder, file, "--changed")) == affected


def test_an_edited_or_failed_scenario_runs_again(write, report):
    folder, file = write(HALL, SCENARIOS)
    report(folder, file)
    file.write_text("\n\n" + SCENARIOS.replace("hall: off", "hall: on"))
    assert ran(report(folder, file, "--changed")) == ["porch"]
    assert ran(report(folder, file, "--changed")) == ["porch"]


def test_a_new_entity_counts_for_a_template_that_looks_at_all(write, report):
    scenario = "{name: a, expect: states.light | count == 1}"
    folder, file = write(HALL, scenario)
    assert report(folder, file)[0]["status"] == "passed"
    more = rule("new", when("switch.attic", "on"), turn("light.attic", "on"))
    (folder / "configuration.yaml").write_text(HALL + more)
    assert report(folder, file, "--changed")[0]["status"] == "failed"


@pytest.mark.parametrize("damage", [lambda _: [], lambda data: data | {"version": 2}])
def test_a_record_that_cannot_be_trusted_skips_nothing(write, report, tmp_path, damage):
    paths = write(HALL, SCENARIOS)
    report(*paths)
    (record,) = tmp_path.glob("cache/house-rules/*")
    record.write_text(json.dumps(damage(json.loads(record.read_text()))))
    assert ran(report(*paths, "--changed")) == ["hall", "porch"]


def test_the_record_stays_out_of_the_folder(write, command, monkeypatch):
    folder, file = write(HALL, SCENARIOS)
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / ".cache"))
    status, _, err = command(folder, file)
    assert (status, "--cache" in err, (folder / ".cache").exists()) == (0, True, False)


SWITCHES = [f"switch.s{n}" for n in range(8)]
#: Built from pieces, so that a scenario does not name them all.
ENDS = "[" + ", ".join(f"states('switch.s' ~ {n})" for n in range(8)) + "]"


def random_rule(random, key):
    """Return an automation that only ever turns things on, so that no order matters."""
    one, other, n = *random.sample(SWITCHES, 2), random.randrange(3)
    roaming = f"is_state('switch.s' ~ {n}, 'on')"
    triggers = [
        *[when(one, "on")] * 4,
        when(one, "on", "for: 90"),
        when("group.some", "on"),
        f"trigger: event, event_type: e{n}",
        f"trigger: mqtt, topic: t{n}",
        f"trigger: time, at: '{random.choice(['12:00:30', '19:00'])}'",
        f"trigger: template, value_template: \"{{{{ is_state('{one}', 'on') }}}}\"",
        f'trigger: template, value_template: "{{{{ {roaming} }}}}"',
    ]
    actions = [
        *[turn(other, "on")] * 4,
        f"action: switch.turn_on, data: {{entity_id: \"swi{{{{ 'tch.s{n}' }}}}\"}}",
        f"action: \"{{{{ 'scr' ~ 'ipt.p{n}' }}}}\"",
        f"action: script.p{n}",
        f"event: e{n}",
        f"action: mqtt.publish, data: {{topic: t{n}}}",
        "action: scene.turn_on, entity_id: scene.x",
        f"action: automation.trigger, entity_id: automation.r{n}",
    ]
    return rule(key, random.choice(triggers), random.choice(actions))


def random_part(random, name):
    one, other = random.sample(SWITCHES, 2)
    if name == "group":
        return f"group: {{some: [{one}, {other}]}}\n"
    if name == "scene":
        return f"scene: {{name: x, entities: {{{one}: 'on'}}}}\n"
    if name.startswith("p"):
        return f"script {name}: {{{name}: {{sequence: {{{turn(one, 'on')}}}}}}}\n"
    return random_rule(random, name)


def statuses_after_edits(write, report, sandbox, seed):
    """Yield the results of `--changed`. The oracle is the whole home, played anew."""
    random = Random(seed)
    names = [*(f"r{n}" for n in range(9)), "p0", "p1", "p2", "group", "scene"]
    parts = {name: random_part(random, name) for name in names if name != "r8"}
    every = f"action: switch.turn_on, entity_id: {SWITCHES}"
    anchor = rule("anchor", when(MOTION, "on"), every)
    scenarios = [
        {"name": switch, "steps": [{"set": {switch: "on"}}, {"delay": 40}]}
        for switch in random.sample(SWITCHES, 3)
    ]
    folder, file = write("", "")

    def save():
        rules = [parts[name] for name in sorted(parts) if name[0] == "r"]
        rest = "".join(parts[name] for name in sorted(parts) if name[0] != "r")
        (folder / "configuration.yaml").write_text(home(anchor, *rules, more=rest))

    def oracle():
        """Return, for each scenario, how the switches end in the whole home."""
        whole, found = load_folder(folder), []
        for scenario in Suite(file, whole, UTC, ()).scenarios:
            case = replace(scenario.case, observed=(f"{{{{ {ENDS} }}}}",), expect=())
            found.append(sandbox.run(job, whole, case, (), 60).values)
        return found

    def expect(ends):
        for scenario, values in zip(scenarios, ends, strict=True):
            scenario["expect"] = f"[{ENDS}] == {[*values]}"
        file.write_text(json.dumps(scenarios))

    save()
    file.write_text(json.dumps(scenarios))
    expect(before := oracle())
    for edits in range(4):
        after = before
        if edits:
            name = random.choice(names)
            parts[name] = random_part(random, name)
            if name[0] == "r" and random.random() < 0.2:
                del parts[name]
            save()
            after = oracle()
        statuses = [each["status"] for each in report(folder, file, "--changed")]
        failed = [status == "failed" for status in statuses]
        # A home that never settles has no values.
        differ = [old != new or not new for old, new in zip(before, after, strict=True)]
        assert failed == differ, f"seed {seed}"
        yield from statuses if edits else ()


def test_whatever_is_skipped_or_left_out_makes_no_difference(write, report, sandbox):
    counts = Counter()
    for seed in range(int(os.environ.get("HOUSE_RULES_SEEDS", "3"))):
        counts.update(statuses_after_edits(write, report, sandbox, seed))
    print(counts)  # noqa: T201
    assert counts.keys() == {"passed", "failed", "skipped"}
