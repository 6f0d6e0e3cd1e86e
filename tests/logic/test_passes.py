"""Every pass keeps the meaning of a corpus of random formulas."""

import pickle
from random import Random
from types import SimpleNamespace

import pytest

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    Clock,
    Const,
    Var,
)
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.logic.polarity import certainly, possibly
from custom_components.house_rules.monitor.codegen import compiled
from tests.monitor.generate import Formulas, random_stream

BINDING = {"a": "e0", "b": "e1"}


def case(seed):
    random = Random(seed)
    formula = Formulas(random, temporal=False).test([*BINDING], 3)
    stream = random_stream(random, length=0)
    world = SimpleNamespace(
        field=lambda element, name: stream.records[element][name],
        members=stream.sets.get,
    )
    return formula, world, evaluate(formula, world, BINDING)


CORPUS = [case(seed) for seed in range(500)]


def test_the_corpus_has_every_outcome():
    outcomes = [value for *_, value in CORPUS]
    assert min(map(outcomes.count, (True, False, None))) > 50


@pytest.mark.parametrize("outcome", [True, False])
def test_two_valued_forms(outcome):
    for formula, world, value in CORPUS:
        assert evaluate(certainly(formula, outcome), world, BINDING) is (
            value is outcome
        )
        possible = evaluate(possibly(formula, outcome), world, BINDING)
        assert possible is (value in (outcome, None))


def test_generated_code():
    for formula, world, value in CORPUS:
        assert compiled(formula)(world, BINDING) is value


def test_users_text_never_becomes_source():
    text = "'); raise SystemExit #"
    function = compiled(build.compare("==", Var(text), Const(text)))
    assert function(None, {text: text}) is True
    assert text not in function.__code__.co_consts


def test_equal_formulas_are_one_object():
    for formula, *_ in CORPUS[:50]:
        assert pickle.loads(pickle.dumps(formula)) is formula  # noqa: S301
    assert len({Const(1), Const(1.0), Const(True), Const((1,)), Const((True,))}) == 5


def test_simplifying_is_three_valued():
    assert build.all_of([UNKNOWN, FALSE]) is FALSE
    assert build.any_of([UNKNOWN, FALSE]) is UNKNOWN
    assert build.any_of([Var("x"), build.negate(Var("x"))]) is not TRUE
    assert build.compare("<", Const("on"), Const(5)) is UNKNOWN
    assert build.apply("/", Const(1), Const(0)) is UNKNOWN


def test_a_running_clock_is_past_an_instant_as_soon_as_it_reaches_it():
    time, noon = Clock("time"), Const(43_200)
    assert build.compare(">", time, noon) is build.compare(">=", time, noon)
    assert build.compare("<=", time, noon) is build.compare("<", time, noon)
