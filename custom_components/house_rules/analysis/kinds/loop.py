"""Finds automations that trigger themselves or each other for ever, after one event.

A cycle is run lap by lap. It never ends if a lap starts just as an earlier one did,
or if, from any state at all, finishing some laps is enough to start the next.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...logic.build import all_of, any_of, negate
from ...logic.formula import FALSE, TRUE, Field, Formula
from ..interleaving import validate
from ..ordinary.question import Question, Verdict
from ..ordinary.table import judge
from ..report.wording import listed, named
from ..rules import Step, TriggerPath, Wait, element_of, is_entity
from ..solver import Undecided
from ..symbolic.clashes import take_effect
from ..symbolic.context import AnalysisContext, Fault, distances, readings
from ..symbolic.drift import end_points
from ..symbolic.events import TriggeringEvent
from ..symbolic.runs import EntryPath, SymbolicRun, touches
from ..symbolic.state import same
from ..symbolic.twins import has_two_twins
from ..symbolic.witnesses import WitnessBuilder, entities

#: The most runs in one lap of a loop.
LONGEST_CYCLE = 6
#: The most laps that a cycle is run for, if it neither ends nor repeats.
MOST_LAPS = 5
#: The most chains that are tried from one start. A cycle of n runs counts as n * n.
MOST_CHAINS = 300

type KeySets = frozenset[frozenset[str]]


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each set of automations that has no smaller loop in it."""
    faults: list[Fault] = []
    done: set[TriggerPath] = set()
    for path in analysis.paths:
        if analysis.followers(path.start) and analysis.leaders[path.start]:
            distances_back = distances(
                [path],
                lambda start: [
                    w for w in analysis.leaders[start] if w.start not in done
                ],
                LONGEST_CYCLE - 1,
            )
            keys = {near.rule.key for near in distances_back}
            known = frozenset(
                members for members in _certain(faults) if members <= keys
            )
            faults += analysis.once(
                _search, path, frozenset(distances_back.items()), known
            )
        done.add(path.start)
    for fault in faults:
        members = {*fault.finding.automations}
        if not any(smaller < members for smaller in _certain(faults)):
            yield fault


def _certain(faults: Sequence[Fault]) -> Iterator[frozenset[str]]:
    findings = (fault.finding for fault in faults)
    return (frozenset(f.automations) for f in findings if f.shown_by_default)


def _search(
    analysis: AnalysisContext,
    path: EntryPath,
    distances_back: Iterable[tuple[EntryPath, int]],
    known: KeySets,
) -> list[Fault]:
    search = _LoopSearch(analysis, path, dict(distances_back), known)
    with analysis.attempt(f"whether {named(path.rule)} is in a loop", path.rule):
        search.extend([], path, analysis.event(path), TRUE)
        for lead in _leads(analysis, path):
            if not search.faults:
                search.follow(lead)
    return search.faults


def _leads(analysis: AnalysisContext, path: EntryPath) -> Iterator[SymbolicRun]:
    """Yield runs from an automation's other triggers that may fire and undo this one.

    The next run then finds another state than an outside event would leave it.
    """
    sources = analysis.sources(path.start)
    for other in analysis.paths_of[path.rule] if path.trigger.is_prompt else ():
        if other is not path and path in analysis.followers(other.start):
            run = SymbolicRun(other, analysis.event(other))
            if sum(touches(effect.step, sources) for effect in run.effects) > 1:
                yield run


def _onset(
    analysis: AnalysisContext, run: SymbolicRun, start: TriggerPath
) -> TriggeringEvent:
    return run.causes(start, analysis.sources(start), run.latest)


class _LoopSearch:
    """A search for the cycles through one start that avoid starts already searched."""

    def __init__(
        self,
        analysis: AnalysisContext,
        path: EntryPath,
        distances_back: dict[EntryPath, int],
        known: KeySets,
    ) -> None:
        self.faults: list[Fault] = []
        self._analysis, self._path = analysis, path
        #: The paths that may lead back to the first, with their distances from it.
        self._distances_back = distances_back
        #: The sets of automations that earlier searches found to be loops.
        self._known = known
        self._tried = 0

    def follow(self, lead: SymbolicRun) -> None:
        """Try the first path as a cycle of its own, which a run leads into."""
        if frozenset({lead.rule.key}) not in self._known and (
            fault := _Cycle(self._analysis, [self._path], lead).fault()
        ):
            self.faults.append(fault)

    def extend(
        self,
        runs: list[SymbolicRun],
        path: EntryPath,
        cause: TriggeringEvent,
        given: Formula,
    ) -> None:
        analysis = self._analysis
        onward = [
            follower
            for follower in analysis.followers(path.start)
            if len(runs) + self._distances_back.get(follower, LONGEST_CYCLE)
            < LONGEST_CYCLE
            and not analysis.are_exclusive(follower.rule, path.rule)
            and (
                follower.start is self._path.start
                or not has_two_twins(
                    analysis, follower, [*(r.path for r in runs), path]
                )
            )
        ]
        for hop in _hops(path, [s for f in onward for s in analysis.sources(f.start)]):
            members = {run.rule.key for run in runs} | {path.rule.key}
            loops = (*self._known, *_certain(self.faults))
            if any(known <= members for known in loops) or any(
                (run.path.start, run.path.through) == (hop.start, hop.through)
                for run in runs
            ):
                continue
            run = SymbolicRun(hop, cause, runs[-1].state if runs else cause.after)
            for follower in onward:
                onset = _onset(analysis, run, follower.start)
                claim = all_of([given, run.starts, onset.fires(follower.trigger)])
                self._count(claim is not FALSE)
                if analysis.solver.satisfiable(claim):
                    if follower.start is self._path.start:
                        self._close([*(earlier.path for earlier in runs), hop])
                    self.extend([*runs, run], follower, onset, claim)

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


def _is_reminder(analysis: AnalysisContext, hops: Sequence[EntryPath]) -> bool:
    """Return whether an automation fires its own event, slowly, so as to repeat."""
    first, *others = hops
    by_event = not any(map(is_entity, analysis.sources(first.start)))
    is_slow = _waiting(first.start.steps[: first.through]) >= 60
    return by_event and not others and is_slow


def _hops(path: EntryPath, sources: Sequence[str]) -> Iterator[EntryPath]:
    """Yield a path for each stretch between waits in which it may fire a trigger."""
    through, found = 0, -1
    for index, step in enumerate(path.start.steps):
        if isinstance(step, Wait):
            through = index + 1
        elif through > found and touches(step, sources):
            found = through
            yield replace(path, through=through)


class _Cycle:
    """A candidate loop, run lap after lap to find out whether it ever ends."""

    def __init__(
        self,
        analysis: AnalysisContext,
        hops: Sequence[EntryPath],
        lead: SymbolicRun | None = None,
    ) -> None:
        """The first lap follows `lead`, or else an outside event."""
        self._analysis, self._hops = analysis, hops
        wanted = {
            f for h in hops for r in readings(h.start) for f in analysis.fields(r)
        }
        #: What the cycle both sets and reads. Nothing else can make laps differ.
        self._memory = [field for field in _written(analysis, hops) if field in wanted]
        self._cause = analysis.event(hops[0])
        self._runs: list[SymbolicRun] = []
        # A loop that never ends goes on once what it dims or counts is at its limit.
        writes = (
            w
            for h in hops
            for f in self._memory
            for w in analysis.writes[h.start].get(f, ())
        )
        self._at_rest = end_points(writes, analysis.home.domain)
        self._state = self._cause.after
        self._leads = [lead] if lead else []
        if lead:
            self._cause, self._state = _onset(analysis, lead, hops[0].start), lead.state

    def fault(self) -> Fault | None:
        analysis, hops = self._analysis, self._hops
        best = None
        for claim in self._endless():
            lap = [*self._leads, *self._runs[: len(hops)]]
            happens = all_of([claim, take_effect(lap, self._memory)])
            question = Question(analysis, "loop", lap, happens)
            if question.model and question.model.certain:
                best = question
                break
            best = best or (question if question.model else None)
        if not (verdict := best and judge(best)):
            return None
        verdict = validate(analysis, "loop", lap, verdict)
        described = [*self._leads, *self._runs][: max(len(hops), 2)]
        return _fault(analysis, hops, described, verdict, lap)

    def _endless(self) -> Iterator[Formula]:
        """Yield claims of ever more laps, each of which means that it never ends."""
        solver = self._analysis.solver
        claim = all_of([*(lead.starts for lead in self._leads), self._lap()])
        earlier = [self._snapshot()]
        for _ in range(1, MOST_LAPS):
            previous, claim = claim, all_of([claim, self._lap()])
            if not solver.satisfiable(claim):
                return
            now = self._snapshot()
            repeats = (all_of(map(same, then, now, strict=True)) for then in earlier)
            yield all_of([claim, any_of(repeats)])
            earlier.append(now)
        if not solver.satisfiable(previous, negate(claim)):
            yield claim

    def _lap(self) -> Formula:
        """Run every hop once more. Return whether each does start the next."""
        analysis, hops = self._analysis, self._hops
        needs = []
        self._state = self._state.set(self._at_rest)
        for index, hop in enumerate(hops):
            follower = hops[(index + 1) % len(hops)].start
            hold = follower.trigger.hold or 0
            run = SymbolicRun(hop, self._cause, self._state, patience=hold)
            self._runs.append(run)
            self._cause = _onset(analysis, run, follower)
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
            elapsed += other.trigger.hold or 0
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


def _written(analysis: AnalysisContext, hops: Sequence[EntryPath]) -> list[Field]:
    return [*{field: None for hop in hops for field in analysis.writes[hop.start]}]


def _fault(
    analysis: AnalysisContext,
    hops: Sequence[EntryPath],
    described: Sequence[SymbolicRun],
    verdict: Verdict,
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
    builder = WitnessBuilder(
        analysis.home, verdict.model, described, fields, [verdict.claim]
    )
    summary = (
        f"Once {described[0].path.trigger.description}, {who} {verb} for ever"
        f"{f', changing {what} each time' if what else ''}."
    )
    ending = f"that starts {named(rules[0])} again, and so on"
    finding = builder.finding("loop", (rule.key for rule in rules), summary, ending)
    return Fault(verdict.on(finding), tuple(lap), builder.commands, cause="loop")


def _waiting(steps: Sequence[Step]) -> float:
    lengths = (step.seconds for step in steps if isinstance(step, Wait))
    return sum(math.inf if seconds is None else seconds for seconds in lengths)
