"""Whatever is written, a policy either runs or is refused with a place and a cause."""

import re
from datetime import UTC, date

import yaml

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.history.sources.rows import Uptime
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Configuration, Site
from custom_components.house_rules.model.errors import ConfigError
from tests.compiler.policies.test_policies import INITIAL, INVENTORY, NOON
from tests.fuzzing import mutate_text, mutate_tree, seeds
from tests.history.generate import Rows
from tests.recordings import replay

ORIGINALS = """\
sets:
  lamps: {domain: light, exclude: [light.c, {area: hall}]}
policies:
  - id: joined
    name: Joined
    forall: {lamp: lamps, plug: {device_class: power}}
    when: lamp.area == plug.area
    never: lamp.state == 'on' and plug.value > 5
    clear_when: plug.value | float(0) < 2
    for: "00:00:05"
    message: "{{ lamp.name }} is on"
    notify: [notify.phone]
---
grace: 5 min
max_delay: 0.5
backend: python
priorities: {automations: {a: 1}, labels: {dim: 2}}
ignore: {kinds: [race], findings: abc}
policies:
  - {id: a, always: true, severity: critical, if_unknown: violate, distinct: true}
---
policies:
  - id: rooms
    forall: {room: {areas: {floor: up}}}
    always:
      - exists: {x: {label: dim}}
        holds: x.area == room.id and 'dim' in x.labels
      - count: {x: [light.a, light.b]}
        holds: {held: "x.state in ['on', 'off']", for: {seconds: 3}}
        at_most: 1
      - sum: {x: {device_class: power}}
        when: has_value(x.entity_id)
        of: x.value * 2
        at_least: states('sensor.t') | int(0) / 3
---
policies:
  - id: conditions
    when:
      or:
        - {condition: time, after: "11:00:00", before: "13:00", weekday: [wed]}
        - {condition: sun, after: sunset, after_offset: "-01:00:00"}
        - {condition: zone, entity_id: light.a, zone: zone.home}
    never:
      condition: and
      conditions:
        - {condition: state, entity_id: [light.a], state: "on", for: 2, match: any}
        - {condition: state, entity_id: light.a, attribute: level, state: 3}
        - {condition: numeric_state, entity_id: sensor.a, above: 1, below: sensor.t}
        - {condition: template, value_template: "{{ now().hour > 3 }}", enabled: true}
---
policies:
  - id: purposes
    always:
      if: {condition: light.is_on, target: {area_id: den}, options: {behavior: any}}
      then:
        not:
          - {condition: device, device_id: d, domain: light, type: is_on, entity_id: e}
          - {was: "is_state('light.b', 'on')", within: PT5S}
---
policies:
  - id: jinja
    forall: {x: {domain: light}, y: {domain: light}}
    distinct: true
    when: now() - x.last_changed > timedelta(seconds=2) or x.name[:1] ~ 'z' != y.name
    always: >-
      {% set n = state_attr(x.entity_id, 'level') | default(1) %}
      {% if n is number %}{{ [n, 2] | max ** 2 % 7 < y.attributes.level | round(1) }}
      {% else %}{{ today_at('12:00') < now() and x.state.upper() == 'ON' }}{% endif %}
"""
BLOCKS = ORIGINALS.split("---\n")
PIECES = [
    *"\"'{}[](),:.-*&!|#%~<>=/0 \n\t\0\\“é",
    *("{{", "}}", " not ", " and ", " in ", " is ", " if ", "**", "9e99", "1e999"),
    *(" | int", " | list", " | first", ".state", ".value", "now()", "none", "[0]"),
    *("&a ", "*a", "<<: ", "!!set ", "!!bool ", "!!binary ", "!include ", "? ", "- "),
]
VALUES = [
    *(None, True, False, 0, -1, 1.5, 10**30, 10**400, 1e-9, float("inf"), float("nan")),
    *("", " ", "on", "x", "light.a", "10:00", "{{ 1 }}", "{{ x }}", "{{ [] }}", b"a"),
    *([], {}, [[]], [None], {"a"}, {"days": 1e7}, date(2026, 1, 1), "none", "now()"),
]
ATOMS = [
    *("x", "x.state", "x.value", "x.area", "x.labels", "x.last_changed", "y.value"),
    *("x.attributes", "x.attributes.level", "y.state", "states('sensor.a')", "now()"),
    *(
        "0",
        "-1",
        "2.5",
        "1e308",
        "10 ** 30",
        "'on'",
        "''",
        "'%s'",
        "none",
        "true",
        "[]",
    ),
    *("now().hour", "timedelta(seconds=5)", "today_at('12:01')", "states.light.a"),
]
FORMS = [
    *(f"(@ {op} @)" for op in ("+", "-", "*", "/", "//", "%", "**", "~", "and", "or")),
    *(f"(@ {op} @)" for op in ("==", "!=", "<", ">=", "in")),
    *(f"(@ | {f})" for f in ("float", "int(@)", "round(@)", "default(@)", "length")),
    *(f"(@ | {f})" for f in ("sum", "max", "join(@)", "lower", "as_timestamp", "bool")),
    *("(not @)", "(-@)", "(@ if @ else @)", "[@, @]", "{@: @}", "@[@]", "@[@:]"),
    *("(@ is number)", "is_state(@, @)", "state_attr(@, @)", "(@).split(@)"),
    *("timedelta(days=@)", "(@).strftime(@)", "(@).total_seconds()", "states(@)"),
]


def expression(random, depth=3):
    if not depth or random.random() < 0.25:
        return random.choice(ATOMS)
    return re.sub("@", lambda _: expression(random, depth - 1), random.choice(FORMS))


def with_expressions(random):
    test, lamps = expression(random), {"domain": "light"}
    formula = random.choice(
        [
            {"exists": {"y": lamps}, "holds": test},
            {"count": {"y": lamps}, "holds": {"held": test, "for": 5}, "at_most": 1},
            {"sum": {"y": lamps}, "of": test, "at_most": 5},
        ]
    )
    return {"policies": {"id": "a", "forall": {"x": {}}, "always": formula}}


def run(blocks):
    """Return how many policies ran through some changes."""
    book = parse_policies(blocks, INVENTORY)
    for mistake in [*book.mistakes, *book.missing(INVENTORY, entities=True)]:
        assert mistake.cause
    book.empty_sets(INVENTORY)
    states = ["on", "7", "unavailable", "off", "0"]
    rows = [
        (NOON + step * 10, entity, states[(step + n) % 5], {"level": step})
        for step in range(5)
        for n, entity in enumerate(INITIAL)
    ]
    history = Rows(rows, [Uptime(NOON, NOON + 200)], batch_size=100)
    site = Site(latitude=52.4, longitude=4.9)
    configuration = Configuration(folder="", inventory=INVENTORY, site=site)
    replay(configuration, book, history, UTC).as_dict()
    return len(book.policies)


def test_the_originals_run():
    assert [run([yaml.safe_load(block)]) for block in BLOCKS] == [1] * len(BLOCKS)


def test_mutated_structures():
    trees = list(map(yaml.safe_load, BLOCKS))
    ran = [
        run([mutate_tree(random, random.choice(trees), VALUES, PIECES)])
        for random in seeds(600)
    ]
    assert 0.1 < sum(map(bool, ran)) / len(ran) < 0.9


def test_random_expressions():
    ran = [run([with_expressions(random)]) for random in seeds(300)]
    assert sum(ran) > len(ran) / 2


def test_mutated_text(tmp_path):
    (tmp_path / "configuration.yaml").write_text("house_rules: !include rules.yaml")
    ran, refusals = 0, []
    for random in seeds(200):
        text = mutate_text(random, random.choice(BLOCKS), PIECES)
        (tmp_path / "rules.yaml").write_text(text)
        try:
            blocks = load_folder(tmp_path).house_rules
        except ConfigError as mistake:
            refusals.append(mistake)
        else:
            ran += run(blocks)
    assert ran
    assert refusals
    assert all(mistake.location for mistake in refusals)
