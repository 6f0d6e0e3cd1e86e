"""Each folder in `tests/cases` is a small home with its findings, model-labelled."""

import pytest
import yaml

from custom_components.house_rules.model.yaml_values import RELEASE

from .homes import CASES, analyse


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_exactly_the_expected_findings(case, solver):
    expected = yaml.safe_load((CASES / case / "expected.yaml").read_text())["findings"]
    written = (CASES / case / "configuration.yaml").read_text()
    if RELEASE < (2026, 11) and " exclude:" in written:
        pytest.skip("Targets have no exclude yet")

    report = analyse(CASES / case, solver)

    assert sorted(
        (f.kind, sorted(f.automations), sorted(f.policies)) for f in report.shown()
    ) == sorted(
        (f["kind"], sorted(f["automations"]), sorted(f.get("policies", [])))
        for f in expected
    )
    assert all(f.locations and (f.witness.lines or f.advice) for f in report.findings)
    assert all(f.fixes or f.advice for f in report.shown())
    assert not [gap for gap in report.coverage.gaps if gap.undecided]
