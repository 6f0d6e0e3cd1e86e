"""Keeps a trace or a latch for each binding of a formula over time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import Any, Protocol, Self, cast

from ...logic.fields import RAW_STATE
from ...logic.formula import (
    After,
    Bounded,
    Formula,
    Opaque,
    Side,
    Span,
    Value,
    contains,
    field_names,
)
from ..backends import Ids
from ..lookups import HOME, Answer
from ..traces.latch import Latch, LatchState
from ..traces.statistics import TRACES
from ..traces.trace import Estimate, Extent, Trace, TraceState
from ..unknowns import EvaluationSources
from ..views import PastView
from ..watch_state import HistoryState, WatchState, fingerprint
from .signals import Bindings, Signal

#: The seconds for which the latch of an element that has gone is kept.
_LATCH_KEPT = 86_400.0


class _Memory(Protocol):
    """What a trace and a latch have in common."""

    @property
    def record(self) -> Any: ...

    def copy(self) -> Self: ...

    def saved(self, now: float, /) -> Any: ...

    def followed_by(self, later: Any, now: float, /) -> Any: ...


class History[Memory: _Memory](ABC):
    """The memory of each binding of one formula. Time outside its sets is a gap."""

    def __init__(
        self,
        node: Bounded | After,
        bodies: tuple[Formula, ...],
        bindings: Bindings,
        signals: Sequence[Signal],
        sources: EvaluationSources,
    ) -> None:
        """`bodies` are the node's, with lookups. Each has one of the `signals`."""
        self.bodies = bodies
        self._bindings, self._signals, self._sources = bindings, signals, sources
        kind = node.statistic if isinstance(node, Bounded) else "after"
        self._test = fingerprint((kind, *node.bodies))
        self._sets = fingerprint(bindings.variables)
        self._span: Span = node.span if isinstance(node, Bounded) else _LATCH_KEPT
        self._memories: dict[Ids, Memory] = {}
        #: Since when each binding that is still remembered has been gone, in order.
        self._gone: dict[Ids, float] = {}
        #: While devices connect, such a formula would take them for dropouts.
        self._sees_dropouts = RAW_STATE in field_names(*node.bodies) or contains(
            Opaque, *node.bodies
        )
        self._is_waiting = False
        #: During `pretending`, the real memories of the bindings that have a copy.
        self._real: dict[Ids, Memory] | None = None

    @property
    @abstractmethod
    def _seconds(self) -> float:
        """How long a binding that has gone is remembered."""

    @abstractmethod
    def _new(self, now: float, saved: Any) -> Memory:
        """Return a memory that goes on from a saved one, if there is one."""

    def is_interrupted(self, _ids: Ids) -> bool:
        """Return False: where a lost reading matters, the answer is unknown."""
        return False

    def update(
        self,
        elements: Collection[str],
        moment: PastView,
        _mark: float,
        *,
        removal: bool,
    ) -> list[str]:
        """Look at elements again, and return the owners of answers that may change."""
        now = moment.time
        affected = dict.fromkeys(flipped := self._bindings.update(elements))
        for signal in self._signals:
            affected |= dict.fromkeys(signal.affected(elements, removal))
        if flipped:
            self._follow(flipped, now)
        if self._sees_dropouts and self._wait_for_devices(now):
            affected |= dict.fromkeys(self._bindings.all)
        return [ids[0] if ids else HOME for ids in affected if self._record(ids, now)]

    def _wait_for_devices(self, now: float) -> bool:
        """Return whether the wait for devices to connect has just begun or ended."""
        before, until = self._is_waiting, self._sources.patient_until
        self._is_waiting = now < until
        if self._is_waiting:
            self._sources.expiries.wake(HOME, until)
        return self._is_waiting != before

    def _follow(self, flipped: Iterable[Ids], now: float) -> None:
        gone = self._gone
        for ids in flipped:
            if ids not in self._bindings.all:
                gone[ids] = now
            elif gone.pop(ids, None) is None:
                self._memories[ids] = self._new(now, None)
        while gone and gone[oldest := next(iter(gone))] + self._seconds < now:
            del gone[oldest], self._memories[oldest]

    def _record(self, ids: Ids, now: float) -> bool:
        if (memory := self._memories.get(ids)) is None:
            return False
        if self._real is not None and ids not in self._real:
            self._real[ids] = memory
            memory = self._memories[ids] = memory.copy()
        if self._is_waiting or ids in self._gone:
            return bool(memory.record(now, *[None] * len(self._signals)))
        return bool(memory.record(now, *[each.value(ids) for each in self._signals]))

    @contextmanager
    def pretending(self) -> Iterator[None]:
        """Forget afterwards what is recorded in the block."""
        self._real = {}
        try:
            yield
        finally:
            self._memories |= self._real
            self._real = None

    def history_state(self, now: float) -> HistoryState:
        """Return the history, in a form that a window of any length can use."""
        self._follow((), now)
        saved = {ids: memory.saved(now) for ids, memory in self._memories.items()}
        return HistoryState(self._test, self._sets, self._span, saved, dict(self._gone))

    def take_over(self, state: WatchState, moment: PastView) -> None:
        """Replace the history with what a saved state has for the same formula."""
        now, present = moment.time, self._bindings.all
        past = state.history(self._test, self._sets, self._span)
        saved = dict(past.bindings) if past else {}
        for ids, recorded in past.recorded.items() if past else ():
            saved[ids] = self._new(now, recorded).followed_by(saved[ids], now)
        gone = {ids: past.gone.get(ids, now) for ids in saved if past}
        self._gone = {
            ids: gone[ids]
            for ids in sorted(gone, key=gone.__getitem__)
            if ids not in present
        }
        self._memories = {
            i: self._new(now, saved.get(i)) for i in (*present, *self._gone)
        }
        for ids in present:
            self._record(ids, now)


class TraceHistory(History[Trace]):
    """The history behind a statistic, which all of its limits share."""

    def __init__(self, node: Bounded, extent: Extent, *parts: Any) -> None:
        super().__init__(node, *parts)
        self._extent, self._trace = extent, TRACES[node.statistic]

    @property
    def _seconds(self) -> float:
        return self._extent.seconds

    def _new(self, now: float, saved: TraceState | None) -> Trace:
        return self._trace(self._extent, now, saved)

    def answer(self, side: Side, now: float, values: tuple[Value, ...]) -> Answer:
        """Return the answer for a binding and a limit, which is the last value."""
        trace, limit = self._memories.get(self._ids(values)), values[-1]
        if trace is None or not isinstance(limit, int | float):
            return None, inf
        return trace.answer(now, side, limit)

    def estimate(self, now: float, values: tuple[Value, ...]) -> Estimate:
        """Return what is known of the statistic for a binding."""
        trace = self._memories.get(self._ids(values))
        return trace.estimate(now) if trace else Estimate(None)

    def _ids(self, values: tuple[Value, ...]) -> Ids:
        return cast("Ids", values[: len(self._bindings.variables)])


class LatchHistory(History[Latch]):
    """The history behind one `After`."""

    _seconds = _LATCH_KEPT

    def _new(self, now: float, saved: LatchState | None) -> Latch:
        del now
        return Latch(saved)

    def answer(self, _now: float, values: tuple[Value, ...]) -> Answer:
        """Return the answer for one binding."""
        latch = self._memories.get(cast("Ids", values))
        return latch.value if latch else None, inf
