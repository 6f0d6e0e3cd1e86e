"""Keeps a trace or a latch for each binding of a formula over time."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from math import inf
from typing import Any, Protocol, Self

from ...logic.fields import RAW_STATE, VALUE
from ...logic.formula import (
    After,
    Apply,
    Bounded,
    Field,
    Formula,
    Opaque,
    Side,
    Span,
    Value,
    Var,
    contains,
    field_names,
    longest,
)
from ..backends import Ids
from ..lookups import HOME, Answer
from ..traces.latch import Latch, LatchState
from ..traces.statistics import TRACES
from ..traces.trace import Extent, Trace, TraceState, Units
from ..unknowns import EvaluationSources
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
        self._span: Span = node.span if isinstance(node, Bounded) else 0
        #: How long a binding that has gone is remembered.
        self._seconds = longest(self._span) or _LATCH_KEPT
        self.memories: dict[Ids, Memory] = {}
        #: Since when each binding that is still remembered has been gone, in order.
        self._gone: dict[Ids, float] = {}
        #: While devices connect, such a formula would take them for dropouts.
        self._sees_dropouts = RAW_STATE in field_names(*node.bodies) or contains(
            Opaque, *node.bodies
        )
        self._is_waiting = False

    @abstractmethod
    def _new(self, now: float, saved: Any) -> Memory:
        """Return a memory that goes on from a saved one, if there is one."""

    def is_interrupted(self, _ids: Ids) -> bool:
        """Return False: where a lost reading matters, the answer is unknown."""
        return False

    def update(self, elements: Collection[str], now: float, removal: bool) -> list[str]:
        """Look at elements again, and return the owners of answers that may change."""
        affected = [*self._bindings.update(elements)]
        if affected:
            self._follow(affected, now)
        for signal in self._signals:
            affected += signal.affected(elements, removal)
        if self._sees_dropouts and self._wait_for_devices(now):
            affected += self._bindings.all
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
                self.memories[ids] = self._new(now, None)
        while gone and gone[oldest := next(iter(gone))] + self._seconds < now:
            del gone[oldest], self.memories[oldest]

    def _record(self, ids: Ids, now: float) -> bool:
        if (memory := self.memories.get(ids)) is None:
            return False
        is_read = not self._is_waiting and ids not in self._gone
        values = [each.value(ids) if is_read else None for each in self._signals]
        has_changed: bool = memory.record(now, *values)
        return has_changed

    def pretend(self, elements: Collection[str], now: float) -> list[str]:
        """Do as `update`, in new `memories`. The old ones stay as they are."""
        old = self.memories
        changed = (ids for s in self._signals for ids in s.affected(elements, False))
        copies = {ids: old[ids].copy() for ids in dict.fromkeys(changed) if ids in old}
        self.memories = old | copies
        return [ids[0] if ids else HOME for ids in copies if self._record(ids, now)]

    def history_state(self, now: float) -> HistoryState:
        """Return the history, in a form that a window of any length can use."""
        self._follow((), now)
        saved = {ids: memory.saved(now) for ids, memory in self.memories.items()}
        return HistoryState(self._test, self._sets, self._span, saved, dict(self._gone))

    def take_over(self, state: WatchState, now: float) -> None:
        """Replace the history with what a saved state has for the same formula."""
        present = self._bindings.all
        past = state.history(self._test, self._sets, self._span)
        saved = dict(past.bindings) if past else {}
        for ids, recorded in past.recorded.items() if past else ():
            saved[ids] = self._new(now, recorded).followed_by(saved[ids], now)
        gone = [(past.gone.get(i, now), i) for i in saved if past and i not in present]
        self._gone = {ids: since for since, ids in sorted(gone)}
        self.memories = {
            i: self._new(now, saved.get(i)) for i in (*present, *self._gone)
        }
        for ids in present:
            self._record(ids, now)


class TraceHistory(History[Trace]):
    """The history behind a statistic, which all of its limits share."""

    def __init__(
        self,
        node: Bounded,
        extent: Extent,
        units: Callable[..., Units] | None,
        *parts: Any,
    ) -> None:
        """`units` gives the units of a binding's readings, if they can have any."""
        super().__init__(node, *parts)
        self._units = units
        self._arity = len(self._bindings.variables)
        self._extent, self._trace = extent, TRACES[node.statistic]
        #: Whether its readings are just the values of one variable's element.
        self.is_plain = not self._trace.is_test and _is_a_value(node.body)

    def _new(self, now: float, saved: TraceState | None) -> Trace:
        return self._trace(self._extent, now, saved)

    def _record(self, ids: Ids, now: float) -> bool:
        if (
            self._units
            and (trace := self.memories.get(ids))
            and (units := self._units(*ids)) != trace.units
            and self._signals[0].value(ids) is not None
        ):
            trace.measure_in(now, units)
        return super()._record(ids, now)

    def record_if_calm(self, ids: Ids, now: float, value: float, unit: Value) -> bool:
        """Do as `update` for a plain history, but only if no answer changes by it."""
        if (trace := self.memories.get(ids)) is None or ids in self._gone:
            return False
        return trace.units == (unit,) and trace.record_if_calm(now, value)

    def answer(self, side: Side, now: float, values: tuple[Any, ...]) -> Answer:
        """Return the answer for a binding and a limit, which is the last value."""
        trace, limit = self.memories.get(values[: self._arity]), values[-1]
        if trace is None or not isinstance(limit, (int, float)):
            return None, inf
        return trace.answer(now, side, limit)

    def seen(self, now: float, values: tuple[Any, ...]) -> float | None:
        """Return a binding's statistic, of as much of the window as was seen."""
        trace = self.memories.get(values[: self._arity])
        return trace.estimate(now).seen if trace else None

    def outlook(self, now: float, values: tuple[Any, ...]) -> float | None:
        """Return a binding's statistic as it will be in a second, with no change."""
        trace = self.memories.get(values[: self._arity])
        return trace.copy().estimate(now + 1).seen if trace else None


class LatchHistory(History[Latch]):
    """The history behind one `After`."""

    def _new(self, now: float, saved: LatchState | None) -> Latch:
        del now
        return Latch(saved)

    def answer(self, _now: float, values: tuple[Any, ...]) -> Answer:
        """Return the answer for one binding."""
        latch = self.memories.get(values)
        return latch.value if latch else None, inf


def _is_a_value(body: Formula) -> bool:
    match body:
        case Field(Var(), name) | Apply("number", (Field(Var(), name),)):
            return name == VALUE
    return False
