"""The options of a `SimulatedHome`. Nothing here imports Home Assistant."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

type States = Mapping[str, str | Mapping[str, Any]]
"""By entity id, as in a scene: a state, or a mapping of `state` and attributes."""

#: The default start: a Wednesday, in the home's time zone.
NOON = datetime.fromisoformat("2026-04-15T12:00")


@dataclass(frozen=True, slots=True)
class Pace:
    """The delays with which virtual devices carry out commands. Helpers have none."""

    name: str
    #: The seconds until an action returns.
    takes: float = 0
    #: The seconds from then until the new state is reported.
    lag: float = 0


INSTANT = Pace("instant")
SLOW = Pace("slow", takes=0.3)
LATE = Pace("late", lag=0.3)
PACES = (INSTANT, SLOW, LATE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """The limits at which a simulation is halted."""

    #: The length of a chain of automation runs, each triggered by the one before.
    chain: int = 200
    #: The number of entries in the timeline.
    entries: int = 50_000
    #: Virtual time. To wait for longer is an error.
    seconds: float = 400 * 86400
