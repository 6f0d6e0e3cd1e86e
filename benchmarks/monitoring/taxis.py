"""The taxi workload as policies and changes. Its README defines the formats."""

import json
from collections.abc import Callable, Hashable, Iterator
from datetime import date
from functools import cache
from heapq import heappop, heappush
from math import inf
from pathlib import Path
from typing import Any

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import (
    Const,
    Field,
    Formula,
    Value,
    Var,
)
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor.backends import Backend
from custom_components.house_rules.monitor.scheduler import SchedulerFactory
from tests.monitor.variants import DirectMonitor

type Change = tuple[float, str, str, bool]
"""The time, a pattern, a record, and whether it joins."""

#: The paper's batches wait for as long as they like. A minute is as good as that.
MAX_DELAY = 60.0


def _number(variable: str, field: str) -> Formula:
    return build.apply("number", Field(Var(variable), field))


def _difference(a: str, b: str, field: str) -> Formula:
    return build.apply("-", _number(b, field), _number(a, field))


def _within(degrees: float) -> Callable[[str, str], Formula]:
    def predicate(a: str, b: str) -> Formula:
        steps = (_difference(a, b, field) for field in ("lon", "lat"))
        squared = build.apply("+", *(build.apply("*", step, step) for step in steps))
        return build.compare("<=", squared, Const(degrees * degrees))

    return predicate


def _in_range(a: str) -> Formula:
    return build.all_of(
        build.compare(order, _number(a, field), Const(bound))
        for field, bounds in (("lon", (112, 116)), ("lat", (20, 24)))
        for order, bound in zip((">=", "<="), bounds, strict=True)
    )


PREDICATES: dict[str, Callable[..., Formula]] = {
    "same": lambda a, b: build.compare(
        "==", Field(Var(a), "taxi"), Field(Var(b), "taxi")
    ),
    "sz_loc_range": _in_range,
    "sz_loc_close": _within(0.001),
    "sz_loc_dist": _within(0.025),
    "sz_spd_close": lambda a, b: build.compare(
        "<=", build.apply("abs", _difference(a, b, "speed")), Const(50)
    ),
}


def _formula(node: list[Any]) -> Formula:
    match node:
        case ["pred", name, *variables]:
            return PREDICATES[name](*variables)
        case ["forall", variable, pattern, body]:
            return build.forall(variable, pattern, _formula(body))
        case ["exists", variable, pattern, body]:
            return build.exists(variable, pattern, _formula(body))
        case ["and", *operands]:
            return build.all_of(map(_formula, operands))
        case ["implies", premise, conclusion]:
            return build.implies(_formula(premise), _formula(conclusion))
        case ["not", operand]:
            return build.negate(_formula(operand))
    raise ValueError(node)


def _policy(name: str, node: list[Any], *variables: tuple[str, Hashable]) -> Policy:
    """Return a rule with its leading universal variables at the top."""
    match node:
        case ["forall", variable, pattern, body]:
            return _policy(name, body, *variables, (variable, pattern))
        case ["not", ["exists", variable, pattern, body]]:
            return _policy(name, ["not", body], *variables, (variable, pattern))
    return Policy(id=name, variables=variables, holds=_formula(node))


def _is_inside(lat: float, lon: float, polygon: list[list[float]]) -> bool:
    inside, (c, d) = False, polygon[-1]
    for a, b in polygon:
        if (a <= lat) != (c <= lat):
            crossing = b - ((b - d) * (a - lat)) / (a - c)
            if crossing == lon:
                return True
            inside ^= crossing < lon
        c, d = a, b
    return inside


@cache
def _milliseconds(second: str) -> int:
    day, time = second.split()
    hours, minutes, seconds = map(int, time.split(":"))
    hours += 24 * date.fromisoformat(day).toordinal()
    return ((hours * 60 + minutes) * 60 + seconds) * 1000


class Workload:
    """The rules, the records, and the changes to the patterns."""

    def __init__(
        self, folder: Path, records: Path | None, limit: int | None = None
    ) -> None:
        rules = json.loads((folder / "rules.json").read_text())
        self.policies = [_policy(rule["id"], rule["formula"]) for rule in rules]
        self._patterns = json.loads((folder / "patterns.json").read_text())
        self.records: dict[str, dict[str, Value]] = {}
        lines = (records or folder / "records_11h.csv").read_text().splitlines()
        self.changes = list(self._changes(lines[:limit]))

    def _changes(self, lines: list[str]) -> Iterator[Change]:
        @cache
        def candidates(in_service: bool, digit: str) -> list[tuple[str, int, Any]]:
            return [
                (pattern["id"], pattern["window_ms"], pattern.get("polygon_lat_lon"))
                for pattern in self._patterns
                if in_service or not pattern.get("in_service")
                if pattern.get("taxi_last_digit", digit) == digit
            ]

        expiring: list[tuple[int, str, str]] = []
        for number, line in enumerate(lines, 1):
            time, _, taxi, x, y, speed, _, status, _ = line.split(",")
            second, _, fraction = time.rpartition(":")
            now, record = _milliseconds(second) + int(fraction), str(number)
            lon, lat = float(x), float(y)
            self.records[record] = {
                "state": "reported",
                "taxi": taxi,
                "lon": lon,
                "lat": lat,
                "speed": int(speed),
            }
            while expiring and expiring[0][0] <= now:
                expiry, pattern, old = heappop(expiring)
                yield expiry / 1000, pattern, old, False
            for pattern, window, polygon in candidates(status != "0", taxi[-1]):
                if polygon is None or _is_inside(lat, lon, polygon):
                    yield now / 1000, pattern, record, True
                    heappush(expiring, (now + window, pattern, record))
        for expiry, pattern, old in sorted(expiring):
            yield expiry / 1000, pattern, old, False

    def check(self, backend: Backend, scheduler: SchedulerFactory) -> set[str]:
        """Return every violation, as a line of the expected files."""
        monitor = DirectMonitor(
            -inf, backend=backend, scheduler=scheduler, max_delay=MAX_DELAY
        )
        for record, fields in self.records.items():
            monitor.store.put(record, fields)
        for policy in self.policies:
            monitor.watch(policy)
        for change in self.changes:
            monitor.move(*change)
        monitor.flush()
        return {
            ",".join([episode.policy.id, *episode.binding.values(), ""][:3])
            for episode in monitor.reports
        }
