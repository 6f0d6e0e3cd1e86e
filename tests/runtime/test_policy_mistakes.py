"""A policy that cannot do what it says is reported, with its file, line and cause."""

from textwrap import dedent, indent

import pytest
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers import label_registry as lr

from custom_components.house_rules.api.typed_yaml import line_of, parse_typed
from custom_components.house_rules.cli import main

LOCKS = "forall: {x: {domain: lock}}\n"
ANY = "forall: {x: {label: watched}}\n"
OPEN = LOCKS + "never: x.state == 'unlocked'\n"


def block(policy):
    """Return a configuration in which a policy's own text begins on line 4."""
    return "house_rules:\n  policies:\n    - id: rule\n" + indent(policy, " " * 6)


@pytest.fixture(autouse=True)
def _entities(home):
    lr.async_get(home.hass).async_create("Watched")
    home.add("lock.front", "locked")
    home.add("binary_sensor.door", "off", labels=["watched"])
    home.add("sensor.plain", "a")
    home.add("sensor.power", "5")
    home.add("sensor.washer", "idle", device_class="enum")
    home.add("select.mode", "Home")
    for entity_id, capabilities in {
        "sensor.power": {"state_class": "measurement"},
        "sensor.washer": {"options": ["idle", "running"]},
        "select.mode": {"options": ["Home", "Away"]},
    }.items():
        er.async_get(home.hass).async_update_entity(
            entity_id, capabilities=capabilities
        )


async def reported(home, configuration):
    """Return the mistakes that a running home finds, once it knows all its entities."""
    await home.start(configuration)
    await home.wait(600)
    mistakes = home.entry.runtime_data.policy_repairs.mistakes
    repairs = "".join(map(home.repair_text, home.repairs)).replace("\\", "")
    assert all(f"{each.location.line}: {each.cause}" in repairs for each in mistakes)
    return mistakes


async def command(home, capsys):
    arguments = ["check", home.hass.config.config_dir]
    status = await home.hass.async_add_executor_job(main, arguments)
    return status, capsys.readouterr().err


def typed(home, policy):
    inventory = home.entry.runtime_data.watcher.inventory()
    book = parse_typed(f"id: rule\n{policy}", (), inventory, "°C")
    return [*book.mistakes, *book.missing(inventory, entities=True)]


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("never: now() > '22:00'", "today_at('22:00')"),
        ("never: \"'22:00' < now().time()\"", "text with a time of day"),
        ("never: now() > 22", "a date and time with a number"),
        ("never: now().time() > today_at('22:00')", "a time of day with a date and"),
        ("never: now().date() == '2026-12-25'", "a date with text"),
        ("never: now().hour == '22'", "a number with text"),
        ("never: now().strftime('%H') > 22", "text with a number"),
        ("never: now().weekday() in ['sat', 'sun']", "a number with text"),
        ("never: now().weekday == 5", "Put () after"),
        ("never: now() > states('sensor.plain')", "as_datetime()"),
        ("never: now() - states('sensor.plain') > timedelta(1)", "arithmetic"),
        ("never: states.sensor.power > 5", "Put .state after"),
        ("never: is_state('lock.front', 'open') == 'on'", "true or false with text"),
        ("never: states('sensor.' ~ states('sensor.plain')) > 5", "| float"),
        ("never: \"{% set t = now() %}{{ t > '22:00' }}\"", "today_at"),
        ("never: {condition: template, value_template: \"{{ now() > '1' }}\"}", "text"),
        (LOCKS + "never: now() - x.last_changed > '00:05:00'", "timedelta(minutes=5)"),
        (LOCKS + "never: x.last_changed > timedelta(minutes=5)", "For an age"),
        (LOCKS + "never: x.labels == 'a'", "write 'in'"),
        (LOCKS + "always: x.value != 'unknown'", "a number with text"),
        (
            "never: {condition: numeric_state, entity_id: sensor.power, above: 9, below: 2}",  # noqa: E501
            "No number is both",
        ),
        ("never: true\nnever: false", "'never' is written twice"),
        ("never: true\nfor: 5\nfor: 6", "drops the one on line"),
        ("never:\n  not: true\n  not: false", "'not' is written twice"),
        ("never: true\nforall:\n  x: lock.front\n  x: sensor.plain", "'x' is written"),
    ],
)
async def test_a_policy_that_cannot_fire_is_stopped(home, capsys, policy, cause):
    (mistake,) = await reported(home, block(policy))
    line = 4 + policy.count("\n")
    assert cause in mistake.cause
    assert (mistake.policy, mistake.location.line) == ("rule", line)
    assert mistake.blinds
    assert not home.entry.runtime_data.policy_config.policies

    status, said = await command(home, capsys)
    assert status == 2
    assert f"configuration.yaml:{line}: error: {mistake.cause}" in said
    (draft,) = typed(home, policy)
    assert (cause in draft.cause, line_of(draft)) == (True, line - 2)


@pytest.mark.parametrize(
    ("policy", "cause", "suggestion", "blinds"),
    [
        (LOCKS + "never: x.state in ['unlocked', 'jamed']", "'jamed'", "jammed", True),
        (
            LOCKS + "never: x.state != 'locked' and x.state != 'opn'",
            "'opn'",
            "open",
            True,
        ),
        (
            LOCKS + "never: x.state not in ['Locked', 'unknown']",
            "'Locked'",
            "locked",
            True,
        ),
        (LOCKS + "never: x.value > 5", "never a number", None, True),
        (ANY + "never: x.state == 'open'", "only on, off", "on", True),
        ("never: is_state('select.mode', 'away')", "only Home, Away", "Away", True),
        ("never: states('sensor.washer') != 'idel'", "'idel'", "idle", True),
        ("never: is_state('sensor.power', 'on')", "only a number", None, True),
        ("never: is_state('lock.front', ['unlocked', 'off'])", "'off'", None, False),
        (OPEN + "message: '{{ lock.name }}'", "'lock' is not known", None, False),
        (OPEN + "message: '{{ x.nmae }}'", "no field 'nmae'", "name", False),
        (OPEN + "message: '{{ x.value | rond }}'", "filter 'rond'", "round", False),
        (
            OPEN + "on_violation: {action: lock.lock, data: {a: '{{ xx }}'}}",
            "'xx' is not known, in 'on_violation'",
            "x",
            False,
        ),
        (OPEN + "name: a\nname: b", "'name' is written twice", None, False),
        (OPEN + "on_restore:\n  delay: 1\n  delay: 2", "written twice", None, False),
    ],
)
async def test_a_lesser_mistake_leaves_it_running(
    home, policy, cause, suggestion, blinds
):
    (mistake,) = await reported(home, block(policy))
    assert cause in mistake.cause
    assert mistake.location.line == 4 + policy.count("\n")
    assert (mistake.suggestion, mistake.blinds) == (suggestion, blinds)
    assert home.entry.runtime_data.policy_config.policies
    assert any(cause in draft.cause for draft in typed(home, policy))


@pytest.mark.parametrize(
    "policy",
    [OPEN + "message: '{{ x.nmae }}'", LOCKS + "\nnever: x.state == 'opn'"],
)
async def test_the_command_warns_of_those_with_no_registry(home, capsys, policy):
    home.write(block(policy))
    status, said = await command(home, capsys)
    assert status != 2
    assert "configuration.yaml:6: warning:" in said


@pytest.mark.parametrize(
    "policy",
    [
        "never: now() > today_at('22:00') or now().strftime('%H:%M') > '22:00'",
        "never: now().time() > today_at('22:00').time()",
        "never: states('sensor.power') > 5 or states('sensor.power') == '7'",
        "never: states('sensor.plain') | float('none') == 'none'",
        "never: states('sensor.power') | float != 'unknown' and now().hour > 3",
        "never: is_state('sensor.plain', 'anything')",
        "never: states('lock.front') in ['unknown', 'unavailable', 'none']",
        "never: \"{% set t = 1 %}{% set t = 'a' %}{{ t == 'a' }}\"",
        LOCKS + "never: now() - x.last_changed > 300 and x.last_changed > 0",
        LOCKS + "never: x.state in ['unlocked', 'on', 'open', 'Unlocked']",
        LOCKS + "never: x.attributes.a | default(x.state) in ['ajar', 'open']",
        LOCKS + "never: x.value | float(x.attributes.level) > 5",
        ANY + "never: {or: [x.state == 'on', x.state == 'open', x.value > 5]}",
        OPEN
        + "message: \"{{ x.domain }} {{ x.split('.')[1] }} {{ y | default(x[0]) }}\"",
        OPEN + "message: '{% for n in x.labels %}{{ n }}{{ loop.index }}{% endfor %}'",
        OPEN
        + dedent("""\
            on_violation:
              - variables: {who: "{{ x.name }}"}
              - {action: a.b, response_variable: reply, alias: "{{ free }}"}
              - {event: "a", event_data: {a: "{{ who ~ reply ~ wait ~ context.id }}"}}
              - {event: "a", event_data: {a: "{{ gone }}"}, enabled: false}
        """),
        "<<: &shared {never: true, for: 5}\nfor: 6\nnever: false",
    ],
)
async def test_what_works_is_left_alone(home, policy):
    assert await reported(home, block(policy)) == []
    assert typed(home, policy) == []


@pytest.mark.parametrize(
    ("configuration", "line", "running"),
    [
        (block("never: false\n") + "  policies: [{id: b, never: false}]", 5, ["b"]),
        (block("never: false\n") + "house_rules:\n  grace: 5", 5, []),
        (block("never: false\nid: b"), 5, []),
        (
            block("forall: {x: s}\nnever: false\n")
            + "  sets:\n    s: lock.front\n    s: sensor.plain",
            8,
            [],
        ),
        ("house_rules:\n  starters:\n    low_battery:\n    low_battery:", 4, []),
        (block("never: false\n") + "  grace: 5\n  grace: 6", 6, ["rule"]),
    ],
)
async def test_a_repeated_key_around_policies(
    home, capsys, configuration, line, running
):
    (mistake,) = await reported(home, configuration)
    assert ("twice" in mistake.cause, mistake.location.line) == (True, line)
    assert [
        each.id for each in home.entry.runtime_data.policy_config.policies
    ] == running
    assert f"yaml:{line}: error: {mistake.cause}" in (await command(home, capsys))[1]


async def test_a_key_repeated_in_a_package_leaves_the_last_good_version(home):
    main_file = "homeassistant:\n  packages: !include_dir_named packages\n"
    main_file += "sensor:\nsensor:\n"
    home.write("house_rules:\n  policies: !include ../rule.yaml", "packages/a.yaml")
    home.write(f"id: rule\n{OPEN}", "rule.yaml")
    assert await reported(home, main_file) == []

    home.write(f"id: rule\n{OPEN}never: false", "rule.yaml")
    await home.reload(main_file)
    assert "rule.yaml, line 4" in home.repair_text("mistake_in_rule").replace("\\", "")
    await home.set("lock.front", "unlocked")
    assert home.story == ["started"]


async def test_an_option_that_is_added_later_clears_its_repair(home):
    assert await reported(home, block("never: is_state('select.mode', 'Night')"))
    er.async_get(home.hass).async_update_entity(
        "select.mode", capabilities={"options": ["Home", "Night"]}
    )
    await home.wait(600)
    assert not home.repairs


async def test_starters_on_the_users_own_thermostats_have_no_mistake(home):
    home.add("climate.den", "off")
    starters = """
        house_rules:
          starters:
            frost: {thermometers: climate.den}
            room_temperature: {thermometers: climate.den}
            heating_vs_cooling: {thermostats: climate.den}
            window_vs_climate: {thermostats: climate.den, windows: binary_sensor.door}
    """
    assert await reported(home, starters) == []
