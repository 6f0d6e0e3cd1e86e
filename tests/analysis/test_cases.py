"""Each folder in `tests/cases` is a small home with its findings, model-labelled."""

import pytest
import yaml

from .homes import CASES, analyse


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
@pytest.mark.usefixtures("exclude_loads")
def test_exactly_the_expected_findings(case, solver):
    expected = yaml.safe_load((CASES / case / "expected.yaml").read_text())["findings"]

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
