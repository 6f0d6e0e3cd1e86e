"""A question that takes too much work is one gap, and the rest go on."""

from random import Random

import pytest

from custom_components.house_rules.analysis.rules import Domain, reading
from custom_components.house_rules.analysis.solver import (
    Solver,
    approximations,
    cache,
    slicing,
)
from custom_components.house_rules.analysis.solver.budget import UNLIMITED, share_of
from custom_components.house_rules.analysis.symbolic import context
from custom_components.house_rules.check.configuration_checker import (
    ConfigurationChecker,
    check,
)
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import Const

from .homes import write_folder

RACE = """
automation:
  - id: opens
    triggers: {trigger: event, event_type: bell}
    actions: {action: light.turn_on, entity_id: light.hall}
  - id: closes
    triggers: {trigger: event, event_type: bell}
    actions: {action: light.turn_off, entity_id: light.hall}
"""
STEP = """
      - if: "{{ is_state('switch.pump', 'on') and is_state('sensor.sN', 'a') }}"
        then: {action: switch.toggle, entity_id: switch.pump}
"""
LONG = """
  - id: long
    triggers: {trigger: event, event_type: other}
    actions:
""" + "".join(STEP.replace("N", str(number)) for number in range(25))
STATES = ("a", "b", "c")


def solver(name="sat"):
    return Solver(name, lambda _: Domain(states=STATES))


def question(random):
    """Return a test of values that earlier tests have chosen, as a long run does."""
    values = [reading(f"input_select.s{number}") for number in range(8)]

    def test():
        sides = random.choice(values), Const(random.choice(STATES))
        return build.compare(random.choice(["==", "!="]), *sides)

    for _ in range(12):
        guard = random.choice([build.all_of, build.any_of])([test(), test()])
        new = random.choice([*map(Const, (*STATES, None)), *values])
        position = random.randrange(3)
        values[position] = build.if_else(guard, new, values[position])
    del values[3:]
    return build.all_of([test(), test(), test()])


def test_a_long_question_is_one_gap_and_the_others_are_answered(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "SHARE", 10_000)
    monkeypatch.setattr(context, "_COMPARED_WORK", 0)
    home = load_folder(write_folder(tmp_path, RACE + LONG))

    report, checker = check(home, (), solver="sat"), ConfigurationChecker("sat")

    assert "race" in {finding.kind for finding in report.findings}
    assert [(g.automation, g.undecided) for g in report.coverage.gaps] == [
        ("long", True)
    ]
    assert checker.check(home, ()) == checker.check(home, ()) == report
    assert checker.memo.done == 0


def test_progress_is_told_only_of_new_findings(tmp_path):
    home, told = load_folder(write_folder(tmp_path, RACE)), []
    checker = ConfigurationChecker("sat")

    report = checker.check(home, (), progress=told.append)
    assert [f.id for f in told[0].findings] == [f.id for f in report.findings] != []

    told.clear()
    checker.check(home, (), progress=told.append)
    assert not told


@pytest.mark.parametrize("room", [10, 1_000_000])
def test_the_work_of_a_question_does_not_depend_on_the_caches(monkeypatch, room):
    monkeypatch.setattr(cache, "MOST_NODES", room)
    monkeypatch.setattr(slicing, "MOST_NODES", room)
    questions, used = [question(Random(seed)) for seed in range(20)], solver()

    def work(solver, formula):
        with share_of(UNLIMITED) as share:
            solver.solve(formula)
        return share.spent

    afresh = [work(solver(), each) for each in questions]
    assert [work(used, each) for each in questions * 2] == afresh * 2


@pytest.mark.parametrize("name", ["sat", "z3"])
def test_approximations_never_change_an_answer(monkeypatch, name):
    if name == "z3":
        pytest.importorskip("z3")
    questions = [question(Random(seed)) for seed in range(150)]
    exact = [solver(name).satisfiable(each) for each in questions]
    monkeypatch.setattr(approximations, "LARGE_TEST", 4)
    monkeypatch.setattr(approximations.Approximations, "are_smaller", True)

    models = [solver(name).solve(each) for each in questions]

    assert [model is not None for model in models] == exact
    assert all(m.value(q) for m, q in zip(models, questions, strict=True) if m)
    assert {*exact} == {True, False}
