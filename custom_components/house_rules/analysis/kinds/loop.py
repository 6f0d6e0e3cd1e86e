"""Automations that trigger themselves or each other for ever, after one event.

A cycle is run lap by lap. It never ends if a lap starts just as an earlier one did,
or if, from any state at all, finishing some laps is enough to start the next.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...logic.build import all_of, any_of, negate
from ...logic.formula import FALSE, TRUE, Field, Formula
from ..interleaving import LONGEST_CYCLE, FaultClaim, ObservedFault, bear_out
from ..report.findings import Finding
from ..report.wording import listed, named
from ..rules import Start, Step, Wait, element_of, is_entity
from ..solver import Model, Undecided
from ..symbolic import doubts
from ..symbolic.context import AnalysisContext, Fault, distances, readings
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath, SymbolicRun, touches
from ..symbolic.state import same
from ..symbolic.witnesses import WitnessBuilder, entities

#: The laps after which a cycle that has neither ended nor repeated is let go.
MOST_LAPS = 5
#: The chains that are tried from one start. A cycle counts as more, the longer it is.
MOST_CHAINS = 300

type Casts = frozenset[frozenset[str]]


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each set of automations that has no smaller loop in it."""
    faults: list[Fault] = []
    done: set[Start] = set()
    for way in analysis.ways:
        if analysis.followers(way.start) and analysis.leaders[way.start]:
            homeward = distances(
                [way],
                lambda start: [
                    w for w in analysis.leaders[start] if w.start not in done
                ],
                LONGEST_CYCLE - 1,
            )
            keys = {near.rule.key for near in homeward}
            known = frozenset(cast for cast in _certain(faults) if cast <= keys)
            faults += analysis.once(_search, way, frozenset(homeward.items()), known)
        done.add(way.start)
    for fault in faults:
        cast = {*fault.finding.automations}
        if not any(smaller < cast for smaller in _certain(faults)):
            yield fault


def _certain(faults: Sequence[Fault]) -> Iterator[frozenset[str]]:
    findings = (fault.finding for fault in faults)
    return (frozenset(f.automations) for f in findings if f.shown_by_default)


def _search(
    analysis: AnalysisContext,
    way: EntryPath,
    homeward: Iterable[tuple[EntryPath, int]],
    known: Casts,
) -> list[Fault]:
    search = _LoopSearch(analysis, way, dict(homeward), known)
    with analysis.attempt(f"whether {named(way.rule)} is in a loop", way.rule):
        search.run()
    return search.faults


class _LoopSearch:
    """Finds the cycles through one start that pass none of those searched before."""

    def __init__(
        self,
        analysis: AnalysisContext,
        way: EntryPath,
        homeward: dict[EntryPath, int],
        known: Casts,
    ) -> None:
        self.faults: list[Fault] = []
        self._analysis, self._way = analysis, way
        #: The ways that may lead back to the first, with how far off it is.
        self._homeward = homeward
        #: The sets of automations that earlier searches found to be loops.
        self._known = known
        self._tried = 0

    def run(self) -> None:
        self._extend([], self._way, self._analysis.event(self._way), TRUE)

    def _extend(
        self,
        runs: list[SymbolicRun],
        way: EntryPath,
        cause: TriggeringEvent,
        given: Formula,
    ) -> None:
        analysis = self._analysis
        onward = [
            follower
            for follower in analysis.followers(way.start)
            if len(runs) + self._homeward.get(follower, LONGEST_CYCLE) < LONGEST_CYCLE
            and not analysis.take_turns(follower.rule, way.rule)
        ]
        for hop in _hops(way, [s for f in onward for s in analysis.sources(f.start)]):
            cast = {run.rule.key for run in runs} | {way.rule.key}
            loops = (*self._known, *_certain(self.faults))
            if any(known <= cast for known in loops) or any(
                (run.way.start, run.way.through) == (hop.start, hop.through)
                for run in runs
            ):
                continue
            run = SymbolicRun(hop, cause, runs[-1].state if runs else cause.after)
            for follower in onward:
                onset = run.causes(
                    follower.start, analysis.sources(follower.start), run.latest
                )
                claim = all_of([given, run.starts, onset.fires(follower.start.trigger)])
                self._count(claim is not FALSE)
                if analysis.solver.satisfiable(claim):
                    if follower.start is self._way.start:
                        self._close([*(earlier.way for earlier in runs), hop])
                    self._extend([*runs, run], follower, onset, claim)

    def _count(self, chains: int) -> None:
        self._tried += chains
        if self._tried > MOST_CHAINS:
            raise Undecided

    def _close(self, hops: Sequence[EntryPath]) -> None:
        analysis = self._analysis
        if _is_reminder(analysis, hops):
            return
        self._count(len(hops) ** 2)
        if fault := _Cycle(analysis, hops).fault():
            self.faults.append(fault)


def sighted(analysis: AnalysisContext, seen: ObservedFault) -> Fault | None:
    """Return a loop that a rehearsal has come upon, unless it is meant or known."""
    hops = [replace(a.way, through=b.cue.index) for a, b in pairwise(seen.runs)]
    cast = {hop.rule.key for hop in hops}
    known = (f for key in sorted(cast) for f in analysis.found_with((key, ("loop",))))
    if _is_reminder(analysis, hops) or any({*f.automations} <= cast for f in known):
        return None
    told = [*seen.lineage, *seen.runs][:LONGEST_CYCLE]
    return _fault(analysis, hops, told, seen.outcome(analysis.solver), seen.runs[:-1])


def _is_reminder(analysis: AnalysisContext, hops: Sequence[EntryPath]) -> bool:
    """Return whether an automation fires its own event, slowly, so as to repeat."""
    first, *others = hops
    by_event = not any(map(is_entity, analysis.sources(first.start)))
    return (
        by_event and not others and _waiting(first.start.steps[: first.through]) >= 60
    )


def _hops(way: EntryPath, sources: Sequence[str]) -> Iterator[EntryPath]:
    """Yield a way for each stretch between delays in which it may fire a trigger."""
    through, found = 0, -1
    for index, step in enumerate(way.start.steps):
        if isinstance(step, Wait):
            through = index + 1
        elif through > found and touches(step, sources):
            found = through
            yield replace(way, through=through)


class _Cycle:
    """Some runs, each of which triggers the next, lap after lap."""

    def __init__(self, analysis: AnalysisContext, hops: Sequence[EntryPath]) -> None:
        self._analysis, self._hops = analysis, hops
        wanted = {
            f for h in hops for r in readings(h.start) for f in analysis.fields(r)
        }
        #: What the cycle both sets and reads. Nothing else can make laps differ.
        self._memory = [field for field in _written(analysis, hops) if field in wanted]
        self._cause = analysis.event(hops[0])
        self._runs: list[SymbolicRun] = []
        self._state = self._cause.after

    def fault(self) -> Fault | None:
        solver = self._analysis.solver
        claim = self._lap()
        earlier = [self._snapshot()]
        for _ in range(1, MOST_LAPS):
            previous, claim = claim, all_of([claim, self._lap()])
            if not solver.satisfiable(claim):
                return None
            now = self._snapshot()
            repeats = any_of(
                all_of(map(same, then, now, strict=True)) for then in earlier
            )
            if model := solver.solve(claim, repeats):
                return self._report(model, claim)
            earlier.append(now)
        if solver.satisfiable(previous, negate(claim)):
            return None
        model = solver.solve(claim)
        return self._report(model, claim) if model else None

    def _lap(self) -> Formula:
        """Run every hop once more. Return whether each does start the next."""
        analysis, hops = self._analysis, self._hops
        needs = []
        for index, hop in enumerate(hops):
            follower = hops[(index + 1) % len(hops)].start
            hold = follower.trigger.hold or 0
            self._runs.append(
                run := SymbolicRun(hop, self._cause, self._state, patience=hold)
            )
            self._cause = run.causes(follower, analysis.sources(follower), run.latest)
            self._state = run.state.later(hold)
            needs += [run.starts, self._cause.fires(follower.trigger)]
            needs += [
                negate(effect.guard)  # It would take another event to get past.
                for effect in run.effects
                if isinstance(effect.step, Wait) and not effect.step.is_delay
            ]
            if hop.rule.mode == "single" and self._outlasts_lap(index):
                needs.append(run.is_free)
        return all_of(needs)

    def _outlasts_lap(self, index: int) -> bool:
        """Return whether a run may still be waiting when its automation is next due."""
        hop, elapsed = self._hops[index], 0.0
        for other in [*self._hops[index + 1 :], *self._hops[: index + 1]]:
            elapsed += other.start.trigger.hold or 0
            if other.rule is hop.rule:
                break
            elapsed += _waiting(other.start.steps[: other.through])
        return _waiting(hop.start.steps[hop.through :]) >= elapsed

    def _snapshot(self) -> list[Formula]:
        """Return all that decides how the next lap goes."""
        sources = self._analysis.sources(self._hops[0].start)
        watched = [field for field in self._memory if element_of(field) in sources]
        return [
            *map(self._state.read, self._memory),
            *map(self._cause.before.read, watched),
        ]

    def _report(self, model: Model, claim: Formula) -> Fault:
        analysis, hops = self._analysis, self._hops
        lap = self._runs[: len(hops)]
        found = FaultClaim(claim, model, doubts.of_loop(hops))
        shown = bear_out(analysis, "loop", lap, found)
        return _fault(analysis, hops, self._runs[: max(len(hops), 2)], shown, lap)


def _written(analysis: AnalysisContext, hops: Sequence[EntryPath]) -> list[Field]:
    return [*{field: None for hop in hops for field in analysis.writes[hop.start]}]


def _fault(
    analysis: AnalysisContext,
    hops: Sequence[EntryPath],
    told: Sequence[SymbolicRun],
    shown: FaultClaim,
    lap: Sequence[SymbolicRun],
) -> Fault:
    sources = {source for hop in hops for source in analysis.sources(hop.start)}
    fields = [
        field for field in _written(analysis, hops) if element_of(field) in sources
    ]
    rules = [*dict.fromkeys(hop.rule for hop in hops)]
    who = listed(map(named, rules))
    what = listed(map(analysis.home.name, entities(fields)))
    verb = "triggers itself" if len(rules) == 1 else "trigger each other"
    story = WitnessBuilder(analysis.home, shown.model, told, fields, [shown.claim])
    finding = Finding(
        kind="loop",
        summary=(
            f"Once {told[0].way.start.trigger.description}, {who} {verb} for ever"
            f"{f', changing {what} each time' if what else ''}."
        ),
        certainty=story.certainty,
        automations=tuple(rule.key for rule in rules),
        entities=entities(fields),
        locations=story.locations(),
        witness=story.witness(f"that starts {named(rules[0])} again, and so on"),
    )
    return Fault(finding.doubted(shown.doubt), tuple(lap), story.commands)


def _waiting(steps: Sequence[Step]) -> float:
    lengths = (step.seconds for step in steps if isinstance(step, Wait))
    return sum(math.inf if seconds is None else seconds for seconds in lengths)
