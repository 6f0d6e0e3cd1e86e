"""Indexes on inequalities skip most rows, and change no episode."""

from math import inf
from random import Random

import pytest

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.build import apply, compare
from custom_components.house_rules.logic.formula import Const, Field, Var
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.backends import sorted_index
from custom_components.house_rules.monitor.backends.sorted_index import SortedIndex

from .variants import BACKENDS, DirectMonitor

PAIR = ("a", "robots"), ("b", "people")
# Tenths are never exact, so that many pairs lie on a limit but for rounding.
VALUES = [n / 10 for n in range(-12, 13)] * 2 + [0, 1, True, None, "far", 1e31, 1e-170]


def field(name, axis="x"):
    return Field(Var(name), axis)


def gap(axis="x"):
    return apply("-", field("a", axis), field("b", axis))


def square(term):
    return apply("**", term, Const(2))


def random_term(random, depth):
    if not depth:
        axis = random.choice("xy")
        return random.choice([gap(axis), gap(axis), field(random.choice("ab"), axis)])
    term, other = random_term(random, depth - 1), random_term(random, depth - 1)
    factor = Const(random.choice([0.1, 3, -2, 0]))
    return random.choice(
        [
            apply(random.choice(["+", "-", "*", "min", "max"]), term, other),
            apply(random.choice(["+", "-", "*", "/"]), term, factor),
            apply("abs", term),
            apply("*", term, term),
            apply("**", term, Const(0.5)),
            total := apply("+", square(term), apply("abs", other)),
            apply("**", total, Const(0.5)),
        ]
    )


def random_policy(random):
    def inequality():
        limit = random.choice(
            [Const(0.01), Const(0.2), Const(0), Const(-1), field(random.choice("ab"))]
        )
        order = random.choice(["<", "<=", "<", "<=", ">", ">="])
        return compare(order, random_term(random, random.randint(0, 2)), limit)

    near = build.all_of(inequality() for _ in range(random.randint(1, 2)))
    variables, holds = random.choice(
        [
            (PAIR, build.negate(near)),
            (PAIR[:1], build.exists(*PAIR[1], near)),
            (PAIR[:1], build.at_most(2, *PAIR[1], near)),
        ]
    )
    strict = random.random() < 0.3
    return Policy(id="p", variables=variables, holds=holds, violate_if_unknown=strict)


def story(policy, backend, steps):
    monitor = DirectMonitor(-inf, backend=BACKENDS[backend])
    sets = {"r": "robots", "p": "people"}
    monitor.change(0, steps[0], [(sets[element[0]], element) for element in steps[0]])
    monitor.watch(policy)
    for time, records in enumerate(steps[1:], 1):
        monitor.change(time, records)
    return [(e.start, e.end, *e.binding.values()) for e in monitor.reports]


@pytest.fixture
def offered(monkeypatch):
    """How many rows each use of a sorted index gave."""
    counts, within = [], SortedIndex.within

    def counted(*given):
        counts.append(len(rows := within(*given)))
        return rows

    monkeypatch.setattr(SortedIndex, "within", counted)
    return counts


def test_episodes_are_those_of_trying_every_pair(monkeypatch, offered):
    monkeypatch.setattr(sorted_index, "FEW_ROWS", 0)
    monkeypatch.setattr(sorted_index, "_RESORT_SHARE", 3)
    elements, indexed = [f"{kind}{n}" for kind in "rp" for n in range(7)], 0
    for seed in range(200):
        random = Random(seed)
        steps = [
            {
                element: {axis: random.choice(VALUES) for axis in "xy"}
                for element in random.sample(elements, count)
            }
            for count in (14, 1, 1, 2, 9, 1, 1, 3)
        ]
        policy = random_policy(random)
        offered.clear()
        assert story(policy, "plain", steps) == story(policy, "reference", steps), seed
        indexed += bool(offered)
    assert indexed > 70


@pytest.mark.parametrize(
    "near",
    [
        compare("<=", apply("+", square(gap()), square(gap("y"))), Const(1)),
        compare("<", apply("abs", gap("y")), Const(2)),
        build.all_of(
            [compare("<", Const(0), gap("y")), compare("<", gap("y"), Const(2))]
        ),
        compare(">", field("a", "y"), apply("+", field("b", "y"), Const(297))),
    ],
)
def test_few_rows_are_tried_even_if_all_share_one_coordinate(near, offered):
    policy = Policy(id="p", variables=PAIR, holds=build.negate(near))
    places = {f"{kind}{n}": {"x": 0, "y": n} for kind in "rp" for n in range(300)}
    assert story(policy, "plain", [places])
    assert 0 < max(offered) <= 5
