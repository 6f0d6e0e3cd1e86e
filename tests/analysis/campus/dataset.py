"""The data set's apps and policies, read from its JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@dataclass(frozen=True, slots=True)
class Fact:
    """That a device compares so with a value, plus another device's if there is one."""

    device: str
    operator: str
    value: bool | int
    other: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Schedule:
    """Some minutes of certain weekdays between two dates."""

    first: date
    last: date
    weekdays: tuple[str, ...]
    start: int
    minutes: int

    @property
    def days(self) -> set[date]:
        """The dates on which it applies."""
        span = range((self.last - self.first).days + 1)
        days = (self.first + timedelta(days=count) for count in span)
        return {day for day in days if WEEKDAYS[day.weekday()] in self.weekdays}

    def overlaps(self, other: Schedule) -> bool:
        """Return whether both apply at some moment."""
        end = min(self.start + self.minutes, other.start + other.minutes)
        return max(self.start, other.start) < end and bool(self.days & other.days)


@dataclass(frozen=True, kw_only=True, slots=True)
class Rule:
    """One rule of an app."""

    app: int
    number: int
    location: str
    schedule: Schedule
    conditions: tuple[Fact, ...]
    actions: tuple[Fact, ...]

    @property
    def id(self) -> str:
        """The id of the automation that it becomes."""
        return f"app{self.app}_rule{self.number}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Policy:
    """That some facts are always all true or, if `negated`, never are."""

    id: str
    location: str
    facts: tuple[Fact, ...]
    negated: bool


@dataclass(frozen=True, slots=True)
class Campus:
    """Rules and policies."""

    rules: tuple[Rule, ...]
    policies: tuple[Policy, ...]


def read_campus(folder: Path) -> Campus:
    """Read the `services` and `policies` subfolders."""

    def files(name: str) -> list[Any]:
        paths = sorted((folder / name).glob("*.json"), key=lambda p: (len(p.name), p))
        if not paths:
            raise SystemExit(f"There are no JSON files in {folder / name}")
        return [json.loads(path.read_bytes()) for path in paths]

    return Campus(
        tuple(rule for app in files("services") for rule in _rules(app)),
        tuple(map(_policy, files("policies"))),
    )


def _rules(app: dict[str, Any]) -> Iterator[Rule]:
    hour, minute, _ = map(int, app["Time"].split("-"))
    days = [day[:2].lower() for day in app["RepeatEvery"]]
    schedule = Schedule(
        first=date(*map(int, app["StartDate"].split("-"))),
        last=date(*map(int, app["EndDate"].split("-"))),
        weekdays=tuple(day for day in WEEKDAYS if day[:2] in days),
        start=hour * 60 + minute,
        minutes=app["Period"],
    )
    for rule in app["Rules"]:
        yield Rule(
            app=app["ServiceID"],
            number=rule["R_ID"],
            location=rule["RLoc"],
            schedule=schedule,
            conditions=_facts(rule["conditionGroup"]),
            actions=_facts(rule["actionGroup"]),
        )


def _policy(policy: dict[str, Any]) -> Policy:
    (constraint,) = policy["Constraints"]
    group = constraint.get("operatorGroup", {"deviceGroup": [constraint]})
    return Policy(
        id=f"policy{policy['Policy_ID']}",
        location=constraint["PLoc"],
        facts=_facts(group["deviceGroup"]),
        negated="Negation" in group,
    )


def _facts(items: list[dict[str, Any]]) -> tuple[Fact, ...]:
    return tuple(fact for item in items for fact in _fact(item))


def _fact(item: dict[str, Any]) -> Iterator[Fact]:
    if "DeviceName" not in item:
        (expression,) = item.values()
        (device, *_), (other, offset, _) = expression["LHS"], expression["RHS"]
        yield Fact(device.lower(), "==", int(offset), other.lower())
        return
    device = item["DeviceName"].lower()
    if "value" not in item:
        for bound, operator in (item["Min"], item["Max"]):
            yield Fact(device, operator, int(bound))
    elif item["value"] in ("True", "False"):
        yield Fact(device, "==", item["value"] == "True")
    else:
        operator = item.get("operation", "=")
        yield Fact(device, "==" if operator == "=" else operator, int(item["value"]))
