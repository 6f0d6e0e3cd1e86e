"""What a monitor gives each of its watches."""

from collections import deque
from collections.abc import Container, Mapping
from dataclasses import dataclass

from .backends import Backend
from .calendar import Calendar
from .episodes import Episode
from .lookups import OpaqueSource
from .scheduler import SchedulerFactory
from .store import Store


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchSettings:
    """The settings and shared objects that a monitor gives each of its watches."""

    store: Store
    calendar: Calendar
    outside: OpaqueSource
    backend: Backend
    scheduler: SchedulerFactory
    max_delay: float
    #: A policy with more open episodes than this raises `TooManyViolations`.
    most_violations: float
    #: For some policies, by id, the only elements whose bindings are checked.
    involved: Mapping[str, Container[str]]
    #: Where episodes go as they start and end.
    reports: deque[Episode]
    #: Where a policy's id goes when its `unreadable` may have changed.
    readability_changed: set[str]
