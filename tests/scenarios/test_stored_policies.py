"""Scenarios are played with the policies that were saved in the panel."""

from tests.cli.test_stored_policies import POLICIES, with_stored

from .homes import HALL


def test_breaking_one_fails_a_scenario_that_had_passed(write, report):
    folder, scenarios = write(
        HALL, "- {name: a, steps: [{set: {binary_sensor.motion: on}}]}"
    )
    assert report(folder, scenarios, "--changed")[0]["status"] == "passed"
    with_stored(folder, {"dark": POLICIES["dark"]})
    assert report(folder, scenarios, "--changed")[0]["status"] == "failed"
