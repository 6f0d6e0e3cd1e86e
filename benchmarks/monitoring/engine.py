"""The checkers and schedulers to compare, by name."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from custom_components.house_rules.monitor import backends, schedulers
from custom_components.house_rules.monitor.backends import Backend, BackendChoice, Ids
from custom_components.house_rules.monitor.contexts import Change
from custom_components.house_rules.monitor.lookups import LookupSource
from custom_components.house_rules.monitor.plan import Plan

BACKENDS: dict[str, BackendChoice] = backends.BACKENDS | {
    "plain": BackendChoice(),
    "numpy": BackendChoice(("numpy",), insisted=True),
}
SCHEDULERS: dict[str, schedulers.Schedule] = {
    "immediate": schedulers.Immediate,
    **{f"batch{size}": partial(schedulers.FixedSize, size) for size in range(2, 7)},
    "geas-paper": schedulers.PaperGeas,
    "geas-unkeyed": schedulers.Geas,
    "geas": schedulers.KeyedGeas,
}


def available(name: str) -> BackendChoice:
    """Return a backend, or exit: its fallback's time must not pass for its own."""
    if obstacle := BACKENDS[name].obstacle():
        raise SystemExit(f"{name} cannot run here: {obstacle}")
    return BACKENDS[name]


class Tally:
    """A backend that counts, and leaves every change for the scheduler to batch."""

    def __init__(self, backend: Backend) -> None:
        self.steps = self.checks = 0
        self._backend = backend

    def __call__(self, plan: Plan, asker: LookupSource) -> backends.Checker:
        """Return a checker for a plan."""
        return _Counted(self, self._backend(plan, asker))


class _Counted:
    def __init__(self, tally: Tally, checker: backends.Checker) -> None:
        self.name = checker.name
        self._tally = tally
        self._checker = checker

    @property
    def matches(self) -> Collection[Ids]:
        return self._checker.matches

    def offer(self, changes: Iterable[Change], /) -> bool:
        self._tally.steps += 1
        self._checker.offer(changes)
        return True

    def check(self) -> Collection[Ids]:
        self._tally.checks += 1
        return self._checker.check()
