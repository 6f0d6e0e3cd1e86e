"""The policy language: what each form means, and what each mistake says."""

from datetime import UTC, datetime
from textwrap import dedent, indent
from zoneinfo import ZoneInfo

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.history.sources.rows import Uptime
from custom_components.house_rules.model.configuration import Configuration, Site
from custom_components.house_rules.model.inventory import Area, Entity, Inventory
from tests.history.generate import Rows
from tests.recordings import replay

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC).timestamp()
ENTITIES = [
    Entity(id="light.a", name="A", area="den", floor="up", labels=frozenset({"dim"})),
    Entity(id="light.b", name="B", area="den", inherited_labels=frozenset({"dim"})),
    Entity(id="light.c", name="C", area="hall", integration="hue"),
    Entity(id="sensor.a", name="SA", area="den", device_class="power"),
    Entity(id="sensor.b", name="SB", area="hall", device_class="power"),
    Entity(id="sensor.t", name="T", device_class="temperature", unit="°F"),
    Entity(id="sensor.house_rules_violations", name="V", integration="house_rules"),
]
INVENTORY = Inventory(
    entities={entity.id: entity for entity in ENTITIES},
    areas={
        "den": Area(id="den", name="The den", floor="up"),
        "hall": Area(id="hall", name="Hall"),
    },
    floors={"up": "Upstairs"},
    labels={"dim": "Dim"},
    complete=True,
)
INITIAL = {"light.a": "off", "light.b": "off", "light.c": "off"} | {
    "sensor.a": "0",
    "sensor.b": "0",
    "sensor.t": "68",
}


def policy_config(policy):
    """Parse one policy, whose own text begins on line 3."""
    text = "policies:\n  - id: rule\n" + indent(dedent(policy).strip(), "    ")
    return parse_policies([parse_yaml(text)], INVENTORY)


def episodes(policy, *changes, until=1000, zone="UTC", start=NOON):
    """Return (start, end, *elements) for changes given as (second, entity, state)."""
    book = policy_config(policy)
    assert not book.mistakes, book.mistakes[0]
    initial = [(0, entity, state) for entity, state in INITIAL.items()]
    rows = [
        (start + second, entity, state, dict(*attributes))
        for second, entity, state, *attributes in [*initial, *changes]
    ]
    history = Rows(rows, [Uptime(start, start + until)], batch_size=100)
    site = Site(latitude=52.4, longitude=4.9)
    configuration = Configuration(folder="", inventory=INVENTORY, site=site)
    return [
        (e.start - start, e.end and e.end - start, *e.binding.values())
        for e in replay(configuration, book, history, ZoneInfo(zone)).episodes
    ]


A_THEN_B = [
    (10, "light.a", "on"),
    (20, "light.b", "on"),
    (30, "light.a", "off"),
    (40, "light.b", "off"),
]
A, B = "\"is_state('light.a', 'on')\"", "\"is_state('light.b', 'on')\""
LIGHTS = "{x: {domain: light}}"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (A, [(10, 30)]),
        ("\"{{ states('light.a') == 'on' }}\"", [(10, 30)]),
        ("{condition: state, entity_id: light.a, state: 'on'}", [(10, 30)]),
        ("{condition: state, entity_id: light.a, state: 'on', for: 5}", [(15, 30)]),
        (f"[{A}, {B}]", [(20, 30)]),
        (f"{{and: [{A}, {B}]}}", [(20, 30)]),
        (f"{{or: [{A}, {B}]}}", [(10, 40)]),
        (f"{{not: {A}}}", [(0, 10), (30, None)]),
        (f"{{not: [{A}, {B}]}}", [(0, 10), (40, None)]),
        (f"{{if: {A}, then: {B}}}", [(0, 10), (20, None)]),
        (f"{{exists: {LIGHTS}, holds: x.state == 'on'}}", [(10, 40)]),
        (
            "{forall: {x: {area: den, domain: light}}, holds: x.state == 'on'}",
            [(20, 30)],
        ),
        (f"{{count: {LIGHTS}, holds: x.state == 'on', at_least: 2}}", [(20, 30)]),
        (
            f"{{count: {LIGHTS}, holds: x.state == 'on', at_least: 1, at_most: '1'}}",
            [(10, 20), (30, 40)],
        ),
        (f"{{held: {A}, for: 15}}", [(25, 30)]),
        (f"{{was: {A}, within: '00:01:00'}}", [(10, 90)]),
        (f"{{was: [{A}, {B}], within: {{seconds: 5}}}}", [(20, 35)]),
    ],
)
def test_forms(formula, expected):
    assert episodes(f"never: {formula}", *A_THEN_B) == expected


def test_a_sum_for_each_area():
    policy = """
        forall: {room: {areas: {}}}
        always:
          sum: {plug: {device_class: power}}
          when: plug.area == room.id
          of: plug.value
          at_most: 100
    """
    changes = [(1, "sensor.a", "100"), (2, "sensor.b", "100"), (3, "sensor.b", "101")]
    assert episodes(policy, *changes) == [(3, None, "hall")]


@pytest.mark.parametrize(
    ("term", "expected"), [("x.value", []), ("x.state | float(0)", [(100, None)])]
)
def test_a_sum_with_an_unknown_term_is_unknown_unless_it_has_a_default(term, expected):
    policy = f"always: {{sum: {{x: {{device_class: power}}}}, of: {term}, at_most: 5}}"
    changes = [(10, "sensor.b", "unavailable"), (100, "sensor.a", "9")]
    assert episodes(policy, *changes) == expected


def test_distinct_takes_each_pair_once():
    policy = """
        forall: {x: {domain: light}, y: {domain: light}}
        distinct: true
        never: x.state == 'on' and y.state == 'on'
    """
    assert episodes(policy, *A_THEN_B) == [(20, 30, "light.a", "light.b")]


def test_clear_when_keeps_an_episode_open():
    policy = """
        always: states('sensor.a') < 1000
        clear_when: states('sensor.a') < 800
    """
    readings = enumerate(["900", "1000", "900", "1100", "799", "900"], 1)
    assert episodes(policy, *((t, "sensor.a", v) for t, v in readings)) == [(2, 5)]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("always: is_state('light.a', 'off')", []),
        ("always: is_state('light.a', 'off')\nif_unknown: violate", [(70, 200)]),
        ("when: is_state('light.a', 'on')\nalways: false\nif_unknown: violate", []),
        ("always: has_value('light.a')", [(10, 200)]),
        ("never: states('light.a') == 'unavailable'", [(10, 200)]),
        ("always: state_attr('light.b', 'missing') > 5", []),
        ("always: states('light.b') > 5", []),
        (
            """
            forall: {x: light.a}
            never: x.state == 'unavailable' and
              now() - x.last_changed > timedelta(seconds=30)
            """,
            [(40, 200, "light.a")],
        ),
    ],
)
def test_unknown_values(policy, expected):
    changes = [(10, "light.a", "unavailable"), (200, "light.a", "off")]
    assert episodes(policy, *changes) == expected


def test_a_short_dropout_does_not_reset_last_changed():
    policy = "never: {condition: state, entity_id: light.a, state: 'on', for: 100}"
    changes = [(10, "light.a", "on"), (50, "light.a", "unknown"), (60, "light.a", "on")]
    assert episodes(policy, *changes) == [(110, None)]


def test_temperatures_are_in_the_homes_unit():
    policy = "forall: {x: sensor.t}\nalways: x.value >= 20 and x.unit == '°C'"
    assert episodes(policy, (5, "sensor.t", "67")) == [(5, None, "sensor.t")]


def test_attributes():
    policy = "forall: {x: light.a}\nnever: x.attributes.brightness > 100"
    changes = [(t, "light.a", "on", {"brightness": t}) for t in (100, 101)]
    assert episodes(policy, *changes) == [(101, None, "light.a")]


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ((3, 28), [(1.5, 2.5)]),
        ((3, 29), [(1.0, 1.5)]),  # 02:00 becomes 03:00
        ((10, 25), [(0.5, 1.0), (1.5, 2.5)]),  # 03:00 becomes 02:00
    ],
)
def test_a_time_window_follows_the_wall_clock_when_it_is_changed(day, hours):
    policy = "never: {condition: time, after: '02:30:00', before: '03:30:00'}"
    start = datetime(2026, *day, tzinfo=UTC).timestamp()
    found = episodes(policy, until=20_000, zone="Europe/Amsterdam", start=start)
    assert [(begin / 3600, end / 3600) for begin, end in found] == hours


def test_the_sun():
    policy = "never: {condition: sun, after: sunset, before: sunrise}"
    ((dusk, dawn),) = episodes(policy, until=86_400, zone="Europe/Amsterdam")
    assert (round(12 + dusk / 3600, 1), round(dawn / 3600 - 12, 1)) == (17.4, 6.3)


@pytest.mark.parametrize(
    ("written", "members"),
    [
        ("{domain: light, area: [den, hall]}", "light.a light.b light.c"),
        ("{label: dim}", "light.a light.b"),
        ("{floor: up}", "light.a"),
        ("{integration: hue}", "light.c"),
        ("{domain: light, exclude: light.a}", "light.b light.c"),
        ("{domain: light, exclude: [light.a, {area: hall}]}", "light.b"),
        ("[light.a, sensor.b]", "light.a sensor.b"),
        ("{domain: sensor}", "sensor.a sensor.b sensor.t"),
        ("sensor.house_rules_violations", "sensor.house_rules_violations"),
        ("{areas: {floor: up}}", "den"),
        ("{areas: {exclude: den}}", "hall"),
    ],
)
def test_sets(written, members):
    (policy,) = policy_config(f"forall: {{x: {written}}}\nalways: true").policies
    assert INVENTORY.members(policy.sets[0]) == members.split()


@pytest.mark.parametrize(
    ("policy", "line", "message"),
    [
        ("name: Nothing", 2, "exactly one of 'always' and 'never'"),
        ("always: true\nnever: false", 2, "exactly one of"),
        ("always: true\nseverty: info", 4, "Did you mean 'severity'?"),
        ("always: true\nseverity: critcal", 4, "Did you mean 'critical'?"),
        ("always: true\nfor: soon", 4, "soon"),
        ("always: true\nfor: -5", 4, "cannot be negative"),
        ("always: true\nnotify: light.a", 4, "expected a notify entity"),
        ("always: true\nmessage: '{{ oops'", 4, "not a valid template"),
        ("always:", 3, "cannot be empty"),
        ("always: 5", 3, "A formula cannot be '5'"),
        ("always:\n  - true\n  - 1 +", 5, ""),
        (f"forall: {LIGHTS}\nnever: x.stat == 'on'", 4, "Did you mean 'state'?"),
        (
            "forall: {lamp: light.a}\nnever: lanp.state == 'on'",
            4,
            "Did you mean 'lamp'?",
        ),
        ("forall: {x: lights}\nalways: true", 3, "There is no set called 'lights'"),
        ("forall: {x: {domian: light}}\nalways: true", 3, "Did you mean 'domain'?"),
        ("forall: lights\nalways: true", 3, "Give each variable its set"),
        (f"always:\n  exits: {LIGHTS}\n  holds: true", 4, "Did you mean 'exists'?"),
        (f"always:\n  exists: {LIGHTS}", 4, "'exists' needs 'holds'"),
        (f"always:\n  count: {LIGHTS}", 4, "needs 'at_most' or 'at_least'"),
        (f"always:\n  count: {LIGHTS}\n  at_most: 1.5", 5, "whole number"),
        (f"forall: {LIGHTS}\nalways: {{exists: {LIGHTS}, holds: true}}", 4, "in use"),
        ("always: " + "{not: " * 30 + "true" + "}" * 30, 3, "nest more than"),
    ],
)
def test_mistakes_name_their_line_and_cause(policy, line, message):
    book = policy_config(policy)
    (mistake,) = book.mistakes
    assert (mistake.policy, mistake.location.line) == ("rule", line)
    assert message in mistake.explanation
    assert not book.policies


@pytest.mark.parametrize(
    ("policy", "suggestion"),
    [
        ("forall: {x: {area: The den}}\nalways: true", "den"),
        ("forall: {x: {exclude: {label: dimm}}}\nalways: true", "dim"),
        (f"forall: {LIGHTS}\nalways: x.floor in ['upp']", "up"),
        (f"forall: {LIGHTS}\nalways: \"'dimm' in x.labels\"", "dim"),
        ("forall: {x: {areas: {}}}\nalways: x.id != 'hal'", "hall"),
        ("always: is_state('sensor.tt', '1')", "sensor.t"),
    ],
)
def test_ids_that_do_not_exist(policy, suggestion):
    (mistake,) = policy_config(policy).missing(INVENTORY, entities=True)
    assert mistake.suggestion == suggestion
    assert mistake.location


def test_a_mistake_costs_only_what_it_is_in():
    main = """
        max_dely: 1
        grace: 5
        sets: {loop: {exclude: loop}, lights: {domain: light}}
        policies:
          - {id: one, always: true}
          - {id: one, always: false}
          - {id: Two Words, always: true}
          - just text
    """
    package = "policies: {id: three, forall: {x: lights}, always: true}"
    book = parse_policies([parse_yaml(dedent(main)), parse_yaml(package)], INVENTORY)
    assert [policy.id for policy in book.policies] == ["one", "three"]
    assert book.tuning.grace == 5
    assert sorted(mistake.location.line for mistake in book.mistakes) == [2, 4, 7, 8, 9]


def test_priorities_and_ignores_merge():
    blocks = [
        "priorities: {automations: {cool: 3}}\nignore: {kinds: race}",
        "priorities: {labels: {dim: '2'}}\nignore: {kinds: [loop], labels: dim}",
    ]
    book = parse_policies(map(parse_yaml, blocks), INVENTORY)
    assert (book.priorities.automations, book.priorities.labels) == (
        {"cool": 3},
        {"dim": 2},
    )
    assert (book.ignores.kinds, book.ignores.labels) == ({"race", "loop"}, {"dim"})
