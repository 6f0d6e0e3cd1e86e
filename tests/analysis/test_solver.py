"""Both solvers, against trying every value with `logic.meaning`."""

import re
from itertools import combinations, product
from random import Random

import pytest

from custom_components.house_rules.analysis.rules import Domain, reading
from custom_components.house_rules.analysis.solver import Solver, Undecided, circuit
from custom_components.house_rules.analysis.solver.budget import share_of
from custom_components.house_rules.analysis.symbolic.grounding import at_least
from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import TRUE, Const, Opaque
from custom_components.house_rules.logic.meaning import evaluate, reaches

LAMP = reading("light.lamp")
X, Y = (reading(f"sensor.{name}", "attributes.level") for name in "xy")
LEVELS = [None, "word", *(n / 2 for n in range(-6, 13))]
OPAQUE = Opaque("test", "{{ unknowable }}", (), ())


def domains(field):
    return Domain(states=("on", "off") if field is LAMP else None)


class World:
    def __init__(self, values):
        self._values = values

    def field(self, element, name):
        return self._values.get(reading(element, name))


def is_true(formula, values) -> bool:
    return evaluate(formula, World(values), {}) is True


def term(random: Random):
    value = random.choice([X, Y])
    match random.randrange(7):
        case 0:
            return build.apply(random.choice("+-"), value, Const(1))
        case 1:
            return build.default(build.apply("number", value), Const(0))
        case 2:
            return build.apply(random.choice(["abs", "truncate"]), value)
        case 3:
            return build.if_else(is_on(), value, Const(2))
    return value


def is_on():
    return build.compare("==", LAMP, Const("on"))


def formula(random: Random, depth: int):
    if not depth:
        if random.random() < 0.2:
            state = random.choice(["on", "off", "unavailable", "open"])
            return build.compare("==", LAMP, Const(state))
        other = term(random) if random.random() < 0.3 else Const(random.randrange(4))
        return build.compare(random.choice(["<", "<=", "==", ">"]), term(random), other)
    parts = [formula(random, depth - 1) for _ in range(2)]
    joined = random.choice([build.all_of, build.all_of, build.any_of])(parts)
    wrap = random.choice([build.negate, build.definitely, build.known, *[None] * 5])
    return wrap(joined) if wrap else joined


def test_a_yes_has_a_true_model_and_a_no_has_no_counterexample(solver):
    random, chosen, answers = Random(1), Solver(solver, domains), []
    for _ in range(80):
        question = build.all_of(formula(random, 1) for _ in range(3))
        model = chosen.solve(question)
        answers.append(model is not None)
        if model:
            assert model.certain
            assert is_true(question, model.unknowns), question
        else:
            worlds = product(["on", "off", "unavailable"], LEVELS, LEVELS)
            each = (dict(zip((LAMP, X, Y), world, strict=True)) for world in worlds)
            assert not any(is_true(question, values) for values in each), question
    assert 10 < sum(answers) < 70


def test_a_core_is_minimal(solver):
    options = [
        build.compare(">=", X, Const(7)),
        build.compare(">=", X, Const(21)),
        is_on(),
        build.compare("<=", X, Const(19)),
    ]

    assert Solver(solver, domains).core(TRUE, options) == [1, 3]
    assert Solver(solver, domains).core(TRUE, options[:3]) is None


def test_an_answer_is_certain_only_if_nothing_opaque_decides_it(solver):
    chosen = Solver(solver, domains)

    assert chosen.solve(build.any_of([OPAQUE, is_on()])).certain
    assert not chosen.solve(OPAQUE, is_on()).certain
    assert chosen.solve(OPAQUE, build.negate(OPAQUE)) is None


def test_arithmetic_between_entities_takes_z3(solver):
    chosen = Solver(solver, domains)
    heavy = build.compare(">", build.apply("+", X, Y), Const(10))
    bounds = {
        limit: [build.compare("<", value, Const(limit)) for value in (X, Y)]
        for limit in (5, 6)
    }

    impossible, possible = (chosen.solve(heavy, *bounds[limit]) for limit in (5, 6))

    if solver == "z3":
        assert impossible is None
        assert possible.certain
        assert is_true(heavy, possible.unknowns)
    else:
        assert not impossible.certain
        assert not possible.certain


def test_a_spent_budget_is_undecided(solver):
    holes = Domain(states=tuple("abcdefg"))
    pigeons = [reading(f"input_select.pigeon_{n}") for n in range(8)]
    apart = [build.compare("!=", *pair) for pair in combinations(pigeons, 2)]

    with pytest.raises(Undecided):
        Solver(solver, lambda _: holes, budget=5).satisfiable(*apart)


@pytest.mark.parametrize("count", range(1, 7))
def test_counting_keeps_its_three_valued_meaning(count):
    for outcomes in product([True, False, None], repeat=5):
        tally = at_least(count, [*map(Const, outcomes)])

        assert tally is Const(reaches(count, outcomes))


A, B = reading("sensor.a"), reading("sensor.b")
MARKS = ["07:00", "13:00", "13:01", "16:00", "7:00", "20", "3", "b", "ba", ""]
TEXTS = [*MARKS, *(mark + more for mark in MARKS for more in ("!", "5", "z")), "zz"]


def text_test(random: Random):
    one, other = random.sample([A, B], 2)
    sides = [one, other if random.random() < 0.15 else Const(random.choice(MARKS))]
    random.shuffle(sides)
    return build.compare(random.choice(["<", "<", "<", "<=", "!=", "=="]), *sides)


def test_text_is_ordered_as_python_orders_it(solver):
    random, chosen, answers = Random(2), Solver(solver, domains), []
    for _ in range(120):
        question = build.all_of(text_test(random) for _ in range(4))
        model = chosen.solve(question)
        answers.append(model is not None)
        if model:
            assert is_true(question, model.unknowns), question
        else:
            each = ({A: a, B: b} for a, b in product(TEXTS, repeat=2))
            assert not any(is_true(question, values) for values in each), question
    assert 20 < sum(answers) < 100


@pytest.mark.parametrize(
    ("domain", "low", "high", "shape"),
    [
        (Domain(), "13:00", "16:00", r"1[345]:[0-5]\d"),
        (Domain(), "22:59:00", "23:30:00", r"23:[012]\d:\d\d"),
        (Domain(numeric=True), "20", "3", r"2[\d.]+"),
    ],
)
def test_text_between_two_others_looks_like_them(solver, domain, low, high, shape):
    tests = build.compare("<", Const(low), A), build.compare("<", A, Const(high))

    model = Solver(solver, lambda _: domain).solve(*tests)

    assert re.fullmatch(shape, model.value(A))


def test_a_model_has_only_values_that_an_entity_could_hold(solver):
    count, level = reading("counter.n"), reading("light.lamp", "attributes.brightness")
    counted = build.apply("number", count)
    random = Random(3)
    chosen = Solver(solver, lambda _: Domain(numeric=True, whole=True, minimum=0))
    terms = [counted, level, build.apply("round", build.apply("/", level, Const(2.55)))]
    terms += [build.apply(name, counted, level) for name in ("+", "-", "min")]
    for _ in range(60):
        model = chosen.solve(
            *(
                build.compare(relation, term, Const(random.randrange(-2, 8) / 2))
                for relation, term in zip("<>", random.choices(terms, k=2), strict=True)
            )
        )
        values = model.unknowns if model else {}
        assert values.get(count, "0").isdigit()
        assert values.get(level, 0) in range(256)


def test_a_crowded_question_has_the_same_answer(solver, monkeypatch):
    random = Random(2)
    questions = [build.all_of(formula(random, 1) for _ in range(3)) for _ in range(80)]
    plain, crowded = Solver(solver, domains), Solver(solver, domains)
    answers = [*map(plain.satisfiable, questions)]
    monkeypatch.setattr(circuit, "MOST_LINKED", 0)

    for question, answer in zip(questions, answers, strict=True):
        model = crowded.solve(question)
        assert bool(model) == answer, question
        assert not model or (model.certain and is_true(question, model.unknowns))


@pytest.mark.parametrize("is_possible", [True, False])
def test_many_deadlines_that_do_not_matter_take_little_work(solver, is_possible):
    def after(n, seconds):
        start = reading(f"sensor.start_{n}", "attributes.level")
        return build.compare("<", build.apply("+", start, Const(seconds)), X)

    windows = build.any_of(
        build.all_of([after(n, 7 * n), build.negate(after(n, 100 + 31 * n * n))])
        for n in range(1, 9)
    )
    high = build.compare(">", X, Const(5))
    low = build.compare("<", X, Const(9 if is_possible else 3))

    with share_of(100_000):
        model = Solver(solver, domains).solve(
            build.any_of([windows, is_on()]), high, low
        )

    assert bool(model) == is_possible
