"""Starts in Python, and hands a plan to kernels once they are ready and worth it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future
from functools import partial
from time import perf_counter

from ..contexts import Change
from ..lookups import Asker
from ..plan import Plan
from .base import Checker, Ids, Takeover
from .incremental import IncrementalChecker
from .workshop import Workshop

#: The number of steps over which a cost is measured.
SAMPLE = 16
#: Seconds for a step. Below this, calling a kernel costs about as much as it saves.
COSTLY = 100e-6
#: The steps that go unmeasured after a sample which was not costly.
REST = 256


class _Timed:
    """A checker, and the time that it has taken."""

    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.seconds = 0.0

    def run[Result](self, work: Callable[[Checker], Result]) -> Result:
        began = perf_counter()
        result = work(self.checker)
        self.seconds += perf_counter() - began
        return result


class AdaptiveChecker:
    """If Python proves costly, each engine runs beside it for a while: the best stays.

    An engine that is `insisted` on takes over as soon as it has been compiled.
    """

    def __init__(
        self,
        plan: Plan,
        asker: Asker,
        workshop: Workshop,
        engines: Sequence[str],
        *,
        insisted: bool,
    ) -> None:
        self._python = IncrementalChecker(plan, asker)
        #: The first gives the answers. Any others are on trial.
        self._runners = [_Timed(self._python)]
        self._order = partial(workshop.order, plan, engines)
        self._insisted = insisted
        self._ordered: Future[list[Takeover]] | None = None
        if insisted:
            self._ordered = self._order()
        self._settled: Checker | None = None
        self._steps = self._rest = self._costly_samples = 0
        self._pending = False

    @property
    def name(self) -> str:
        """What is doing the work now."""
        return self._runners[0].checker.name

    @property
    def matches(self) -> Collection[Ids]:
        """The bindings for which the test was true at the last check."""
        return self._runners[0].checker.matches

    def offer(self, changes: Iterable[Change], /) -> bool:
        """Take some changes. Return False if there is certainly nothing to check."""
        if self._rest > 0:
            self._rest -= 1
            self._pending = self._python.offer(changes)
            return self._pending
        if not (self._settled or self._pending):
            self._review()
        if self._settled:
            return self._settled.offer(changes)
        self._steps += 1
        offers = [runner.run(lambda c: c.offer(changes)) for runner in self._runners]
        self._pending = any(offers)
        return self._pending

    def check(self) -> Collection[Ids]:
        """Return the bindings for which the test has flipped since the last check."""
        if self._settled:
            return self._settled.check()
        self._pending = False
        if self._rest > 0:
            return self._python.check()
        flipped, *_ = [runner.run(lambda c: c.check()) for runner in self._runners]
        return flipped

    def _review(self) -> None:
        """Between batches: order kernels, put them on trial, or end the trial."""
        if self._ordered and self._ordered.done():
            ready, self._ordered = self._ordered.result(), None
            self._runners += [_Timed(self._copy(takeover)) for takeover in ready]
            if self._insisted or not ready:
                self._settle(self._runners[-1])
        elif self._ordered or self._steps < SAMPLE:
            return
        elif len(self._runners) > 1:
            self._settle(min(self._runners, key=lambda runner: runner.seconds))
        elif self._runners[0].seconds <= COSTLY * self._steps:
            self._rest, self._costly_samples = REST, 0
        elif self._costly_samples < 2:  # A busy machine makes any one sample look so.
            self._costly_samples += 1
        else:
            self._ordered = self._order()
        self._steps, self._runners[0].seconds = 0, 0.0

    def _copy(self, takeover: Takeover) -> Checker:
        rows = (
            (context, element, None, row)
            for context, table in enumerate(self._python.tables)
            for element, row in table.rows.items()
        )
        return takeover(rows, self._python.matches)

    def _settle(self, best: _Timed) -> None:
        self._runners, self._settled = [best], best.checker
        del self._python
