"""The `restart` step stops the real core, and starts a new one."""

import pytest

from .homes import HALL, MOTION, home, rule, turn, when

START = "trigger: homeassistant, event: start"
SHUTDOWN = "trigger: homeassistant, event: shutdown"
ON, OFF = turn("light.hall", "on"), turn("light.hall", "off")
COUNT = "action: counter.increment, entity_id: counter.runs"


@pytest.fixture
def play(failures):
    """Return a function from a home, steps and other keys to the failures."""

    def run(configuration, *steps, more=""):
        listed = ", ".join(f"{{{step}}}" for step in steps)
        return failures(configuration, f"{{name: a, steps: [{listed}], {more}}}")

    return run


@pytest.mark.parametrize(
    "configuration",
    [
        HALL,
        home(rule("delay", when(MOTION, "on"), ON, "delay: 300", OFF)),
        home(
            rule(
                "wait",
                when(MOTION, "on"),
                ON,
                "wait_template: '{{ 0 }}', timeout: 300",
                OFF,
            )
        ),
        home(
            rule("call", when(MOTION, "on"), ON, "action: script.later"),
            more=f"script: {{later: {{sequence: [{{delay: 300}}, {{{OFF}}}]}}}}",
        ),
    ],
    ids=["for", "delay", "wait", "script"],
)
@pytest.mark.parametrize(("restart", "ends"), [("", "off"), ("restart: true", "on")])
def test_what_is_waiting_is_lost(play, configuration, restart, ends):
    steps = f"set: {{{MOTION}: on}}", f"set: {{{MOTION}: off}}", f"delay: 60, {restart}"
    assert not play(configuration, *steps, more=f"expect: {{light.hall: {ends}}}")


def test_shutdown_and_start_triggers_fire_at_each_restart(play):
    configuration = home(
        rule("stop", SHUTDOWN, COUNT),
        rule("start", START, "delay: 600", COUNT, ON),
        rule("event", "trigger: event, event_type: homeassistant_stop", "action: a.b"),
    )
    expect = "expect: [{counter.runs: 3, light.hall: on}, {called: a.b}]"
    assert not play(configuration, "restart: true", "restart: ", more=expect)


def test_a_shutdown_automation_gets_twenty_seconds(play):
    configuration = home(rule("stop", SHUTDOWN, "delay: 19", ON, "delay: 2", OFF))
    expect = "devices: late, expect: {light.hall: on}"
    assert not play(configuration, "restart: true", more=expect)


def test_the_triggers_can_still_be_fired_without_a_restart(play):
    configuration = home(rule("stop", SHUTDOWN, COUNT), rule("start", START, COUNT))
    steps = "trigger: homeassistant, event: shutdown", "event: homeassistant_started"
    assert not play(configuration, *steps, more="expect: {counter.runs: 2}")


HELPERS = """
input_boolean: {kept: , reset: {initial: false}}
input_number: {kept: {min: 0, max: 9}, reset: {min: 0, max: 9, initial: 2}}
input_select: {kept: {options: [a, b]}, reset: {options: [a, b], initial: a}}
input_text: {kept: , reset: {initial: a}}
input_datetime: {kept: {has_time: true}, reset: {has_time: true, initial: "01:00:00"}}
counter: {kept: {initial: 2}, reset: {initial: 2, restore: false}}
"""


def test_helpers_restore_unless_they_have_an_initial(play):
    values = {
        "input_boolean": ("on", "off"),
        "input_number": (5, 2),
        "input_select": ("b", "a"),
        "input_text": ("b", "a"),
        "input_datetime": ("07:00:00", "01:00:00"),
        "counter": (5, 2),
    }
    names = ("kept", "reset", "undeclared")
    before = {f"{d}.{n}": new for d, (new, _) in values.items() for n in names}
    del before["input_datetime.undeclared"]
    after = before | {f"{d}.reset": initial for d, (_, initial) in values.items()}
    steps = f"set: {before}", "restart: true", "restart: true"
    assert not play(HELPERS, *steps, more=f"expect: {after}")


@pytest.mark.parametrize(
    ("restore", "down", "state", "light"),
    [(False, 0, "idle", "on"), (True, 60, "active", "off"), (True, 600, "idle", "on")],
)
def test_a_timer_goes_on_only_if_it_restores_in_time(play, restore, down, state, light):
    configuration = home(
        rule("done", "trigger: event, event_type: timer.finished", OFF),
        more=f"timer: {{hall: {{duration: 300, restore: {restore}}}}}",
    )
    assert not play(
        configuration,
        "action: timer.start, entity_id: timer.hall",
        f"restart: {{down: {down}}}",
        f"expect: {{timer.hall: {state}}}",
        more=f"start: {{light.hall: on}}, expect: {{light.hall: {light}}}",
    )


def test_automations_keep_their_state_unless_they_have_an_initial_state(play):
    configuration = home(
        rule("kept", START, ON),
        rule("reset", START, COUNT, more="initial_state: true"),
        rule("ran", when(MOTION, "on"), "delay: 1"),
    )
    assert not play(
        configuration,
        f"set: {{automation.kept: off, automation.reset: off, {MOTION}: on}}",
        "restart: true",
        "expect: {automation.kept: off, light.hall: off, counter.runs: 1}",
        "expect: \"state_attr('automation.ran', 'last_triggered') < now()\"",
    )


def test_nothing_reacts_to_what_happens_while_it_is_down(play):
    configuration = HALL + rule("noon", "trigger: time, at: '12:05'", ON)
    assert not play(
        f"{configuration}group: {{all: [{MOTION}]}}",
        f"restart: {{down: 10 minutes, set: {{{MOTION}: on}}}}",
        f"expect: [{{{MOTION}: on, group.all: on}}, now().minute == 10]",
        "expect: {light.desk: {state: on, brightness: 7}, sun.sun: below_horizon}",
        "expect: states.light.desk.last_changed.minute == 10",
        more="start: {light.desk: {state: on, brightness: 7}, sun.sun: below_horizon},"
        " never: {light.hall: on}",
    )


def test_models_go_on_while_it_is_down_and_afterwards(play):
    model = (
        "model: template, entity_id: sensor.a, every: 60, state: '{{ previous + 1 }}'"
    )
    assert not play(
        HALL,
        "restart: {down: 630}",
        "delay: 330, expect: {sensor.a: 16}",
        more=f"start: {{sensor.a: 0}}, models: {{{model}}}, settle: false",
    )


@pytest.mark.parametrize(
    "never",
    ["{light.hall: on}", "\"is_state('light.hall', 'on')\"", "{called: light.turn_on}"],
)
def test_assertions_go_on(write, report, never):
    scenario = f"{{name: a, steps: [{{restart: true}}], never: {never}}}"
    (result,) = report(*write(home(rule("start", START, ON)), scenario))
    (failure,) = result["failures"]
    assert [line["text"] for line in failure["timeline"]][:3] == [
        "Home Assistant stops.",
        "Home Assistant starts.",
        "“start” runs.",
    ]


AGE = f"now() - states.{MOTION}.last_changed"
POLICY = f"""
house_rules:
  policies:
    - id: brief
      never: is_state('{MOTION}', 'on')
      for: 300
      on_violation: [{{{COUNT}}}]
      on_restore: [{{{ON}}}]
"""


def test_a_policy_goes_on_counting_and_responds_once(play):
    assert not play(
        POLICY,
        f"set: {{{MOTION}: on}}",
        "delay: 100, restart: {down: 100}",
        "delay: 95, expect: {counter.runs: 0}",
        "delay: 10, expect: {counter.runs: 1}",
        "restart: true",
        "delay: 600, expect: {counter.runs: 1, light.hall: off}",
        f"restart: {{set: {{{MOTION}: off}}}}",
        more="violations: brief, expect: {light.hall: on}",
    )


@pytest.mark.parametrize(
    "formula",
    [
        f"{{held: \"is_state('{MOTION}', 'on')\", for: 300}}",
        f"\"is_state('{MOTION}', 'on') and {AGE} > timedelta(seconds=300)\"",
    ],
    ids=["held", "last_changed"],
)
def test_a_policy_keeps_its_past(write, report, formula):
    steps = (
        f"[{{set: {{{MOTION}: on}}}}, {{delay: 200, restart: true}}, {{delay: 400}}]"
    )
    policy = f"house_rules: {{policies: {{id: a, never: {formula}}}}}"
    (result,) = report(*write(policy, f"{{name: a, steps: {steps}}}"))
    (failure,) = result["failures"]
    assert failure["seconds"] == pytest.approx(300, abs=1)
    assert not result["notes"]


def test_more_restarts_than_cores_are_kept(play):
    steps = ["restart: true"] * 9
    expect = "expect: \"is_state('counter.runs', '9')\", always: {light.hall: off}"
    assert not play(home(rule("start", START, COUNT)), *steps, more=expect)


def test_a_loop_at_shutdown_is_reported(play):
    configuration = home(
        rule("stop", SHUTDOWN, "event: ping", "delay: 5"),
        rule(
            "loop",
            "trigger: event, event_type: ping",
            "event: ping",
            more="mode: queued",
        ),
    )
    (message,) = play(configuration, "restart: true")
    assert message.startswith("The home never settles")


def test_relations_leave_a_restart_in_its_place(play):
    same = "same: light.hall, cases: 3"
    assert not play(
        HALL,
        f"set: {{{MOTION}: on, switch.a: on}}",
        "restart: {down: 100}",
        "delay: 10, set: {switch.b: on}",
        more=f"relations: [{{reorder: all, {same}}}, {{dropout: switch.a, {same}}}]",
    )


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("restart: false", "'restart' is true, or has 'down' or 'set'"),
        ("restart: 5 minutes", "'restart' is true, or has 'down' or 'set'"),
        ("restart: {dwon: 5}", "Did you mean 'down'"),
        ("restart: {down: -5}", "cannot be negative"),
        ("restart: {down: 400 days}", "a year at most"),
        ("restart: {set: {timer.a: idle}}", "timer.a cannot change while"),
        ("restart: {set: [a]}", "expected entities"),
        ("{restart: true, event: a}", "need a step each"),
    ],
)
def test_a_mistake_has_its_line(write, command, step, cause):
    status, _, err = command(*write(HALL, f"name: a\nsteps:\n  - delay: 1\n  - {step}"))
    assert status
    assert "scenarios.yaml:4: error: " in err
    assert cause in err


TIMER = "timer: {hall: {duration: 300}}\n"


@pytest.mark.parametrize(
    ("edited", "affected"),
    [
        (HALL + rule("new", START, ON) + TIMER, ["restart"]),
        (HALL + rule("new", SHUTDOWN, ON) + TIMER, ["restart"]),
        (HALL + rule("new", "trigger: time, at: '15:00'", ON) + TIMER, ["restart"]),
        (HALL + rule("new", when("switch.attic", "on"), ON) + TIMER, []),
        (HALL + TIMER.replace("300", "300, restore: true"), ["restart", "plain"]),
    ],
    ids=range(5),
)
def test_changed_selects_what_a_restart_sets_off(write, report, edited, affected):
    scenarios = (
        "- {name: restart, steps: [{restart: {down: 3 hours}}]}\n"
        "- {name: plain, steps: [{delay: 1}]}"
    )
    folder, file = write(HALL + TIMER, scenarios)
    report(folder, file)
    (folder / "configuration.yaml").write_text(edited)
    results = report(folder, file, "--changed")
    assert [each["name"] for each in results if each["status"] != "skipped"] == affected
