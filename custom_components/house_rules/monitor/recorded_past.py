"""Merges the past that a replay of history found into a new policy's state."""

from dataclasses import replace
from math import inf
from typing import Any, cast

from .watch_state import HistoryState, PendingViolation, WatchState, WindowState


def with_history(live: WatchState, recorded: WatchState) -> WatchState:
    """Return a watch's state, with the timers and windows of a replay added.

    The replay is of the same policy, and ends at `recorded.time`, after the watch
    began. What the watch has seen since that time takes precedence.
    """
    due = {_key(timer): timer.due for timer in recorded.timers}
    due |= {frozenset(each.binding.items()): each.start for each in recorded.episodes}
    timers = (
        timer._replace(due=min(timer.due, due.get(_key(timer), inf)))
        if timer.due - timer.delay <= recorded.time
        else timer
        for timer in live.timers
    )
    windows = (
        _merged(own, other, recorded.time)
        for own, other in zip(live.windows, recorded.windows, strict=True)
    )
    histories = (
        _preceded(own, other)
        for own, other in zip(live.histories, recorded.histories, strict=True)
    )
    return replace(
        live,
        timers=(*timers, *_unseen_timers(live, recorded)),
        windows=tuple(windows),
        histories=tuple(histories),
    )


def _unseen_timers(live: WatchState, recorded: WatchState) -> list[PendingViolation]:
    """Return the timers of violations that a watch could not see without its past."""
    seen = {frozenset(e.binding.items()) for e in live.episodes}
    seen.update(map(_key, live.timers))
    begun = (
        PendingViolation(each.binding, each.start, each.policy.delay, each.mark)
        for each in recorded.episodes
    )
    timers = (*recorded.timers, *begun) if live.histories else ()
    return [timer for timer in timers if _key(timer) not in seen]


def _preceded(live: HistoryState, recorded: HistoryState) -> HistoryState:
    """Return a history with the recorded past of each binding that adds to its own."""
    earlier = {
        ids: other
        for ids, other in recorded.bindings.items()
        if (own := live.bindings.get(ids)) and other.adds_to(cast("Any", own))
    }
    return replace(live, recorded=earlier)


def _key(timer: PendingViolation) -> frozenset[tuple[str, str]]:
    return frozenset(timer.binding.items())


def _merged(live: WindowState, recorded: WindowState, until: float) -> WindowState:
    watched = tuple(
        {e: min(t, other.get(e, inf)) if t <= until else t for e, t in own.items()}
        for own, other in zip(live.watched, recorded.watched, strict=True)
    )
    failed = tuple(
        {ids: min(time, until) for ids, time in other.items()}
        | {ids: time for ids, time in own.items() if time > until}
        for own, other in zip(live.last_failed, recorded.last_failed, strict=True)
    )
    return replace(live, watched=watched, last_failed=failed)
