"""What fits a kind's definition and yet is no fault, next to its twin that is one."""

import json

import pytest
import yaml

from .homes import analyse_text

DOOR = "binary_sensor.door"
LAMP = "light.lamp"
AWAY = "input_boolean.away"
START = {"trigger": "homeassistant", "event": "start"}
DARK_WHEN_AWAY = {
    "id": "dark",
    "never": f"is_state('{AWAY}', 'on') and is_state('{LAMP}', 'on')",
}


def turns(entity, state="on", **more):
    return {"trigger": "state", "entity_id": entity, "to": state, **more}


def at(time):
    return {"trigger": "time", "at": time}


def flags(*names):
    return [f"{{{{ is_state('binary_sensor.{name}', 'on') }}}}" for name in names]


def do(action, entity, **data):
    domain = "" if "." in action else entity.partition(".")[0] + "."
    return {"action": domain + action, "entity_id": entity, "data": data}


def rule(triggers, actions, conditions=()):
    return {"triggers": triggers, "conditions": [*conditions], "actions": actions}


def home(*rules, policies=()):
    automations = [{"id": f"rule{n}", **each} for n, each in enumerate(rules)]
    config = {"automation": automations, "house_rules": {"policies": [*policies]}}
    return yaml.safe_dump(config)


def brightness(meant):
    return home(
        rule(turns(DOOR), do("turn_on", LAMP, brightness=200)),
        rule(turns(DOOR), do("turn_on", LAMP, brightness=204 if meant else 150)),
    )


def announcements(meant):
    player = "media_player.hall"
    say = do("tts.cloud_say", player, message="The door is open")
    loud = do("volume_set", player, volume_level=0.8)
    return home(
        rule(turns(DOOR), [do("volume_set", player, volume_level=0.2), say]),
        rule(turns(DOOR), [loud, say] if meant else [say, loud]),
    )


def restart(meant):
    return home(
        rule([START, turns(DOOR)], do("turn_on", LAMP), flags("dark") * meant),
        rule([START, turns(DOOR, "off")], do("turn_off", LAMP)),
    )


def poll(meant):
    first = {"trigger": "time_pattern", "minutes": "/30"} if meant else at("08:30")
    return home(
        rule(first, do("turn_off", LAMP), flags("film")),
        rule(at("08:30"), do("turn_on", LAMP), flags("school")),
    )


def standing_rule(meant):
    late = {"condition": "time", "after": "23:00"}
    return home(
        rule(turns(DOOR), do("turn_on", LAMP)),
        rule([turns(LAMP), *[at("23:00")] * meant], do("turn_off", LAMP), [late]),
    )


def unrelated_override(meant):
    return home(
        rule(turns(DOOR), do("turn_off", LAMP), flags("auto") * meant),
        rule(turns(LAMP, "off"), do("turn_on", LAMP), flags("alarm", "in_bed")),
    )


def duty_cycle(meant):
    pump = "switch.pump"
    return home(
        rule(turns(pump, **{"for": "00:10:00"}), do("turn_off", pump)),
        rule(turns(pump, "off", **{"for": 3000 if meant else 0}), do("turn_on", pump)),
    )


def mode_is_followed(meant):
    at_home = f"{{{{ is_state('{AWAY}', 'off') }}}}"
    return home(
        rule(turns(DOOR), do("turn_on", LAMP), [at_home]),
        rule(turns("person.ann", "not_home"), do("turn_on", AWAY)),
        *[rule(turns(AWAY), do("turn_off", LAMP))] * meant,
        policies=[DARK_WHEN_AWAY],
    )


def unrelated_sequence(meant):
    many = flags("a", "b", "c", *["d"] * meant)
    return home(
        rule(turns(DOOR), do("turn_on", LAMP), many),
        rule(turns("person.ann", "not_home"), do("turn_on", AWAY)),
        policies=[DARK_WHEN_AWAY],
    )


def partly_guarded(meant):
    sweep = {"trigger": "time_pattern", "minutes": "/10"}
    return home(
        rule(turns(DOOR), do("turn_on", LAMP)),
        *[rule(sweep, do("turn_off", LAMP), flags("still"))] * meant,
        policies=[DARK_WHEN_AWAY],
    )


def blink_after_a_delay(meant):
    steps = [do("turn_on", LAMP), {"delay": 5}, do("turn_off", LAMP)]
    mode = "single" if meant else "queued"
    return home({**rule(turns(LAMP, "off"), steps), "mode": mode})


def scene_in_pieces(meant):
    states = [("switch.fan", "on"), (LAMP, "on")]
    entities = dict(states if meant else states[::-1])
    scene = {"action": "scene.apply", "data": {"entities": entities}}
    text = home(
        rule(turns(DOOR), "SCENE"), rule(turns("switch.fan"), do("turn_off", LAMP))
    )
    return text.replace("SCENE", json.dumps(scene))


def changed_back(meant):
    is_off = {"condition": "state", "entity_id": LAMP, "state": "off"}
    return home(
        rule(turns(LAMP if meant else DOOR), do("turn_off", LAMP)),
        rule(turns(LAMP), do("turn_on", "switch.fan"), [is_off]),
    )


@pytest.mark.parametrize(
    ("write", "kind", "doubt"),
    [
        (brightness, "race", "too small to notice"),
        (announcements, "race", "its own announcement"),
        (restart, "race", "a restart"),
        (poll, "race", "at intervals"),
        (standing_rule, "override", "to do just that"),
        (unrelated_override, "override", "may never go together"),
        (duty_cycle, "loop", "duty cycle"),
        (blink_after_a_delay, "loop", "is still running"),
        (scene_in_pieces, "override", "depends on the order"),
        (changed_back, "dead_rule", "changes what it looks at"),
        (mode_is_followed, "joint_violation", "puts it right"),
        (partly_guarded, "unguarded", "its conditions"),
    ],
)
def test_a_doubt_makes_a_finding_possible(tmp_path, solver, write, kind, doubt):
    def found(meant):
        report = analyse_text(tmp_path / str(meant), write(meant), solver)
        (finding,) = (f for f in report.findings if f.kind == kind)
        return finding

    doubted, fault = found(meant=True), found(meant=False)

    assert (fault.certainty, fault.doubt) == ("certain", None)
    assert doubted.certainty == "possible"
    assert doubt in doubted.doubt
    assert doubted.doubt in doubted.summary


@pytest.mark.parametrize(("lamps", "shown"), [(2, 1), (4, 1)])
def test_many_joint_violations_of_one_cause_are_shown_as_one(tmp_path, lamps, shown):
    text = home(
        rule(turns("person.ann", "not_home"), do("turn_on", AWAY)),
        *(rule(turns(f"{DOOR}_{n}"), do("turn_on", LAMP)) for n in range(lamps)),
        policies=[DARK_WHEN_AWAY],
    )

    report = analyse_text(tmp_path, text)

    assert [f.kind for f in report.findings] == ["joint_violation"] * lamps
    assert len(report.shown()) == shown
    told = " ".join(finding.summary for finding in report.shown())
    assert all(f"“rule{n}”" in told for n in range(lamps + 1))
    assert {f.same_cause_as for f in report.findings} <= {None, report.shown()[0].id}


@pytest.mark.parametrize(("other", "races"), [("dark", True), ("quiet", False)])
def test_two_runs_race_after_the_same_wait(tmp_path, other, races):
    text = home(
        rule(turns(DOOR), [{"wait_template": flags("dark")[0]}, do("turn_on", LAMP)]),
        rule(turns(DOOR), [{"wait_template": flags(other)[0]}, do("turn_off", LAMP)]),
    )

    assert [f.kind for f in analyse_text(tmp_path, text).shown()] == ["race"] * races


def test_every_finding_gets_a_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "custom_components.house_rules.analysis.fixes.verify.MOST_QUESTIONS", 0
    )
    text = home(
        *(
            rule(turns(f"{DOOR}_{n}"), do(action, f"{LAMP}_{n}"), flags(action))
            for n in range(3)
            for action in ("turn_on", "turn_off")
        )
    )

    assert [len(f.fixes) for f in analyse_text(tmp_path, text).shown()] == [1, 1, 1]


def test_a_joint_violation_is_told_without_repeats(tmp_path):
    (finding,) = analyse_text(tmp_path, mode_is_followed(meant=False)).shown()
    (both,) = analyse_text(tmp_path / "both", unrelated_sequence(meant=False)).shown()

    assert finding.summary.count("“rule0”") == 1
    assert not [line for line in finding.witness.lines if line.startswith("Later")]
    assert finding.witness.start["person.ann"]["state"] != "not_home"
    assert both.fixes[1].description.count("add this to the conditions") == 1
