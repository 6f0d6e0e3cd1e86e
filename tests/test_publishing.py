"""What hassfest and HACS ask of a custom integration, as far as a checkout can tell."""

import ast
import json
import re
import struct
import tomllib
from importlib import import_module
from pathlib import Path
from string import Formatter

import homeassistant
import probatio as vol
import pytest
from awesomeversion import AwesomeVersion
from homeassistant import loader
from homeassistant.const import Platform
from homeassistant.helpers import condition, selector, service, trigger
from homeassistant.helpers import config_validation as cv
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml_dict

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "custom_components" / "house_rules"
COMPONENTS = Path(homeassistant.__file__).parent / "components"
MANIFEST = json.loads((SOURCE / "manifest.json").read_text())
HACS = json.loads((ROOT / "hacs.json").read_text())
TEXTS = json.loads((SOURCE / "translations" / "en.json").read_text())
ICONS = json.loads((SOURCE / "icons.json").read_text())
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SORTS = ["services", "triggers", "conditions"]
#: Some of the integrations that hassfest lets any other import without saying so.
FREE_TO_IMPORT = {
    *(platform.value for platform in Platform),
    *("automation", "frontend", "group", "homeassistant", "persistent_notification"),
    *("script", "sun", "timer", "websocket_api", "zone"),
}


def text(value):
    """Accept what hassfest does as a translation."""
    assert cv.string_with_no_html(value) == value.strip()
    assert not re.search(r"\w://|www\.", value), "An address must be a placeholder"
    assert not re.search(r"'{\w+}'", value), "The frontend would not fill that in"
    assert "[%" not in value, "Only core's build resolves references"
    names = [name for _, name, _, _ in Formatter().parse(value) if name is not None]
    assert all(name.isidentifier() for name in names)
    return value


def keyed(schema):
    return {vol.Match(r"^[a-z0-9]+([_-][a-z0-9]+)*$"): schema}


def needing(*keys, **optional):
    return {vol.Required(key): text for key in keys} | optional


def test_the_manifest_has_the_keys_that_both_want_in_hassfests_order():
    assert list(MANIFEST) == ["domain", "name", *sorted(list(MANIFEST)[2:])]
    assert MANIFEST.keys() <= loader.Manifest.__annotations__.keys()
    address = vol.Match("^https://")
    wanted = {
        "domain": SOURCE.name,
        "name": HACS["name"],
        "codeowners": vol.All([vol.Match("^@")], vol.Length(min=1)),
        "config_flow": True,
        "documentation": address,
        "integration_type": vol.In(["helper", "hub", "service"]),
        "iot_class": "calculated",
        "issue_tracker": address,
        # Home Assistant pins NumPy itself, to another version from release to release.
        "requirements": [vol.Any("numpy", vol.Match(r"^[\w-]+==[\w.]+$"))],
        "version": vol.Match(r"^\d+\.\d+\.\d+$"),
    }
    vol.Schema(wanted, required=True, extra=vol.ALLOW_EXTRA)(MANIFEST)


def test_every_integration_that_is_imported_is_declared():
    declared = [*MANIFEST["dependencies"], *MANIFEST["after_dependencies"]]
    assert len(set(declared)) == len(declared)
    assert all((COMPONENTS / domain).is_dir() for domain in declared)
    modules = set()
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                modules |= {parent + alias.name for alias in node.names}
    imported = {
        m.split(".")[2] for m in modules if m.startswith("homeassistant.components.")
    }
    platforms = {path.stem for path in SOURCE.glob("*.py")}
    assert imported - FREE_TO_IMPORT - platforms <= set(declared)


def test_yaml_is_validated_in_a_way_that_hassfest_knows():
    config = import_module("custom_components.house_rules.config")
    assert callable(config.async_validate_config)


def test_the_repository_is_laid_out_for_hacs():
    assert HACS.keys() <= {"name", "homeassistant", "hacs", "hide_default_branch"}
    assert [*ROOT.glob("custom_components/*/manifest.json")] == [
        SOURCE / "manifest.json"
    ]
    for name, side in (("icon.png", 256), ("icon@2x.png", 512)):
        header = (SOURCE / "brand" / name).read_bytes()[:24]
        assert struct.unpack(">x3s12x2I", header) == (b"PNG", side, side)


def test_the_integration_and_the_package_agree():
    oldest = AwesomeVersion(HACS["homeassistant"])
    wanted = {f"homeassistant>={oldest}", *MANIFEST["requirements"]}
    assert wanted <= set(PROJECT["dependencies"])
    assert PROJECT["version"] == MANIFEST["version"]
    assert PROJECT["urls"] == {
        "Homepage": MANIFEST["documentation"],
        "Issues": MANIFEST["issue_tracker"],
    }
    readme = (ROOT / "README.md").read_text()
    assert f"Home Assistant {oldest.major}.{oldest.minor} or later" in readme


def test_translations_have_hassfests_shape():
    step = dict.fromkeys(("title", "description", "submit"), text) | dict.fromkeys(
        ("data", "data_description", "menu_options"), keyed(text)
    )
    flow = {vol.Required("step"): keyed(step)} | dict.fromkeys(
        ("abort", "create_entry", "error", "progress"), keyed(text)
    )
    issue = vol.Any(
        needing("title", "description"),
        needing("title") | {vol.Required("fix_flow"): flow},
    )
    named = needing("name", "description")
    block = keyed(named | {"fields": keyed(named)})
    shape = {
        "title": text,
        "config": flow,
        "options": flow,
        "selector": keyed({"options": keyed(text)}),
        "entity": keyed(keyed(needing("name", unit_of_measurement=text))),
        "exceptions": keyed(needing("message")),
        "issues": keyed(issue),
    }
    assert vol.Schema(shape | dict.fromkeys(SORTS, block))(TEXTS) == TEXTS


def test_every_field_of_a_form_is_described():
    for step in (*TEXTS["config"]["step"].values(), *TEXTS["options"]["step"].values()):
        assert step["data"].keys() == step["data_description"].keys()


def test_icons_have_hassfests_shape():
    icon = vol.Match(r"^mdi:[a-z0-9-]+$")
    shape = {sort: keyed({sort.removesuffix("s"): icon}) for sort in SORTS}
    vol.Schema(shape | {"entity": keyed(keyed({"default": icon}))})(ICONS)
    assert ICONS["entity"]["sensor"].keys() == TEXTS["entity"]["sensor"].keys()


@pytest.mark.parametrize("sort", SORTS)
def test_descriptions_have_valid_selectors_and_their_texts(sort):
    written = load_yaml_dict(SOURCE / f"{sort}.yaml")
    assert written.keys() == TEXTS[sort].keys() == ICONS[sort].keys()
    shape = vol.Schema(
        {vol.Required("selector"): selector.validate_selector, "required": bool}
        | dict.fromkeys(("default", "example"), vol.NotIn([None]))
    )
    for name, description in written.items():
        assert (description or {}).keys() <= {"fields"}
        fields = (description or {}).get("fields", {})
        assert fields.keys() == TEXTS[sort][name].get("fields", {}).keys()
        for field in map(shape, fields.values()):
            if "translation_key" in (select := field["selector"].get("select", {})):
                labels = TEXTS["selector"][select["translation_key"]]["options"]
                assert set(select["options"]) <= labels.keys()


@pytest.mark.usefixtures("enable_custom_integrations")
async def test_home_assistant_describes_each_with_the_fields_that_it_takes(hass):
    def keys(schema):
        while not isinstance(schema, dict):
            is_chain = isinstance(schema, vol.All)
            schema = schema.validators[0] if is_chain else schema.schema
        return set(map(str, schema))

    assert await async_setup_component(hass, "house_rules", {})
    await hass.async_block_till_done()
    actions = hass.services.async_services_for_domain("house_rules")
    described = (await service.async_get_all_descriptions(hass))["house_rules"]
    assert actions.keys() == TEXTS["services"].keys()
    for name, action in actions.items():
        assert described[name]["fields"].keys() == keys(action.schema), name

    for sort, helper in (("trigger", trigger), ("condition", condition)):
        platform = import_module(f"custom_components.house_rules.{sort}")
        classes = await getattr(platform, f"async_get_{sort}s")(hass)
        described = await helper.async_get_all_descriptions(hass)
        assert classes.keys() == TEXTS[f"{sort}s"].keys()
        for name, each in classes.items():
            fields = described[f"house_rules.{name}"]["fields"]
            assert fields.keys() == keys(each.options), name


def test_the_quality_scale_answers_every_rule():
    ours = load_yaml_dict(SOURCE / "quality_scale.yaml")["rules"]
    platinum = load_yaml_dict(COMPONENTS / "peblar" / "quality_scale.yaml")["rules"]
    assert ours.keys() >= platinum.keys()
    reasoned = {"status": vol.In(["done", "exempt", "todo"]), "comment": str}
    vol.Schema({str: vol.Any("done", reasoned)}, required=True)(ours)


def test_the_workflows_run_the_tests_and_both_validators():
    steps = [
        step.get("run") or step["uses"].partition("@")[0]
        for path in (ROOT / ".github" / "workflows").iterdir()
        for job in load_yaml_dict(path)["jobs"].values()
        for step in job["steps"]
    ]
    assert {".ci/run", "hacs/action", "home-assistant/actions/hassfest"} <= set(steps)
