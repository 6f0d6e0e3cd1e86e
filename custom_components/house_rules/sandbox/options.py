"""What can be chosen about a stage. Nothing here imports Home Assistant."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

type States = Mapping[str, str | Mapping[str, Any]]
"""By entity id, a state, or as in a scene, `state` and any attributes."""

#: A Wednesday, on the home's own clock.
NOON = datetime.fromisoformat("2026-04-15T12:00")


@dataclass(frozen=True, slots=True)
class Pace:
    """How promptly devices obey. Helpers always do so at once."""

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
    """Where a stage halts."""

    #: Runs of automations, each set off by the one before.
    chain: int = 200
    #: Entries in the timeline.
    moments: int = 50_000
    #: Virtual time. To wait for longer is an error.
    seconds: float = 400 * 86400
