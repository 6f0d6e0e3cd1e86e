"""Every scheduler and checker gives the episodes that checking from scratch does."""

from functools import partial

import pytest

from custom_components.house_rules.monitor.backends import BACKENDS
from custom_components.house_rules.monitor.scheduler import KeyedGeas

from .drive import MAX_DELAY, episodes, expected, monitored
from .generate import random_case
from .variants import FixedSize, Geas, Immediate, PaperGeas

SEEDS = range(250)
PYTHON, REFERENCE = BACKENDS["python"], BACKENDS["reference"]


@pytest.mark.parametrize("backend", [PYTHON, REFERENCE], ids=["python", "reference"])
@pytest.mark.parametrize("scheduler", [KeyedGeas, Geas, Immediate])
def test_episodes_are_exact_and_on_time(backend, scheduler):
    for seed in SEEDS:
        heard = monitored(seed, backend, scheduler)
        assert episodes(heard) == expected(seed), f"seed {seed}"
        for episode, time in heard:
            if episode.is_start_or_end:
                assert time - (episode.end or episode.start) <= MAX_DELAY


def test_batching_does_not_change_explanations():
    for seed in SEEDS:
        batched = [episode for episode, _ in monitored(seed, PYTHON, KeyedGeas)]
        alone = [episode for episode, _ in monitored(seed, REFERENCE, Immediate)]
        assert sorted(batched, key=repr) == sorted(alone, key=repr), f"seed {seed}"


def test_the_cases_have_episodes_of_every_sort():
    reasons = [reason for seed in SEEDS for *_, reason in expected(seed)]
    for reason in ("restored", "unknown", "removed", None):
        assert reasons.count(reason) > 30


def test_the_cases_have_episodes_that_outlast_a_lost_reading():
    heard = (
        each for seed in SEEDS[:60] for each, _ in monitored(seed, PYTHON, Immediate)
    )
    assert sum(bool(each.unchecked_since) for each in heard) > 10


def violations(result):
    return {ids for ids, *_ in result}


def test_fixed_size_batching_misses_violations():
    assert any(
        violations(episodes(monitored(seed, PYTHON, partial(FixedSize, 4))))
        < violations(expected(seed))
        for seed in SEEDS
    )


def test_the_papers_rule_finds_every_violation_but_merges_episodes():
    merged = 0
    for seed in (seed for seed in SEEDS if not random_case(seed)[0].delay):
        found = episodes(monitored(seed, PYTHON, PaperGeas))
        assert violations(found) == violations(expected(seed)), f"seed {seed}"
        merged += len(found) < len(expected(seed))
    assert merged
