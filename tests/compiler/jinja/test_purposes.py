"""Every purpose-specific condition in the table behaves as Home Assistant's does."""

from datetime import timedelta
from random import Random

import astral.sun
from homeassistant.const import EntityCategory
from homeassistant.helpers import area_registry, entity_registry, label_registry
from homeassistant.helpers.sun import get_astral_observer
from homeassistant.util import dt as dt_util

from custom_components.house_rules.compiler.conditions.purposes_table import CONDITIONS
from custom_components.house_rules.compiler.conditions.sun_conditions import (
    SUN_CONDITIONS,
)
from custom_components.house_rules.compiler.conditions.translate_conditions import (
    translate_condition,
)
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.model.inventory import Entity, Inventory

from .purposes import Cast
from .test_conditions import checker
from .world import Snapshot


async def test_each_condition_agrees_with_home_assistant(hass):
    random = Random(5)
    for name, purpose in CONDITIONS.items():
        if purpose.subjects[0].domain in ("sun", "zone"):
            continue  # They take no target.
        if name.startswith("assist_satellite."):
            continue  # Its integration needs packages that the tests lack.
        cast = Cast(hass, purpose, random)
        for behavior in ("any", "all"):
            raw = {"condition": name, **cast.config()}
            raw["options"]["behavior"] = behavior
            check = await checker(hass, raw)
            formula = translate_condition(raw, Scope(cast.inventory))
            in_policy = translate_condition(raw, Scope(cast.inventory, policy=True))
            for _ in range(12):
                for entity_id in cast.entities:
                    cast.change(entity_id)
                world = Snapshot(hass, cast.inventory)
                assert world.value(formula) == check.async_check(), raw
                assert world.value(in_policy) in (None, check.async_check()), raw
        for entity_id in cast.entities:
            hass.states.async_remove(entity_id)


async def test_the_conditions_that_take_no_target(hass):
    threshold = {"type": "above", "value": {"number": 5}}
    for raw in (
        {"condition": "sun.elevation", "options": {"threshold": threshold}},
        {"condition": "zone.occupancy_is_detected", "options": {"zone": "zone.work"}},
        {
            "condition": "zone.occupancy_is_not_detected",
            "options": {"zone": "zone.work"},
        },
    ):
        check = await checker(hass, raw)
        for count in (0, 7):
            hass.states.async_set("zone.work", str(count))
            hass.states.async_set("sun.sun", "above_horizon", {"elevation": count})
            formula = translate_condition(raw, Scope(Inventory()))
            assert Snapshot(hass).value(formula) == check.async_check(), raw


async def test_the_sun_s_position(hass, freezer):
    raws = [
        {"condition": name, "options": options}
        for name in SUN_CONDITIONS
        for options in (
            {},
            *[{"type": "nautical"}] * name.endswith("twilight"),
            *[{"period": "evening"}] * name.endswith("hour"),
        )
    ]
    freezer.move_to("2027-03-05 00:05:00+00:00")
    checks = [await checker(hass, raw) for raw in raws]
    for _ in range(24 * 3):
        freezer.tick(20 * 60)
        observer, now = get_astral_observer(hass), dt_util.utcnow()
        height, later = (
            astral.sun.elevation(observer, now + timedelta(seconds=s)) for s in (0, 60)
        )
        hass.states.async_set(
            "sun.sun",
            "above_horizon" if height > -0.833 else "below_horizon",
            {"elevation": height, "rising": later > height},
        )
        for raw, check in zip(raws, checks, strict=True):
            formula = translate_condition(raw, Scope(Inventory()))
            assert Snapshot(hass).value(formula) == check.async_check(), (raw, height)


async def test_a_target_reaches_the_entities_that_home_assistant_s_does(hass):
    area = area_registry.async_get(hass).async_create("Hall").id
    label = label_registry.async_get(hass).async_create("Main").label_id
    registry = entity_registry.async_get(hass)
    for hidden, category in (
        (False, None),
        (True, None),
        (False, EntityCategory.CONFIG),
    ):
        entry = registry.async_get_or_create(
            "light", "test", f"{hidden}{category}", entity_category=category
        )
        hider = entity_registry.RegistryEntryHider.USER if hidden else None
        registry.async_update_entity(
            entry.entity_id, area_id=area, labels={label}, hidden_by=hider
        )
        light = Entity(
            id=entry.entity_id,
            name="",
            area=area,
            labels=frozenset({label}),
            hidden=hidden,
            category=category,
        )
        inventory = Inventory(entities={light.id: light}, complete=True)
        hass.states.async_set(light.id, "on")
        for target in ({"area_id": area}, {"label_id": label}, {"entity_id": light.id}):
            raw = {"condition": "light.is_on", "target": target}
            formula = translate_condition(raw, Scope(inventory))
            assert (
                Snapshot(hass).value(formula)
                == (await checker(hass, raw)).async_check()
            )
        hass.states.async_remove(light.id)
