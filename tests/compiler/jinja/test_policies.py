"""The dialect of policies: unknown values, bound variables, clocks and mistakes."""

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.compiler.conditions.translate_conditions import (
    translate_condition,
)
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.templates import (
    translate_test,
    translate_value,
)
from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    Clock,
    Const,
    Field,
    Opaque,
    Var,
    walk,
)
from custom_components.house_rules.model.errors import ConfigError
from custom_components.house_rules.model.inventory import Area, Entity, Inventory

from .world import Snapshot

INVENTORY = Inventory(
    entities={
        "sensor.gone": Entity(id="sensor.gone", name="Gone"),
        "sensor.level": Entity(
            id="sensor.level", name="Level", area="hall", labels=frozenset({"main"})
        ),
        "light.hall": Entity(id="light.hall", name="Hall light", area="hall"),
    },
    areas={"hall": Area(id="hall", name="Hall", floor="ground")},
    complete=True,
)
BINDING = {"gone": "sensor.gone", "level": "sensor.level", "room": "hall"}
SCOPE = (
    Scope(INVENTORY, policy=True).bind("gone").bind("level").bind("room", areas=True)
)


@pytest.fixture
def value(hass):
    hass.states.async_set("sensor.gone", "unavailable")
    hass.states.async_set(
        "sensor.level", "21.0", {"step": 2, "unit_of_measurement": "W"}
    )
    hass.states.async_set("light.hall", "on")
    return lambda formula: Snapshot(hass, INVENTORY).value(formula, **BINDING)


MEANINGS = {
    None: """
        gone.state == 'on'
        gone.state != 'on'
        not is_state('sensor.gone', 'on')
        states.sensor.gone.state in ['on', 'off']
        states('sensor.gone') | float < 5
        state_attr('sensor.level', 'missing') == 1
        level.attributes.missing > 1
        gone.area == gone.area
        states('light.hall') > 5
        gone.value > 5 and level.value > 5
        gone.value + level.value > 5
    """,
    True: """
        level.state > 20
        {{ level.state == 21 }}
        states('sensor.level') * 2 >= 42
        gone.value > 5 or level.value > 5
        gone.state | float(0) == 0
        states('sensor.gone') | int(7) == 7
        level.attributes.missing | default(3) == 3
        (level.attributes.missing or 3) == 3
        level.attributes.get('missing', 3) == 3
        gone.state == 'unavailable'
        is_state(gone.entity_id, 'unavailable')
        gone.state in ['unavailable', 'unknown']
        not has_value('sensor.gone')
        gone.area is none
        gone.area == none
        level.attributes.step is defined
        level.attributes['step'] == 2 and level.unit == 'W'
        level.area == room.id and room.floor == 'ground'
        area_id(level.entity_id) == 'hall'
        'main' in level.labels
        level.attributes.step + level.attributes.step == 4
        level.attributes.step < level.state
        level.attributes.step * 10.5 == states('sensor.level')
        level.attributes.step != level.state
        level.attributes.unit_of_measurement != level.state
        states[level.entity_id].state > '0'
        level.entity_id != gone.entity_id and level != gone
        level.name.startswith('Le')
        states('light.hall')
        {% set limit = 20 %}{{ level.value > limit }}
    """,
    False: """
        gone.value > 5 and level.value < 5
        {% if true %}{{ gone.value > 5 and level.value < 5 }}{% endif %}
        gone.state != 'unavailable'
        gone.state | is_number
        gone.value is number
        'step' not in level.attributes
    """,
}


@pytest.mark.parametrize("expected", MEANINGS)
async def test_what_the_home_does_not_say_is_unknown(value, expected):
    for source in MEANINGS[expected].strip().splitlines():
        assert value(translate_test(source, SCOPE)) is expected, source


async def test_conditions_are_unknown_for_an_entity_with_no_value(value):
    for written, expected in {
        "{condition: state, entity_id: sensor.gone, state: 'on'}": None,
        "{condition: numeric_state, entity_id: sensor.gone, above: 1}": None,
        "{condition: state, entity_id: sensor.gone, state: unavailable}": True,
        "{condition: state, entity_id: light.hall, state: on}": True,
        "{condition: numeric_state, entity_id: '{{ level }}', above: 1}": True,
        "{condition: light.is_on, target: {area_id: hall}}": True,
        "{condition: light.is_off, target: {area_id: hall}, behavior: all}": False,
    }.items():
        assert value(translate_condition(parse_yaml(written), SCOPE)) is expected, (
            written
        )


async def test_a_value_is_an_expression(value):
    assert value(translate_value("level.value * level.attributes.step", SCOPE)) == 42


@pytest.mark.parametrize(
    "source",
    [
        "now() - level.last_changed > timedelta(minutes=5)",
        "level.last_changed < now() - timedelta(seconds=300)",
        "now().timestamp() - level.last_changed > 300",
        "now() - level.last_changed > 300",
        "(utcnow() - level.last_changed).total_seconds() / 60 >= 5",
        "as_timestamp(now()) - as_timestamp(level.last_changed) > 300",
        "((now().timestamp() - level.last_changed.timestamp()) / 60) | int > 4",
    ],
)
def test_a_running_clock_stands_alone(source):
    due = build.apply("+", Field(Var("level"), "last_changed"), Const(300))
    assert translate_test(source, SCOPE) is build.compare(">=", Clock("timestamp"), due)


@pytest.mark.parametrize(
    "source",
    [
        "now().timestamp() % 60 < 30",
        "now().strftime('%H:%M') < level.state",
        "now().strftime('%d %H') in ['01 07', '02 08']",
        "now().timestamp() * level.value > 5",
        "level.last_changed > today_at('06:00')",
        "area_entities('hall') | select('is_state', 'on') | list | count > 0",
        "(level.state | regex_replace('x', '')) == '21.0'",
    ],
)
def test_what_the_monitor_cannot_follow_is_left_to_home_assistant(source):
    nodes = [*walk(translate_test(source, SCOPE))]
    assert any(isinstance(node, Opaque) for node in nodes)
    assert not any(isinstance(node, Clock | Field) for node in nodes)


def test_an_opaque_part_takes_its_bound_variables_as_inputs():
    formula = translate_test(
        "gone.state == 'on' and level.name is match( 'L.*' )", SCOPE
    )
    source = "{{ level.name is match('L.*') }}"
    assert formula.operands[1] is Opaque("test", source, ("level",), (Var("level"),))


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("level.state ==", "not valid Jinja"),
        ("levle.state == 'on'", "Did you mean 'level'"),
        ("is_stat('light.hall', 'on')", "Did you mean 'is_state'"),
        ("level.state | flaot > 1", "Did you mean 'float'"),
        ("abs(level.value) > 1", "is a filter"),
        ("level.state is nmber", "Did you mean 'number'"),
        ("level.stat == 'on'", "Did you mean 'state'"),
        ("level.brightness > 1", "Did you mean 'attributes.brightness'"),
        ("room.state == 'on'", "no field 'state'"),
        ("level.state == on", "needs quotes"),
        ("level.state == true", "write 'on'"),
        ("light.hall == 'on'", "states('light.hall')"),
        ("is_state('light.hall')", "arguments"),
        ("is_state('hall light', 'on')", "not an entity id"),
        ("{condition: sate}", "Did you mean 'state'"),
        ("{condition: light.is_onn}", "Did you mean 'light.is_on'"),
        ("{condition: time, afterr: '07:00'}", "Did you mean 'after'"),
        ("{condition: time, weekday: monday}", "Did you mean 'mon'"),
        ("{condition: sun, after: dusk}", "neither sunrise nor sunset"),
        ("{condition: state, entity_id: light.hall}", "needs 'state'"),
        ("{condition: light.is_on}", "'target'"),
        ("{condition: trigger, id: a}", "no triggers"),
    ],
)
def test_a_mistake_says_what_is_wrong_and_where(written, words):
    raw = parse_yaml(f"\n- {written}")[0]
    with pytest.raises(ConfigError) as caught:
        translate_condition(raw, SCOPE)
    assert words in caught.value.explanation
    assert caught.value.location.line == 2
