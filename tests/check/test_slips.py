"""Each home in `tests/slips` has its fault as written, and none as corrected."""

from pathlib import Path

import pytest
import yaml

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)

CASES = sorted((Path(__file__).parents[1] / "slips").iterdir())


def report_on(folder):
    home = load_folder(folder)
    policies = parse_policies(home.house_rules, home.inventory).policies
    return check(home, policies, solver="sat")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_slip(case):
    shown = yaml.safe_load((case / "expected.yaml").read_text())["shown"]
    written, corrected = report_on(case / "written"), report_on(case / "corrected")
    assert not corrected.shown()
    if shown == "all":
        assert {f.id for f in written.findings} - {f.id for f in corrected.findings}
    else:
        assert bool(written.shown()) == (shown == "default")
    assert all(f.fixes or f.advice for f in written.shown())
