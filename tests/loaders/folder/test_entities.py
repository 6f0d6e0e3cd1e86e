"""The inventory, groups, scenes and the site."""

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Site
from tests.folders import automation, write_folder


def test_without_registries_the_named_entities_are_known(tmp_path):
    folder = write_folder(
        tmp_path,
        """
        house_rules:
          policies:
            - forall: {siren: {domain: siren}}
              never: siren.state == 'on' and is_state('lock.front', 'locked')
              notify: notify.phone
        script:
          s:
            sequence:
              - condition: "{{ states.sensor.lux.state < state_attr('sun.sun', 'x') }}"
              - action: "{{ 'cover.open_cover' if is_state('fan.a', 'on') else 'a.b' }}"
                entity_id: cover.left, Cover.Right
              - wait_for_trigger: {trigger: light.turned_on}
              - action: media_player.play_media
                data: {id: "{{ 'light.lamp_' ~ room }}", file: chime.mp3}
        """,
    )
    inventory = load_folder(folder, also_known=["sensor.from_history"]).inventory
    assert not inventory.complete
    assert inventory.entities.keys() == {
        *("lock.front", "sensor.lux", "sun.sun", "fan.a", "cover.left", "cover.right"),
        *("script.s", "sensor.from_history"),
    }


def test_with_registries_a_name_alone_is_not_an_entity(load):
    inventory = load(
        f"""
        automation: {automation("a")}
        template:
          - binary_sensor: [{{name: Back door, device_class: door}}]
        """,
        core_entity_registry={"entities": []},
    ).inventory
    assert inventory.complete
    assert "light.hall" not in inventory.entities
    assert inventory.entities["binary_sensor.back_door"].device_class == "door"


def test_an_unreadable_store_is_listed(load):
    configuration = load("", {".storage/core.entity_registry": '{"data": {"ent'})
    assert not configuration.inventory.complete
    assert "core.entity_registry" in configuration.unloaded[0].cause


def test_helpers_say_what_they_can_be(load):
    entities = load(
        """
        input_select: {mode: {name: House mode, options: [Day, 2]}}
        input_number: {level: {min: 0, max: 10}}
        input_boolean: {guests: }
        """,
        input_select={"items": [{"id": "x", "name": "Made here", "options": ["a"]}]},
    ).inventory.entities
    assert entities["input_select.mode"].name == "House mode"
    assert entities["input_select.mode"].capabilities == {"options": ["Day", "2"]}
    assert entities["input_select.made_here"].capabilities == {"options": ["a"]}
    assert entities["input_number.level"].capabilities == {"min": 0, "max": 10}
    assert "input_boolean.guests" in entities


def test_groups_from_yaml_and_from_config_entries(load):
    options = {"group_type": "cover", "name": "Blinds", "entities": ["abc", "cover.b"]}
    configuration = load(
        """
        group:
          family: {entities: [person.a, person.b]}
        light:
          - {platform: group, name: Hall lights, entities: [light.a, light.b]}
        """,
        core_config_entries={
            "entries": [{"entry_id": "e", "domain": "group", "options": options}]
        },
        core_entity_registry={
            "entities": [
                {"entity_id": "cover.a", "id": "abc"},
                {"entity_id": "cover.all", "platform": "group", "unique_id": "e"},
            ]
        },
    )
    assert configuration.groups == {
        "group.family": ("person.a", "person.b"),
        "light.hall_lights": ("light.a", "light.b"),
        "cover.all": ("cover.a", "cover.b"),
    }


def test_scenes(load):
    scenes = load(
        """
        scene:
          - name: Film night
            entities:
              light.a: off
              light.b: {state: on, brightness: 20}
          - platform: hue
        """
    ).scenes
    assert scenes == {
        "scene.film_night": {
            "light.a": {"state": "off"},
            "light.b": {"state": "on", "brightness": 20},
        }
    }


def test_customize_prefers_the_most_particular(load):
    entities = load(
        f"""
        homeassistant:
          customize_domain: {{binary_sensor: {{device_class: door}}}}
          customize_glob: {{"*.mot*": {{device_class: motion, friendly_name: Any}}}}
          customize: {{binary_sensor.motion: {{friendly_name: Hall motion}}}}
        automation: {automation("a")}
        """
    ).inventory.entities
    motion = entities["binary_sensor.motion"]
    assert (motion.name, motion.device_class) == ("Hall motion", "motion")


def test_the_site_from_yaml_overrides_the_stored_one(load):
    stored = {"time_zone": "Europe/Oslo", "latitude": 1, "longitude": 2}
    configuration = load(
        "homeassistant: {latitude: !secret north, longitude: !secret gone}",
        {"secrets.yaml": "north: 60"},
        core_config=stored | {"unit_system_v2": "us_customary"},
    )
    assert configuration.site == Site(
        time_zone="Europe/Oslo", latitude=60, longitude=2, temperature_unit="°F"
    )


def test_a_helper_has_its_initial_value_or_else_the_one_it_would_restore(load):
    saved = {
        "input_number.fixed": "7.0",
        "input_number.kept": "18.5",
        "input_boolean.guest": "on",
        "input_datetime.lost": "unknown",
    }
    home = load(
        """
        input_number:
          fixed: {min: 0, max: 30, initial: 0}
          kept: {min: 0, max: 30}
          new: {min: 0, max: 30}
        input_boolean: {guest: }
        input_datetime:
          wake: {has_time: true, initial: "6:30"}
          trip: {has_date: true, initial: 2026-05-01}
          both: {has_date: true, has_time: true, initial: "2026-05-01 08:00"}
          never: {has_date: true, initial: "2026-13-45"}
          lost: {has_time: true}
        """,
        core_restore_state=[
            {"state": {"entity_id": key, "state": state}}
            for key, state in saved.items()
        ],
    )
    assert home.present == {
        "input_number.fixed": "0.0",
        "input_number.kept": "18.5",
        "input_datetime.wake": "06:30:00",
        "input_datetime.trip": "2026-05-01",
        "input_datetime.both": "2026-05-01 08:00:00",
    }
