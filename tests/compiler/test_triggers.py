"""Translated triggers fire when Home Assistant's do, with the same variables."""

from contextlib import asynccontextmanager
from datetime import timedelta
from itertools import product
from random import Random

import pytest
from homeassistant.components import persistent_notification
from homeassistant.components.binary_sensor import device_trigger as binary
from homeassistant.core import Context
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import trigger as ha_trigger
from homeassistant.helpers.sun import get_astral_event_next, is_up
from homeassistant.helpers.template import Template
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util
from paho.mqtt.client import topic_matches_sub
from pytest_homeassistant_custom_component.common import async_fire_time_changed_exact

from custom_components.house_rules.analysis.rules import CLOCK, START
from custom_components.house_rules.compiler.conditions.purposes_table import TRIGGERS
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.jinja.templates import translate_value
from custom_components.house_rules.compiler.triggers import mqtt_topics
from custom_components.house_rules.compiler.triggers.clock_triggers import SUN_POSITIONS
from custom_components.house_rules.compiler.triggers.integration_triggers import (
    COUNTER_MARKS,
    COUNTER_STEPS,
)
from custom_components.house_rules.compiler.triggers.translate_triggers import (
    translate_trigger,
)
from custom_components.house_rules.model.inventory import Entity, Inventory
from tests.compiler.jinja.home import STATES, change, shuffle
from tests.compiler.jinja.purposes import Cast
from tests.compiler.jinja.test_templates import rendered
from tests.compiler.jinja.world import Snapshot

SCOPE = Scope(Inventory())


@asynccontextmanager
async def attached(hass, written):
    """Attach triggers, and give the `trigger` variables of those that have fired."""
    fired = {}

    async def record(variables, _context=None):
        fired[int(variables["trigger"]["idx"])] = variables["trigger"]

    configs = await ha_trigger.async_validate_trigger_config(
        hass, cv.TRIGGER_SCHEMA(written)
    )
    detach = await ha_trigger.async_initialize_triggers(
        hass, configs, record, "test", "test", lambda *_, **__: None
    )
    try:
        yield fired
    finally:
        detach()


def translated(written, scope=SCOPE):
    return [translate_trigger(raw, i, scope) for i, raw in enumerate(written)]


def firing(translations, source, world, before=None):
    """Return the variable of each trigger that an event is expected to fire."""
    return {
        index: variable
        for index, ways in enumerate(translations)
        for trigger, variable in ways
        if source in trigger.sources and world.value(trigger.fires, before)
    }


def assert_same_variables(hass, expected, fired, world, before, expressions):
    assert sorted(expected) == sorted(fired)
    for index, variable in expected.items():
        scope = SCOPE.with_variables({"trigger": variable})
        for source in (f"{{{{ {expression} }}}}" for expression in expressions):
            real = rendered(Template(source, hass), variables={"trigger": fired[index]})
            assert world.value(translate_value(source, scope), before) == real, source


async def test_changes_of_state(hass, freezer):
    random = Random(6)
    await async_setup_component(hass, "zone", {})
    hass.states.async_set("zone.work", "0", {"friendly_name": "Work"})
    shuffle(hass, freezer, random)
    for entity_id in STATES:
        change(hass, entity_id, random, but="junk")
    written = [
        *(
            {"trigger": "state", "entity_id": "light.a, light.b", **options}
            for options in (
                {},
                {"to": None},
                {"to": "on", "id": "lit"},
                {"from": ["on", "unknown"]},
                {"from": "*", "not_to": ["unavailable", "unknown"]},
                {"not_from": "unavailable", "to": "off"},
                {"attribute": "level"},
                {"attribute": "level", "from": 0, "to": [5, 200]},
            )
        ),
        {
            "platform": "numeric_state",
            "entity_id": "light.a",
            "attribute": "level",
            "above": 0,
        },
        {
            "trigger": "numeric_state",
            "entity_id": ["sensor.x", "sensor.y"],
            "above": "0",
            "below": 6,
        },
        {
            "trigger": "numeric_state",
            "entity_id": "sensor.x",
            "value_template": "{{ state.state | float(0) * 2 }}",
            "below": 10,
        },
        {
            "trigger": "zone",
            "entity_id": "person.p",
            "zone": "zone.home",
            "event": "leave",
        },
        {"trigger": "zone", "entity_id": "person.p", "zone": "zone.work"},
        {"trigger": "template", "value_template": "{{ states('light.b') }}"},
    ]
    variables = (
        "trigger.id",
        "trigger.platform",
        "trigger.entity_id",
        "trigger.from_state.state == 'on'",
        "trigger.to_state.attributes.get('level') | int(1)",
    )
    translations = translated(written)
    async with attached(hass, written) as fired:
        for _ in range(150):
            before, entity_id = Snapshot(hass), random.choice([*STATES])
            # After an error, a threshold remembers its side, which the model cannot.
            change(hass, entity_id, random, but="junk")
            await hass.async_block_till_done()
            world = Snapshot(hass)
            expected = firing(translations, entity_id, world, before)
            assert_same_variables(hass, expected, fired, world, before, variables)
            fired.clear()


async def test_each_purpose_specific_trigger(hass):
    random = Random(7)
    for name, purpose in TRIGGERS.items():
        if purpose.subjects[0].domain in ("sun", "zone"):
            continue  # They take no target.
        if name.startswith("assist_satellite."):
            continue  # Its integration needs packages that the tests lack.
        cast = Cast(hass, purpose, random)
        written = [
            {"trigger": name, **cast.config()}
            for _ in range(1 if purpose.repeats else 3)
        ]
        for raw, behavior in zip(written[1:], ("first", "all"), strict=False):
            raw["options"]["behavior"] = behavior
        translations = translated(written, Scope(cast.inventory))
        for entity_id in cast.entities:
            cast.change(entity_id)
        async with attached(hass, written) as fired:
            for _ in range(25):
                before, entity_id = Snapshot(hass), random.choice([*cast.entities])
                cast.change(entity_id)
                await hass.async_block_till_done()
                expected = firing(translations, entity_id, Snapshot(hass), before)
                assert sorted(expected) == sorted(fired), name
                fired.clear()
        for entity_id in cast.entities:
            hass.states.async_remove(entity_id)


async def test_counters(hass):
    limits = {"minimum": 0, "maximum": 3, "initial": 1}
    await async_setup_component(hass, "counter", {"counter": {"n": limits}})
    entity = Entity(
        id="counter.n", name="N", integration="counter", capabilities=limits
    )
    written = [
        {"trigger": f"counter.{name}", "target": {"entity_id": entity.id}}
        for name in (*COUNTER_STEPS, *COUNTER_MARKS)
    ]
    translations = translated(written, Scope(Inventory(entities={entity.id: entity})))
    random = Random(3)
    async with attached(hass, written) as fired:
        for _ in range(40):
            before = Snapshot(hass)
            action = random.choice(("increment", "increment", "decrement", "reset"))
            await hass.services.async_call(
                "counter", action, {"entity_id": entity.id}, blocking=True
            )
            await hass.async_block_till_done()
            expected = firing(translations, entity.id, Snapshot(hass), before)
            assert sorted(expected) == sorted(fired)
            fired.clear()


async def test_persistent_notifications(hass):
    kind, source = "persistent_notification", "persistent_notification:update"
    written = [
        {"trigger": kind},
        {"trigger": kind, "update_type": ["added"], "notification_id": "a"},
        {"trigger": kind, "update_type": "removed"},
    ]
    translations = translated(written)
    async with attached(hass, written) as fired:
        for name, update in product("ab", ("added", "updated", "removed")):
            if update == "removed":
                persistent_notification.async_dismiss(hass, name)
            else:
                persistent_notification.async_create(hass, update, None, name)
            await hass.async_block_till_done()
            world = Snapshot(hass)
            world.extra = {
                (source, "payload.update_type"): update,
                (source, "payload.notification.notification_id"): name,
            }
            expected = firing(translations, source, world)
            variables = ["trigger.update_type", "trigger.notification.notification_id"]
            assert_same_variables(hass, expected, fired, world, None, variables)
            fired.clear()


@pytest.mark.parametrize("event", SUN_POSITIONS)
@pytest.mark.parametrize("minutes", [0, 20, 120])
@pytest.mark.parametrize("side", ["before", "after"])
async def test_the_sun_is_up_or_down_at_its_events(hass, event, minutes, side):
    options = {"offset": {"minutes": minutes}, "offset_type": side}
    [[(trigger, _)]] = translated([{"trigger": f"sun.{event}", "options": options}])
    offset = timedelta(minutes=minutes if side == "after" else -minutes)
    moment = get_astral_event_next(hass, event.removeprefix("solar_"), offset=offset)
    state = "above_horizon" if is_up(hass, moment) else "below_horizon"
    hass.states.async_set("sun.sun", state)

    assert trigger.modelled or minutes == 120
    assert Snapshot(hass).value(trigger.fires)


@pytest.mark.parametrize(
    ("kind", "entity_id", "options"),
    [
        ("todo.item_added", "todo.shopping", {}),
        ("timer.remaining_time_reached", "timer.tea", {"remaining": "00:01:00"}),
    ],
)
def test_a_list_or_timer_has_an_event_for_each_entity(kind, entity_id, options):
    target = {"entity_id": [entity_id, f"{entity_id}_2"]}

    [ways] = translated([{"trigger": kind, "target": target, "options": options}])

    assert len({trigger.sources for trigger, _ in ways if trigger.modelled}) == 2
    assert ways[0][1].known["entity_id"].value == entity_id


async def test_the_clock(hass, freezer):
    moment = dt_util.start_of_local_day(dt_util.parse_date("2027-03-05"))
    freezer.move_to(moment + timedelta(minutes=1))
    written = [
        {"trigger": "time", "at": ["07:30", "23:00:00"]},
        {"trigger": "time", "at": "00:00", "weekday": ["sat"]},
        {"trigger": "time_pattern", "hours": "/5"},
        {"trigger": "time_pattern", "minutes": 30},
        {"trigger": "time_pattern", "hours": 7, "minutes": "/30"},
    ]
    translations = translated(written)
    async with attached(hass, written) as fired:
        for _ in range(100):
            moment += timedelta(minutes=30)
            freezer.move_to(moment)
            world = Snapshot(hass)
            freezer.tick(0.9)
            async_fire_time_changed_exact(hass)
            await hass.async_block_till_done()
            assert sorted(firing(translations, CLOCK, world)) == sorted(fired), moment
            fired.clear()


async def test_events(hass):
    random = Random(8)
    written = [
        {"trigger": "event", "event_type": ["a", "b"]},
        {"trigger": "event", "event_type": "a", "event_data": {"key": 1}},
        {
            "trigger": "event",
            "event_type": "a",
            "event_data": {"key": "{{ 'x' }}", "inner": {"key": 1}},
        },
    ]
    variables = (
        "trigger.event.event_type",
        "trigger.event.data.key | default(0)",
        "trigger.event.data.inner.key == 1",
        "trigger.to_state is defined",
    )
    translations = translated(written)
    async with attached(hass, written) as fired:
        for _ in range(60):
            kind = random.choice("aab")
            options = {
                "key": random.choice((1, "x")),
                "inner": {"key": random.choice((1, 2))},
            }
            data = {
                key: value for key, value in options.items() if random.random() < 0.8
            }
            hass.bus.async_fire(kind, data)
            await hass.async_block_till_done()
            world, source = Snapshot(hass), f"event:{kind}"
            flat = {**data, "inner.key": data.get("inner", {}).get("key")}
            world.extra = {
                (source, f"payload.{key}"): v and (v if key != "inner" else "{}")
                for key, v in flat.items()
            }
            expected = firing(translations, source, world)
            assert_same_variables(hass, expected, fired, world, None, variables)
            fired.clear()


def only(raw, scope=SCOPE):
    ((trigger, _),) = translate_trigger(raw, 0, scope)
    return trigger


@pytest.mark.parametrize(
    ("device", "plain"),
    [
        (
            {"domain": "switch", "type": "turned_on", "for": {"minutes": 1}},
            {"to": "on", "for": 60},
        ),
        ({"domain": "light", "type": "changed_states"}, {"to": None}),
        ({"domain": "binary_sensor", "type": "opened"}, {"to": "on"}),
        ({"domain": "binary_sensor", "type": "no_motion"}, {"to": "off"}),
        ({"domain": "binary_sensor", "type": "locked"}, {"to": "off"}),
        ({"domain": "cover", "type": "opened"}, {"to": "open"}),
        ({"domain": "button", "type": "pressed"}, {}),
        (
            {"domain": "sensor", "type": "power", "above": 5},
            {"trigger": "numeric_state", "above": 5},
        ),
    ],
)
def test_a_device_trigger_of_an_entity_is_a_plain_one(device, plain):
    scope = Scope(
        Inventory(entities={"a.b": Entity(id="a.b", name="B", registry_id="f" * 32)})
    )
    raw = {"trigger": "device", "device_id": "d", "entity_id": "f" * 32, **device}
    assert only(raw, scope) == only(
        {"trigger": "state", "entity_id": "a.b", **plain}, scope
    )
    assert not only(raw).modelled


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            {"platform": "sun", "event": "sunset", "offset": "-00:10"},
            {
                "trigger": "sun.sunset",
                "options": {"offset": {"minutes": 10}, "offset_type": "before"},
            },
        ),
        (
            {"trigger": "tag", "tag_id": "t"},
            {
                "trigger": "event",
                "event_type": "tag_scanned",
                "event_data": {"tag_id": "t"},
            },
        ),
        (
            {"trigger": "calendar", "entity_id": "calendar.c"},
            {
                "trigger": "calendar.event_started",
                "target": {"entity_id": "calendar.c"},
            },
        ),
        (
            {
                "trigger": "event",
                "event_type": "state_changed",
                "event_data": {"entity_id": "a.b"},
            },
            {"trigger": "state", "entity_id": "a.b"},
        ),
        (
            {"trigger": "new.kind", "a": 1, "b": 2},
            {"platform": "new.kind", "b": 2, "a": 1, "alias": "x"},
        ),
    ],
)
def test_two_spellings_of_one_event_fire_together(one, other):
    assert (only(one).sources, only(one).fires) == (
        only(other).sources,
        only(other).fires,
    )


def test_every_binary_sensor_trigger_waits_for_the_right_state():
    for wanted, kinds in (("on", binary.TURNED_ON), ("off", binary.TURNED_OFF)):
        plain = only({"trigger": "state", "entity_id": "a.b", "to": wanted})
        for kind in kinds:
            raw = {"trigger": "device", "domain": "binary_sensor", "type": kind}
            assert only({**raw, "entity_id": "a.b"}) == plain, kind


@pytest.mark.parametrize(
    ("options", "fires"),
    [
        ({}, True),
        ({"payload": "on"}, False),
        ({"payload": "on", "value_template": "{{ value_json.action }}"}, True),
        ({"payload": "off", "value_template": "{{ value_json.action }}"}, False),
    ],
)
async def test_a_message_is_tested_as_text_or_through_a_template(hass, options, fires):
    world = Snapshot(hass)
    world.extra = {
        ("mqtt:remote", "payload.topic"): "remote",
        ("mqtt:remote", "payload.text"): '{"action": "on"}',
        ("mqtt:remote", "payload.json.action"): "on",
    }
    trigger = only({"trigger": "mqtt", "topic": "remote", **options})
    assert world.value(trigger.fires) is fires


async def test_a_wildcard_meets_the_topics_that_it_matches(hass):
    random, world = Random(2), Snapshot(hass)
    for _ in range(300):
        sent = "/".join(random.choices("ab", k=random.randint(2, 4)))
        levels = ["a", *random.choices("ab+", k=random.randint(1, 2))]
        wanted = "/".join(levels + ["#"] * random.randint(0, "+" not in levels))
        source, data = mqtt_topics.source_of(sent), mqtt_topics.address(sent)
        world.extra = {(source, f"payload.{k}"): v.value for k, v in data.items()}
        world.extra[source, "payload.text"] = ""

        fired = firing(
            translated([{"trigger": "mqtt", "topic": wanted}]), source, world
        )

        assert bool(fired) is topic_matches_sub(wanted, sent), (wanted, sent)


async def test_the_context_of_a_change_is_read(hass):
    written = [{"trigger": "state", "entity_id": "light.a"}]
    context = "trigger.to_state.context"
    for index, (user, parent) in enumerate([("ann", None), (None, "p"), (None, None)]):
        async with attached(hass, written) as fired:
            made = Context(user_id=user, parent_id=parent)
            hass.states.async_set("light.a", str(index), context=made)
            await hass.async_block_till_done()
        world = Snapshot(hass)
        expected = {0: translated(written)[0][0][1]}
        tests = [f"{context}.user_id == 'ann'", f"{context}.parent_id is none"]
        assert_same_variables(hass, expected, fired, world, world, tests)


def test_a_trigger_is_described_without_its_secrets():
    assert only({"trigger": "homeassistant", "event": "start"}).sources == (START,)
    held = only({"trigger": "state", "entity_id": "a.b", "to": "on", "for": "0:05"})
    assert (held.description, held.hold) == ("a.b changes to on for 5 minutes", 300)
    for kind in ("webhook", "new.kind"):
        assert "hush" not in repr(only({"trigger": kind, "webhook_id": "hush"}))


@pytest.mark.parametrize(
    "raw",
    [
        {},
        {"trigger": "state"},
        {"trigger": "state", "entity_id": "a.b", "to": True},
        {"trigger": "time", "at": 450},
        {"trigger": "time_pattern", "minutes": "/0"},
        {"trigger": "event", "event_type": "a", "event_data": ["b"]},
        {"trigger": "light.turned_on", "target": {"area_id": "hall"}},
        {"trigger": "template", "value_template": "{{ distance('person.p') > 5 }}"},
    ],
)
def test_what_is_not_understood_is_marked(raw):
    assert not only(raw).modelled
