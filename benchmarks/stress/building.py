"""The stream of changes, its policies in several spellings, and their episodes."""

from collections.abc import Iterable, Iterator
from random import Random
from typing import Any

from benchmarks.live import POLICY, WINDOW

ROOMS, THERMOMETERS = 200, 40
#: Seconds, short enough for timers to run out all the time.
DELAY, HELD = 0.05, 0.08

type Change = tuple[str, str, dict[str, str]]
"""An entity's id, state and attributes."""
type Span = tuple[str, tuple[str, ...], float, float]
"""An episode that has ended: its policy, its entities, its start and its end."""


def changes(count: int) -> Iterator[Change]:
    """Yield changes, and then those that put everything right. Each alters a state."""
    random, opened, warmth = Random(0), list[int](), [20] * THERMOMETERS
    for _ in range(count):
        if random.random() < 0.75:
            number = random.randrange(THERMOMETERS)
            usual = 21 if warmth[number] == 20 else 20
            is_hot = warmth[number] < 50 and random.random() < 0.0002
            warmth[number] = 50 if is_hot else usual
            yield f"sensor.heat_{number}", str(warmth[number]), {}
        elif (room := random.randrange(ROOMS)) in opened or len(opened) > 30:
            room = opened.pop(random.randrange(len(opened)))
            yield f"binary_sensor.window_{room}", "off", WINDOW
        else:
            opened.append(room)
            yield f"binary_sensor.window_{room}", "on", WINDOW
    yield from ((f"binary_sensor.window_{room}", "off", WINDOW) for room in opened)
    yield from ((f"sensor.heat_{n}", "20", {}) for n, t in enumerate(warmth) if t == 50)


def policies(edition: int) -> list[dict[str, Any]]:
    """Return the policies. All editions mean the same, but some differ in each."""

    def is_open(bit: int) -> str:
        return "window.state != 'off'" if edition >> bit & 1 else "window.state == 'on'"

    windows = {"window": {"domain": "binary_sensor", "device_class": "window"}}
    heat = {"domain": "sensor", "exclude": [f"sensor.absent_{edition % 3}"]}
    return [
        POLICY | {"id": "cooled", "never": f"{is_open(0)} and ac.state == 'cool'"},
        {"id": "timed", "forall": windows, "never": is_open(1), "for": DELAY},
        {
            "id": "held",
            "forall": windows,
            "never": {"held": "window.state == 'on'", "for": HELD},
            "severity": "warning" if edition >> 2 & 1 else "info",
        },
        {
            "id": "uneven",
            "forall": {"a": heat, "b": heat},
            "never": "a.value - b.value > 25",
        },
    ]


def episodes(stream: Iterable[Change], times: Iterable[float]) -> Iterator[Span]:
    """Yield what the policies must report, by a plain scan that shares no code."""
    since: dict[str, float] = {}
    hot, uneven = set[str](), dict[tuple[str, str], float]()
    thermometers = [f"sensor.heat_{number}" for number in range(THERMOMETERS)]
    for (entity, state, _), now in zip(stream, times, strict=False):
        if state == "on":
            since[entity] = now
        elif state == "off":
            opened, room = since.pop(entity), int(entity.rpartition("_")[2])
            if room % 2:
                yield "cooled", (entity, f"climate.unit_{room}"), opened, now
            for policy, seconds in (("timed", DELAY), ("held", HELD)):
                if opened + seconds <= now:
                    yield policy, (entity,), opened + seconds, now
        elif (state == "50") != (entity in hot):
            hot ^= {entity}
            pairs = {(a, b) for a in hot for b in thermometers if b not in hot}
            for pair in uneven.keys() - pairs:
                yield "uneven", pair, uneven.pop(pair), now
            uneven = dict.fromkeys(pairs, now) | uneven
