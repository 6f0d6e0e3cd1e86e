"""Schedulers, backends and shortcuts that only tests and benchmarks use."""

from collections.abc import Collection, Hashable, Sequence

from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.monitor import backends
from custom_components.house_rules.monitor.backends import Backend, BackendChoice, Ids
from custom_components.house_rules.monitor.backends.adaptive import AdaptiveChecker
from custom_components.house_rules.monitor.contexts import ENDS, STARTS, Change
from custom_components.house_rules.monitor.engine import Monitor
from custom_components.house_rules.monitor.lookups import LookupSource
from custom_components.house_rules.monitor.plan import Plan
from custom_components.house_rules.monitor.scheduler import KeyedGeas
from custom_components.house_rules.monitor.watch import Watch
from custom_components.house_rules.monitor.watch_state import WatchState


class Insistent(BackendChoice):
    """A choice whose engine takes every plan, even one that has all its indexes."""

    def __call__(self, plan: Plan, lookups: LookupSource) -> backends.Checker:
        return AdaptiveChecker(
            plan, lookups, self.kernel_builder, self.engines, insisted=True
        )


BACKENDS: dict[str, BackendChoice] = backends.BACKENDS | {
    "plain": BackendChoice(),
    **{name: Insistent((name,), insisted=True) for name in ("numpy", "numba", "cuda")},
}


class DirectMonitor(Monitor):
    """A monitor with shortcuts for a caller that fills the sets by hand."""

    def watch(self, policy: Policy) -> None:
        """Start to watch a policy, whose sets are filled already, in one step."""
        self.flush()
        watch = Watch(policy, self.settings)
        watch.take_over(WatchState(), watch.elements(), self.now, edited=False)
        self.swap(self.watches | {policy.id: watch})

    def move(self, now: float, over: Hashable, element: str, joins: bool) -> None:
        """Add one element to a set, or remove it. A faster form of `change`."""
        if now >= self.deadline:
            self.advance(now)
        elif now > self.now:
            self.now = now
        self.store.move(over, element, joins)
        self._readers.pop(element, None)
        for watch in self._readers_of_set.get(over, ()):
            self._notify(watch, (element,), not joins)


class Immediate(KeyedGeas):
    """A scheduler that checks after every change."""

    batches = False


class Geas(KeyedGeas):
    """The product's scheduler without its keys: any two changes may undo each other."""

    def add(self, _changes: list[Change], effect: int, /) -> None:
        self.size += 1
        self.effects |= effect

    def cuts(self, _changes: list[Change], effect: int, /) -> bool:
        return self.effects | effect == STARTS | ENDS


class PaperGeas(Geas):
    """The GEAS paper's own rule. It finds every violation, but merges some episodes."""

    def cuts(self, _changes: list[Change], effect: int, /) -> bool:
        return bool(self.effects & STARTS and effect & ENDS)


class FixedSize(Geas):
    """Batches of one size, the baseline for GEAS. It misses violations."""

    def __init__(self, size: int, plan: Plan) -> None:
        super().__init__(plan)
        self._full = size

    def cuts(self, _changes: list[Change], _effect: int, /) -> bool:
        return self.size >= self._full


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

    def offer(self, changes: Sequence[Change], /) -> bool:
        self._tally.steps += 1
        self._checker.offer(changes)
        return True

    def check(self) -> Collection[Ids]:
        self._tally.checks += 1
        return self._checker.check()
