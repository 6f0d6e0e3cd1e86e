"""Carries the readings behind `mean`, `total_time` and the like across a restart.

They change all the time and can be large, so they have a file of their own, which is
written less often the larger it is.
"""

from array import array
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping
from math import isfinite

import probatio as vol
from homeassistant.core import callback

from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...logic.formula import PERIOD_DAYS
from ...monitor.traces.timeline import Pieces
from ...monitor.traces.trace import TraceState
from ...monitor.watch_state import HistoryState, WatchState
from ..storage.schemas import TIME
from ..storage.throttled_store import Data, Stores

#: The fewest seconds between writes, and the most bytes that are written each second.
LEAST_INTERVAL = 300.0
BYTES_PER_SECOND = 200_000 / 60

type _Snapshot = tuple[Mapping[str, WatchState], Mapping[str, str]]
"""Each policy's state and its meaning, by its id."""


def _pieces(stored: list[str]) -> Pieces:
    start, *columns = stored
    lengths, values = (array("d", b64decode(c, validate=True)) for c in columns)
    if len(lengths) != len(values) or not isfinite(sum(lengths)):
        raise ValueError("these are not the pieces of a timeline")
    return Pieces(float(start), lengths, values)


def _readable(stored: list[str]) -> list[str]:
    _pieces(stored)
    return stored


_PIECES = vol.All(vol.ExactSequence([TIME, str, str]), _readable)
_HISTORY = {
    "test": str,
    "sets": str,
    "span": vol.Any(*PERIOD_DAYS, TIME),
    "traces": [
        vol.ExactSequence(
            [[str], *[TIME] * 3, vol.Any(int, float), _PIECES, _PIECES, [object]]
        )
    ],
    "gone": [vol.ExactSequence([[str], TIME])],
}
_SCHEMA = vol.Schema(
    {"policies": {vol.Optional(str): {"meaning": str, "histories": [_HISTORY]}}},
    required=True,
    extra=vol.ALLOW_EXTRA,
)


class WindowStore:
    """The stored traces of the policies' statistics."""

    def __init__(
        self, stores: Stores, snapshot: Callable[[], _Snapshot | None]
    ) -> None:
        """`snapshot` returns None while nothing is watched."""
        self._snapshot = snapshot
        self._latest: Data = {"policies": {}}
        #: The stored policies that have not been watched since, as after a typo.
        self._unwatched: Data = {}
        self._is_final = False
        self._store = stores.add(
            f"{DOMAIN}.windows", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=1, seconds=LEAST_INTERVAL)

    async def _restore(self, data: Data) -> None:
        self._latest, self._unwatched = data, dict(data["policies"])

    def meaning(self, policy_id: str) -> str | None:
        """Return the meaning of the policy whose traces are stored under an id."""
        meaning: str | None = self._unwatched.get(policy_id, {}).get("meaning")
        return meaning

    def histories(self, policy_id: str) -> Iterable[HistoryState]:
        """Return what was stored for a policy that has not been watched since."""
        return map(_history, self._unwatched.get(policy_id, {}).get("histories", ()))

    @callback
    def async_forget(self, is_over: Callable[[str], bool]) -> None:
        """Drop what was stored for the policies that are watched again, or gone."""
        self._unwatched = {k: v for k, v in self._unwatched.items() if not is_over(k)}
        self._store.async_changed(self._writes, delay=LEAST_INTERVAL)

    @callback
    def async_finish(self) -> None:
        """Take the last snapshot."""
        self._data()
        self._is_final = True

    def _data(self) -> Data:
        if self._is_final or (snapshot := self._snapshot()) is None:
            return self._latest
        states, meanings = snapshot
        traced = {
            key: histories
            for key, state in states.items()
            if (histories := [each for each in state.histories if each.span])
        }
        policies = {
            key: {"meaning": meanings[key], "histories": [*map(_written, histories)]}
            for key, histories in traced.items()
        }
        self._latest = {"policies": self._unwatched | policies}
        if policies:
            delay = max(LEAST_INTERVAL, _size(self._latest) / BYTES_PER_SECOND)
            self._store.async_changed(self._writes, delay)
        return self._latest


def _size(data: Data) -> int:
    """Return about how many bytes the file takes."""
    return sum(
        300 + 2 * (len(readings[1]) + len(gaps[1]))
        for policy in data["policies"].values()
        for history in policy["histories"]
        for *_, readings, gaps, _units in history["traces"]
    )


def _written(history: HistoryState) -> Data:
    def encoded(pieces: Pieces) -> list[float | str]:
        start, *columns = pieces
        return [start, *(b64encode(column).decode() for column in columns)]

    return {
        "test": history.test,
        "sets": history.sets,
        "span": history.span,
        "traces": [
            [
                list(ids),
                *trace[:4],
                encoded(trace.readings),
                encoded(trace.gaps),
                [*trace.units],
            ]
            for ids, trace in history.bindings.items()
            if isinstance(trace, TraceState) and trace.last is not None
        ],
        "gone": [[list(ids), since] for ids, since in history.gone.items()],
    }


def _history(entry: Data) -> HistoryState:
    traces = {
        tuple(ids): TraceState(
            first, kept, until, last, _pieces(readings), _pieces(gaps), (*units,)
        )
        for ids, first, kept, until, last, readings, gaps, units in entry["traces"]
    }
    gone = {tuple(ids): since for ids, since in entry["gone"]}
    return HistoryState(entry["test"], entry["sets"], entry["span"], traces, gone)
