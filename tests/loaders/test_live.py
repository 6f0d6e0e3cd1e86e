"""A running Home Assistant and its folder describe the same home."""

from dataclasses import replace

import pytest
from homeassistant import config as hass_config
from homeassistant.helpers import (
    area_registry,
    device_registry,
    entity_registry,
    floor_registry,
    label_registry,
    template,
)
from homeassistant.setup import async_setup_component
from pytest_homeassistant_custom_component.common import MockConfigEntry, flush_store

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.loaders.live.internals import UnsupportedVersion
from custom_components.house_rules.loaders.live.live_configuration import (
    async_read_configuration,
)
from custom_components.house_rules.loaders.live.registries import async_read_inventory
from custom_components.house_rules.loaders.secrets.secret_finder import SecretFinder
from tests.folders import write_folder

CONFIGURATION = """
homeassistant:
  packages: !include_dir_named packages
automation: !include automations.yaml
input_select:
  mode: {options: [day, night]}
light:
  - {platform: group, name: Hall, entities: [light.ceiling, light.desk_lamp]}
group:
  heating: [switch.heater]
scene:
  - {name: Dark, entities: {light.hall: off}}
script:
  warm_up:
    sequence: {service: homeassistant.turn_on, entity_id: group.heating}
"""
FILES = {
    "secrets.yaml": "cold: 17",
    "custom_templates/more/cold.jinja": "{% macro cold() %}17{% endmacro %}",
    "automations.yaml": """
        - id: bright
          alias: Bright
          trigger: {platform: state, entity_id: binary_sensor.door, to: "on"}
          action: {service: light.turn_on, target: {area_id: study}}
        - id: dark
          use_blueprint: {path: react.yaml, input: {scene: scene.dark}}
        - alias: Heat
          triggers: {trigger: numeric_state, entity_id: sensor.t, below: !secret cold}
          actions: {action: script.warm_up}
        - id: typo
          triggers: {trigger: state, entity_id: input_select.mode, to: nihgt}
          actions: {action: light.turn_off, target: {label_id: lamps}}
        - id: disabled
          initial_state: false
          triggers: {trigger: state, entity_id: binary_sensor.door, to: "on"}
          actions: {action: light.turn_off, target: {floor_id: upstairs}}
        - id: broken
          use_blueprint: {path: gone.yaml}
        """,
    "packages/chiller.yaml": """
        automation:
          - id: chill
            triggers: {trigger: event, event_type: noon}
            actions: {action: switch.turn_on, entity_id: switch.chiller}
        """,
    "packages/rules.yaml": """
        house_rules:
          policies:
            - id: heat_or_chill
              never:
                - is_state('switch.heater', 'on')
                - is_state('switch.chiller', 'on')
        """,
    "blueprints/automation/react.yaml": """
        blueprint: {name: React, domain: automation, input: {scene: }}
        triggers: {trigger: state, entity_id: binary_sensor.door, to: "on"}
        actions: {action: scene.turn_on, target: {entity_id: !input scene}}
        """,
}
REGISTRIES = (
    area_registry,
    device_registry,
    entity_registry,
    floor_registry,
    label_registry,
)
DOMAINS = ("input_select", "group", "light", "scene", "script", "automation")


def register_devices(hass):
    floor = floor_registry.async_get(hass).async_create("Upstairs")
    label = label_registry.async_get(hass).async_create("Lamps")
    area = area_registry.async_get(hass).async_create("Study", floor_id=floor.floor_id)
    entry = MockConfigEntry(domain="test")
    entry.add_to_hass(hass)
    devices, entities = device_registry.async_get(hass), entity_registry.async_get(hass)
    desk = devices.async_get_or_create(
        config_entry_id=entry.entry_id, identifiers={("test", "desk")}, name="Desk"
    )
    devices.async_update_device(desk.id, area_id=area.id, labels={label.label_id})
    lamp = {"original_name": "Lamp", "has_entity_name": True, "device_id": desk.id}
    for entity_id, details in {
        "light.desk_lamp": lamp | {"config_entry": entry},
        "light.ceiling": {},
        "switch.heater": {},
        "switch.chiller": {},
        "binary_sensor.door": {"original_device_class": "door"},
        "sensor.t": {"unit_of_measurement": "°C"},
    }.items():
        domain, name = entity_id.split(".")
        entities.async_get_or_create(
            domain, "test", name, suggested_object_id=name, **details
        )


@pytest.fixture
async def both(hass, hass_storage, tmp_path):
    """Return one home as it is read live, and as it is read from its folder."""
    hass.config.config_dir = str(write_folder(tmp_path, CONFIGURATION, FILES))
    register_devices(hass)
    config = await hass_config.async_hass_config_yaml(hass)
    for domain in DOMAINS:
        assert await async_setup_component(hass, domain, config)
    await template.async_load_custom_templates(hass)
    await hass.async_block_till_done()

    for registry in REGISTRIES:
        await flush_store(registry.async_get(hass)._store)  # noqa: SLF001
    stores = {key: store["data"] for key, store in hass_storage.items()}
    offline = load_folder(write_folder(tmp_path, CONFIGURATION, **stores))
    live = await async_read_configuration(
        hass, await async_read_inventory(hass), offline.house_rules
    )
    return live, offline


async def test_the_same_configuration(both):
    live, offline = both
    assert live.custom_templates == offline.custom_templates
    assert [*live.custom_templates] == ["more/cold.jinja"]
    # Home Assistant modernises some keys in place, such as `service` to `action`.
    assert [replace(a, config=a.config.keys()) for a in live.automations] == [
        replace(a, config=a.config.keys()) for a in offline.automations
    ]
    assert live.scripts.keys() == offline.scripts.keys()
    assert (live.groups, live.scenes) == (offline.groups, offline.scenes)
    assert [u.automation for u in live.unloaded] == ["broken"]
    assert [u.automation for u in offline.unloaded] == ["broken"]


async def test_the_same_registries(both):
    live, offline = (configuration.inventory for configuration in both)
    assert replace(live, entities={}) == replace(offline, entities={})
    assert live.entities.keys() <= offline.entities.keys()
    for entity_id in ("light.desk_lamp", "input_select.mode", "automation.bright"):
        ours, theirs = offline.entities[entity_id], live.entities[entity_id]
        assert replace(ours, capabilities={}) == replace(theirs, capabilities={})


async def test_the_same_findings(both):
    def findings(configuration):
        policy_config = parse_policies(
            configuration.house_rules, configuration.inventory
        )
        report = check(configuration, policy_config.policies, solver="sat")
        return [(f.kind, f.id, f.entities, f.locations) for f in report.shown()]

    live, offline = map(findings, both)
    # Only the running home can tell that a blueprint is really gone.
    assert [each for each in live if each[0] != "not_loaded"] == offline != live
    assert {kind for kind, *_ in offline} == {"joint_violation", "race", "dead_rule"}


async def test_nothing_is_loaded(hass):
    configuration = await async_read_configuration(
        hass, await async_read_inventory(hass), ()
    )
    assert (configuration.automations, configuration.scenes) == ((), {})


@pytest.mark.usefixtures("both")
async def test_a_missing_attribute_is_named(hass, monkeypatch):
    entity = hass.data["automation"].get_entity("automation.bright")
    monkeypatch.delattr(entity, "raw_config")
    with pytest.raises(UnsupportedVersion, match=r"AutomationEntity\.raw_config"):
        await async_read_configuration(hass, await async_read_inventory(hass), ())


@pytest.mark.usefixtures("both")
async def test_a_moved_component_is_named(hass, monkeypatch):
    monkeypatch.delitem(hass.data, "homeassistant_scene")
    with pytest.raises(UnsupportedVersion, match="homeassistant_scene"):
        await async_read_configuration(hass, await async_read_inventory(hass), ())


async def test_a_timer_has_its_configured_length_whatever_it_is_started_for(hass):
    assert await async_setup_component(
        hass, "timer", {"timer": {"t": {"duration": 90}}}
    )
    data = {"entity_id": "timer.t", "duration": 5}
    await hass.services.async_call("timer", "start", data, blocking=True)

    assert (await async_read_inventory(hass)).entities["timer.t"].capabilities == {
        "duration": 90
    }
    await hass.services.async_call("timer", "cancel", {"entity_id": "timer.t"}, True)


async def test_a_secret_in_a_response_is_known_as_one(hass, tmp_path):
    text = """
        house_rules:
          policies:
            - id: armed
              always: is_state('alarm_control_panel.house', 'armed_away')
              on_violation: {action: alarmo.arm, data: {code: !secret code}}
        """
    home = load_folder(write_folder(tmp_path, text, {"secrets.yaml": "code: hunter2"}))
    hass.config.config_dir = home.folder
    config = await hass_config.async_hass_config_yaml(hass)
    policies = parse_policies([config["house_rules"]], home.inventory).policies

    assert SecretFinder().of(home, policies) == {"hunter2": "code"}
