"""Has a policy's own checker take a pretended change, and then take it back."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

from ..logic.formula import Formula, Opaque, Value
from ..logic.meaning import Binding
from .backends import Checker, Ids
from .codegen import View, compiled
from .contexts import Change, Projection
from .episode_tracker import EpisodeTracker
from .episodes import Episode
from .lookups import HOME
from .store import Record
from .views import Overlay, PastView
from .windows.policy_windows import Memories, PolicyWindows
from .worsening import Difference


@dataclass(frozen=True, slots=True)
class _Before:
    """A view of the home before a pretended change, with the windows as they were."""

    overlay: Overlay
    windows: PolicyWindows
    memories: Memories

    def field(self, element: str, name: str) -> Value:
        return self.overlay.field(element, name)

    def members(self, over: Hashable) -> Collection[str]:
        return self.overlay.members(over)

    def ask(self, key: str, owner: str, /, *inputs: Value) -> Value:
        with self.windows.using(self.memories):
            return self.overlay.ask(key, owner, *inputs)

    def drift(self, after: View, lookup: Opaque, binding: Binding) -> float:
        """Return how much further within its limit the change takes a statistic."""

        def margin(view: View) -> float | None:
            inputs = tuple(compiled(each)(view, binding) for each in lookup.inputs[1:])
            return self.windows.margin(lookup.source, self.overlay.moment.time, inputs)

        with self.windows.using(self.memories):
            old = margin(self)
        new = margin(after)
        return 0 if old is None or new is None else new - old


@dataclass(frozen=True, kw_only=True, slots=True)
class Supposition:
    """The parts of a watch that a pretended change passes through."""

    tracker: EpisodeTracker
    windows: PolicyWindows
    #: The policy's `holds`, with lookups.
    holds: Formula
    checker: Checker
    project: Projection

    def _check(self, elements: Collection[str]) -> Collection[Ids]:
        """Look at elements again, and return the bindings that have flipped."""
        changes: list[Change] = []
        for element in elements:
            self.project(element, changes)
        return self.checker.check() if changes and self.checker.offer(changes) else ()

    def begun_or_worse(
        self, before: Mapping[str, Record], after: Mapping[str, Record], now: PastView
    ) -> list[Episode]:
        """Return the first violations that a change of records starts or worsens."""
        records, windows = now.store.records, self.windows
        real = {element: records[element] for element in (*before, *after)}
        touched = dict.fromkeys(real)

        def pretend(changes: Mapping[str, Record]) -> Collection[str]:
            records.update(changes)
            elements = windows.pretend(changes, now.time)
            touched.update(dict.fromkeys(elements))
            return elements

        try:
            with windows.using(windows.memories):
                self._check(pretend(before))
                earlier = _Before(
                    Overlay(now, {**real, **before}), windows, windows.memories
                )
                flipped = self._check(changed := pretend(after))
                difference = Difference(
                    earlier,
                    now,
                    changed,
                    windows.keys if HOME in changed else (),
                    lambda lookup, binding: earlier.drift(now, lookup, binding),
                )
                found = difference.begun_or_worse(
                    self.tracker.policy, self.holds, self.checker.matches, flipped
                )
                return [self.tracker.episode(ids, now) for ids in found]
        finally:
            records.update(real)
            with windows.using(windows.memories):
                windows.pretend(touched, now.time)
            self._check(touched)
