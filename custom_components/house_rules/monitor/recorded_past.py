"""Merges the past that a replay of history found into a new policy's state."""

from dataclasses import replace
from math import inf

from .watch_state import PendingViolation, WatchState, WindowState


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
    return replace(live, timers=tuple(timers), windows=tuple(windows))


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
