"""What the analysis takes for granted about groups, the sun and helpers is so."""

from datetime import date, timedelta
from itertools import pairwise
from random import Random

import pytest
from homeassistant.helpers.sun import get_astral_event_date
from homeassistant.setup import async_setup_component
from homeassistant.util import dt as dt_util

from custom_components.house_rules.analysis.rules import reading
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.logic.fields import NO_VALUE
from custom_components.house_rules.logic.formula import Clock
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.model.configuration import Configuration, Site
from custom_components.house_rules.model.domain_states import STATES
from custom_components.house_rules.model.inventory import Entity, Inventory
from tests.analysis.homes import analyse_text
from tests.compiler.jinja.world import Snapshot

PLATFORMS = [
    *("binary_sensor", "cover", "fan", "light", "lock", "media_player", "switch"),
    "valve",
]
MEMBER_STATES = {
    **STATES,
    "person": ("home", "not_home", "work"),
    "plant": ("ok", "problem"),
    "sensor": ("on", "5"),
    "water_heater": ("off", "eco", "gas"),
    "input_select": ("on", "off", "home", "other"),
}


def home_of(inventory=None, **parts):
    inventory = inventory or Inventory()
    return AnalysisHome(Configuration(folder="/", inventory=inventory, **parts))


async def assert_groups_agree(hass, groups, unanimous, tries):
    home, random = home_of(groups=groups, unanimous_groups=unanimous), Random(1)
    members = sorted({m for each in groups.values() for m in each} - groups.keys())
    for member in members:
        hass.states.async_set(member, MEMBER_STATES[member.partition(".")[0]][0])
    for member in random.choices(members, k=tries):
        states = MEMBER_STATES[member.partition(".")[0]]
        hass.states.async_set(member, random.choice([*states, *NO_VALUE]))
        for _ in range(3):  # One for each level of groups.
            await hass.async_block_till_done()
        now = Snapshot(hass)
        for group, inside in groups.items():
            state = evaluate(home.derived(group), now, {})
            assert state == hass.states.get(group).state, (
                group,
                [hass.states.get(each).state for each in inside],
            )


@pytest.mark.parametrize("domain", PLATFORMS)
async def test_a_platform_group_has_the_state_that_home_assistant_gives(hass, domain):
    names = {"any": "a b", "outer": "any c"}
    needs_all = ["every", "strict"] * (domain in ("binary_sensor", "light", "switch"))
    if needs_all:
        names |= {"every": "a b", "strict": "any c", "loose": "every c"}
    groups = {
        f"{domain}.{name}": [f"{domain}.{member}" for member in members.split()]
        for name, members in names.items()
    }
    configs = [
        {"platform": "group", "name": name, "entities": groups[f"{domain}.{name}"]}
        | ({"all": True} if name in needs_all else {})
        for name in names
    ]
    assert await async_setup_component(hass, domain, {domain: configs})
    await hass.async_block_till_done()

    await assert_groups_agree(hass, groups, {f"{domain}.{n}" for n in needs_all}, 150)


async def test_a_group_of_any_domains_has_the_state_that_home_assistant_gives(hass):
    domains = sorted(MEMBER_STATES.keys() - {"sensor", "sun", "timer", "lawn_mower"})
    groups = {f"group.{d}": [f"{d}.a", f"{d}.b"] for d in domains}
    for one, other in pairwise(domains):
        groups[f"group.{one}_{other}"] = [f"{one}.a", f"{other}.a"]
        groups[f"group.outer_{one}"] = [f"group.{one}", f"{one}.a"]
        groups[f"group.all_{one}"] = [f"group.{one}", f"{other}.b"]
    groups["group.measured"] = ["cover.a", "sensor.a", "timer.a"]
    unanimous = {group for group in groups if group.startswith("group.all_")}
    config = {
        group.removeprefix("group."): {"entities": members, "all": group in unanimous}
        for group, members in groups.items()
    }
    assert await async_setup_component(hass, "group", {"group": config})
    await hass.async_block_till_done()

    await assert_groups_agree(hass, groups, unanimous, 150)


def test_a_group_that_contains_itself_may_have_any_state():
    home = home_of(groups={"group.a": ("group.b",), "group.b": ("group.a", "light.x")})

    assert home.derived("group.a") is None


@pytest.mark.parametrize(
    ("latitude", "longitude", "zone"),
    [
        (59.33, 18.07, "Europe/Stockholm"),
        (42.24, -8.72, "Europe/Madrid"),
        (42.33, -83.05, "America/Detroit"),
        (-36.85, 174.76, "Pacific/Auckland"),
        (1.35, 103.82, "Asia/Singapore"),
        (69.65, 18.96, "Europe/Oslo"),
    ],
)
async def test_the_sun_keeps_within_its_ranges(hass, latitude, longitude, zone):
    await hass.config.async_update(
        latitude=latitude, longitude=longitude, elevation=0, time_zone=zone
    )
    home = home_of(site=Site(latitude=latitude, longitude=longitude, time_zone=zone))

    for event in ("sunrise", "sunset"):
        days = (date(2031, 1, 1) + timedelta(n) for n in range(365))
        moments = filter(None, (get_astral_event_date(hass, event, d) for d in days))
        times = [m.hour * 3600 + m.minute * 60 for m in map(dt_util.as_local, moments)]
        domain = home.domain(Clock(event))
        assert all(
            domain.minimum <= t <= domain.maximum
            or domain.minimum <= t + 86400 <= domain.maximum
            for t in times
        )
        if abs(latitude) < 60:
            assert domain.likely == pytest.approx((min(times), max(times)), abs=600)


MADRID = "{latitude: 40.4, longitude: -3.7, time_zone: Europe/Madrid}"
EARLY = '{condition: time, before: "15:00:00"}'


@pytest.mark.parametrize(
    ("site", "offset", "condition", "is_dead"),
    [
        (MADRID, 0, EARLY, True),
        (MADRID, "04:00:00", '{condition: time, before: "01:00:00"}', False),
        (MADRID, "-01:00:00", '{condition: time, after: "22:00:00"}', True),
        ("{}", 0, EARLY, False),
        ("{}", 0, "{condition: sun, before: sunrise}", True),
        ("{latitude: 40.4, longitude: -3.7}", 0, EARLY, False),
        ("{latitude: 0, longitude: 0, time_zone: Asia/Tokyo}", 0, EARLY, False),
    ],
)
def test_a_sunset_is_ruled_out_only_where_it_cannot_be(
    tmp_path, site, offset, condition, is_dead
):
    report = analyse_text(
        tmp_path,
        f"""
        homeassistant: {site}
        automation:
          - triggers: [{{trigger: sun, event: sunset, offset: "{offset}"}}]
            conditions: [{condition}]
            actions: [{{action: light.turn_on, entity_id: light.hall}}]
        """,
    )

    assert [finding.kind for finding in report.findings] == ["dead_rule"] * is_dead


def test_what_needs_a_far_northern_sunset_is_only_possible(tmp_path):
    report = analyse_text(
        tmp_path,
        f"""
        automation:
          - triggers: [{{trigger: sun, event: sunset}}]
            actions: [{{action: light.turn_on, entity_id: light.hall}}]
          - triggers: [{{trigger: sun, event: sunset}}]
            conditions: [{EARLY}]
            actions: [{{action: light.turn_off, entity_id: light.hall}}]
        """,
    )

    assert not report.shown()


def sets_options(**parts):
    return {"action": "input_select.set_options", **parts}


IT = {"entity_id": "input_select.it"}


@pytest.mark.parametrize(
    ("step", "states"),
    [
        (sets_options(target=IT, data={"options": ["b", 1]}), ("a", "b", "1")),
        (sets_options(data={**IT, "options": "{{ more }}"}), None),
        (sets_options(target=IT, data="{{ more }}"), None),
        (sets_options(target={"area_id": "hall"}, data={"options": "b"}), ("a", "b")),
        (sets_options(data={"entity_id": "input_select.x", "options": "b"}), ("a",)),
        (
            {
                "action": "scene.apply",
                "data": {"entities": {"input_select.it": {"options": ["c"]}}},
            },
            ("a", "c"),
        ),
    ],
)
def test_a_select_may_hold_any_option_that_it_is_given(step, states):
    select = Entity(id="input_select.it", name="", capabilities={"options": ["a"]})
    inventory = Inventory(entities={select.id: select})

    home = home_of(inventory, scripts={"script.fill": {"sequence": [step]}})

    assert home.domain(reading(select.id)).states == states


def test_a_group_that_is_edited_may_have_any_state():
    edit = {"action": "group.set", "data": {"object_id": "a", "add_entities": "fan.y"}}
    groups = dict.fromkeys(("group.a", "group.b"), ("light.x",))

    home = home_of(groups=groups, scripts={"script.edit": {"sequence": [edit]}})

    assert home.derived("group.a") is None
    assert home.derived("group.b") is not None
