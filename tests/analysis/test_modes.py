"""What an automation's mode does to the runs of its several triggers."""

import pytest

from .homes import analyse_text
from .test_doubts import DOOR, LAMP, do, home, rule, turns

DARK = {"id": "dark", "never": f"is_state('{LAMP}', 'on')"}
OPENS, MOVES = turns(DOOR, id="opens"), turns(DOOR, None, id="moves")
PAUSE, LIGHT = {"delay": 5}, do("turn_on", LAMP)


@pytest.mark.parametrize(
    ("mode", "triggers", "on_opening", "otherwise", "breaks"),
    [
        ("single", [MOVES, OPENS], [LIGHT], [PAUSE], False),
        ("single", [OPENS, MOVES], [LIGHT], [PAUSE], True),
        ("single", [MOVES, OPENS], [LIGHT], [], True),
        ("single", [turns(DOOR, "off"), OPENS], [LIGHT], [PAUSE], True),
        ("parallel", [MOVES, OPENS], [LIGHT], [PAUSE], True),
        ("restart", [OPENS, MOVES], [PAUSE, LIGHT], [], False),
        ("restart", [MOVES, OPENS], [PAUSE, LIGHT], [], True),
        ("restart", [OPENS, MOVES], [LIGHT, PAUSE], [], True),
    ],
)
def test_one_event_fires_two_triggers(
    tmp_path, mode, triggers, on_opening, otherwise, breaks
):
    test = {"condition": "trigger", "id": "opens"}
    branch = {"if": test, "then": on_opening, "else": otherwise}
    text = home(rule(triggers, [branch]) | {"mode": mode}, policies=[DARK])

    findings = analyse_text(tmp_path, text).findings

    assert any(f.kind == "violation" for f in findings) == breaks


@pytest.mark.parametrize(("most", "kind"), [(1, "not_loaded"), (2, "loop")])
def test_home_assistant_refuses_a_max_of_one(tmp_path, most, kind):
    toggles = rule(turns(LAMP, None), [do("toggle", LAMP)])
    text = home(toggles | {"mode": "queued", "max": most})

    assert [f.kind for f in analyse_text(tmp_path, text).shown()] == [kind]


@pytest.mark.parametrize("mode", ["queued", "single"])
def test_a_run_that_fires_and_undoes_its_other_trigger_loops(tmp_path, mode):
    blink = rule([turns(DOOR), turns(LAMP)], [LIGHT, do("turn_off", LAMP)])

    findings = analyse_text(tmp_path, home(blink | {"mode": mode})).findings

    (loop,) = (finding for finding in findings if finding.kind == "loop")
    assert loop.shown_by_default
    assert DOOR in loop.summary
