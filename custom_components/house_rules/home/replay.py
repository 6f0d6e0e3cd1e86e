"""Runs policies over a history: when would they have been broken?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from itertools import chain
from typing import Any, NamedTuple

from ..logic import fields
from ..logic.formula import Clock, Field, Opaque, walk
from ..logic.policy import Policy
from ..monitor.checkers import BACKENDS
from ..monitor.engine import Monitor
from ..monitor.episodes import Episode
from .configuration import Configuration
from .feed import Feed
from .history import History, Row
from .policies import Rulebook
from .sky import calendar_at

_MOST_NAMED = 5


class _Reading(NamedTuple):
    state: str
    attributes: Mapping[str, Any]
    last_changed_timestamp: float
    last_updated_timestamp: float
    last_reported_timestamp: float


@dataclass(slots=True)
class Replay:
    """What would have happened."""

    start: float | None = None
    end: float | None = None
    #: In order of their starts. One that has no end was still open.
    episodes: list[Episode] = field(default_factory=list)
    #: By policy id, what the history cannot tell.
    gaps: dict[str, list[str]] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """Return this in the public JSON format."""
        return {
            "version": 1,
            "start": _iso(self.start),
            "end": _iso(self.end),
            "episodes": [
                {
                    "policy": episode.policy.id,
                    "binding": dict(episode.binding),
                    "start": _iso(episode.start),
                    "end": _iso(episode.end),
                    "reason": episode.reason,
                }
                for episode in self.episodes
            ],
            "gaps": [
                {"policy": policy_id, "cause": cause}
                for policy_id, causes in self.gaps.items()
                for cause in causes
            ],
        }


def replay(
    configuration: Configuration, rulebook: Rulebook, history: History, zone: tzinfo
) -> Replay:
    """Return the episodes in a history."""
    instants = _instants(history.rows(zone))
    if (first := next(instants, None)) is None:
        return Replay()
    start, initial = first
    inventory, tuning = configuration.inventory, rulebook.tuning
    monitor = Monitor(
        start,
        calendar=calendar_at(configuration.site, zone),
        backend=BACKENDS[tuning.backend],
        max_delay=tuning.max_delay,
    )
    feed = Feed(
        monitor,
        [*inventory.entities.values(), *inventory.areas.values()],
        current=initial.get,
        temperature_unit=configuration.site.temperature_unit,
        grace=tuning.grace,
    )
    feed.follow(start, rulebook.policies)
    end, attributes = start, {name for r in initial.values() for name in r.attributes}
    for end, readings in instants:
        if read := {e: r for e, r in readings.items() if e in feed.records}:
            attributes.update(*(reading.attributes for reading in read.values()))
            feed.report(end, read)
    feed.advance(end)
    monitor.flush()
    gaps = {
        policy.id: list(_gaps(policy, configuration, history, feed, attributes))
        for policy in rulebook.policies
    }
    return Replay(start, end, _paired(monitor), {k: v for k, v in gaps.items() if v})


def _instants(rows: Iterator[Row]) -> Iterator[tuple[float, dict[str, _Reading]]]:
    """Yield each instant's readings together: a history has no order within one."""
    latest: dict[str, _Reading] = {}
    now, readings = 0.0, dict[str, _Reading]()
    for time, entity_id, state, attributes in rows:
        if readings and (time != now or entity_id in readings):
            yield now, readings
            readings = {}
        now, last = time, latest.get(entity_id)
        changed = last.last_changed_timestamp if last and last.state == state else time
        reading = _Reading(state, attributes, changed, time, time)
        readings[entity_id] = latest[entity_id] = reading
    if readings:
        yield now, readings


def _paired(monitor: Monitor) -> list[Episode]:
    ended = (episode for episode in monitor.news if episode.end is not None)
    still_open = (watch.ledger.open.values() for watch in monitor.watches.values())
    return sorted(
        chain(ended, *still_open),
        key=lambda episode: (
            episode.start,
            episode.policy.id,
            *episode.binding.values(),
        ),
    )


def _gaps(
    policy: Policy,
    configuration: Configuration,
    history: History,
    feed: Feed,
    attributes: set[str],
) -> Iterator[str]:
    sets = feed.monitor.store.sets
    for over in policy.sets:
        if not sets[over]:
            yield f"Nothing matches the set '{over}'"
    read = policy.named_elements.union(*(sets[over] for over in policy.sets))
    if absent := sorted(read - {*history.entities, *configuration.inventory.areas}):
        more = f" and {n} more" if (n := len(absent) - _MOST_NAMED) > 0 else ""
        yield f"The history has nothing of {', '.join(absent[:_MOST_NAMED])}{more}"
    nodes = list(walk(*policy.formulas))
    for name in dict.fromkeys(node.name for node in nodes if isinstance(node, Field)):
        attribute = name.removeprefix(fields.ATTRIBUTE)
        if attribute != name and attribute not in attributes:
            yield f"The history does not have the attribute '{attribute}'"
        elif name == fields.LAST_REPORTED:
            yield "A history has changes only, so last_reported is the latest change"
        elif name in (fields.AREA, fields.FLOOR, fields.DEVICE) and not (
            configuration.inventory.complete
        ):
            yield f"Without the registries in .storage, every {name} is unknown"
    for node in nodes:
        if isinstance(node, Opaque):
            yield f"Only a running Home Assistant can evaluate {node.source}"
    if configuration.site.latitude is None and {Clock("sunrise"), Clock("sunset")} & {
        *nodes
    }:
        yield "The configuration has no position, so the sun's times are unknown"


def _iso(timestamp: float | None) -> str | None:
    if timestamp is None:
        return None
    return datetime.fromtimestamp(timestamp, UTC).isoformat()
