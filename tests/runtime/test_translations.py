"""Whatever the integration can show has its text."""

import json
import re
from pathlib import Path
from typing import get_args

from custom_components.house_rules.analysis.report.findings import Kind

SOURCE = Path(__file__).parents[2] / "custom_components" / "house_rules"
TEXTS = json.loads((SOURCE / "translations" / "en.json").read_text())
CODE = "".join(path.read_text() for path in SOURCE.rglob("*.py"))
KINDS = set(get_args(Kind.__value__))


def test_every_repair_has_its_text_and_every_text_its_repair():
    conflicts = {f"conflict_{kind}" for kind in KINDS}
    assert set(re.findall(r'\bIssue\(\s*"(\w+)"', CODE)) <= set(TEXTS["issues"])
    assert conflicts <= set(TEXTS["issues"])
    assert [
        key for key in TEXTS["issues"].keys() - conflicts if f'"{key}"' not in CODE
    ] == []


def test_every_kind_can_be_ignored_by_name():
    assert set(TEXTS["selector"]["kind"]["options"]) == KINDS
