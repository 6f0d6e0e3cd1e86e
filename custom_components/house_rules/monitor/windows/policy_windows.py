"""All that one policy remembers, for its formulas over time."""

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from ...logic.formula import (
    TEST_STATISTICS,
    After,
    Bounded,
    Formula,
    Held,
    Temporal,
    Value,
)
from ...logic.functions import number
from ...logic.policy import Policy
from ..backends import Ids
from ..codegen import View
from ..lookups import Question, Variables
from ..traces.trace import Extent
from ..unknowns import EvaluationSources
from ..views import PastView
from ..watch_settings import WatchSettings
from ..watch_state import WatchState
from .held import HeldWindow
from .histories import History, LatchHistory, TraceHistory
from .signals import Bindings, QueryFactory, guard_of, signal, unit_reader

#: The bindings for which a formula may keep a history, for each episode allowed.
HISTORIES_PER_EPISODE = 2

type Memories = list[dict[Ids, Any]]
"""For each statistic and `after`, what is remembered of each binding."""


class PolicyWindows:
    """The windows of one policy. One inside another comes before it."""

    def __init__(
        self,
        policy: Policy,
        sources: EvaluationSources,
        present: View,
        settings: WatchSettings,
        query: QueryFactory,
    ) -> None:
        self._policy, self._sources, self._present = policy, sources, present
        self._settings, self._query = settings, query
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
            self._sources.statistics[key] = window.seen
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
            extent = Extent(node.span, self._settings.calendar)
            parts = self._parts(node, variables, bodies)
            units = None
            if node.statistic not in TEST_STATISTICS:
                units = unit_reader(node.body, variables, self._present)
            self._traces[key] = TraceHistory(node, extent, units, *parts)
        return self._traces[key]

    def _parts(
        self, node: Bounded | After, variables: Variables, bodies: tuple[Formula, ...]
    ) -> tuple[Any, ...]:
        guard = guard_of(node, dict(variables), self._policy)
        most = self._settings.most_violations * HISTORIES_PER_EPISODE
        bindings = Bindings(variables, guard, self._present, self._query, most)
        is_test = isinstance(node, After) or node.statistic in TEST_STATISTICS
        signals = [
            signal(body, bindings, self._present, self._query, is_test)
            for body in bodies
        ]
        return bodies, bindings, signals, self._sources

    def update(
        self, elements: Collection[str], now: float, mark: float, removal: bool
    ) -> Collection[str]:
        """Look at elements again. Return them, and those whose answers may change.

        `mark` is that of the latest loss before this change.
        """
        for window in self._windows:
            if isinstance(window, HeldWindow):
                owners = window.update(elements, self._view(now), mark, removal=removal)
            else:
                owners = window.update(elements, now, removal)
            if owners and owners != [*elements]:
                elements = dict.fromkeys([*elements, *owners])
        return elements

    @property
    def plain_histories(self) -> list[TraceHistory]:
        """The windows if all are statistics of a sensor's value, and otherwise none."""
        plain = [each for each in self._traces.values() if each.is_plain]
        return plain if len(plain) == len(self._windows) else []

    @property
    def keys(self) -> Collection[str]:
        """The keys of the windows' lookups."""
        return self._sources.windows.keys()

    @property
    def memories(self) -> Memories:
        """What the statistics and latches remember, for `using`."""
        return [history.memories for history in self._histories()]

    @contextmanager
    def using(self, memories: Memories) -> Iterator[None]:
        """Answer from some memories in the block. Then undo whatever was pretended."""
        before = self.memories
        self._use(memories)
        try:
            yield
        finally:
            self._use(before)

    def _use(self, memories: Memories) -> None:
        for history, own in zip(self._histories(), memories, strict=True):
            history.memories = own

    def pretend(self, elements: Collection[str], now: float) -> Collection[str]:
        """Do as `update`, inside `using`. No time passes, so `held` stays as it is."""
        for history in self._histories():
            elements = dict.fromkeys([*elements, *history.pretend(elements, now)])
        return elements

    def margin(self, key: str, now: float, inputs: tuple[Value, ...]) -> float | None:
        """Return how far within its limit a lookup's statistic is about to be."""
        node, window = (
            self._sources.lookups.origins[key],
            self._sources.windows.get(key),
        )
        if not isinstance(node, Bounded) or not isinstance(window, TraceHistory):
            return None
        value, limit = window.outlook(now, inputs), number(inputs[-1])
        if value is None or limit is None:
            return None
        return limit - value if node.side == "at_most" else value - limit

    def added_to(self, state: WatchState, *, traces: bool) -> WatchState:
        """Return a watch's state with that of these windows, with or without traces."""
        held = (each for each in self._windows if isinstance(each, HeldWindow))
        kept = (h for h in self._histories() if traces or isinstance(h, LatchHistory))
        return replace(
            state,
            windows=tuple(window.window_state() for window in held),
            histories=tuple(history.history_state(state.time) for history in kept),
        )

    def take_over(
        self, state: WatchState, elements: Collection[str], now: float
    ) -> None:
        """Replace each history with that of a saved state. `elements` are all."""
        for window in self._windows:
            if isinstance(window, HeldWindow):
                window.update(elements, self._view(now), inf, removal=False)
                window.take_over(state, self._view(now))
            else:
                window.update(elements, now, removal=False)
                window.take_over(state, now)

    def _view(self, now: float) -> PastView:
        store = self._settings.store
        return PastView(store, self._sources.lookups.questions, store.version, now)

    def _histories(self) -> list[History[Any]]:
        return [window for window in self._windows if isinstance(window, History)]
