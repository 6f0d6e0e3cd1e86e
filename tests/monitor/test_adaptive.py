"""`auto` estimates what a check will cost, and gives it to the engine that suits."""

from collections import Counter
from dataclasses import replace

import pytest

from custom_components.house_rules.logic.build import compare
from custom_components.house_rules.logic.formula import Const, Field
from custom_components.house_rules.monitor.backends import (
    BACKENDS,
    KernelBuilder,
    adaptive,
)
from custom_components.house_rules.monitor.backends.incremental import (
    IncrementalChecker,
)
from custom_components.house_rules.monitor.backends.numpy_engine import NumpyEngine

from .crowd import POLICY, Crowd
from .variants import BACKENDS as VARIANTS


class Machine:
    """A clock that runs only while an engine works, by a price for each change."""

    def __init__(self, monkeypatch):
        self.now, self.prices, self.changes = 0.0, Counter(), Counter()
        offer, search = IncrementalChecker.offer, NumpyEngine.search
        for clock in ("perf_counter", "process_time"):
            monkeypatch.setattr(adaptive, clock, lambda: self.now)
        monkeypatch.setattr(
            IncrementalChecker,
            "offer",
            lambda *given: self.work("python", given[1]) or offer(*given),
        )
        monkeypatch.setattr(
            NumpyEngine,
            "search",
            lambda *given: self.work("numpy", given[2]) or search(*given),
        )

    def work(self, engine, changes):
        self.now += self.prices[engine] * len(changes)
        self.changes[engine] += len(changes)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


def move(crowd, steps, together):
    """Return the checker that is left at work."""
    for step in range(steps):
        robots = crowd.robots[step * together % len(crowd.robots) :][:together]
        crowd.monitor.change(crowd.monitor.now + 1, crowd.places(robots))
    return crowd.monitor.watches[POLICY.id].checker.name


def test_a_first_large_check_is_not_made_in_python(machine):
    crowd = Crowd(1500, BACKENDS["python"])
    machine.changes.clear()
    assert move(crowd, 1, 1500) == "numpy"
    assert not machine.changes["python"]


def test_an_engine_is_ready_before_a_switch_makes_a_large_policy_apply(machine):
    machine.prices["python"] = 1e-5
    shift = compare("==", Field(Const("shift"), "state"), Const("on"))
    crowd = Crowd(1500, BACKENDS["python"], replace(POLICY, when=shift))
    assert move(crowd, 1500, 1) == "numpy"
    assert not crowd.story()
    crowd.monitor.change(crowd.monitor.now, {"shift": {"state": "on"}})
    assert crowd.story()


def test_a_small_load_starts_no_engine(machine):
    machine.prices["python"] = 5e-6
    jobs = []
    backend = replace(BACKENDS["auto"], kernel_builder=KernelBuilder(run=jobs.append))
    assert move(Crowd(30, backend), 3000, 1) == "python"
    assert not jobs


def test_it_follows_what_the_engines_really_cost(machine):
    switches = []
    builder = KernelBuilder(on_switch=switches.append)
    crowd = Crowd(64, replace(BACKENDS["python"], kernel_builder=builder))
    machine.prices.update(python=1e-3, numpy=1e-5)
    assert move(crowd, 20, 32) == "numpy"
    machine.prices["numpy"] = 1e-1
    assert move(crowd, 20, 32) == "python"
    assert [switch.new for switch in switches] == ["numpy", "python"]
    move(plain := Crowd(64, VARIANTS["plain"]), 20, 32)
    move(plain, 20, 32)
    assert crowd.story() == plain.story() != []
