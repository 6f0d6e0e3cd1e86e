"""All that one policy remembers, for its formulas over time."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from ...logic.formula import TEST_STATISTICS, After, Bounded, Formula, Held, Temporal
from ...logic.policy import Policy
from ..calendar import Calendar
from ..codegen import View
from ..lookups import Question, Variables
from ..traces.trace import Extent
from ..unknowns import EvaluationSources
from ..views import PastView
from ..watch_state import WatchState
from .held import HeldWindow
from .histories import History, LatchHistory, TraceHistory
from .signals import Bindings, QueryFactory, guard_of, signal


class PolicyWindows:
    """The windows of one policy. One inside another comes before it."""

    def __init__(
        self,
        policy: Policy,
        sources: EvaluationSources,
        present: View,
        calendar: Calendar,
        query: QueryFactory,
    ) -> None:
        self._policy, self._sources, self._present = policy, sources, present
        self._calendar, self._query = calendar, query
        self._windows: list[HeldWindow | History[Any]] = []
        self._traces: dict[Hashable, TraceHistory] = {}

    def __bool__(self) -> bool:
        return bool(self._windows)

    def add(
        self,
        key: str,
        node: Temporal,
        variables: Variables,
        bodies: tuple[Formula, ...],
    ) -> Question:
        """Keep the history for a lookup, and return its question."""
        window: HeldWindow | History[Any]
        question: Question
        if isinstance(node, Held):
            sets = [self._present.members(over) for _, over in variables]
            question = window = HeldWindow(
                node, variables, bodies[0], self._sources, sets, self._query
            )
        elif isinstance(node, After):
            window = LatchHistory(node, *self._parts(node, variables, bodies))
            question = window.answer
        else:
            window = self._trace_history(node, variables, bodies)
            question = partial(window.answer, node.side)
            self._sources.statistics[key] = window.estimate
        if window not in self._windows:
            self._windows.append(window)
        self._sources.windows[key] = window
        return question

    def _trace_history(
        self, node: Bounded, variables: Variables, bodies: tuple[Formula, ...]
    ) -> TraceHistory:
        guard = guard_of(node, dict(variables), self._policy)
        key = node.statistic, node.body, node.span, variables, guard
        if key not in self._traces:
            extent = Extent(node.span, self._calendar)
            parts = self._parts(node, variables, bodies)
            self._traces[key] = TraceHistory(node, extent, *parts)
        return self._traces[key]

    def _parts(
        self, node: Bounded | After, variables: Variables, bodies: tuple[Formula, ...]
    ) -> tuple[Any, ...]:
        guard = guard_of(node, dict(variables), self._policy)
        bindings = Bindings(variables, guard, self._query)
        is_test = isinstance(node, After) or node.statistic in TEST_STATISTICS
        signals = [
            signal(body, bindings, self._present, self._query, is_test)
            for body in bodies
        ]
        return bodies, bindings, signals, self._sources

    def update(
        self, elements: Collection[str], moment: PastView, mark: float, *, removal: bool
    ) -> Collection[str]:
        """Look at elements again. Return them, and those whose answers may change."""
        for window in self._windows:
            if owners := window.update(elements, moment, mark, removal=removal):
                elements = dict.fromkeys([*elements, *owners])
        return elements

    def pretend(self, elements: Collection[str], moment: PastView) -> Collection[str]:
        """Do as `update` during `pretending`. No time passes, so `held` is left out."""
        for history in self._histories():
            owners = history.update(elements, moment, inf, removal=False)
            elements = dict.fromkeys([*elements, *owners])
        return elements

    @contextmanager
    def pretending(self) -> Iterator[None]:
        """Forget afterwards what `pretend` is told in the block."""
        with ExitStack() as stack:
            for history in self._histories():
                stack.enter_context(history.pretending())
            yield

    def added_to(self, state: WatchState) -> WatchState:
        """Return a watch's state with that of these windows."""
        held = (each for each in self._windows if isinstance(each, HeldWindow))
        return replace(
            state,
            windows=tuple(window.window_state() for window in held),
            histories=tuple(h.history_state(state.time) for h in self._histories()),
        )

    def take_over(
        self, state: WatchState, elements: Collection[str], moment: PastView
    ) -> None:
        """Replace each history with that of a saved state. `elements` are all."""
        for window in self._windows:
            window.update(elements, moment, inf, removal=False)
            window.take_over(state, moment)

    def _histories(self) -> list[History[Any]]:
        return [window for window in self._windows if isinstance(window, History)]
