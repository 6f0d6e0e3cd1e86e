"""The statistics and `after` give the episodes of a scan from scratch."""

from dataclasses import replace
from random import Random

import pytest

from custom_components.house_rules.logic.formula import After, Bounded, Clock, walk
from custom_components.house_rules.monitor.reconfiguration import reconfigure
from custom_components.house_rules.monitor.scheduler import KeyedGeas
from custom_components.house_rules.monitor.traces import trace

from .drive import episodes, expected, monitored
from .generate import ELEMENTS, OVER_TIME, STATISTICS, random_case
from .variants import BACKENDS

SEEDS = range(OVER_TIME, OVER_TIME + 60)
PYTHON, REFERENCE = BACKENDS["python"], BACKENDS["reference"]


@pytest.fixture(autouse=True)
def whole_seconds(monkeypatch):
    """Have crossings fall on the seconds at which the oracle looks, before a change."""
    monkeypatch.setattr(trace, "nextafter", lambda time, _towards: time)
    monkeypatch.setattr(trace, "TICKS_PER_SECOND", 1)


@pytest.mark.parametrize(
    ("backend", "cases"),
    [
        ("python", 60),
        ("reference", 60),
        ("numpy", 30),
        ("numba interpreted", 30),
        ("cuda emulated", 12),
        ("cuda", 12),
    ],
    indirect=["backend"],
)
def test_episodes_are_exact(backend, cases):
    for seed in SEEDS[:cases]:
        heard = monitored(seed, backend, KeyedGeas)
        assert episodes(heard) == expected(seed), f"seed {seed}"


def test_the_cases_have_episodes_of_every_form():
    forms = {
        getattr(node, "statistic", "after")
        for seed in SEEDS
        for node in walk(*random_case(seed)[0].formulas)
        if isinstance(node, Bounded | After) and expected(seed)
    }
    assert forms == {*STATISTICS}


def reload(monitor, policy, _random):
    other = PYTHON if monitor.settings.backend is REFERENCE else REFERENCE
    list(reconfigure(monitor, [policy], replace(monitor.settings, backend=other)))


def pretend(monitor, _policy, random):
    records = monitor.store.records
    before, after = (
        {
            e: random.choice([*records.values()])
            for e in records
            if random.random() < 0.4
        }
        for _ in range(2)
    )
    monitor.suppose(before, after)


def rename(monitor, policy, random):
    element = random.choice(ELEMENTS)
    if element not in monitor.store.records or element in policy.named_elements:
        return
    for old, new in ((element, f"{element}'"), (f"{element}'", element)):
        sets = [over for over, members in monitor.store.sets.items() if old in members]
        records = {old: None, new: monitor.store.records[old]}
        joins, leaves = ([(over, e) for over in sets] for e in (new, old))
        monitor.change(monitor.now, records, joins, leaves, {old: new})


def set_the_clock(monitor, policy, random):
    nodes = walk(*policy.formulas)
    if not any(isinstance(n, Clock) or getattr(n, "span", 0) == "today" for n in nodes):
        seconds = random.choice([-86_400, -7, 3, 10**6])
        monitor.jump(seconds, {})
        monitor.jump(-seconds, {})


@pytest.mark.parametrize("disturb", [reload, pretend, rename, set_the_clock])
def test_the_past_survives(disturb):
    def meddle(monitor, change):
        if random.random() < 0.1:
            disturb(monitor, random_case(seed)[0], random)
        return change

    for seed in SEEDS[:25]:
        random = Random(seed)
        heard = monitored(seed, PYTHON, KeyedGeas, meddle)
        assert episodes(heard) == expected(seed), f"seed {seed}"
