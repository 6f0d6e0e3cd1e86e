"""Many automations that break a policy for one reason are one finding."""

import pytest

from .homes import analyse_text
from .test_doubts import at, do, rule, turns
from .test_ordinary_breaches import DARK_AT_NIGHT, LIGHT, having

HEATERS = {"heater": [f"switch.heater_{n}" for n in range(12)]}
IS_ON = "heater.state == 'on'"


@pytest.mark.parametrize(
    "limit",
    [
        {"count": HEATERS, "holds": IS_ON, "at_most": 3},
        {"sum": HEATERS, "of": f"2000 if {IS_ON} else 0", "at_most": 7000},
    ],
    ids=["count", "sum"],
)
def test_twelve_heaters_over_a_limit(tmp_path, limit):
    rules = [
        rule(turns(f"binary_sensor.cold_{n}"), [do("turn_on", heater)])
        for n, heater in enumerate(HEATERS["heater"])
    ]

    report = analyse_text(tmp_path, having(*rules, policy={"id": "x", "always": limit}))

    (finding,) = report.shown()
    assert (finding.kind, len(finding.automations)) == ("joint_violation", 4)
    assert "The same goes for" in finding.summary
    assert len({key for f in report.findings for key in f.automations}) == 12
    assert len(report.findings) < 40  # There are 495 ways to choose four.
    assert all(f"rule{n}" in finding.fixes[0].yaml for n in range(12))
    assert not report.coverage.gaps


@pytest.mark.parametrize(
    ("step", "shown"), [({"action": "script.light"}, 1), (LIGHT, 2)]
)
def test_a_step_that_automations_share_is_one_cause(tmp_path, step, shown):
    rules = [
        rule(at(time), [{**step, "data": {}}]) for time in ("01:00:00", "02:00:00")
    ]
    script = {"light": {"sequence": [LIGHT]}}

    report = analyse_text(tmp_path, having(*rules, policy=DARK_AT_NIGHT, script=script))

    assert [finding.kind for finding in report.findings] == ["violation"] * 2
    assert len(report.shown()) == shown
