"""A target's `exclude`, and what else depends on the release of Home Assistant."""

import asyncio
import json
from itertools import product

import pytest
from homeassistant.components.sun.trigger import _EVENT_TRIGGER_SCHEMA as SUN_SCHEMA
from homeassistant.const import EntityCategory
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import label_registry as lr
from homeassistant.helpers import target as ha
from homeassistant.setup import async_setup_component

from custom_components.house_rules.compiler.conditions.purposes import (
    Purpose,
    PurposeSubject,
    targets,
)
from custom_components.house_rules.compiler.context.targets import TargetResolver
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.compiler.jinja.scope import Scope
from custom_components.house_rules.compiler.triggers.translate_triggers import (
    translate_trigger,
)
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.inventory import Entity, Inventory
from custom_components.house_rules.model.yaml_values import RELEASE
from tests.analysis.homes import analyse_text, text_of
from tests.bare_core import bare_core

ENTITIES = [
    Entity(id="lock.a", name="", area="den"),
    Entity(id="lock.b", name="", area="den", hidden=True),
    Entity(id="lock.c", name="", area="den", category="config"),
    Entity(id="lock.d", name="", labels=frozenset({"night"})),
    Entity(id="lock.e", name="", labels=frozenset({"night"}), hidden=True),
    Entity(id="event.remote", name="", device_class="button"),
]
HOME = Inventory(entities={each.id: each for each in ENTITIES}, complete=True)
GROUPS = {
    "group.inner": ("lock.b", "lock.d"),
    "group.outer": ("group.inner", "lock.a"),
    "lock.pair": ("lock.c", "lock.e"),
}
SELECTIONS = [
    {"entity_id": ["lock.a", "lock.b", "lock.c", "lock.e"]},
    *({"entity_id": [group]} for group in GROUPS),
    {"area_id": "den"},
    {"label_id": "night"},
    {"area_id": "den", "entity_id": ["lock.d"]},
]


def trigger(raw):
    ((translated, _),) = translate_trigger(raw, 0, Scope(HOME))
    return translated


@pytest.mark.skipif(RELEASE < (2026, 11), reason="Targets have no exclude yet")
def test_exclusions_agree_with_home_assistant(tmp_path):
    async def run():  # The newest release has no test plugin.
        hass = await bare_core(str(tmp_path))
        try:
            await _compare_exclusions(hass)
        finally:
            await hass.async_stop(force=True)

    asyncio.run(run())


async def _compare_exclusions(hass):
    ar.async_get(hass).async_create("den")
    lr.async_get(hass).async_create("night")
    registry = er.async_get(hass)
    for each in ENTITIES:
        name = each.id.partition(".")[2]
        registry.async_get_or_create(each.domain, "x", name, suggested_object_id=name)
        registry.async_update_entity(
            each.id,
            area_id=each.area,
            labels={*each.labels},
            hidden_by=er.RegistryEntryHider.USER if each.hidden else None,
            entity_category=each.category and EntityCategory(each.category),
        )
    for name in ("group.inner", "group.outer"):
        hass.states.async_set(name, "locked", {"entity_id": GROUPS[name]})
    pair = {"platform": "group", "name": "pair", "entities": [*GROUPS["lock.pair"]]}
    assert await async_setup_component(hass, "lock", {"lock": pair})
    await hass.async_block_till_done()
    ours = TargetResolver(
        AnalysisHome(Configuration(folder="/", inventory=HOME, groups=GROUPS))
    )

    def theirs(target, expand):
        selection = ha.TargetSelection(target)
        found = ha.async_extract_referenced_entity_ids(hass, selection, expand)
        every = found.referenced | found.indirectly_referenced
        return {entity_id for entity_id in every if entity_id.startswith("lock.")}

    for included, excluded in product(SELECTIONS, repeat=2):
        target = {**included, "exclude": excluded}
        assert {*ours.select("lock", target).entities} == theirs(target, True), target
        (watched,) = targets(
            Purpose((PurposeSubject("lock"),)), {"target": target}, HOME
        )
        assert {*watched.members(HOME)} == theirs(target, False), target


@pytest.mark.parametrize(
    ("name", "domain"),
    [("lock.locked", "lock"), ("calendar.event_started", "calendar")],
)
def test_a_trigger_does_not_watch_what_is_excluded(name, domain):
    kept, dropped = f"{domain}.a", f"{domain}.b"
    target = {"entity_id": [kept, dropped], "exclude": {"entity_id": dropped}}

    found = trigger({"trigger": name, "target": target})

    assert found.modelled
    assert found == trigger({"trigger": name, "target": {"entity_id": kept}})


@pytest.mark.parametrize(
    ("exclude", "cause"),
    [
        ({"area_id": "den"}, "What is in the area den is not known"),
        (
            {"entity_id": "{{ states('input_text.a') }}"},
            "The target of lock.lock is computed",
        ),
    ],
)
@pytest.mark.usefixtures("exclude_loads")
def test_an_exclusion_that_is_not_known_is_a_gap(exclude, cause, tmp_path):
    step = {
        "action": "lock.lock",
        "target": {"entity_id": "lock.a", "exclude": exclude},
    }
    config = {"triggers": {"trigger": "event", "event_type": "bell"}, "actions": step}

    report = analyse_text(tmp_path, json.dumps({"automation": [config]}))

    assert cause in [gap.cause for gap in report.coverage.gaps]


@pytest.mark.usefixtures("exclude_loads")
def test_a_light_group_still_switches_a_member_that_is_excluded(tmp_path):
    text = text_of("clean_excluded_from_a_group").replace("group.lamps", "light.lamps")
    text += "light: {platform: group, name: Lamps, entities: [light.desk, light.hall]}"

    assert [each.kind for each in analyse_text(tmp_path, text).shown()] == ["race"]


def test_an_offset_goes_the_way_that_this_release_takes_it():
    config = {"options": {"offset": {"minutes": 10}}}
    valid = SUN_SCHEMA(config)
    sign = "-" if valid["options"].get("offset_type") == "before" else ""

    assert trigger({"trigger": "sun.sunset", **config}) == trigger(
        {"trigger": "sun", "event": "sunset", "offset": f"{sign}00:10"}
    )


@pytest.mark.parametrize(
    ("entities", "count", "modelled"),
    [
        (["button.a"], 1, True),
        (["button.a"], 2, False),
        (["button.a", "event.remote"], 1, RELEASE < (2026, 12)),
    ],
)
def test_only_a_plain_press_is_understood(entities, count, modelled):
    raw = {"target": {"entity_id": entities}, "options": {"press_count": count}}

    assert trigger({"trigger": "button.pressed", **raw}).modelled == modelled
