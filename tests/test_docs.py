"""The manual's examples are real, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.home.inventory import Inventory
from custom_components.house_rules.home.policies import parse_policies

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_have_no_mistakes(page):
    for example in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL):
        if "house_rules" in (parsed := parse_yaml(example)):
            assert not parse_policies([parsed["house_rules"]], Inventory()).mistakes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]
            assert anchor in slugs
