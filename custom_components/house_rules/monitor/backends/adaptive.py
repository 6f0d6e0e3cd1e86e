"""Starts in Python, and hands a plan to whichever engine suits its load."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future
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
#: Seconds for a step. Below this, calling a kernel costs about as much as it saves.
COSTLY = 100e-6
#: The steps that go unmeasured after a sample which gave no cause for a trial.
REST = 256
#: The samples in a row that must give cause. A busy machine makes any one do so.
SUSTAINED = 3
#: The factor by which the load must have changed since the last trial.
RETRIAL = 4
#: The share of the incumbent's time within which a challenger must stay to win.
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
    """Under a new and lasting load, the engines run side by side, and the best stays.

    An engine that is `insisted` on takes over as soon as it has been compiled. One that
    has failed is not tried again.
    """

    def __init__(
        self,
        plan: Plan,
        asker: LookupSource,
        kernel_builder: KernelBuilder,
        engines: Sequence[str],
        *,
        insisted: bool,
    ) -> None:
        self._plan, self._asker, self._on_switch = plan, asker, kernel_builder.on_switch
        self._incumbent: _Runner = IncrementalChecker(plan, asker)
        #: The incumbent, and any that are on trial.
        self._runners = [_Timed(self._incumbent)]
        self._order = partial(kernel_builder.order, plan, engines)
        self._insisted = insisted
        self._kernels: Future[list[Takeover]] | None = (
            self._order() if insisted else None
        )
        self._wants_trial = insisted
        self._rest = 0.0
        self._steps = self._changes = self._causes = 0
        self._tried_load = 0.0
        self._pending = False

    @property
    def name(self) -> str:
        """What is doing the work now."""
        return self._incumbent.name

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""
        return self._incumbent.matches

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        if not (self._rest or self._pending):
            self._review()
        if self._rest:
            self._rest -= 1
            self._pending = self._incumbent.offer(changes)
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
        if self._rest:
            return self._incumbent.check()
        flipped, *_ = [runner.run(lambda c: c.check()) for runner in self._runners]
        return flipped

    def _review(self) -> None:
        """Between batches: begin a trial, end one, or see whether there is cause."""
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
            self._appoint(min(self._runners, key=lambda runner: runner.seconds), REST)
        elif not self._has_cause():
            self._rest, self._causes = REST, 0
        elif (causes := self._causes + 1) < SUSTAINED:
            self._causes = causes
        else:
            self._kernels = self._kernels or self._order()
            self._wants_trial, self._causes = True, 0
        self._steps, self._changes, self._runners[0].seconds = 0, 0, 0.0

    def _load(self) -> float:
        """Return the work in a step, in a measure that is the same for every engine."""
        return max(self._incumbent.size, 1) * self._changes / self._steps

    def _has_cause(self) -> bool:
        is_python = isinstance(self._incumbent, IncrementalChecker)
        if is_python and self._runners[0].seconds <= COSTLY * self._steps:
            return False
        return (
            not self._tried_load / RETRIAL < self._load() < self._tried_load * RETRIAL
        )

    def _begin_trial(self, kernels: list[Takeover]) -> None:
        self._wants_trial = False
        incumbent, others = self._incumbent, list(kernels)
        if isinstance(incumbent, GuardedChecker):
            self._runners.append(_Timed(self._python(incumbent.rows(), self.matches)))
            others = [each for each in kernels if each is not incumbent.takeover]
        self._runners += (_Timed(self._guarded(takeover)) for takeover in others)
        if self._insisted or not kernels:
            self._appoint(self._runners[-1], inf)

    def _appoint(self, winner: _Timed, rest: float) -> None:
        if winner.checker.name != self.name:
            self._on_switch(CheckerSwitch(self.name, winner.checker.name))
        self._runners, self._incumbent, self._rest = [winner], winner.checker, rest

    def _python(
        self, rows: Iterable[Change], matches: Iterable[Ids]
    ) -> IncrementalChecker:
        return IncrementalChecker(self._plan, self._asker).carry_on(rows, matches)

    def _guarded(self, takeover: Takeover) -> GuardedChecker:
        def failed(switch: CheckerSwitch) -> None:
            assert self._kernels
            self._kernels.result().remove(takeover)
            self._on_switch(switch)

        rows = self._incumbent.rows()
        return GuardedChecker(takeover, self._python, failed, rows, self.matches)
