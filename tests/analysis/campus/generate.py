"""Campuses of any size, in which the conflicts are known."""

from datetime import date
from random import Random

from .dataset import WEEKDAYS, Campus, Fact, Policy, Rule, Schedule

OFFICE_HOURS = Schedule(
    first=date(2020, 1, 1),
    last=date(2020, 12, 31),
    weekdays=WEEKDAYS[:5],
    start=8 * 60,
    minutes=600,
)
RULES_PER_ROOM = 10
FAULTY_EVERY = 10

type Facts = list[tuple[str, str, bool | int]]


def large_campus(rooms: int, seed: int = 1) -> Campus:
    """Return rooms of ten rules and two policies.

    In every tenth room one rule opens the window, which the cooling does not expect.
    Elsewhere it runs a fan. All rooms share a fire alarm and a holiday switch.
    """
    random = Random(seed)
    rules, policies = [], []
    for number in range(rooms):
        room = f"room{number}"
        warm, dark = random.randint(24, 28), random.randint(200, 400)
        airing = "window" if number % FAULTY_EVERY == 0 else "fan"
        plan: list[tuple[Facts, Facts]] = [
            (
                [("temperature", ">", warm)],
                [("ac", "==", True), ("heater", "==", False)],
            ),
            ([("temperature", "<", 18)], [("ac", "==", False), ("heater", "==", True)]),
            ([("co2", ">", 1000)], [(airing, "==", True)]),
            ([("co2", "<", 600)], [(airing, "==", False)]),
            ([("lux", "<", dark), ("occupied", "==", True)], [("light", "==", True)]),
            ([("occupied", "==", False)], [("light", "==", False)]),
            ([("laptop", "==", True)], [("projector", "==", True)]),
            ([("projector", "==", True)], [("curtain", "==", False)]),
            ([("campus_fire", "==", True)], [("siren", "==", True)]),
            ([("campus_holiday", "==", True)], [("ac", "==", False)]),
        ]
        rules += [_rule(number, n, room, *facts) for n, facts in enumerate(plan, 1)]
        policies += [_never(room, "window", "ac"), _never(room, "heater", "ac")]
    return Campus(tuple(rules), tuple(policies))


def crowded_room(overlapping: int) -> Campus:
    """Return a room in which app 0 overlaps some others, and conflicts with one."""
    effects = ["ac", "window", *(f"device{n}" for n in range(2, overlapping + 1))]
    rules = [
        _rule(app, 1, "room", [(f"sensor{app}", ">", 10)], [(device, "==", True)])
        for app, device in enumerate(effects)
    ]
    return Campus(tuple(rules), (_never("room", "window", "ac"),))


def _rule(app: int, number: int, room: str, conditions: Facts, actions: Facts) -> Rule:
    def placed(facts: Facts) -> tuple[Fact, ...]:
        return tuple(
            Fact(name if name.startswith("campus") else f"{room}_{name}", test, value)
            for name, test, value in facts
        )

    return Rule(
        app=app,
        number=number,
        location=room,
        schedule=OFFICE_HOURS,
        conditions=placed(conditions),
        actions=placed(actions),
    )


def _never(room: str, *devices: str) -> Policy:
    return Policy(
        id="_".join((room, *devices)),
        location=room,
        facts=tuple(Fact(f"{room}_{device}", "==", value=True) for device in devices),
        negated=True,
    )
