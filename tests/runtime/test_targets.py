"""Purpose-specific and device conditions in policies reach what they do in core."""

import json
from pathlib import Path

import attr
import pytest
from homeassistant.components.binary_sensor.device_condition import IS_OFF, IS_ON
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import label_registry as lr
from homeassistant.helpers.json import json_bytes
from homeassistant.helpers.target import (
    TargetSelection,
    async_extract_referenced_entity_ids,
)
from homeassistant.helpers.template import Template
from pytest_homeassistant_custom_component.common import MockConfigEntry

from custom_components.house_rules.cli import main
from custom_components.house_rules.compiler.conditions.device_conditions import (
    BINARY_STATES,
)
from custom_components.house_rules.compiler.context.targets import TargetResolver
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.symbols import constant
from custom_components.house_rules.compiler.jinja.templates import translate_data
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from tests.folders import write_folder
from tests.sandbox.jobs import play

FORMER = "0123456789abcdef0123456789abcdef"
FRAME, SASH = "binary_sensor.frame", "binary_sensor.sash"


@pytest.fixture
def targets(home):
    """Add a window that was split off a device, with a child device. Name them."""
    devices, entities = dr.async_get(home.hass), er.async_get(home.hass)
    (entry := MockConfigEntry(domain="test")).add_to_hass(home.hass)
    owner = {"config_entry_id": entry.entry_id}
    parent = devices.async_get_or_create(identifiers={("test", "frame")}, **owner)
    label = lr.async_get(home.hass).async_create("Glass").label_id
    parent = devices.async_update_device(parent.id, labels={label})
    # Only the migration of an old registry sets this.
    devices._devices[parent.id] = attr.evolve(parent, composite_device_id=FORMER)  # noqa: SLF001
    child = devices.async_get_or_create_child(
        identifiers={("test", "sash")}, parent_device_id=parent.id, **owner
    )
    for entity_id, device in ((FRAME, parent), (SASH, child)):
        home.add(entity_id, "off", device_class="window")
        entities.async_update_entity(
            entity_id, device_id=device.id, original_device_class="window"
        )
    return {
        "parent": {"device_id": parent.id},
        "child": {"device_id": child.id},
        "former": {"device_id": FORMER},
        "label": {"label_id": label},
    }


def never(condition, target):
    return {"id": "shut", "never": {"condition": condition, "target": target}}


def folder_of(home, configuration):
    """Write a configuration beside the registries, as core would store them."""
    hass = home.hass
    stores = {"core_device_registry": dr, "core_entity_registry": er}
    stores["core_label_registry"] = lr
    data = {
        name: json.loads(json_bytes(module.async_get(hass)._data_to_save()))  # noqa: SLF001
        for name, module in stores.items()
    }
    return write_folder(
        Path(hass.config.path("offline")), json.dumps(configuration), **data
    )


@pytest.mark.parametrize("which", ["parent", "child", "former", "label"])
async def test_a_device_stands_for_its_children_and_its_splits(home, targets, which):
    await home.start_with(policies=[never("window.is_open", targets[which])])
    await home.wait(600)
    assert not home.repairs
    await home.set(SASH, "on")
    await home.set(SASH, "off")
    assert home.story == ["started", "restored"]
    await home.set(FRAME, "on")
    assert home.story[2:] == ([] if which == "child" else ["started"])


@pytest.mark.parametrize("which", ["parent", "former", "label"])
async def test_so_it_does_in_a_replay(home, targets, which, capsys):
    policies = [never("window.is_open", targets[which])]
    folder = folder_of(home, {"house_rules": {"policies": policies}})
    (history := folder / "history.csv").write_text(
        "entity_id,state,last_changed\n"
        f"{FRAME},off,2026-01-05T09:00:00Z\n{SASH},off,2026-01-05T09:00:00Z\n"
        f"{SASH},on,2026-01-05T10:00:00Z\n{SASH},off,2026-01-05T11:00:00Z\n"
    )
    arguments = ["replay", str(folder), str(history)]
    assert await home.hass.async_add_executor_job(main, arguments) == 1
    assert "warning" not in capsys.readouterr().err


async def test_actions_and_templates_select_as_core_does(home, targets):
    offline = load_folder(folder_of(home, {}))
    for target in targets.values():
        real = async_extract_referenced_entity_ids(home.hass, TargetSelection(target))
        ours = TargetResolver(AnalysisHome(offline)).select("homeassistant", target)
        assert {*ours.entities} == real.indirectly_referenced
        source = f"{{{{ device_entities({target.get('device_id', '')!r}) }}}}"
        listed = constant(translate_data(source, Scope(offline.inventory)))
        assert [*listed] == Template(source, home.hass).async_render()


async def test_and_so_does_the_sandbox(home, targets):
    automations = [
        {
            "id": which,
            "triggers": {"trigger": "window.opened", "target": target},
            "actions": [],
        }
        for which, target in targets.items()
    ]
    offline = load_folder(folder_of(home, {"automation": automations}))
    steps = ("set", SASH, "on"), ("wait", 1), ("set", FRAME, "on")
    async with Sandbox() as sandbox:
        played = await sandbox.run(
            play, offline, *steps, start={FRAME: "off", SASH: "off"}
        )
    runs = sorted(which for _, which in played.runs)
    assert runs == sorted([*targets, *targets.keys() - {"child"}])


@pytest.mark.parametrize(
    ("condition", "entity_id", "device_class"),
    [
        ("window.is_open", "binary_sensor.only", "window"),
        ("window.is_open", "cover.only", "window"),
        ("garage_door.is_open", "cover.only", "garage"),
        ("switch.is_on", "switch.only", None),
    ],
)
async def test_an_area_needs_only_one_of_the_kinds(
    home, condition, entity_id, device_class
):
    home.add(entity_id, "off", "Den", device_class=device_class)
    await home.start_with(policies=[never(condition, {"area_id": "den"})])
    await home.wait(600)
    assert not home.repairs


async def test_an_area_with_none_of_them_is_told_once(home):
    home.add("light.lamp", "on", "Den")
    await home.start_with(policies=[never("window.is_open", {"area_id": "den"})])
    await home.wait(600)
    assert home.repair_text("empty_shut").count("the window entities of den") == 1


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"area_id": ["den", "dne"]}, "no area with the id 'dne'"),
        ({"area_id": "den", "device_id": "gone"}, "no device with the id 'gone'"),
        ({"entity_id": [FRAME, "cover.gone"]}, "no entity with the id 'cover.gone'"),
        ({"entity_id": [FRAME, "binary_sensor.door"]}, "passes over binary"),
        ({"entity_id": "light.lamp"}, "target has no binary"),
    ],
)
async def test_a_part_of_a_target_that_selects_nothing_is_told(home, target, said):
    home.add(FRAME, "off", "Den", device_class="window")
    home.add("binary_sensor.door", "off", device_class="door")
    await home.start_with(policies=[never("window.is_open", target)])
    await home.wait(600)
    (repair,) = home.repairs
    assert said in home.repair_text(repair).replace("\\", "")


async def test_a_device_condition_outlives_the_split(home, targets):
    condition = {"condition": "device", "domain": "binary_sensor", "type": "is_open"}
    condition["entity_id"] = er.async_get(home.hass).async_get(FRAME).id
    await home.start_with(policies={"id": "a", "never": condition | targets["former"]})
    await home.set(FRAME, "on")
    assert home.story == ["started"]


async def test_a_device_condition_that_core_lacks_is_a_mistake(home, targets):
    condition = {"condition": "device", "domain": "binary_sensor", "type": "is_closed"}
    condition |= {"entity_id": FRAME} | targets["parent"]
    await home.start_with(policies={"id": "a", "always": condition})
    assert [*home.repairs] == ["mistake_in_a"]
    assert dict.fromkeys(IS_ON, "on") | dict.fromkeys(IS_OFF, "off") == BINARY_STATES
