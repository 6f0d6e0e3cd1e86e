"""Every scheduler and checker gives the episodes that checking from scratch does."""

from functools import cache

import pytest

from custom_components.house_rules.monitor.checkers import BACKENDS
from custom_components.house_rules.monitor.engine import Monitor
from custom_components.house_rules.monitor.schedulers import (
    FixedSize,
    Geas,
    Immediate,
    PaperGeas,
)

from .generate import START, random_case
from .oracle import Oracle

SEEDS = range(250)
# Long enough for a batch to hold changes that happened at different times.
MAX_DELAY = 5


@cache
def expected(seed):
    policy, stream = random_case(seed)
    oracle = Oracle(policy, START, stream.records, stream.sets)
    for change in stream.changes:
        oracle.change(*change)
    oracle.advance(stream.end)
    return oracle.result()


def monitored(seed, backend, scheduler):
    """Return the news, each with the time by which it was out."""
    policy, stream = random_case(seed)
    monitor = Monitor(
        START, backend=BACKENDS[backend], scheduler=scheduler, max_delay=MAX_DELAY
    )
    joins = [(over, e) for over, members in stream.sets.items() for e in members]
    monitor.change(START, stream.records, joins)
    monitor.watch(policy)
    heard = []

    def listen():
        heard.extend((episode, monitor.now) for episode in monitor.news)
        monitor.news.clear()

    for now, *change in [*stream.changes, (stream.end, {})]:
        while listen() or monitor.deadline <= now:
            monitor.advance(monitor.deadline)
        monitor.change(now, *change)
    monitor.flush()
    listen()
    return heard


def episodes(heard):
    ended, still_open = [], {}
    for episode, _ in heard:
        ids = tuple(episode.binding.values())
        entry = (ids, episode.start, episode.end, episode.reason)
        if episode.end is None:
            assert ids not in still_open
            still_open[ids] = entry
        else:
            del still_open[ids]
            ended.append(entry)
    return sorted([*ended, *still_open.values()], key=repr)


@pytest.mark.parametrize("backend", ["python", "reference"])
@pytest.mark.parametrize("scheduler", [Geas, Immediate])
def test_episodes_are_exact_and_on_time(backend, scheduler):
    for seed in SEEDS:
        heard = monitored(seed, backend, scheduler())
        assert episodes(heard) == expected(seed), f"seed {seed}"
        for episode, time in heard:
            assert time - (episode.end or episode.start) <= MAX_DELAY


def test_batching_does_not_change_explanations():
    for seed in SEEDS:
        batched = [episode for episode, _ in monitored(seed, "python", Geas())]
        alone = [episode for episode, _ in monitored(seed, "reference", Immediate())]
        assert sorted(batched, key=repr) == sorted(alone, key=repr), f"seed {seed}"


def test_the_cases_have_episodes_of_every_sort():
    reasons = [reason for seed in SEEDS for *_, reason in expected(seed)]
    for reason in ("restored", "unknown", "removed", None):
        assert reasons.count(reason) > 100


def violations(result):
    return {ids for ids, *_ in result}


def test_fixed_size_batching_misses_violations():
    assert any(
        violations(episodes(monitored(seed, "python", FixedSize(4))))
        < violations(expected(seed))
        for seed in SEEDS
    )


def test_the_papers_rule_finds_every_violation_but_merges_episodes():
    merged = 0
    for seed in (seed for seed in SEEDS if not random_case(seed)[0].delay):
        found = episodes(monitored(seed, "python", PaperGeas()))
        assert violations(found) == violations(expected(seed)), f"seed {seed}"
        merged += len(found) < len(expected(seed))
    assert merged
