"""A search of columns finds the rows that checking every step from scratch would."""

from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    AtLeast,
    Clock,
    Const,
    Sum,
    contains,
)
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.logic.rewrite import named_as_variables
from custom_components.house_rules.monitor.backends.numpy_engine import NumpyEngine
from custom_components.house_rules.monitor.columnar import kernel_join, overlaps, search
from custom_components.house_rules.monitor.columnar.completeness import complete_rows
from custom_components.house_rules.monitor.columnar.evaluator import ColumnEvaluator
from custom_components.house_rules.monitor.columnar.involvement import (
    Involvement,
    is_searchable,
)
from tests.fuzzing import seeds

from . import crowd, generate, test_bands
from .tables import Moment, RecordTable
from .variants import BACKENDS

NUMBERS = [n / 10 for n in range(-12, 13)]
CROWD = {"robots": [f"r{n}" for n in range(12)], "people": [f"p{n}" for n in range(9)]}


def bound_rows(policy, table, backend=BACKENDS["python"]):
    involved = Involvement(policy, ["area"], backend).find(
        table, complete_rows(policy, table)
    )
    assert involved.read[involved.bound].all()
    return {*np.flatnonzero(involved.bound).tolist()}


def random_crowd(random, values=NUMBERS, sets=CROWD):
    return RecordTable.random(
        random, sets, lambda _: {"x": random.choice(values), "y": random.choice(values)}
    )


def random_home(random):
    elements = generate.ELEMENTS
    areas = {each: random.choice(["hall", "den"] * 5 + [None]) for each in elements}
    sets = {
        over: random.sample(elements, random.randint(1, 3)) for over in generate.SETS
    }

    def record(element):
        return {
            "state": random.choice(["on", "off"]),
            "level": random.choice([0, 1, 2, 3, 2.5] * 6 + [None, "high", "2", True]),
            "area": areas[element],
        }

    return RecordTable.random(random, sets | {"all": elements}, record)


def test_columns_have_the_values_that_the_definition_gives():
    named, rewrite = named_as_variables(generate.ELEMENTS)
    for random in seeds(300):
        table, formulas = random_home(random), generate.Formulas(random, temporal=False)
        world, pairs = Moment(table, 5), [*product(generate.ELEMENTS, repeat=2)]
        rows = np.array([[world.rows[each] for each in pair] for pair in pairs])
        columns = {name: np.full(len(pairs), world.rows[e.value]) for name, e in named}
        evaluator = ColumnEvaluator(table, columns | {"a": rows[:, 0], "b": rows[:, 1]})
        atoms = [formulas.atom(["a", "b"]) for _ in range(3)]
        test = build.any_of([build.negate(build.all_of(atoms[:2])), atoms[2]])
        term = formulas.number(["a", "b"], 1)
        if contains(AtLeast | Sum, test, term):
            continue
        for node in (*atoms, test, term, build.known(term), build.apply("text", term)):
            expected = [evaluate(node, world, {"a": a, "b": b}) for a, b in pairs]
            truths = [1 if value is None else 2 * bool(value) for value in expected]
            assert evaluator.truths(rewrite(node)).tolist() == truths
            assert evaluator.coded(rewrite(node)).map(repr, object).tolist() == [
                *map(repr, expected)
            ]


def test_no_row_of_a_violation_is_missed():
    for random in seeds(400):
        policy, table = generate.random_policy(random), random_home(random)
        if is_searchable(policy) and not contains(Clock, *policy.formulas):
            assert bound_rows(policy, table) >= table.violating_rows(policy)


def test_inequalities_and_counts_are_decided_exactly(monkeypatch):
    monkeypatch.setattr(overlaps, "_BLOCK", 16)
    for random in seeds(100):
        policy, table = test_bands.random_policy(random), random_crowd(random)
        assert bound_rows(policy, table) == table.violating_rows(policy)


def test_odd_values_hide_no_violation():
    for random in seeds(60):
        policy = test_bands.random_policy(random)
        table = random_crowd(random, test_bands.VALUES + NUMBERS * 4)
        assert bound_rows(policy, table) >= table.violating_rows(policy)


@pytest.fixture
def always_kernels(monkeypatch):
    monkeypatch.setattr(search, "PAIRS_PER_ROW", 0)
    monkeypatch.setattr(kernel_join, "FEWEST_SEEDS", 5)
    monkeypatch.setattr(kernel_join, "MOST_ROWS", 7)
    monkeypatch.setattr(kernel_join, "FIRST_SEEDS", 2)


@pytest.mark.usefixtures("always_kernels")
@pytest.mark.parametrize(
    "backend", ["numpy", "numba", "cuda emulated", "cuda"], indirect=True
)
def test_kernels_take_the_joins_that_no_index_helps(backend):
    for random in seeds(10):
        table = random_crowd(random)
        expected = table.violating_rows(crowd.POLICY)
        assert 0 < len(expected) < len(table)
        assert bound_rows(crowd.POLICY, table, backend) == expected


@pytest.mark.usefixtures("always_kernels")
def test_a_kernel_that_fails_leaves_every_row_to_the_monitor(monkeypatch, caplog):
    monkeypatch.setattr(NumpyEngine, "search", lambda *_: 1 / 0)
    table = random_crowd(Random(0))
    assert len(bound_rows(crowd.POLICY, table)) == len(table)
    assert "numpy failed" in caplog.text


def test_a_flood_of_possible_violations_is_left_to_the_monitor_early(monkeypatch):
    """By day everyone may be anywhere, which only the monitor's clock can tell."""
    at_night = build.compare("<", Clock("hour"), Const(6))
    apart = build.compare("<", test_bands.square(test_bands.gap()), Const(-1))
    policy = Policy(id="", variables=test_bands.PAIR, holds=apart)
    sets = {over: {f"{over}{n}" for n in range(3000)} for over in CROWD}
    table, results, real = random_crowd(Random(0), sets=sets), [], NumpyEngine.search
    monkeypatch.setattr(
        NumpyEngine, "search", lambda *a: results.append(real(*a)) or results[-1]
    )
    assert len(bound_rows(replace(policy, when=at_night), table)) == len(table)
    assert 0 < sum(map(len, results)) / 3 < 3000**2 / 4
