"""The part of a watch's state that cannot be worked out from the present states."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from hashlib import sha256
from math import inf
from typing import NamedTuple

from ..logic.formula import Formula, Span, longest
from ..logic.meaning import Binding
from .backends import Ids
from .blindness import Losses
from .episodes import Episode
from .traces.latch import LatchState
from .traces.trace import TraceState


class PendingViolation(NamedTuple):
    """A violation that has not yet lasted as long as its policy's `for`."""

    binding: Binding
    #: When its episode starts, given that the `for` is `delay` seconds.
    due: float
    delay: float
    #: Readings that are lost after this mark do not cancel the timer.
    mark: float


class Interruption(NamedTuple):
    """A period in which a window's test, true until then, lacks a reading."""

    since: float
    #: It lasts while a reading that was lost after this mark is missing.
    mark: float


@dataclass(frozen=True, slots=True)
class WindowState:
    """The recorded history of one `held` or `was`."""

    #: The `fingerprint` of what it tests.
    test: str
    #: The `fingerprint` of its variables' sets.
    sets: str
    seconds: float
    #: For each variable, the time from which each element's history is complete.
    watched: tuple[Mapping[str, float], ...]
    #: Two tables: when each binding's test was last false, and when it was last not
    #: true. Infinity means that it still is. An interruption does not count.
    last_failed: tuple[Mapping[Ids, float], ...]
    interruptions: Mapping[Ids, Interruption]


@dataclass(frozen=True, slots=True)
class HistoryState:
    """The recorded history of one statistic, or of one `after`."""

    #: The `fingerprint` of its kind and bodies, and that of its variables' sets.
    test: str
    sets: str
    #: The window's length, which is 0 for an `after`.
    span: Span
    bindings: Mapping[Ids, TraceState | LatchState]
    #: Since when those bindings have been gone that are no longer in their sets.
    gone: Mapping[Ids, float] = field(default_factory=dict)
    #: What a replay found to have come before some of `bindings`.
    recorded: Mapping[Ids, TraceState | LatchState] = field(default_factory=dict)


@lru_cache(maxsize=1024)
def fingerprint(subject: Hashable) -> str:
    """Return a digest of formulas or sets that is the same in every run.

    It is stored, so it must be the same in later releases too.
    """
    return sha256(_canonical(subject).encode()).hexdigest()[:16]


def _canonical(thing: object) -> str:
    """Return a `repr` with only what equality compares, and with sets in order."""
    if is_dataclass(thing):
        parts = tuple(
            getattr(thing, each.name) for each in fields(thing) if each.compare
        )
        return type(thing).__name__ * isinstance(thing, Formula) + _canonical(parts)
    if isinstance(thing, tuple | frozenset):
        items = [*map(_canonical, thing)]
        return f"({','.join(items if isinstance(thing, tuple) else sorted(items))})"
    return repr(thing)


@dataclass(frozen=True, kw_only=True, slots=True)
class WatchState:
    """A policy's episodes, timers and windows, in a form that survives a restart."""

    episodes: tuple[Episode, ...] = ()
    timers: tuple[PendingViolation, ...] = ()
    windows: tuple[WindowState, ...] = ()
    histories: tuple[HistoryState, ...] = ()
    #: The readings that were missing, and the mark of the latest loss.
    missing: Losses = field(default_factory=dict)
    mark: float = -inf
    #: When this state was taken.
    time: float = -inf
    #: Until this time, devices may still be connecting after a start.
    patient_until: float = -inf

    def window(self, test: str, sets: str) -> WindowState | None:
        """Return the best history of a test: over the same sets, then the longest."""
        return max(
            (window for window in self.windows if window.test == test),
            key=lambda window: (window.sets == sets, window.seconds),
            default=None,
        )

    def history(self, test: str, sets: str, span: Span) -> HistoryState | None:
        """Return the best history of a formula: the same sets and span, or longest."""
        return max(
            (history for history in self.histories if history.test == test),
            key=lambda h: (h.sets == sets, h.span == span, longest(h.span)),
            default=None,
        )

    def renamed(self, new_ids: Mapping[str, str]) -> WatchState:
        """Return a copy in which some elements have new ids."""
        return self._mapped(lambda element: new_ids.get(element, element), 0)

    def shifted(self, seconds: float) -> WatchState:
        """Return a copy with every time moved forward by `seconds`."""
        return self._mapped(lambda element: element, seconds)

    def _mapped(self, new_id: Callable[[str], str], seconds: float) -> WatchState:
        def ids(elements: Iterable[str]) -> Ids:
            return tuple(map(new_id, elements))

        def binding(old: Binding) -> Binding:
            return {name: new_id(element) for name, element in old.items()}

        def later[Key: Hashable](
            times: Mapping[Key, float], new_key: Callable[[Key], Key]
        ) -> dict[Key, float]:
            return {new_key(key): time + seconds for key, time in times.items()}

        episodes = (
            replace(
                each,
                binding=binding(each.binding),
                facts=tuple(f._replace(element=new_id(f.element)) for f in each.facts),
                start=each.start + seconds,
                unchecked_since=each.unchecked_since and each.unchecked_since + seconds,
                mark=each.mark + seconds,
            )
            for each in self.episodes
        )
        timers = (
            PendingViolation(binding(old), due + seconds, delay, mark + seconds)
            for old, due, delay, mark in self.timers
        )
        windows = (
            replace(
                each,
                watched=tuple(later(since, new_id) for since in each.watched),
                last_failed=tuple(later(last, ids) for last in each.last_failed),
                interruptions={
                    ids(old): Interruption(since + seconds, mark + seconds)
                    for old, (since, mark) in each.interruptions.items()
                },
            )
            for each in self.windows
        )
        histories = (
            replace(
                each,
                bindings={ids(i): b.shifted(seconds) for i, b in each.bindings.items()},
                gone=later(each.gone, ids),
            )
            for each in self.histories
        )
        return WatchState(
            histories=tuple(histories),
            episodes=tuple(episodes),
            timers=tuple(timers),
            windows=tuple(windows),
            missing={
                (new_id(element), reading): mark and mark + seconds
                for (element, reading), mark in self.missing.items()
            },
            mark=self.mark + seconds,
            time=self.time + seconds,
            patient_until=self.patient_until + seconds,
        )
