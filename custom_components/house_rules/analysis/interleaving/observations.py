"""Finds the races, overrides and loops in a finished execution."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ...logic.build import all_of
from ...logic.formula import TRUE, Field, Formula
from ..report.findings import Kind
from ..rules import Command
from ..symbolic.state import differs
from .execution import Execution
from .stepped_run import LastWrite, SteppedRun

#: The most automations in an override, after the first.
LONGEST_CHAIN = 4
#: The most runs in one lap of a loop.
LONGEST_CYCLE = 6


@dataclass(frozen=True, slots=True, eq=False)
class ObservedFault:
    """A race, override or loop seen in an execution, with the runs that make it."""

    runs: tuple[SteppedRun, ...]
    #: What must be true of the unknowns.
    facts: Formula = TRUE
    #: What the first and the last run set to different values.
    field: Field | None = None

    @property
    def ancestors(self) -> list[SteppedRun]:
        """The runs that lead from the outside event to the first."""
        found = [self.runs[0]]
        while parent := found[0].event.run:
            found.insert(0, parent)
        return found[:-1]


def _clash(
    runs: tuple[SteppedRun, ...], field: Field, *last: LastWrite
) -> ObservedFault:
    return ObservedFault(runs, differs(*(write.value for write in last)), field)


def _races(execution: Execution) -> Iterator[ObservedFault]:
    started = (run for run in execution.runs if run.event.run is None)
    for one, other in combinations(started, 2):
        if one.rule is not other.rule and one.time == other.time:
            mine, theirs = (run.last_writes.get(one.time, {}) for run in (one, other))
            for field in filter(theirs.__contains__, mine):
                yield _clash((one, other), field, mine[field], theirs[field])


def _overrides(execution: Execution) -> Iterator[ObservedFault]:
    for last in execution.runs if execution.settles else ():
        chain: tuple[SteppedRun, ...] = (last,)
        theirs = last.last_writes.get(last.time, {})
        while (first := chain[0].event.run) and len(chain) <= LONGEST_CHAIN:
            step, hold = chain[0].event.step, chain[0].path.trigger.hold
            if hold or chain[0].time != last.time:
                break
            chain, mine = (first, *chain), first.last_writes.get(last.time, {})
            for field in (
                (w.target for w in step.writes) if isinstance(step, Command) else ()
            ):
                if (
                    field in mine.keys() & theirs
                    and mine[field].turn < theirs[field].turn
                ):
                    yield _clash(chain, field, mine[field], theirs[field])


def _loops(execution: Execution) -> Iterator[ObservedFault]:
    """Yield the cycles of runs that are still going at the end."""
    late = () if execution.settles else execution.runs[len(execution.runs) // 2 :]
    links = {(run.event.run.rule, run.rule) for run in late if run.event.run}
    for last in late:
        chain = [last]
        while (parent := chain[0].event.run) and len(chain) <= LONGEST_CYCLE:
            if (parent.rule, chain[0].rule) not in links:
                break
            chain.insert(0, parent)
            if parent.rule is last.rule:
                yield ObservedFault(tuple(chain))


_FINDERS: dict[Kind, Callable[[Execution], Iterator[ObservedFault]]] = {
    "loop": _loops,
    "race": _races,
    "override": _overrides,
}


def observe(execution: Execution, kind: Kind) -> Iterator[ObservedFault]:
    """Yield an execution's faults of one kind. Each is real if its `facts` can hold."""
    assumed = all_of(execution.choices.facts)
    for each in _FINDERS[kind](execution):
        yield replace(each, facts=all_of([assumed, each.facts]))
