"""The form of a policy: what its fields write, and that it loses nothing else."""

import pytest
import yaml

from custom_components.house_rules.api.form.layout import Choices, fill_in
from custom_components.house_rules.api.typed_yaml import parse_typed
from custom_components.house_rules.compiler.policies.starters import catalogue
from custom_components.house_rules.model.errors import ConfigError
from custom_components.house_rules.model.inventory import Inventory
from tests.manual import examples_by_heading

CHOICES = Choices(inventory=Inventory(), degrees="°F", recipients={})
KINDS = 'name: ""\nforall: {}\n'
IS_ON = {"condition": "state", "entity_id": "light.hall", "state": "on"}
RECIPES = [
    policy
    for page in ("docs/recipes.md", "docs/policies.md", "docs/responses.md")
    for text in examples_by_heading(page).values()
    for policy in yaml.safe_load(text).get("house_rules", {}).get("policies", ())
]


def form(text):
    return fill_in(text, None, CHOICES)


def filled(text, **values):
    return fill_in(text, form(text)["values"] | values, CHOICES)


def written(text, **values):
    return yaml.safe_load(filled(text, **values)["yaml"])


def test_every_recipe_keeps_all_but_the_field_that_is_changed():
    assert len(RECIPES) > 5
    for policy in RECIPES:
        text = "# A note.\n" + yaml.safe_dump(policy)
        assert filled(text)["yaml"] == text
        assert written(text, name="Other") == policy | {"name": "Other"}


def test_what_no_field_can_hold_is_named_and_kept():
    text = """
        id: odd
        variables: {limits: {1: 2.0, day: 2026-01-31}}
        never: {held: "true", for: 5}
        when: [{condition: or, conditions: ["{{ true }}"]}]
        for: 0.5
        severity: Critical
        notify: []
        on_violation: {event: x, event_data: {1: one}}
        from_the_future: 1
    """
    before = yaml.safe_load(text)
    assert form(text)["unshown"] == [*before][1:]
    assert written(text, name="Odd") == before | {"name": "Odd"}


@pytest.mark.parametrize(
    "text", ["id: [", "id: a\nfor: 1\nfor: 2", "[a]", "starters: x"]
)
def test_yaml_that_a_form_would_spoil_has_none(text):
    with pytest.raises(ConfigError):
        form(text)


def test_the_sentence_of_kinds_writes_the_rule_and_reads_it_back():
    assert form(KINDS)["blanks"] == ["a name", "a kind of device"]
    assert filled(KINDS, name="A", first_kind="Light")["blanks"] == ["a state"]
    blanks = {
        "name": "Warm: on",
        "first_kind": "Window (binary sensor)",
        "first_states": ["on"],
        "first_areas": ["hall"],
        "second_kind": "Sensor",
        "second_test": "<",
        "second_limit": 0,
        "second_except": ["sensor.fridge"],
        "same_area": True,
        "when": [IS_ON],
        "for": {"hours": 10, "minutes": 0, "seconds": 0},
    }
    assert written(KINDS, **blanks) == {
        "id": "warm_on",
        "name": "Warm: on",
        "forall": {
            "first": {
                "domain": "binary_sensor",
                "device_class": "window",
                "area": ["hall"],
            },
            "second": {"domain": "sensor", "exclude": ["sensor.fridge"]},
        },
        "when": ["first.area == second.area", IS_ON],
        "never": "first.state == 'on' and second.value < 0",
        "for": {"hours": 10},
    }
    text = filled(KINDS, **blanks)["yaml"]
    assert form(text)["values"].items() >= blanks.items()
    [policy] = parse_typed(text, (), Inventory(), "°C").policies
    assert policy.delay == 36_000


def test_variables_keep_their_names_and_states_stay_text():
    text = "id: a\nforall: {lamp: {domain: light}}\nnever: lamp.state == 'on'"
    policy = written(text, first_states=["it's", "off"])
    assert policy["never"] == """lamp.state in ["it's", 'off']"""


def test_the_sentence_of_conditions_turns_never_into_always():
    text = 'name: ""\nnever: []\n'
    assert written(text, name="Lit", mode="always", claim=[IS_ON], notify=["a"]) == {
        "id": "lit",
        "name": "Lit",
        "always": [IS_ON],
        "notify": ["a"],
    }


def test_a_starter_shows_its_defaults_and_stores_only_what_differs():
    text = "starters: {frost: {severity: critical}}"
    values = form(text)["values"]
    assert (values["below"], values["for"]["minutes"]) == (39, 30)
    changed = {"below": 0, "thermometers": ["sensor.loft"]}
    at_once = {"for": {"hours": 0, "minutes": 0, "seconds": 0}}
    assert written(text, severity="warning", **changed, **at_once) == {
        "starters": {"frost": changed | {"for": {"seconds": 0}}}
    }


def test_every_starter_has_one_field_for_each_of_its_settings():
    for name, starter in catalogue().items():
        sections = form(f"starters: {name}")["sections"]
        fields = [each["name"] for section in sections for each in section["schema"]]
        assert len(fields) == len(set(fields))
        assert {"for", "notify", *starter.parameters, *starter.sets} <= set(fields)
