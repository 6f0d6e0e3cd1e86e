"""Policies as people type them mean what clean ones do, or say what is wrong."""

from dataclasses import replace

import pytest
from homeassistant.util.yaml import parse_yaml

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.model.inventory import Entity, Inventory
from tests.compiler.policies.test_policies import INVENTORY, episodes, policy_config

STATE = "never: {condition: state, entity_id: light.a, "
NUMERIC = "never: {condition: numeric_state, entity_id: sensor.a, "
OF_X = "forall: {x: {domain: sensor}}\nnever: "


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        *[(w, 90) for w in ("90", "'90'", "'00:01:30'", "0:01:30", "1:30", "PT1M30S")],
        *[(w, 90) for w in ("90s", "1m30s", "1.5 min", "1 Minute 30 seconds")],
        ("{minutes: '1', seconds: 30}", 90),
        ("10:00", 600),
        ("'10:00'", 36_000),
        ("00:02", 120),
        ("1:00:00", 3600),
        ("2 days", 172_800),
        ("P2D", 172_800),
        ("0 s", 0),
    ],
)
def test_durations(written, seconds):
    (policy,) = policy_config(f"never: true\nfor: {written}").policies
    assert policy.delay == seconds
    conditions = [f"{STATE}state: 'on', for: {d}}}" for d in (written, seconds)]
    assert (
        policy_config(conditions[0]).policies == policy_config(conditions[1]).policies
    )


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (STATE + "state: on}", STATE + "state: 'on'}"),
        (STATE + "state: [yes, off]}", STATE + "state: ['on', 'off']}"),
        (STATE + "state: on, enabled: 'no'}", "always: true"),
        (NUMERIC + "above: '5'}", NUMERIC + "above: 5}"),
        (OF_X + "x.state > '5'", OF_X + "x.state > 5.0"),
        ("never: yes\nseverity: Critical", "never: true\nseverity: critical"),
        *[
            (f"forall: {{x: {a}}}\nnever: true", f"forall: {{x: {b}}}\nnever: true")
            for a, b in [
                ("{domain: Light}", "{domain: [light]}"),
                ("{area: 'den, hall'}", "{area: [den, hall]}"),
                ("'Light.A, light.b'", "[light.a, light.b]"),
            ]
        ],
    ],
)
def test_the_same_as_when_clean(typed, clean):
    (policy,) = policy_config(typed).policies
    assert (policy,) == policy_config(clean).policies


@pytest.mark.parametrize(("typed", "value"), [("on", "on"), ("on", True), ("'5'", 5)])
def test_an_attribute_matches_with_or_without_quotes(typed, value):
    policy = f"{STATE}attribute: mode, state: {typed}}}"
    assert episodes(policy, (5, "light.a", "on", {"mode": value})) == [(5, None)]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (STATE + "state: “on”}", "curly quotes"),
        ("always: true\nif: true", "Did you mean 'when'"),
        ("when: true\nthen: true", "Did you mean 'always'"),
        ("never: true\nunless: true", "Put `not:` and the exception under 'when'"),
        ("never: true\ntriggers: []", "watched all the time"),
        ("never: true\nforall: {x: cover}", "write `domain: cover`"),
        ("never: true\nforall: {x: 'light.a?'}", "is not an entity id"),
        ("never: true\nforall: {x: {domain: “light”}}", "curly quotes"),
        (OF_X + "x.state == “on”", "Use straight quotes"),
        (OF_X + "x.state == on", "write 'on'"),
        (OF_X + "x.state = 'on'", "write =="),
        (OF_X + "x.value > '5'", "'5' must not be in quotes"),
        (OF_X + "x.value in ['5', '6']", "'5' must not be in quotes"),
        (OF_X + "x.attributes.level > '5'", "'5' must not be in quotes"),
        (OF_X + "x.value > 1,000", "stray comma"),
        (OF_X + "\"'x.value > 1'\"", "only text"),
        (OF_X + "'{{ x.value > 1 }} and {{ x.value < 5 }}'", "inside one {{ }}"),
        ("never: {sum: {x: sensor.a}, of: x.value, at_most: '3,5'}", "stray comma"),
        ("never: {count: {x: sensor.a}, at_most: no}", "whole number"),
        ("never: {condition: not, conditions: ['1 > 0,5']}", "stray comma"),
        ("never: {condition: time, after: 23:00}", "put it in quotes"),
        ("never: {condition: time, after: }", "'after' cannot be empty"),
        (NUMERIC + "above: }", "'above' cannot be empty"),
        (NUMERIC + "above: on}", "expected a number"),
        ("never: true\nfor: yes", "expected a duration"),
        ("never: true\nfor: 5 months", "not a duration"),
        ("never: true\nfor: 1,5 min", "not a duration"),
        ("never: true\nname: Off", "Use quotes"),
        # Limits.
        ("never: 9 ** (9 ** 9) > 1", "too large"),
        ("never: 1 < " + "9" * 5000, "too large"),
        ("never: true\nmessage: '{{ 9 ** (9 ** 9) }}'", "too large"),
        ("never: ('a' * 10 ** 10) == 'b'", "more than 100,000"),
        ("never: ([1] * 1000 * 1000) == 1", "more than 100,000"),
        ("never: 1 in range(10 ** 9)", "more than 100,000"),
        ("never: ('a' | center(10 ** 9)) == 'b'", "more than 100,000"),
        (f"never: '{'{% for i in range(99) %}' * 3}{'{% endfor %}' * 3}'", "100,000"),
        (NUMERIC + "above: 1, value_template: '{{ range(10**9) }}'}", "100,000"),
        ("never: " + "(" * 500 + "true" + ")" * 500, "nests too deeply"),
        ("never: " + "not " * 101 + "true", "nests too deeply"),
        ("never: true\nmessage: " + "a" * 20_001, "longer than 20,000"),
    ],
    ids=lambda value: value[-40:],
)
def test_what_would_be_misread_or_too_costly_is_a_mistake(policy, message):
    (mistake,) = policy_config(policy).mistakes
    assert message in mistake.explanation
    assert (mistake.policy, mistake.location.line) == ("rule", 3 + policy.count("\n"))


@pytest.mark.parametrize(
    ("key", "name", "meant"),
    [("area", "The den", "den"), ("floor", "Upstairs", "up"), ("label", "Dim", "dim")],
)
def test_a_name_in_place_of_an_id_is_pointed_out(key, name, meant):
    book = policy_config(f"forall: {{x: {{{key}: {name}}}}}\nnever: true")
    (mistake,) = book.missing(INVENTORY, entities=False)
    assert (mistake.suggestion, mistake.location.line) == (meant, 3)


@pytest.mark.parametrize(
    ("block", "blamed"),
    [
        ("policies: rules.yaml", [(None, True)]),
        ("polices: [{id: a, never: true}]", [(None, True)]),
        ("just text", [(None, True)]),
        ("policies: [{never: true}, {id: [a]}]", [(None, True)] * 2),
        ("policies: [{id: Two words, never: true}]", [("two_words", False)]),
        ("policies: [{nevr: true, id: 7}]", [("7", False)]),
        ("grace: soon\nsets: {unused: 5}", [(None, False)] * 2),
        (
            "sets: {s: 5}\npolicies: [{id: a, forall: &x {x: s}}, {id: b, forall: *x}]",
            [("a", False), ("b", False)],
        ),
    ],
)
def test_a_mistake_says_which_policies_it_costs(block, blamed):
    book = parse_policies([parse_yaml(block)], INVENTORY)
    assert [(m.policy, m.hides_policies) for m in book.mistakes] == blamed


def test_blocks_that_home_assistant_has_loaded_are_measured():
    laughs, deep, loop = ["true"], "true", []
    for _ in range(30):
        laughs = [laughs] * 10
    for _ in range(5000):
        deep = [deep]
    loop.append(loop)
    blocks = [{"policies": each} for each in (laughs, deep, loop)]
    book = parse_policies(
        [*blocks, {"policies": {"id": "a", "never": True}}], INVENTORY
    )
    assert [policy.id for policy in book.policies] == ["a"]
    causes = ["200,000 values", "100 deep", "alias of itself"]
    for mistake, cause in zip(book.mistakes, causes, strict=True):
        assert cause in mistake.cause
        assert mistake.hides_policies


def test_named_sets_cannot_multiply():
    sets = {f"s{n}": {"exclude": [f"s{n + 1}"] * 100} for n in range(4)} | {"s4": {}}
    policy = {"id": "a", "forall": {"x": "s0"}, "never": True}
    book = parse_policies([{"sets": sets, "policies": policy}], INVENTORY)
    assert "more than 2,000" in book.mistakes[0].cause


def home_of(count):
    ids = [f"light.n{n}" for n in range(count)]
    return Inventory(entities={e: Entity(id=e, name=e) for e in ids})


def over_lights(names, when=True):
    forall = {name: {"domain": "light"} for name in names}
    return [{"policies": {"id": "a", "forall": forall, "when": when, "never": False}}]


def test_only_absurd_products_are_too_large():
    assert parse_policies(over_lights("xy"), home_of(30_000)).policies
    joins = "w.area == x.area and y.area == z.area"
    assert parse_policies(over_lights("wxyz", joins), home_of(2000)).policies
    (mistake,) = parse_policies(over_lights("wxyz"), home_of(1000)).mistakes
    assert (mistake.policy, "1,000,000,000,000" in mistake.cause) == ("a", True)


def test_a_home_can_outgrow_a_policy():
    book = parse_policies(over_lights("wxyz"), home_of(10))
    assert not book.misfits(home_of(300))
    assert [mistake.policy for mistake in book.misfits(home_of(1000))] == ["a"]


@pytest.mark.parametrize(
    ("units", "term", "refused"),
    [
        (("W", "kW"), "x.value", True),
        (("W", "kW"), "x.state | float(0)", True),
        (("W", "kW"), "x.value * (1000 if x.unit == 'kW' else 1)", False),
        (("W", "W"), "x.value", False),
        (("W", None), "x.value", False),
        (("°C", "°F"), "x.value", False),
    ],
)
def test_a_sum_does_not_mix_units(units, term, refused):
    pairs = zip(("sensor.a", "sensor.b"), units, strict=True)
    entities = {e: replace(INVENTORY.entities[e], unit=unit) for e, unit in pairs}
    total = {"sum": {"x": {"domain": "sensor"}}, "of": term, "at_most": 5}
    block = {"policies": {"id": "a", "always": total}}
    book = parse_policies([block], Inventory(entities=entities))
    assert [m.cause[:45] for m in book.mistakes] == refused * [
        "'sum' would add W (sensor.a) to kW (sensor.b)"
    ]


@pytest.mark.parametrize(
    ("written", "members"),
    [
        ("climate.*_heater", ["climate.den_heater", "climate.hall_heater"]),
        ("'*.den_*'", ["climate.den_heater", "light.den_lights"]),
        ("[light.lamp, climate.h*]", ["climate.hall_heater", "light.lamp"]),
        ("{domain: light, exclude: light.*_lights}", ["light.lamp"]),
        ("sensor.*", []),
    ],
)
def test_an_entity_id_with_a_wildcard(written, members):
    ids = "climate.den_heater climate.hall_heater light.den_lights light.lamp"
    ids += " sensor.house_rules_violations"
    home = Inventory(entities={i: Entity(id=i, name=i) for i in ids.split()})
    policy = f"id: a\nforall:\n  x: {written}\nnever: x.state in ('on', 'heat')"
    book = parse_policies([{"policies": parse_yaml(policy)}], home)
    assert home.members(*book.policies[0].sets) == members
    assert book.missing(home, entities=True) == []
