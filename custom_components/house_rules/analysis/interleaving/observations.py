"""Finds the races, overrides and loops in a finished execution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

from ...logic.build import all_of
from ...logic.formula import TRUE, Field, Formula
from ..report.findings import Kind
from ..rules import Command, Rule
from ..symbolic.state import differs
from .execution import Execution
from .stepped_run import LastWrite, SteppedRun

#: The most automations in an override, after the first.
LONGEST_CHAIN = 4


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


def _loop(execution: Execution, lap: Sequence[Rule]) -> Iterator[ObservedFault]:
    """Yield a loop if some rules trigger each other in turn, and never come to rest."""
    runs = execution.runs
    links = {(run.event.run.rule, run.rule) for run in runs if run.event.run}
    late = {run.rule for run in runs[len(runs) // 2 :]}
    goes_round = links.issuperset(pairwise([*lap, lap[0]]))
    if goes_round and late.issuperset(lap) and not execution.settles:
        yield ObservedFault(tuple(next(r for r in runs if r.rule is x) for x in lap))


def observe(
    execution: Execution, kind: Kind, rules: Sequence[Rule]
) -> Iterator[ObservedFault]:
    """Yield an execution's faults of one kind that some rules have by themselves.

    Each is real if its `facts` can hold.
    """
    clashes = _races if kind == "race" else _overrides
    for each in _loop(execution, rules) if kind == "loop" else clashes(execution):
        if {run.rule for run in each.runs} == {*rules} and all(
            run.rule in rules for run in each.ancestors
        ):
            yield replace(each, facts=all_of([*execution.choices.facts, each.facts]))
