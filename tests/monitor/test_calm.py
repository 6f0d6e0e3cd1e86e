"""The short cut for calm readings changes neither episodes nor what is unreadable."""

from random import Random

import pytest

from custom_components.house_rules.logic.build import all_of, any_of, apply, compare
from custom_components.house_rules.logic.formula import Bounded, Const, Field, Var
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.windows.calm import CalmReadings

from .variants import DirectMonitor

S, R = Var("s"), Var("r")
SENSORS, ROOMS = ["s0", "s1", "s2"], ["r0", "r1"]
ONE, TWO = (("s", "sensors"),), (("s", "sensors"), ("r", "rooms"))


def value(element):
    return apply("number", Field(element, "value"))


def window(span=60.0, side="at_most", limit=Const(100), of="mean"):  # noqa: B008
    return Bounded(of, value(S), span, side, limit)


POLICIES = {
    "plain": {"holds": window()},
    "for": {"holds": window(), "delay": 10},
    "today": {"holds": window("today")},
    "max": {"holds": window(of="max")},
    "min": {"holds": window(of="min", side="at_least", limit=Const(42))},
    "min at most": {"holds": window(of="min", limit=Const(42))},
    "change": {"holds": window(of="change", limit=Const(15))},
    "band": {"holds": all_of([window(), window(side="at_least", limit=Const(45))])},
    "two spans": {"holds": any_of([window(), window(200.0)])},
    "also now": {"holds": any_of([window(), compare("<", value(S), Const(50))])},
    "named": {"holds": window(), "when": compare("<", value(Const("s0")), Const(50))},
    "clear": {"holds": window(), "clear_when": window(limit=Const(70))},
    "limits": {"holds": window(limit=value(R)), "variables": TWO},
    "areas": {
        "holds": window(),
        "when": compare("==", Field(S, "area"), Field(R, "area")),
        "variables": TWO,
    },
}


def stream(random):
    now, levels = 86_000.0, dict.fromkeys(SENSORS, 50) | {"r0": 100, "r1": 70}
    extras = {e: {"area": "a", "unit": "ppm"} for e in levels}
    for element in [*levels, *random.choices(SENSORS * 6 + ROOMS, k=400)]:
        if random.random() < 0.03:
            levels[element] = random.choice([20, 50, 50, 100, 150])
        if random.random() < 0.02:
            extras[element] |= random.choice([{"area": "b"}, {"unit": "ppb"}])
        reading = levels[element] + random.uniform(-10, 10)
        record = {"state": str(reading), "value": reading}
        yield now, element, extras[element] | (record if random.random() > 0.02 else {})
        now += random.uniform(0, 5)


def run(policy, seed, *, is_short):
    monitor, seen = DirectMonitor(86_000.0), []
    joins = [*(("sensors", s) for s in SENSORS), *(("rooms", r) for r in ROOMS)]
    monitor.change(monitor.now, {e: {"area": "a"} for _, e in joins}, joins)
    monitor.watch(policy)
    for now, element, record in stream(Random(seed)):
        if is_short:
            monitor.update(now, element, record)
        else:
            monitor.change(now, {element: record})
        seen.append(monitor.watches["p"].unreadable(now))
    times = [(e.binding, e.reason, e.start, e.end or 0) for e in monitor.reports]
    return seen, [
        (*rest, round(start, 2), round(end, 2)) for *rest, start, end in times
    ]


@pytest.mark.parametrize("name", POLICIES)
def test_it_is_the_same_as_a_full_check(name, monkeypatch):
    def keep(*arguments, original=CalmReadings.keep):
        kept.append(original(*arguments))
        return kept[-1]

    kept, policy = [], Policy(id="p", **{"variables": ONE} | POLICIES[name])
    monkeypatch.setattr(CalmReadings, "keep", keep)
    for seed in range(5):
        assert run(policy, seed, is_short=True) == run(policy, seed, is_short=False)
    assert any(kept) == (name != "also now")


def test_readings_for_a_filling_window_do_not_renew_what_is_unreadable():
    monitor = DirectMonitor(0)
    monitor.change(0, {"s0": {"state": "1", "value": 1.0}}, [("sensors", "s0")])
    monitor.watch(Policy(id="p", holds=window(), variables=ONE))
    monitor.readability_changed.clear()
    for now in range(1, 60):
        monitor.update(now, "s0", {"state": str(now), "value": float(now)})
    assert not monitor.readability_changed
    assert [cause.kind for cause in monitor.watches["p"].unreadable(59)] == ["early"]
    monitor.advance(61)
    assert monitor.readability_changed == {"p"}
    assert not monitor.watches["p"].unreadable(61)
