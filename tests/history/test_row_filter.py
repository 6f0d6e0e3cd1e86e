"""Leaving rows out changes nothing that a replay or a report says."""

from itertools import chain

import pytest

from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.history.replay import row_filter
from custom_components.house_rules.history.sources.row_maker import RowMaker
from custom_components.house_rules.history.sources.rows import Uptime, time_of
from custom_components.house_rules.model.inventory import Entity, Inventory
from custom_components.house_rules.monitor.columnar.bindings import Bindings
from tests.fuzzing import seeds

from .generate import START, Home, Rows, random_home


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(row_filter, "ROWS_PER_POLICY", 1)


def test_random_homes_agree_with_the_reference():
    for random in seeds(120):
        home = random_home(random)
        assert home.replay("python") == home.replay("reference")


@pytest.mark.parametrize(
    "test",
    [
        "(s.value > 5) != (t.value > 5)",
        "(s.value > 5) != (t.value | round(-1) > s.value | round(-1))",
    ],
)
def test_rows_that_change_no_part_are_not_joined(test, monkeypatch):
    ids = [f"sensor.s{n}" for n in range(15)]
    rows = [(START + n, ids[n % 15], f"1.{n}", None) for n in range(3000)]
    inventory = Inventory(entities={e: Entity(id=e, name=e) for e in ids})
    sets = {name: {"domain": "sensor"} for name in "st"}
    policy = {"id": "rule", "forall": sets, "never": test}
    policies = parse_policies([{"policies": [policy]}], inventory).policies
    history = Rows(rows, [Uptime(START + 15, START + 3000)], batch_size=3000)
    joined, real = [], Bindings.joined
    monkeypatch.setattr(Bindings, "joined", lambda *a: joined.extend(a[1]) or real(*a))

    found = Home(inventory, policies, history, 60, START, False).replay("python")

    assert found["totals"]
    assert len(joined) <= 2 * 15**2


SENSORS = {"forall": {"s": {"domain": "sensor"}}}
APART = {"forall": {"s": "sensor.a", "other": {"domain": "vacuum"}}}


@pytest.mark.parametrize(
    ("policy", "with_readings", "given"),
    [
        (SENSORS | {"always": "s.value < 50"}, False, [0, 50, 53]),
        (SENSORS | {"always": "s.value < 50"}, True, [0, 50, 51, 52, 53]),
        (SENSORS | {"always": "s.attributes.x ** 2 < 2500"}, False, [0, 50, 53]),
        (SENSORS | {"never": {"held": "s.value >= 50", "for": 1}}, False, [0, 50, 53]),
        (
            SENSORS | {"always": "s.value < states('number.limit') | float"},
            False,
            [0, 50, 51, 52, 53],
        ),
        (
            APART | {"always": "(s.attributes.x - other.attributes.x) | abs > 1"},
            False,
            [0, 50, 51, 52, 53],
        ),
    ],
)
def test_the_monitor_gets_only_the_rows_that_matter(
    policy, with_readings, given, monkeypatch
):
    """A sensor's value is 50 to 52 at those seconds, and otherwise below 40."""
    monkeypatch.setattr(row_filter, "ROWS_PER_POLICY", 1000)
    values = [second if 50 <= second <= 52 else second % 40 for second in range(100)]
    rows = [(START, "number.limit", "50", None), (START, "vacuum.b", "on", {"x": 51})]
    rows += [(START + n, "sensor.a", str(v), {"x": v}) for n, v in enumerate(values)]
    inventory = Inventory(entities={e: Entity(id=e, name=e) for _, e, _, _ in rows})
    config = parse_policies([{"policies": [{"id": "rule"} | policy]}], inventory)
    history = Rows(rows, [Uptime(START, START + 99)], batch_size=10)
    seen, real = [], RowMaker.__call__
    monkeypatch.setattr(
        RowMaker, "__call__", lambda *a: seen.append(real(*a)) or seen[-1]
    )

    home = Home(inventory, config.policies, history, 60, START, with_readings)

    assert len(home.replay("python")["episodes"]) == 1
    assert [
        time_of(r) - START for r in chain(*seen) if r.entity_id == "sensor.a"
    ] == given
