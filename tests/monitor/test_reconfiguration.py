"""Whatever is changed under a running monitor, its episodes stay exact."""

from dataclasses import replace
from random import Random

import pytest

from custom_components.house_rules.logic.formula import Clock, Held, walk
from custom_components.house_rules.monitor import reconfiguration
from custom_components.house_rules.monitor.backends.numpy_engine import NumpyEngine
from custom_components.house_rules.monitor.reconfiguration import reconfigure
from custom_components.house_rules.monitor.scheduler import KeyedGeas

from .drive import episodes, expected, monitored
from .generate import ELEMENTS, START, random_case, random_policy
from .variants import BACKENDS, DirectMonitor

SEEDS = range(60)
PYTHON, REFERENCE = BACKENDS["python"], BACKENDS["reference"]


def test_switching_backend_step_by_step_among_the_changes(monkeypatch):
    monkeypatch.setattr(reconfiguration, "STEP", 1)
    switches = 0

    def switching(monitor):
        nonlocal switches
        while True:
            other = PYTHON if monitor.settings.backend is REFERENCE else REFERENCE
            settings = replace(monitor.settings, backend=other)
            yield from reconfigure(monitor, [policy], settings)
            switches += 1

    def meddle(monitor, change):
        steps = work.setdefault(monitor, switching(monitor))
        for _ in range(random.randrange(4)):
            next(steps)
        return change

    for seed in SEEDS:
        policy, random, work = random_case(seed)[0], Random(seed), {}
        heard = monitored(seed, PYTHON, KeyedGeas, meddle)
        assert episodes(heard) == expected(seed), f"seed {seed}"
    assert switches > 5 * len(SEEDS)


def test_a_reconfiguration_that_is_given_up_leaves_no_trace():
    def meddle(monitor, change):
        steps = reconfigure(monitor, [random_policy(random)], monitor.settings)
        next(steps), next(steps)
        steps.close()
        return change

    for seed in SEEDS[:5]:
        random = Random(-seed - 1)
        assert episodes(monitored(seed, PYTHON, KeyedGeas, meddle)) == expected(seed)


def test_a_pretended_change_leaves_no_trace():
    objections = []

    def meddle(monitor, change):
        records = monitor.store.records
        before, after = (
            {e: random.choice(others) for e in records if random.random() < 0.4}
            for _ in range(2)
        )
        objections.extend(monitor.suppose(before, after))
        return change

    for seed in SEEDS:
        random, changes = Random(seed), random_case(seed)[1].changes
        others = [record for c in changes for record in c[1].values() if record]
        heard = monitored(seed, PYTHON, KeyedGeas, meddle)
        assert episodes(heard) == expected(seed), f"seed {seed}"
    assert len(objections) > len(SEEDS)


def test_renamed_elements_keep_their_past():
    def meddle(monitor, change):
        old = random.choice(ELEMENTS)
        if old in monitor.store.records and old not in policy.named_elements:
            # A longer id sorts as the old one does, which `distinct` depends on.
            rename(monitor, old, f"{old}'")
            rename(monitor, f"{old}'", old)
        return change

    def rename(monitor, old, new):
        sets = [over for over, members in monitor.store.sets.items() if old in members]
        records = {old: None, new: monitor.store.records[old]}
        joins, leaves = ([(over, e) for over in sets] for e in (new, old))
        monitor.change(monitor.now, records, joins, leaves, {old: new})

    for seed in SEEDS:
        policy, random = random_case(seed)[0], Random(seed)
        heard = monitored(seed, PYTHON, KeyedGeas, meddle)
        assert episodes(heard) == expected(seed), f"seed {seed}"


def test_durations_run_on_when_the_clock_jumps():
    def meddle(monitor, change):
        seconds = random.choice([-86_400, -7, 3, 10**6])
        monitor.jump(seconds, {})
        monitor.jump(-seconds, {})
        return change

    for seed in SEEDS:
        nodes, random = list(walk(*random_case(seed)[0].formulas)), Random(seed)
        if not any(isinstance(node, Clock) for node in nodes):
            heard = monitored(seed, PYTHON, KeyedGeas, meddle)
            assert episodes(heard) == expected(seed), f"seed {seed}"


def test_after_any_edits_the_violations_are_those_of_a_fresh_start():
    def forgetful(random, policy_id):
        policy = random_policy(random)
        if any(isinstance(node, Held) for node in walk(*policy.formulas)):
            return forgetful(random, policy_id)
        return replace(policy, id=policy_id, delay=0, clear_when=None)

    def violations(monitor):
        monitor.flush()
        return {
            key: {i for i, e in watch.tracker.open.items() if not e.unchecked_since}
            for key, watch in monitor.watches.items()
        }

    for seed in SEEDS[:30]:
        random, stream = Random(seed), random_case(seed)[1]
        monitor, policies = DirectMonitor(START), {}
        joins = [(over, e) for over, members in stream.sets.items() for e in members]
        monitor.change(START, stream.records, joins)
        for change in stream.changes[:15]:
            monitor.change(*change)
            before, edited = monitor.watches, random.choice("abc")
            policies[edited] = forgetful(random, edited)
            if random.random() < 0.2:
                del policies[edited]
            list(reconfigure(monitor, policies.values(), monitor.settings))
            assert all(monitor.watches[i] is before[i] for i in policies if i != edited)

            fresh, store = DirectMonitor(monitor.now), monitor.store
            members = [(over, e) for over in store.sets for e in store.sets[over]]
            fresh.change(monitor.now, store.records, members)
            for policy in policies.values():
                fresh.watch(policy)
            assert violations(monitor) == violations(fresh), f"seed {seed}"
        still_open = [
            e for e in episodes((e, 0) for e in monitor.reports) if e[2] is None
        ]
        assert len(still_open) == sum(
            len(w.tracker.open) for w in monitor.watches.values()
        )


@pytest.mark.parametrize("backend", ["numpy"], indirect=True)
def test_a_kernel_that_fails_loses_no_change(backend, monkeypatch):
    working, switches = NumpyEngine.search, []
    kernel_builder = replace(backend.kernel_builder, on_switch=switches.append)

    def failing(*arguments):
        result = working(*arguments)
        if random.random() < 0.1:
            raise MemoryError
        return result

    monkeypatch.setattr(NumpyEngine, "search", failing)
    for seed in SEEDS:
        random = Random(seed)
        heard = monitored(
            seed, replace(backend, kernel_builder=kernel_builder), KeyedGeas
        )
        assert episodes(heard) == expected(seed), f"seed {seed}"
    assert {switch.new for switch in switches if switch.error} == {"python"}
