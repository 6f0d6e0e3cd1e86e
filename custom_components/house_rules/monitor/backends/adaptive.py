"""Starts in Python, and hands a plan to whichever engine is_equivalent its load."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from math import inf
from time import perf_counter

from ..contexts import Change
from ..lookups import LookupSource
from ..plan import Plan
from .base import Ids, Takeover
from .guarded import GuardedChecker
from .incremental import IncrementalChecker
from .kernel_builder import CheckerSwitch, KernelBuilder

#: The number of steps over which a cost is measured.
SAMPLE = 16
#: The seconds a step must take in Python before a kernel can be faster.
COSTLY = 100e-6
#: The steps between samples, when the last gave no reason for a trial.
UNMEASURED_STEPS = 256
#: The samples in a row that must call for a trial. One alone may be a busy machine.
SUSTAINED = 3
#: The factor by which the load must have changed since the last trial.
RETRIAL = 4
#: To win a trial, a checker must take less than this share of the current one's time.
MARGIN = 0.75

type _Runner = IncrementalChecker | GuardedChecker


class _Timed:
    """A checker, and the time that it has taken."""

    def __init__(self, checker: _Runner) -> None:
        self.checker = checker
        self.seconds = 0.0

    def run[Result](self, work: Callable[[_Runner], Result]) -> Result:
        began = perf_counter()
        result = work(self.checker)
        self.seconds += perf_counter() - began
        return result


class AdaptiveChecker:
    """A checker that switches to the fastest engine for the load.

    When the load changes for long enough, the engines run side by side in a *trial*. An
    engine that is `insisted` on takes over as soon as it has been compiled. One that
    has failed is not tried again.
    """

    def __init__(
        self,
        plan: Plan,
        lookups: LookupSource,
        kernel_builder: KernelBuilder,
        engines: Sequence[str],
        *,
        insisted: bool,
    ) -> None:
        self._plan, self._lookups, self._on_switch = (
            plan,
            lookups,
            kernel_builder.on_switch,
        )
        self._current: _Runner = IncrementalChecker(plan, lookups)
        #: The current checker, followed by any that are on trial.
        self._runners = [_Timed(self._current)]
        self._build = partial(kernel_builder.start_build, plan, engines)
        self._insisted = insisted
        self._kernels = self._build() if insisted else None
        self._wants_trial = insisted
        self._unmeasured = 0.0
        self._steps = self._changes = self._streak = 0
        self._tried_load = 0.0
        self._pending = False

    @property
    def name(self) -> str:
        """The name of the current checker."""
        return self._current.name

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""
        return self._current.matches

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        if not (self._unmeasured or self._pending):
            self._review()
        if self._unmeasured:
            self._unmeasured -= 1
            self._pending = self._current.offer(changes)
            return self._pending
        changes = list(changes)
        self._steps += 1
        self._changes += len(changes)
        offers = [runner.run(lambda c: c.offer(changes)) for runner in self._runners]
        self._pending = any(offers)
        return self._pending

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        self._pending = False
        if self._unmeasured:
            return self._current.check()
        flipped, *_ = [runner.run(lambda c: c.check()) for runner in self._runners]
        return flipped

    def _review(self) -> None:
        """Between batches: begin a trial, end one, or see whether one is needed."""
        if self._wants_trial:
            assert self._kernels
            if not self._kernels.done():
                return
            self._begin_trial(self._kernels.result())
        elif self._steps < SAMPLE:
            return
        elif len(self._runners) > 1:
            self._runners[0].seconds *= MARGIN
            self._tried_load = self._load()
            self._switch_to(
                min(self._runners, key=lambda runner: runner.seconds), UNMEASURED_STEPS
            )
        elif not self._is_worth_a_trial():
            self._unmeasured, self._streak = UNMEASURED_STEPS, 0
        elif (streak := self._streak + 1) < SUSTAINED:
            self._streak = streak
        else:
            self._kernels = self._kernels or self._build()
            self._wants_trial, self._streak = True, 0
        self._steps, self._changes, self._runners[0].seconds = 0, 0, 0.0

    def _load(self) -> float:
        """Return the work in a step, in a measure that is the same for every engine."""
        return max(self._current.size, 1) * self._changes / self._steps

    def _is_worth_a_trial(self) -> bool:
        is_python = isinstance(self._current, IncrementalChecker)
        if is_python and self._runners[0].seconds <= COSTLY * self._steps:
            return False
        before = self._tried_load
        return not before / RETRIAL < self._load() < before * RETRIAL

    def _begin_trial(self, kernels: list[Takeover]) -> None:
        self._wants_trial = False
        current, others = self._current, list(kernels)
        if isinstance(current, GuardedChecker):
            self._runners.append(_Timed(self._python(current.rows(), self.matches)))
            others = [each for each in kernels if each is not current.takeover]
        self._runners += (_Timed(self._guarded(takeover)) for takeover in others)
        if self._insisted or not kernels:
            self._switch_to(self._runners[-1], inf)

    def _switch_to(self, winner: _Timed, unmeasured: float) -> None:
        if winner.checker.name != self.name:
            self._on_switch(CheckerSwitch(self.name, winner.checker.name))
        self._runners, self._current = [winner], winner.checker
        self._unmeasured = unmeasured

    def _python(
        self, rows: Iterable[Change], matches: Iterable[Ids]
    ) -> IncrementalChecker:
        return IncrementalChecker(self._plan, self._lookups).resume(rows, matches)

    def _guarded(self, takeover: Takeover) -> GuardedChecker:
        def failed(switch: CheckerSwitch) -> None:
            assert self._kernels
            self._kernels.result().remove(takeover)
            self._on_switch(switch)

        rows = self._current.rows()
        return GuardedChecker(takeover, self._python, failed, rows, self.matches)
