"""Races and overrides outside the ordinary world, each next to a twin inside it."""

import re

import pytest

from .homes import analyse_text
from .test_doubts import DOOR, LAMP, at, do, flags, home, rule, turns

LUX, FAN, ANN = "sensor.hall_lux", "switch.fan", "person.ann"
FILM, BOOK, STAGE = "input_boolean.film", "input_boolean.book", "input_select.stage"
ON, OFF = do("turn_on", LAMP), do("turn_off", LAMP)


def level(key="trigger", entity=LUX, **limits):
    return {key: "numeric_state", "entity_id": entity, **limits}


def is_(entity, state="on"):
    return {"condition": "state", "entity_id": entity, "state": state}


def rivals(one, other, more=()):
    """Return two automations that race if the door opens under both conditions."""
    return home(rule(turns(DOOR), ON, [one]), rule(turns(DOOR), OFF, [other]), *more)


def dropout(unusual):
    back = turns(DOOR, **{"from": "unavailable" if unusual else "off"})
    return home(rule(turns(DOOR), ON), rule(back, OFF))


def jump(unusual):
    return home(rule(level(above=30), ON), rule(level(above=30 + 30 * unusual), OFF))


def jump_into_a_condition(unusual):
    waits = {} if unusual else {"for": 600}
    bright = level("condition", above=60)
    return home(
        rule(level(above=30, **waits), ON),
        rule(level(above=30, **waits), OFF, [bright]),
    )


def jump_of_what_is_set(unusual):
    entity = LUX if unusual else "input_number.volume"
    return home(
        rule(level(entity=entity, above=3), ON),
        rule(level(entity=entity, above=6), OFF),
    )


def whole_limits(unusual):
    return rivals(level("condition", above=7), level("condition", below=9 - unusual))


def two_changes(unusual):
    one, other = flags("a", "b")
    both = (
        {"trigger": "template", "value_template": f"{one[:-2]}{word} {other[2:]}"}
        for word in ("and", "or" if unusual else "and true and")
    )
    return home(*map(rule, both, (ON, OFF), strict=True))


def zones(unusual):
    leaves = {
        "trigger": "zone",
        "entity_id": ANN,
        "zone": "zone.work",
        "event": "leave",
    }
    return home(
        rule(leaves, ON), rule(turns(ANN, "home" if unusual else "not_home"), OFF)
    )


def clocks(unusual):
    due = "as_timestamp(now()) > as_timestamp(states('sensor.delivery'))"
    test = due if unusual else "now().hour == 7"
    trigger = {"trigger": "template", "value_template": f"{{{{ {test} }}}}"}
    return home(rule(at("07:00"), ON), rule(trigger, OFF))


def two_events(unusual):
    lasted = {**is_(FAN), "for": 1 if unusual else 600}
    undo = rule(turns(LAMP), OFF, [is_(FAN), {"not": [lasted]}])
    return home(rule(turns(DOOR), ON), undo)


def limits(unusual, dusk="", dawn=""):
    low = level("condition", below="input_number.dusk")
    high = level("condition", above="input_number.dawn" if unusual else -5)
    text = f"input_number:\n  dusk: {{min: 0, max: 99, {dusk}}}\n"
    return f"{text}  dawn: {{min: 0, max: 99, {dawn}}}\n{rivals(low, high)}"


def present_limits(unusual):
    return limits(True, "initial: 20", f"initial: {40 if unusual else 10}")


def hours_from_helpers(unusual):
    def between(name):
        ends = (f"input_datetime.{name}_{end}" for end in ("from", "to"))
        return {
            "condition": "time",
            **dict(zip(("after", "before"), ends, strict=True)),
        }

    return rivals(between("day"), between("night" if unusual else "day"))


def modes_by_writers(unusual):
    film = [do("turn_off", BOOK), do("turn_on", FILM)]
    book = [*[do("turn_off", FILM)] * unusual, do("turn_on", BOOK)]
    setters = rule(at("20:00"), film), rule(at("22:00"), book)
    return rivals(is_(FILM), is_(BOOK), setters)


def modes_by_reactions(unusual):
    one = rule(turns(FILM), do("turn_off", BOOK))
    other = rule(turns(BOOK), do("turn_off", FILM), flags("dark") * (not unusual))
    return rivals(is_(FILM), is_(BOOK), [one, other])


def modes_that_start_together(unusual):
    film = [do("turn_off", BOOK), do("turn_on", FILM)]
    book = [do("turn_off", FILM), do("turn_on", BOOK)]
    state = "on" if unusual else "off"
    setters = rule(at("20:00"), film), rule(at("22:00"), book)
    return rivals(is_(FILM, state), is_(BOOK, state), setters)


def unread_helper(unusual):
    setters = (rule(turns(DOOR), do(verb, FILM)) for verb in ("turn_on", "turn_off"))
    return home(*setters, *[rule(at("20:00"), ON, [is_(FILM)])] * (not unusual))


def set_again(unusual):
    flash = [ON, {"delay": 2 if unusual else 300}, OFF]
    return home(rule(turns(DOOR), flash), rule(turns(DOOR), OFF))


def repeated(unusual):
    steps = [ON, {"delay": 300}]
    repeat = {"repeat": {"while": is_(DOOR), "sequence": steps}}
    return home(rule(turns(DOOR), repeat if unusual else steps), rule(turns(DOOR), OFF))


def polls(unusual):
    poll = {"trigger": "time_pattern", "minutes": "/5"}
    return home(rule(poll, ON), rule(at("08:00") if unusual else poll, OFF))


def first_write_never_stands(unusual):
    def select(option):
        return do("select_option", STAGE, option=option)

    return home(
        rule(turns(DOOR), select("loaded"), flags("drum") * (not unusual)),
        rule(turns(STAGE, "loaded"), select("running"), flags("drum")),
    )


def stage_with_two_ways_in(unusual):
    def select(option):
        return do("select_option", STAGE, option=option)

    return home(
        rule(turns(DOOR), select("loaded"), flags("drum")),
        rule(turns(STAGE, "loaded"), select("running"), flags("drum")),
        *[rule(at("08:00"), select("loaded"), [{"not": flags("drum")}])] * unusual,
    )


PAIRS = [
    (dropout, "binary_sensor.door to be unavailable"),
    (jump, "to jump past two limits"),
    (jump_into_a_condition, "to jump past two limits"),
    (jump_of_what_is_set, "to jump past two limits"),
    (whole_limits, "between 7 and 8"),
    (two_changes, "two entities to change at once"),
    (zones, "two zones at once"),
    (clocks, "two unrelated times"),
    (two_events, "switch.fan to have changed a moment before"),
    (limits, "a particular setting of dusk and dawn"),
    (present_limits, "cannot happen while dawn is 40"),
    (hours_from_helpers, "a particular setting"),
    (modes_by_writers, "the automations keep apart"),
    (modes_by_reactions, "the automations keep apart"),
    (modes_that_start_together, "the automations keep apart"),
    (unread_helper, "no automation or policy looks at"),
    (set_again, "soon sets light.lamp again"),
    (repeated, "soon sets light.lamp again"),
    (polls, "again at intervals"),
    (first_write_never_stands, "on to its next stage"),
    (stage_with_two_ways_in, "on to its next stage"),
]


def clash(folder, text, solver):
    findings = analyse_text(folder, text, solver).findings
    (finding,) = (f for f in findings if f.kind in ("race", "override"))
    return finding


@pytest.mark.parametrize(("write", "doubt"), PAIRS)
def test_what_is_not_ordinary_is_possible_and_says_why(tmp_path, solver, write, doubt):
    unusual = clash(tmp_path / "unusual", write(True), solver)
    ordinary = clash(tmp_path / "ordinary", write(False), solver)

    assert (ordinary.certainty, ordinary.doubt) == ("certain", None)
    assert unusual.certainty == "possible"
    assert doubt in unusual.doubt


@pytest.mark.parametrize("write", [write for write, _ in PAIRS])
def test_what_an_entity_is_called_changes_no_verdict(tmp_path, write):
    text = re.sub(r"\b(hall_lux|lamp|door|film|ann)\b", r"x_\1_brightness", write(True))

    assert clash(tmp_path, text.replace("lux", "it"), "sat").certainty == "possible"


def test_an_ordinary_witness_is_preferred(tmp_path, solver):
    text = home(rule(level(above=30), ON), rule(level(above=30, below=90), OFF))

    witness = clash(tmp_path, text, solver).witness

    assert float(witness.start[LUX]["state"]) <= 30


def test_a_policy_makes_a_helper_matter(tmp_path):
    policy = {
        "id": "p",
        "never": f"is_state('{FILM}', 'on') and is_state('{FAN}', 'on')",
    }
    setters = (rule(turns(DOOR), do(verb, FILM)) for verb in ("turn_on", "turn_off"))

    assert clash(tmp_path, home(*setters, policies=[policy]), "sat").shown_by_default


def test_races_over_one_entity_on_one_event_are_one_finding(tmp_path):
    crowd = (rule(turns(DOOR), (ON, OFF)[n % 2]) for n in range(20))
    apart = (rule(turns(DOOR), do(verb, FAN)) for verb in ("turn_on", "turn_off"))

    report = analyse_text(tmp_path, home(*crowd, *apart))

    lamp, fan = report.shown()
    assert (lamp.entities, fan.entities) == ((LAMP,), (FAN,))
    assert "The same goes for" in lamp.summary
    folded = [f for f in report.findings if f.same_cause_as == lamp.id]
    assert len({key for f in (lamp, *folded) for key in f.automations}) == 20
    assert len(folded) < 30


def test_overrides_by_one_automation_are_one_finding(tmp_path):
    undo = rule(turns(LAMP), OFF, flags("bright"))
    text = home(undo, rule(turns(DOOR), ON), rule(at("07:00"), ON))

    (finding,) = analyse_text(tmp_path, text).shown()

    assert all(f"“rule{n}”" in finding.summary for n in range(3))


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ([{"brightness_step_pct": -n} for n in range(1, 6)], []),
        ([{"brightness_step": 5}], []),
        ([{"brightness_step": n} for n in (5, -5, 9, -9)], ["loop"]),
        ([{"brightness": 40 * n} for n in range(1, 6)], ["loop"]),
    ],
)
def test_automations_that_react_to_one_light_and_dim_it(tmp_path, settings, kinds):
    changes = {"trigger": "state", "entity_id": LAMP}
    text = home(*(rule(changes, do("turn_on", LAMP, **data)) for data in settings))

    report = analyse_text(tmp_path, text)

    assert [finding.kind for finding in report.shown()] == kinds
    assert not report.coverage.gaps
