"""The `History` interface that every source implements, and the types that it uses."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf
from operator import attrgetter
from types import MappingProxyType
from typing import Any, Final, NamedTuple, Protocol

from .row_columns import RowColumns

type Attributes = Mapping[str, Any]
type Raw = tuple[float, str, str, Attributes | None]
"""A row's time, entity id, state and attributes."""

NO_ATTRIBUTES: Final[Attributes] = MappingProxyType({})
#: The state of a row that says that its entity was removed. No real one has a NUL.
REMOVED: Final = "\0removed"
#: The state of a row that is no state, but says that an automation started a run.
RAN: Final = "\0ran"
#: The times that a row may have. A day to spare at each end allows any time zone.
EARLIEST = datetime(1970, 1, 2, tzinfo=UTC).timestamp()
LATEST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@dataclass(slots=True)
class Row:
    """One recorded state of an entity. Its fields are named as a live `State`'s are."""

    entity_id: str
    state: str
    attributes: Attributes
    last_updated_timestamp: float
    last_changed_timestamp: float
    last_reported_timestamp: float


time_of: Callable[[Row], float] = attrgetter("last_updated_timestamp")


@dataclass(frozen=True, slots=True)
class Uptime:
    """A stretch of time for which Home Assistant was up, as far as is known."""

    start: float
    end: float
    #: When Home Assistant restarted. No state from before then is left at `start`.
    since: float = -inf
    #: Whether its start-up was recorded, so that an entity with no row did not exist.
    whole: bool = False
    #: In a log of samples, the seconds after `end` for which the last ones stand.
    tail: float = 0.0


class Wanted(NamedTuple):
    """The entities and attributes that a reader needs from a history."""

    #: Rows refer to these by position.
    entities: Sequence[str]
    attributes: Collection[str]
    #: Whether the entities are so few that it pays to look each one up.
    are_few: bool = False
    #: With `are_few`, those of `entities` whose runs are wanted as `RAN` rows.
    runs_of: Collection[str] = ()


class History(Protocol):
    """A source of a home's recorded states, such as a CSV file or a database."""

    @property
    def entities(self) -> Collection[str]:
        """The ids of the entities in it."""

    @property
    def runs(self) -> Sequence[Uptime]:
        """The periods in which Home Assistant was up, in order."""

    @property
    def caveats(self) -> Mapping[str, str]:
        """By entity id, a warning about its rows. `{}` stands for the entities."""

    @property
    def has_automation_runs(self) -> bool:
        """Whether it tells when automations ran."""

    def latest_attributes(self, entity_ids: Collection[str]) -> dict[str, Attributes]:
        """Return these entities' last recorded attributes, or at least the texts."""

    def columns(self, run: Uptime, wanted: Wanted) -> Iterator[RowColumns]:
        """Yield a run's rows in batches, each of which takes little work.

        First come at least the last row of each entity up to the run's start, then
        the later ones, earliest first. A batch may be empty, and never ends within
        an instant.
        """
