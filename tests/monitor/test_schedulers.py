"""How much each scheduler checks together."""

import pytest

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import Const, Field, Var
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.scheduler import KeyedGeas

from .variants import BACKENDS, DirectMonitor, Geas, Tally


def is_on(name):
    return build.compare("==", Field(Var(name), "state"), Const("on"))


POLICY = Policy(
    id="windows",
    variables=(("window", "windows"), ("ac", "units")),
    when=build.compare("==", Field(Var("window"), "area"), Field(Var("ac"), "area")),
    holds=build.negate(build.all_of([is_on("window"), is_on("ac")])),
)


def building(backend, scheduler):
    """Ten cooled rooms, with the windows of the odd ones open."""
    monitor = DirectMonitor(0, backend=backend, scheduler=scheduler)
    for room in range(10):
        window = {"area": room, "state": "on" if room % 2 else "off"}
        records = {f"w{room}": window, f"u{room}": window | {"state": "on"}}
        monitor.change(0, records, [("windows", f"w{room}"), ("units", f"u{room}")])
    monitor.watch(POLICY)
    monitor.reports.clear()
    return monitor


@pytest.mark.parametrize(("scheduler", "checks"), [(Geas, 10), (KeyedGeas, 1)])
def test_changes_in_different_rooms_are_not_a_suspicious_pair(scheduler, checks):
    monitor = building(tally := Tally(BACKENDS["plain"]), scheduler)
    tally.checks = 0
    for room in range(10):
        state = "off" if room % 2 else "on"
        monitor.update(room / 1000, f"w{room}", {"area": room, "state": state})
    monitor.advance(1)
    assert tally.checks == checks
    assert [e.end or e.start for e in monitor.reports] == [n / 1000 for n in range(10)]


def test_a_pair_that_breaks_the_policy_again_in_another_room_has_two_episodes():
    monitor = building(BACKENDS["plain"], KeyedGeas)
    for state, area in (("off", 1), ("off", "attic"), ("on", "attic")):
        for element in ("w1", "u1"):
            monitor.update(0, element, {"area": area, "state": state})
    monitor.flush()
    assert [episode.reason for episode in monitor.reports] == ["restored", None]


def test_a_change_that_comes_alone_or_joins_with_nothing_sets_no_timer():
    monitor = building(BACKENDS["plain"], KeyedGeas)
    monitor.update(5, "w0", {"area": 0, "state": "on"})
    monitor.update(5, "w2", {"area": "attic", "state": "on"})
    assert len(monitor.reports) == 1
    assert monitor.deadline == float("inf")
