"""The manual's examples are real, and its links lead somewhere."""

import json
import re
from datetime import UTC
from textwrap import dedent
from urllib.parse import unquote

import pytest
from homeassistant import loader
from homeassistant.components.automation.config import async_validate_config_item
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import async_validate_actions_config
from homeassistant.util.yaml import load_yaml, parse_yaml

from custom_components.house_rules import cli
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.model.inventory import Inventory
from custom_components.house_rules.model.yaml_nodes import mappings
from custom_components.house_rules.model.yaml_values import is_template
from custom_components.house_rules.scenarios.suite import Suite
from custom_components.house_rules.services import async_register_services
from tests.folders import write_folder
from tests.manual import FENCE, ROOT, examples_by_heading
from tests.scenarios.homes import OF_THE_MANUAL

SOURCE = ROOT / "custom_components" / "house_rules"
PAGES = [
    ROOT / "README.md",
    *sorted((ROOT / "docs").rglob("*.md")),
    ROOT / "benchmarks" / "README.md",
]
BLOCKS = [
    (page, text.count("\n", 0, found.start()) + 1, found[2], dedent(found[3]))
    for page in PAGES
    for text in [page.read_text()]
    for found in FENCE.finditer(text)
]
REFUSED = examples_by_heading("docs/findings.md")["not_loaded"]
EXAMPLES = [
    pytest.param(text, id=f"{page.name}:{line}")
    for page, line, language, text in BLOCKS
    if language == "yaml" and text != REFUSED
]
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(ROOT))
)
TRANSLATIONS = json.loads((SOURCE / "translations" / "en.json").read_text())
KINDS = set(TRANSLATIONS["selector"]["kind"]["options"])
LIVE_KINDS = {"fight", "runaway", "manual_override", "no_effect"}


@pytest.fixture
def load(hass, tmp_path, enable_custom_integrations):  # noqa: ARG001
    """Give YAML to whatever would read it, and fail if nothing would."""
    async_register_services(hass)

    async def load(text):
        match example := parse_yaml(text):
            case {"repos": [{"hooks": hooks}]}:
                load_hooks(hooks)
            case {"id": _} | [{"id": _}, *_]:
                load_policies({"policies": cv.ensure_list(example)})
            case [{"name": _}, *_]:
                (path := tmp_path / "scenarios.yaml").write_text(text)
                suite = Suite(path, OF_THE_MANUAL, UTC, ["window_vs_cooling"])
                assert [*map(str, suite.mistakes)] == []
            case {"action": _} | {"condition": _} | [_, *_]:
                await async_validate_actions_config(hass, cv.SCRIPT_SCHEMA(example))
            case _:
                for domain, block in example.items():
                    await load_block(hass, domain, block)
        for step in mappings(parse_yaml(text)):
            load_own_action(hass, step)

    return load


async def load_block(hass, domain, block):
    if domain == "house_rules":
        load_policies(block)
    elif domain == "automation":
        for automation in block:
            assert await async_validate_config_item(hass, domain, automation)
    else:
        integration = await loader.async_get_integration(hass, domain)
        (await integration.async_get_component()).CONFIG_SCHEMA({domain: block})


def load_policies(block):
    assert [*map(str, parse_policies([block], Inventory()).mistakes)] == []


def load_hooks(hooks):
    ours = {hook["id"]: hook for hook in load_yaml(ROOT / ".pre-commit-hooks.yaml")}
    for hook in hooks:
        whole = ours[hook["id"]] | hook
        cli._parser().parse_args([*whole["entry"].split()[1:], *whole["args"]])  # noqa: SLF001


def load_own_action(hass, step):
    domain, _, name = str(step.get("action")).partition(".")
    if domain == "house_rules":
        schema = hass.services.async_services_for_domain(domain)[name].schema
        if not is_template(str(data := step.get("data", {}))):
            schema(data)


@pytest.mark.parametrize("example", EXAMPLES)
async def test_every_example_loads(load, example):
    await load(example)


@pytest.mark.parametrize(
    "example",
    [
        "when: is_state('light.a', 'on')",
        "- one",
        "house_rules: {polices: []}",
        "id: p\nnever: x.state == 'on'",
        "- name: Nothing\n  expects: {light.a: on}",
        "action: house_rules.snooze\ndata: {polcy: p}",
        "action: house_rules.sleep",
        "- condition: house_rules.allows\n  options: {}",
        "automation: [{triggers: [{trigger: house_rules.broken}], actions: []}]",
    ],
)
async def test_an_example_that_is_wrong_or_that_nothing_reads_would_fail(load, example):
    with pytest.raises(Exception):  # noqa: B017, PT011 - each reader has its own
        await load(example)


def test_no_yaml_hides_in_another_kind_of_block():
    assert [
        f"{page.name}:{line}"
        for page, line, language, text in BLOCKS
        if language != "yaml" and re.match(r"(#.*\n)*(- )?[a-z_]+:\s", text)
    ] == []


@pytest.mark.parametrize("kind", sorted(KINDS - LIVE_KINDS))
def test_each_kind_of_finding_has_an_example_with_just_that(kind, tmp_path, capsys):
    write_folder(tmp_path, examples_by_heading("docs/findings.md")[kind])
    on_request = ["--all"] if kind == "stale_write" else []
    assert cli.main(["check", str(tmp_path), "--format", "json", *on_request]) == 1
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [finding["kind"] for finding in findings] == [kind]


@pytest.mark.parametrize("kind", sorted(LIVE_KINDS))
def test_each_kind_of_live_conflict_has_a_row(kind):
    assert f"\n| `{kind}` | " in prose(ROOT / "docs" / "findings.md")


def prose(page):
    return FENCE.sub("", page.read_text())


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)\s]+)", prose(page)):
        name, _, anchor = unquote(link).partition("#")
        if ours := name.partition("/ha-house-rules/blob/main/")[2]:
            target = ROOT / ours
        elif "://" in name:
            continue
        else:
            target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            words = (re.sub(r"[^\w -]", "", heading).lower() for heading in headings)
            assert anchor in [each.replace(" ", "-") for each in words], link


def test_the_readme_lists_every_page():
    readme, *manual = PAGES
    table = re.search(r"^## Manual\n\n(\|.*\n)+", prose(readme), re.MULTILINE)[0]
    listed = set(re.findall(r"\]\((.*?\.md)\)", table))
    assert listed == {str(page.relative_to(ROOT)) for page in manual}


@pytest.mark.parametrize("page", ["architecture.md", "contributing.md", "behaviour.md"])
def test_the_files_that_maintainers_are_sent_to_exist(page):
    paths = re.findall(r"`(\.?\w[\w-]*/[\w./-]*)`", prose(ROOT / "docs" / page))
    assert paths
    assert [p for p in paths if not ((ROOT / p).exists() or any(SOURCE.rglob(p)))] == []
