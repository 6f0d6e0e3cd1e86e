"""What every history gives."""

from collections.abc import Collection, Iterator, Mapping
from datetime import tzinfo
from typing import Any, NamedTuple, Protocol


class Row(NamedTuple):
    """One recorded state."""

    time: float
    entity_id: str
    state: str
    attributes: Mapping[str, Any]


class History(Protocol):
    """A recording of a home."""

    @property
    def entities(self) -> Collection[str]:
        """The ids of the entities in it."""

    def rows(self, zone: tzinfo) -> Iterator[Row]:
        """Yield the rows, earliest first. A time that names no zone is in `zone`."""
