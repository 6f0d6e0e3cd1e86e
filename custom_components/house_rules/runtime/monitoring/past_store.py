"""Carries `for` timers, windows and true timestamps across a restart or a crash."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from math import inf

import probatio as vol
from homeassistant.core import HomeAssistant, callback

from ...bridge.dropout_filter import StoredDropouts
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...model.entity_record import Timestamps
from ...monitor.traces.latch import LatchState
from ...monitor.watch_state import (
    HistoryState,
    Interruption,
    PendingViolation,
    WatchState,
    WindowState,
)
from ..storage.schemas import BINDING, TIME, TIME_OR_NONE
from ..storage.throttled_store import Data, Stores
from .window_store import WindowStore

#: Seconds between saves while timers or windows run, so that a crash can be dated.
HEARTBEAT = 300.0

_WINDOW = {
    "test": str,
    "sets": str,
    "seconds": TIME,
    "watched": [{vol.Optional(str): TIME}],
    "spoilt": [[vol.ExactSequence([[str], TIME_OR_NONE])]],
    "interruptions": [vol.ExactSequence([[str], TIME, TIME])],
}
_TRUTH = vol.Any(None, bool)
_LATCHES = {
    "test": str,
    "sets": str,
    "latches": [vol.ExactSequence([[str], _TRUTH, _TRUTH, TIME_OR_NONE, TIME_OR_NONE])],
}
_POLICY = {
    "meaning": str,
    "time": TIME,
    "timers": [vol.ExactSequence([BINDING, TIME, TIME, TIME])],
    "windows": [_WINDOW],
    vol.Optional("after"): [_LATCHES],
    vol.Optional("has_traces"): bool,
    "missing": [vol.ExactSequence([str, str, TIME])],
}
_STAMPS = vol.ExactSequence([vol.Any(None, str), *[TIME] * 3, *[TIME_OR_NONE] * 2])
_SCHEMA = vol.Schema(
    {
        "time": TIME,
        "policies": {vol.Optional(str): _POLICY},
        "stamps": {vol.Optional(str): _STAMPS},
        "silent": vol.Any(
            None, vol.ExactSequence([{vol.Optional(str): TIME}, [str], [str]])
        ),
    },
    required=True,
    extra=vol.ALLOW_EXTRA,
)


@dataclass(frozen=True, kw_only=True, slots=True)
class WatcherSnapshot:
    """The watcher's timers, windows and timestamps, which must survive a restart."""

    time: float = -inf
    #: By policy id. Their episodes are stored elsewhere.
    watch_states: Mapping[str, WatchState] = field(default_factory=dict)
    #: By policy id, the `fingerprint` of the formulas that its state belongs to.
    meanings: Mapping[str, str] = field(default_factory=dict)
    #: The ids of the policies that have traces, whether or not those are included.
    traced: Collection[str] = ()
    stamps: Mapping[str, Timestamps] = field(default_factory=dict)
    silent: StoredDropouts | None = None


class PastStore:
    """The stored snapshot of the watcher. Call `async_changed` when it may differ."""

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        snapshot: Callable[[bool], WatcherSnapshot | None],
    ) -> None:
        """`snapshot` is told whether to include traces. It is None until the start."""
        #: What was loaded.
        self.stored = WatcherSnapshot()
        self._hass, self._snapshot = hass, snapshot
        self._latest: Data = {"time": 0, "policies": {}, "stamps": {}, "silent": None}
        #: The stored policies that have not been watched since, as after a typo.
        self._unwatched: Data = {}
        #: Whether `_latest` is the last snapshot, taken at the stop.
        self._is_final = False
        self._store = stores.add(f"{DOMAIN}.past", _SCHEMA, self._data, self._restore)
        self._writes = TokenBucket(burst=10, seconds=60)
        self._traces = WindowStore(stores, self._with_traces)

    async def _restore(self, data: Data) -> None:
        self._latest, self._unwatched = data, dict(data["policies"])
        self.stored = await self._hass.async_add_executor_job(_snapshot, data)

    def watch_state(self, policy_id: str) -> WatchState | None:
        """Return what was stored for a policy that has not been watched since."""
        if policy_id not in self._unwatched:
            return None
        state = self.stored.watch_states[policy_id]
        histories = *state.histories, *self._traces.histories(policy_id)
        return replace(state, histories=histories)

    def known_meanings(self) -> dict[str, str]:
        """Return the meaning of each policy whose whole past was loaded, by its id."""
        return {
            key: meaning
            for key, meaning in self.stored.meanings.items()
            if key not in self.stored.traced or self._traces.meaning(key) == meaning
        }

    @callback
    def async_forget(self, is_over: Callable[[str], bool]) -> None:
        """Drop what was stored for the policies that are watched again, or gone."""
        self._unwatched = {k: v for k, v in self._unwatched.items() if not is_over(k)}
        self._traces.async_forget(is_over)
        self.async_changed()

    @callback
    def async_changed(self) -> None:
        """Save in a few seconds, if anything differs by then."""
        self._store.async_changed(self._writes, delay=5)

    @callback
    def async_finish(self) -> None:
        """Take the last snapshot, with the exact time of the stop."""
        self._take(heartbeat=0)
        self._traces.async_finish()
        self._is_final = True

    def _with_traces(self) -> tuple[Mapping[str, WatchState], Mapping[str, str]] | None:
        snapshot = self._snapshot(True)
        return (snapshot.watch_states, snapshot.meanings) if snapshot else None

    def _data(self) -> Data:
        if not self._is_final:
            self._take(HEARTBEAT)
        return self._latest

    def _take(self, heartbeat: float) -> None:
        if (snapshot := self._snapshot(False)) is None:
            return
        needs_time = snapshot.stamps or any(
            e.windows or e.timers for e in snapshot.watch_states.values()
        )
        is_old = needs_time and time.time() >= self._latest["time"] + heartbeat
        if is_old or self._written(snapshot, self._latest["time"]) != self._latest:
            self._latest = self._written(snapshot, snapshot.time)
        if needs_time:
            self._store.async_changed(self._writes, delay=HEARTBEAT)

    def _written(self, snapshot: WatcherSnapshot, now: float) -> Data:
        policies = {
            key: _policy(watch_state, snapshot.meanings[key], now)
            | ({"has_traces": True} if key in snapshot.traced else {})
            for key, watch_state in snapshot.watch_states.items()
        }
        return {
            "time": now,
            "policies": self._unwatched | policies,
            "stamps": {e: list(stamps[:6]) for e, stamps in snapshot.stamps.items()},
            "silent": snapshot.silent and list(snapshot.silent),
        }


def _policy(watch_state: WatchState, meaning: str, now: float) -> Data:
    return {
        "meaning": meaning,
        "time": now,
        "timers": [*map(list, watch_state.timers)],
        "windows": [
            {
                "test": window.test,
                "sets": window.sets,
                "seconds": window.seconds,
                "watched": [*window.watched],
                "spoilt": [
                    [[list(ids), None if t == inf else t] for ids, t in last.items()]
                    for last in window.last_failed
                ],
                "interruptions": [
                    [list(ids), *times] for ids, times in window.interruptions.items()
                ],
            }
            for window in watch_state.windows
        ],
        "after": [*map(_latches, watch_state.histories)],
        "missing": [[*key, mark] for key, mark in sorted(watch_state.missing.items())],
    }


def _latches(history: HistoryState) -> Data:
    latches = [
        [
            list(ids),
            latch.is_set,
            latch.last,
            None if latch.decided == -inf else latch.decided,
            history.gone.get(ids),
        ]
        for ids, latch in history.bindings.items()
        if isinstance(latch, LatchState)
    ]
    return {"test": history.test, "sets": history.sets, "latches": latches}


def _latch_history(entry: Data) -> HistoryState:
    latches = {
        tuple(ids): LatchState(is_set, last, -inf if decided is None else decided)
        for ids, is_set, last, decided, _ in entry["latches"]
    }
    gone = {tuple(ids): since for ids, *_, since in entry["latches"] if since}
    return HistoryState(entry["test"], entry["sets"], 0, latches, gone)


def _snapshot(data: Data) -> WatcherSnapshot:
    policies = data["policies"].items()
    return WatcherSnapshot(
        time=data["time"],
        watch_states={key: _watch_state(entry) for key, entry in policies},
        meanings={key: entry["meaning"] for key, entry in policies},
        traced={key for key, entry in policies if entry.get("has_traces")},
        stamps={e: Timestamps(*stamps) for e, stamps in data["stamps"].items()},
        silent=data["silent"] and StoredDropouts(*data["silent"]),
    )


def _watch_state(entry: Data) -> WatchState:
    return WatchState(
        timers=tuple(PendingViolation(*timer) for timer in entry["timers"]),
        windows=tuple(map(_window_state, entry["windows"])),
        histories=tuple(map(_latch_history, entry.get("after", ()))),
        missing={(e, reading): mark for e, reading, mark in entry["missing"]},
        mark=max((mark for *_, mark in entry["missing"]), default=-inf),
        time=entry["time"],
    )


def _window_state(entry: Data) -> WindowState:
    return WindowState(
        entry["test"],
        entry["sets"],
        entry["seconds"],
        tuple(entry["watched"]),
        tuple(
            {tuple(ids): inf if t is None else t for ids, t in last}
            for last in entry["spoilt"]
        ),
        {tuple(ids): Interruption(*times) for ids, *times in entry["interruptions"]},
    )
