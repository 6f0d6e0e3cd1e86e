"""The formulas over time as people write them, and what is refused."""

from types import SimpleNamespace

import pytest

from custom_components.house_rules.logic.meaning import evaluate
from tests.compiler.policies.test_policies import policy_config

OF_X = "forall: {x: {domain: sensor}}\nalways: "
RUNS = "{total_time: x.state == 'on', within: today, at_most: "


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("{was: x.value < x.value - 2, within: 10m}", "{change: VALUE"),
        ("{was: (x.value - x.value) | abs > 2, within: 10m}", "{change: VALUE"),
        ("{was: x.value < 0.9 * x.value, within: 10m}", "{change: VALUE"),
        ("{was: x.state != x.state, within: 10m}", "{change: VALUE"),
        (
            "{was: now_ - x.value > 2, within: 1h}\nvariables: {now_: '{{ x.value }}'}",
            "{change",
        ),
        ("change(x.value, '10m') < 2", "{change: VALUE, within: TIME"),
        ("x.value | mean('15m') < 2", "{mean: VALUE, within: TIME"),
        ("max(x.value, within='1h') < 2", "{max: VALUE, within: TIME"),
        ("starts(x.state == 'on', '1h') < 6", "{starts: TEST, within: TIME"),
        ("{mean: x, within: 1h, at_most: 5}", "write x.value"),
        ("{mean: x.value, at_most: 5}", "needs 'within'"),
        ("{mean: x.value, within: 1h}", "needs 'at_most' or 'at_least'"),
        ("{mean: x.value, within: yesterday, at_most: 5}", "today, this_week"),
        ("{mean: x.value, within: 0, at_most: 5}", "from a second to 366 days"),
        ("{after: x.state == 'on'}", "needs 'until'"),
        (RUNS + "2 hous}", "'2 hous' is not a duration"),
        ("{mean: x.value, within: 1h, above: 5}", "Write 'at_least'"),
        ("{mean: x.value, for: 1h, at_most: 5}", "Write 'within'"),
        ("{average: x.value, within: 1h, at_most: 5}", "'mean'"),
        ("{mean: x.value, within: 1h, at_most: 9 µg/m³}", "with no unit"),
        ("{change: x.value, within: 1h, at_least: 2, at_most: -2}", "under 'or'"),
        ("{count: {y: {domain: light}}, at_least: 3, at_most: 2}", "under 'or'"),
        ("{after: '22:00', until: '06:00'}", "condition: time"),
        ("{after: x.value > 1, until: x.value > 1}", "never true"),
        ("{after: x.value > 1, until: x.value < 1, within: 1h}", "a 'for'"),
        ("x.state < most\nvariables: {most: 22 °C}", "with no unit"),
        (RUNS + "30h}", "longer than"),
    ],
)
def test_what_cannot_work_is_refused_with_what_does(written, words):
    config = policy_config(OF_X + written)
    assert not config.policies
    assert words in config.mistakes[0].explanation


@pytest.mark.parametrize(
    "written",
    [
        "{was: x.value - 20 > 0.1 * x.value, within: 10m}",
        "{was: x.value * x.value > 4, within: 10m}",
        "max(x.value, 3) < 5",
        "x.state < '22:00'",
        "{mean: {sum: {y: {domain: sensor}}, of: y.value}, within: 1h, at_most: 9}",
        "{max: x.value, within: This week, at_most: 1}\nmessage: '{{ measured }}'",
    ],
)
def test_what_can_work_is_not(written):
    config = policy_config(OF_X + written)
    assert (len(config.policies), config.mistakes) == (1, ())


@pytest.mark.parametrize(
    "limit",
    [
        "7200}",
        "'02:00:00'}",
        "{hours: 2}}",
        "2 * 3600}",
        "timedelta(hours=2)}",
        "most}\nvariables: {most: 2h}",
    ],
)
def test_a_limit_on_time_is_a_duration_or_seconds(limit):
    (policy,) = policy_config(OF_X + RUNS + limit).policies
    assert policy.holds.limit.value == 7200


@pytest.mark.parametrize(
    ("test", "value"),
    [
        ("is_state(x, 'on')", None),
        ("states(x) | float(0) > 5", None),
        ("(x.attributes.power or 0) > 5", None),
        ("{condition: numeric_state, entity_id: sensor.a, above: 5}", None),
        ("has_value(x) and x.value > 5", None),
        ("(x.value if has_value(x) else 0) > 5", None),
        ("has_value(x)", False),
        ("not has_value(x) or x.value > 5", True),
        ("states(x) == 'unavailable'", True),
    ],
)
def test_a_dropout_is_a_gap_unless_it_is_what_is_measured(test, value):
    written = f"\n  starts: {test}\n  within: 1h\n  at_most: 5"
    (policy,) = policy_config(OF_X + written).policies
    dropout = SimpleNamespace(
        field=lambda _, name: {"raw_state": "unavailable"}.get(name)
    )
    assert evaluate(policy.holds.body, dropout, {"x": "sensor.a"}) is value
