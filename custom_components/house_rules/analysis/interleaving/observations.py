"""Reads races, overrides and loops off a take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ...logic.build import all_of
from ...logic.formula import TRUE, Field, Formula
from ..report.findings import Kind
from ..rules import Command
from ..solver import Model, Solver
from ..symbolic.state import differs
from .execution import Execution
from .stepped_run import LastWrite, SteppedRun

#: The most automations in an override, after the first.
LONGEST_CHAIN = 4
#: The most runs in one lap of a loop.
LONGEST_CYCLE = 6


_ORDER = "it depends on the order in which Home Assistant starts automations"


@dataclass(frozen=True, slots=True)
class FaultClaim:
    """A claim that there is a fault, and a model of it."""

    claim: Formula
    model: Model
    doubt: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class ObservedFault:
    """Some runs that fit the definition of a kind."""

    kind: Kind
    runs: tuple[SteppedRun, ...]
    #: What has to be so of the unknowns.
    facts: Formula = TRUE
    #: What the first and the last run set, and to which values.
    field: Field | None = None
    values: tuple[Formula, ...] = ()

    @property
    def lineage(self) -> list[SteppedRun]:
        """The runs that lead from the outside event to the first."""
        found = [self.runs[0]]
        while parent := found[0].cue.part:
            found.insert(0, parent)
        return found[:-1]

    def outcome(self, solver: Solver) -> FaultClaim:
        """Return this with a doubt: it may take devices that report at once."""
        model = solver.solve(self.facts)
        assert model
        return FaultClaim(self.facts, model, _ORDER)


def _clash(
    kind: Kind, runs: tuple[SteppedRun, ...], field: Field, *words: LastWrite
) -> ObservedFault:
    values = tuple(word.value for word in words)
    return ObservedFault(kind, runs, differs(*values), field, values)


def _races(take: Execution) -> Iterator[ObservedFault]:
    started = (part for part in take.parts if part.cue.part is None)
    for one, other in combinations(started, 2):
        if one.rule is not other.rule and one.time == other.time:
            mine, theirs = (part.words.get(one.time, {}) for part in (one, other))
            for field in filter(theirs.__contains__, mine):
                yield _clash("race", (one, other), field, mine[field], theirs[field])


def _overrides(take: Execution) -> Iterator[ObservedFault]:
    for last in take.parts if take.settles else ():
        chain: tuple[SteppedRun, ...] = (last,)
        theirs = last.words.get(last.time, {})
        while (first := chain[0].cue.part) and len(chain) <= LONGEST_CHAIN:
            step, hold = chain[0].cue.step, chain[0].way.start.trigger.hold
            if hold or chain[0].time != last.time:
                break
            chain, mine = (first, *chain), first.words.get(last.time, {})
            for field in (
                (w.target for w in step.writes) if isinstance(step, Command) else ()
            ):
                if (
                    field in mine.keys() & theirs
                    and mine[field].turn < theirs[field].turn
                ):
                    yield _clash("override", chain, field, mine[field], theirs[field])


def _loops(take: Execution) -> Iterator[ObservedFault]:
    """Yield the cycles of runs that are still going at the end."""
    late = () if take.settles else take.parts[len(take.parts) // 2 :]
    links = {(part.cue.part.rule, part.rule) for part in late if part.cue.part}
    for last in late:
        chain = [last]
        while (parent := chain[0].cue.part) and len(chain) <= LONGEST_CYCLE:
            if (parent.rule, chain[0].rule) not in links:
                break
            chain.insert(0, parent)
            if parent.rule is last.rule:
                yield ObservedFault("loop", tuple(chain))


_FINDERS: dict[Kind, Callable[[Execution], Iterator[ObservedFault]]] = {
    "loop": _loops,
    "race": _races,
    "override": _overrides,
}
KINDS = tuple(_FINDERS)


def sightings(take: Execution, kind: Kind) -> Iterator[ObservedFault]:
    """Yield what a take may show. It does if the facts can be so."""
    path = all_of(take.choices.facts)
    for each in _FINDERS[kind](take):
        yield replace(each, facts=all_of([path, each.facts]))
