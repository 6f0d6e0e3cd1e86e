"""A policy is picked from a list by its sensor, wherever one is asked for."""

from pathlib import Path

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.util.yaml import load_yaml
from pytest_homeassistant_custom_component.common import async_capture_events

from custom_components import house_rules
from custom_components.house_rules.bridge.predicted_writes import is_understood
from custom_components.house_rules.compiler.effects.entity_actions import EFFECTS
from custom_components.house_rules.model.yaml_nodes import mappings

FOLDER = Path(house_rules.__file__).parent
USUAL = "binary_sensor.house_rules_shut"


@pytest.mark.parametrize("sensor", [USUAL, "binary_sensor.renamed"])
async def test_a_sensor_stands_for_its_policy(home, sensor):
    home.add("binary_sensor.door", "off")
    options = {"options": {"policy": [sensor]}}
    automation = {
        "triggers": {"trigger": "house_rules.policy_broken", **options},
        "conditions": {"not": {"condition": "house_rules.policy_holds", **options}},
        "actions": {"event": "heard"},
    }
    policy = {"id": "shut", "never": "is_state('binary_sensor.door', 'on')"}
    await home.start_with(automation, policies=[policy])
    er.async_get(home.hass).async_update_entity(USUAL, new_entity_id=sensor)
    heard = async_capture_events(home.hass, "heard")
    await home.wait(10)
    await home.set("binary_sensor.door", "on")
    assert len(heard) == 1
    assert await home.act("acknowledge", policy=sensor) == {"violations": 1}
    report = await home.act("analyze")
    assert (report["findings"], report["coverage"]["gaps"]) == ([], [])
    assert not [key for key in home.repairs if key.startswith("mention")]


def test_every_field_for_a_policy_is_a_list_of_them():
    files = [*FOLDER.glob("*.yaml"), *FOLDER.glob("blueprints/*.yaml")]
    fields = [each.get("policy") for f in files for each in mappings(load_yaml(f))]
    selectors = [each["selector"] for each in fields if isinstance(each, dict)]
    assert len(selectors) > 8
    assert {s["entity"]["filter"]["integration"] for s in selectors} == {"house_rules"}


@pytest.mark.parametrize("file", ["conditions.yaml", "services.yaml"])
def test_the_guard_offers_the_actions_that_it_understands(file):
    field = load_yaml(FOLDER / file)["allows"]["fields"]["action"]
    offered = set(field["selector"]["select"]["options"])
    assert all(map(is_understood, offered))
    assert offered >= {f"{key}.{name}" for key in EFFECTS for name in EFFECTS[key]}
