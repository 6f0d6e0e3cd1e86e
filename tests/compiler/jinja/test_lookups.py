"""What templates ask of the registries, and of chance."""

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.templates import (
    translate_test,
    translate_value,
)
from custom_components.house_rules.logic.formula import Const, Field, walk
from custom_components.house_rules.model.inventory import Area, Entity, Inventory

from .world import Snapshot, is_modelled

LIGHTS = (
    Entity(id="light.a", name="A", area="hall", floor="ground", integration="hue"),
    Entity(id="light.b", name="B", device="d", labels=frozenset({"main"}), hidden=True),
)
HOME = {
    "entities": {light.id: light for light in LIGHTS},
    "areas": {"hall": Area(id="hall", name="Front Hall", floor="ground")},
    "floors": {"ground": "Ground"},
    "labels": {"main": "Main"},
    "devices": {"d": "Lamp"},
}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("area_entities('front hall')", ("light.a",)),
        ("area_entities('nowhere')", ()),
        ("floor_entities('ground')", ("light.a",)),
        ("'Main' | label_entities", ("light.b",)),
        ("device_entities(device_id('light.b'))", ("light.b",)),
        ("integration_entities('hue')", ("light.a",)),
        ("area_id('front hall')", "hall"),
        ("floor_id('Ground') ~ floor_name('light.a')", "groundGround"),
        ("label_name(label_id('Main'))", "Main"),
        ("areas() + floors() + labels()", ("hall", "ground", "main")),
        ("labels('light.b') + label_areas('main')", ("main",)),
        ("floor_areas('Ground')", ("hall",)),
        ("area_name('light.a')", "Front Hall"),
        (
            "states.light | map(attribute='entity_id') | list",
            ("light.a", "light.b"),
        ),
        ("'light.b' is is_hidden_entity", True),
    ],
)
def test_only_a_complete_inventory_answers_and_never_for_a_policy(expression, expected):
    source, complete = f"{{{{ {expression} }}}}", Inventory(**HOME, complete=True)
    assert translate_value(source, Scope(complete)) is Const(expected)
    assert not is_modelled(translate_value(source, Scope(Inventory(**HOME))))
    assert not is_modelled(translate_value(source, Scope(complete, policy=True)))


@pytest.mark.parametrize("items", [["a", "b", "c"], [*range(5, 30)]])
async def test_a_random_item_can_be_each_one_and_no_other(hass, items):
    formula = translate_value(f"{{{{ {items} | random }}}}", Scope(Inventory()))
    (roll,) = (node for node in walk(formula) if isinstance(node, Field))
    world, outcomes = Snapshot(hass), set()
    for value in (None, 7.5, *range(-1, 40)):
        world.extra = {(roll.element.value, roll.name): value}
        outcomes.add(world.value(formula))
    assert outcomes == set(items)


async def test_a_random_option_other_than_the_present_one(hass):
    scope = Scope(Inventory(), options_of=lambda _: "abc")
    source = """{{ state_attr('input_select.s', 'options')
        | reject('eq', states('input_select.s')) | list | random }}"""
    hass.states.async_set("input_select.s", "a")
    formula = translate_value(source, scope)
    (roll,) = (n for n in walk(formula) if getattr(n, "name", "") == "payload.roll")
    world, outcomes = Snapshot(hass), set()
    for value in range(5):
        world.extra = {(roll.element.value, roll.name): value}
        outcomes.add(world.value(formula))
    assert outcomes == {"b", "c"}


@pytest.mark.parametrize("name", ["absent.jinja", "circle.jinja", "broken.jinja"])
def test_an_import_that_fails_is_opaque(name):
    files = {"circle.jinja": "{% import 'circle.jinja' as c %}", "broken.jinja": "{{"}
    source = f"{{% from '{name}' import f %}}{{{{ f() }}}}"

    assert not is_modelled(
        translate_test(source, Scope(Inventory(), custom_templates=files))
    )


def test_two_rolls_are_independent():
    scope = Scope(Inventory())
    one, other = parse_yaml("- '{{ [true, false] | random }}'\n" * 2)
    assert translate_test(one, scope) is not translate_test(other, scope)
