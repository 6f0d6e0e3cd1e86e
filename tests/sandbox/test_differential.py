"""The analyser agrees with Home Assistant core, on a few generated homes."""

from dataclasses import replace
from random import Random

import pytest

from custom_components.house_rules.analysis.report.findings import Finding

from .differential.comparison import compare, text_of
from .differential.outline import Outline
from .differential.scoring import DISAGREEMENTS, scores
from .differential.trials import Explorer, lasting_simulation
from .differential.verdicts import KINDS, LOOKS, Fault, Verdict

#: Some at random, and some in which the order of things in core decides.
SEEDS = (
    *range(87, 110),
    *(101_044, 101_238, 101_290, 101_382, 101_473, 101_486, 101_580, 101_700),
    *(101_830, 102_415, 200_442, 300_195, 300_467, 300_897, 301_268, 301_646),
    *(400_843, 401_320, 500_691, 500_886, 600_104, 600_115, 600_147),
)


def test_no_fault_is_missed_and_no_finding_is_false(sandbox, tmp_path):
    everything = [
        (seed, score)
        for seed in SEEDS
        for score in sandbox.wait_for(compare(seed, sandbox.sandbox, tmp_path, {}))[0]
    ]

    assert [each for each in everything if each[1].outcome in DISAGREEMENTS] == []
    assert {s.kind for _, s in everything if s.outcome == "found"} == {*KINDS}


def test_a_disagreement_is_seen_from_both_sides():
    verdict = Verdict(frozenset({Fault("race", ("a", "b"), "light.lamp")}), 1, True, ())
    finding = Finding(kind="race", summary="", automations=("b", "a"))

    def outcomes(**changes):
        return [s.outcome for s in scores([replace(finding, **changes)], verdict)]

    assert outcomes() == ["found", "true"]
    assert outcomes(automations=("a", "c")) == ["missed", "false"]
    assert outcomes(certainty="possible") == ["possible", "possible, true"]


def told(trial):
    return [
        (r.key, r.lines, {(w.entity, w.state) for w in r.writes}) for r in trial.runs
    ]


async def on_one_simulation_and_on_fresh_ones(home, outline):
    """Repeat some trials, with other states for whatever they did not touch."""
    random = Random(0)
    async with lasting_simulation(home) as simulation:
        explorer = Explorer(simulation, outline, LOOKS[0])
        trials = [trial async for trial in explorer.together()]
    chosen = random.sample([t for t in trials if t.runs and t.settled], 6)
    repeated = []
    for trial in chosen:
        start = {name: random.choice(v) for name, v in explorer.values.items()}
        async with lasting_simulation(home) as simulation:
            fresh = Explorer(simulation, outline, LOOKS[0])
            repeated.append(await fresh.trial(start | trial.given, trial.stimulus))
    return [*map(told, chosen)], [*map(told, repeated)]


@pytest.mark.parametrize("seed", [5, 20, 146])
def test_a_trial_on_a_used_simulation_stands_for_its_like(sandbox, home_of, seed):
    outline = Outline(home_of(text_of(seed)))

    used, fresh = sandbox.run(
        on_one_simulation_and_on_fresh_ones, outline.marked, outline
    )

    assert used == fresh
