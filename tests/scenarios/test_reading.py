"""No mutation of the manual's examples is a crash."""

import re
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from random import Random

import yaml

from custom_components.house_rules.compiler.policies.policy_config import PolicyConfig
from custom_components.house_rules.model.errors import ConfigError
from custom_components.house_rules.scenarios.runner import Runner
from custom_components.house_rules.scenarios.suite import Suite
from tests.fuzzing import mutate_tree, seeds

from .homes import OF_THE_MANUAL as HOME

PAGE = Path(__file__).parents[2] / "docs" / "testing.md"
EXAMPLES = re.findall(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)
VALUES = [None, True, 0, -1, 1.5, 1e300, float("nan"), "", "all", [], {}, [[]], "a.b"]
VALUES += ["{{ 1 / 0 }}", "{{ [1] }}", {"min": 0, "max": 1e12}, "25:00", {1: 2}]
PIECES = ["{{", "}}", "'", " ", ".", ":", "-", "9999999999", "é"]


def read(path):
    return Suite(path, HOME, UTC, ["window_vs_cooling"])


def mutant(random: Random, file):
    """Return the scenarios in a mutated example. Any mistake must have its place."""
    tree = mutate_tree(random, yaml.safe_load(random.choice(EXAMPLES)), VALUES, PIECES)
    file.write_text(yaml.safe_dump(tree, sort_keys=False))
    try:
        suite = read(file)
    except ConfigError:  # There are no scenarios left.
        return []
    assert all(mistake.location.file == str(file) for mistake in suite.mistakes)
    assert all(doubt.location for doubt in suite.doubts())
    return suite.scenarios


def test_any_input_is_read_or_refused(tmp_path):
    read_well = [bool(mutant(random, tmp_path / "a.yaml")) for random in seeds(200)]
    assert 0 < sum(read_well) < len(read_well)


def test_whatever_is_read_can_be_played(tmp_path, sandbox):
    runner = Runner(sandbox.sandbox, HOME, PolicyConfig())
    results = [
        sandbox.wait_for(runner.run(replace(scenario, relations=tuple(brief))))
        for random in seeds(60)
        for scenario in mutant(random, tmp_path / "a.yaml")
        for brief in [[replace(each, cases=1) for each in scenario.relations]]
    ]
    assert results
    assert all(f.location for result in results for f in result.failures)
