"""Policies as people write them, and what they are told of slips."""

import pytest
from homeassistant.helpers import issue_registry as ir

LIT = "{condition: state, entity_id: light.lamp, state: 'on'}"
DISABLED = "{condition: state, entity_id: light.lamp, state: 'on', enabled: false}"
LIGHTS = "forall: {light: {domain: light}}"


def policy(keys):
    return f"house_rules:\n  policies:\n    - {{id: rule, {keys}}}"


@pytest.mark.parametrize(
    ("keys", "story"),
    [
        (f"never: {DISABLED}", []),
        (f"never: [{DISABLED}]", []),
        (f"never: {{or: [{DISABLED}, {LIT}]}}", []),
        (f"always: {{not: [{DISABLED}]}}", []),
        (f"always: {{or: [{DISABLED}, {LIT}]}}", ["started"]),
        (f"when: {DISABLED}, always: {LIT}", ["started"]),
    ],
)
async def test_what_is_left_out_is_no_test(home, keys, story):
    home.add("light.lamp", "off")
    await home.start(policy(keys))
    assert home.sensor("rule").state == ("on" if story else "off")
    assert home.story == story


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        (f"{LIGHTS}, never: light.state == 'On'", "Did you mean 'on'?"),
        ("never: \"is_state('light.lamp', 'open')\"", "never 'open', only on, off"),
        ("never: \"states('light.lamb') | md5 == 'a'\"", "Did you mean 'light.lamp'?"),
        ("never: states.light.lamb.context.user_id", "Did you mean 'light.lamp'?"),
        (
            "never: {condition: zone, entity_id: light.lamp, zone: zone.work}",
            "no entity with the id 'zone.work'",
        ),
    ],
)
async def test_a_policy_that_could_never_be_broken_says_so(home, keys, told):
    home.add("light.lamp", "off")
    await home.start(policy(keys))
    assert told in home.repair_text("mistake_missing_in_rule")
    assert home.sensor("rule").state == "unknown"


@pytest.mark.parametrize(
    "keys",
    [
        f"{LIGHTS}, never: \"light.state in ['on', 'open']\"",
        f"{LIGHTS}, never: light.state == 'unavailable'",
        f"{LIGHTS}, never: \"light.state in ['unavailable', 'none']\"",
        "forall: {thing: {domain: [light, cover]}}, never: thing.state == 'open'",
        "forall: {thing: {area: hall}}, never: thing.state == 'wet'",
        f"{LIGHTS}, never: \"states('light.a_' ~ light.area) | md5 == 'a'\"",
    ],
)
async def test_what_may_be_meant_is_no_mistake(home, keys):
    home.add("light.lamp", "off", "hall")
    await home.start(policy(keys))
    assert not home.repairs


async def test_ignoring_a_missing_entity_does_not_hide_a_later_mistake(home):
    await home.start(policy(f"never: {LIT}"))
    (missing,) = home.repairs
    ir.async_ignore_issue(home.hass, "house_rules", missing, ignore=True)
    await home.reload(policy(f"never: {LIT}, alias: Dark"))
    assert not home.repairs["mistake_in_rule"].dismissed_version
    assert "Did you mean 'name'?" in home.repair_text("mistake_in_rule")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("always: s.area == 'hall', if_unknown: violate", "Cell has no area"),
        ("never: s.attributes.volts < 3", "The volts of Cell is 2.35"),
        ("never: s.value < 20, message: 'At {{ s.value }}%'", "At 15%"),
    ],
)
async def test_messages_read_well(home, keys, message):
    home.add("sensor.cell", "15", volts=2.345678)
    await home.start(policy(f"forall: {{s: sensor.cell}}, {keys}"))
    assert home.events[0]["message"] == message


async def test_a_second_policy_with_an_id_is_told_where_the_first_is(home):
    home.write(policy("never: false"), "packages/more.yaml")
    packages = "homeassistant:\n  packages: !include_dir_named packages\n"
    await home.start(packages + policy("never: false"))
    assert "on line 5 of configuration.yaml" in home.repair_text("mistake_in_rule")
