"""Names that do not exist, in a folder."""

import pytest

from custom_components.house_rules.check.configuration_checker import (
    ConfigurationChecker,
)
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder

from .homes import automation, findings, registry

STORES = {
    "core_entity_registry": registry(
        *("light.kitchen", "light.spot_1", "light.old", "sensor.lux"),
        old={"disabled_by": "user"},
    ),
    "core_area_registry": {"areas": [{"id": "lounge", "name": "Living room"}]},
    "core_device_registry": {"devices": [{"id": "lamp"}]},
    "core_label_registry": {"labels": []},
}
SCRIPT = "script: {good_night: {sequence: []}}\n"
ON = "{action: light.turn_on, target: {%s}}"


@pytest.mark.parametrize(
    ("steps", "said", "fix"),
    [
        (ON % "entity_id: light.kitchn", "does not exist", "entity_id: light.kitchen"),
        (ON % "entity_id: light.spot_2", "does not exist", None),
        (ON % "entity_id: light.old", "is disabled", None),
        (ON % "area_id: living_room", "the area living_room", "area_id: lounge"),
        (ON % "device_id: gone", "the device with the id gone", None),
        (ON % "label_id: gone", "the label gone", None),
        ("{action: script.goodnight}", "script.goodnight", "action: script.good_night"),
        (
            "{action: cover.turn_on, entity_id: all}",
            "cover.turn_on",
            "cover.open_cover",
        ),
        ("{action: lock.turn_on, entity_id: all}", "lock.turn_on", None),
        ("{action: light.kitchen}", "it is an entity", "entity_id: light.kitchen"),
        ("{scene: scene.gone}", "scene.gone", None),
        ("{condition: time, after: input_datetime.x}", "input_datetime.x", None),
        (
            """{condition: "{{ is_state('sensor.luxx', '1') }}"}""",
            "luxx",
            "sensor.lux'",
        ),
    ],
)
def test_what_is_missing(tmp_path, steps, said, fix):
    (finding,) = findings(
        tmp_path, f"{SCRIPT}automation:\n{automation(steps)}", **STORES
    )
    assert finding.kind == "missing_reference"
    assert said in finding.summary
    assert fix in finding.fixes[0].yaml if fix else not finding.fixes


READ = "{condition: state, entity_id: sensor.luxx, state: '1'}"


@pytest.mark.parametrize(
    ("steps", "rest"),
    [
        ("[{action: scene.create, data: {scene_id: x}}, {scene: scene.x}]", ""),
        ("[{action: scene.create, data: {scene_id: '{{ 1 }}'}}, {scene: scene.x}]", ""),
        ("{scene: scene.x, enabled: false}", ""),
        ("""{condition: "{# states('sensor.x') #}{{ now().hour > 1 }}"}""", ""),
        ("{action: my_vacuum.clean, data: {area_id: x}}", ""),
        ("{condition: numeric_state, entity_id: sensor.lux, above: '0.5'}", ""),
        (READ.replace("luxx", "set_by_the_api"), ""),
        (READ, "template: {sensor: {name: luxx, state: '1'}}"),
        (READ, "sensor: {platform: time_date}"),
        (READ, "pyscript:"),
        (READ, "template: !include absent.yaml"),
    ],
)
def test_what_may_exist(tmp_path, steps, rest):
    assert not findings(tmp_path, f"automation:\n{automation(steps)}{rest}", **STORES)


def test_without_a_registry_absence_proves_nothing(tmp_path):
    steps = f"[{ON % 'entity_id: light.x, area_id: x'}, {{action: script.other}}]"
    text = f"{SCRIPT}automation:\n{automation(steps)}"
    assert [f.on_request for f in findings(tmp_path, text, everything=True)] == [True]


def test_one_name_is_one_finding_with_one_fix(tmp_path):
    uses = "".join(automation(ON % "entity_id: light.kitchn", key) for key in "abc")
    (finding,) = findings(tmp_path, f"automation:\n{uses}", **STORES)
    assert [place.line for place in finding.locations] == [2, 3, 4]
    assert finding.fixes[0].yaml.count("light.kitchen") == 3


def test_the_checker_sees_a_name_come_and_go(tmp_path):
    text, checker = (
        f"automation:\n{automation('{scene: scene.x}')}",
        ConfigurationChecker("sat"),
    )
    creator = automation("{action: scene.create, data: {scene_id: x}}", "b")
    counts = [
        len(
            checker.check(
                load_folder(write_folder(tmp_path, text + more, **STORES)), ()
            ).shown()
        )
        for more in ("", creator, "", "scene: {name: x, entities: {}}")
    ]
    assert counts == [1, 0, 1, 0]
