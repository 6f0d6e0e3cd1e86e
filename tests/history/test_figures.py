"""A replay's figures do not wait for a row that happens to come."""

from dataclasses import replace

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.history.sources.rows import REMOVED, Uptime
from custom_components.house_rules.model.inventory import Entity, Inventory

from .generate import START, Home, Rows

SENSORS = {"domain": "sensor"}


def home_of(policy, rows, seconds):
    inventory = Inventory(entities={e: Entity(id=e, name=e) for _, e, *_ in rows})
    config = parse_policies([{"policies": [{"id": "rule"} | policy]}], inventory)
    assert not config.mistakes
    timed = [(START + second, *rest) for second, *rest in rows]
    history = Rows(timed, [Uptime(START, START + seconds)], batch_size=10)
    return Home(inventory, config.policies, history, 60, START, True)


def replayed(policy, rows, seconds):
    return home_of(policy, rows, seconds).replay("python")


def values(found):
    return [[reading[1] for _, reading in points] for points in found["readings"]]


def test_a_sum_is_read_again_when_any_member_changes():
    total = {"sum": {"other": SENSORS}, "of": "other.value", "at_most": 10}
    rows = [(0, "sensor.a", "6", None), (0, "sensor.b", "6", None)]
    policy = {"forall": {"s": SENSORS}, "always": total}

    found = replayed(policy, [*rows, (5, "sensor.b", "9", None)], 10)

    assert values(found) == [[12, 15], [12, 15]]


def test_a_unit_that_is_not_text_does_no_harm():
    rows = [(0, "sensor.a", "6", {"unit_of_measurement": {"of": "what"}})]
    policy = {"forall": {"s": SENSORS}, "always": "s.value < 5"}
    assert values(replayed(policy, rows, 10)) == [[6]]


def test_time_counts_as_checked_as_soon_as_a_window_is_full():
    def some(test):
        return {"exists": {"other": SENSORS}, "holds": test}

    held = {"held": "other.attributes.x != s.attributes.x", "for": 4}
    policy = {
        "forall": {"s": "sensor.b"},
        "never": [some("other.name == s.name"), {"not": some(held)}],
    }
    rows = [(0, "sensor.a", "off", None), (0, "sensor.b", "on", {"x": 1})]
    rows += [(0, "sensor.c", "on", {"x": 2})]

    days = replayed(policy, rows, 200)["totals"].values()

    assert sum(kept for _, kept, *_ in days) == 196


def test_a_row_that_only_changes_whether_a_policy_applies_counts():
    policy = {
        "forall": {"s": SENSORS},
        "never": ["s.state == 'on'", "s.attributes.x > 5"],
    }
    rows = [(0, "sensor.a", "on", {"x": 1}), (3, "sensor.a", "off", {"x": 1})]
    home = home_of(policy, rows, 10)

    (day,) = replace(home, with_readings=False).replay("python")["totals"].values()

    assert day[:3] == [7, 3, 0]


def test_an_entity_that_appears_during_a_dropout_is_unchecked_at_once():
    rows = [(0, "number.limit", "unavailable", None), (0, "sensor.a", REMOVED, None)]
    rows += [(0, "sensor.b", "1", None)]
    limited = "s.value < states('number.limit') | float"
    policy = {"forall": {"s": SENSORS}, "always": limited}

    days = replayed(policy, [*rows, (5, "sensor.a", "1", None)], 200)["totals"].values()

    assert [day[:3] for day in days] == [[0, 0, 0]] * 4


def test_an_attribute_from_before_the_start_is_not_said_to_be_absent():
    policy = {"forall": {"s": SENSORS}, "always": "s.attributes.x < 5"}
    rows = [(-9, "sensor.a", "1", {"x": 1}), (-5, "sensor.a", "unavailable", None)]

    gaps = replayed(policy, rows, 400)["gaps"]

    assert gaps == {"rule": ["For a while there was no reading from sensor.a"]}
