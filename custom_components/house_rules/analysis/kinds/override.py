"""An automation's write sets off a chain that at once replaces it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ...logic.build import all_of, any_of
from ...logic.formula import FALSE, TRUE, Const, Field, Formula
from ..interleaving import LONGEST_CHAIN, FaultClaim, ObservedFault, bear_out
from ..report.findings import Finding
from ..report.wording import listed, named, spelt, subject
from ..rules import Branch, Command, Rule, element_of, is_helper
from ..solver import Model, Undecided
from ..symbolic import doubts
from ..symbolic.clashes import disputed, is_step, replaces
from ..symbolic.context import AnalysisContext, Fault, commands, distances
from ..symbolic.runs import EntryPath, SymbolicRun, touches
from ..symbolic.witnesses import WitnessBuilder, entities

#: The chains that are tried from one command.
MOST_CHAINS = 300


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each chain that has no shorter one inside it."""
    faults = [
        fault for rule in analysis.rules for fault in analysis.once(_of_rule, rule)
    ]
    shown: list[Finding] = []
    for fault in sorted(faults, key=lambda f: (len(f.runs), f.finding.automations)):
        if not any(_covers(other, fault.finding) for other in shown):
            yield fault
            shown += [fault.finding] if fault.finding.shown_by_default else []


def _of_rule(analysis: AnalysisContext, rule: Rule) -> list[Fault]:
    approaches: dict[Command, list[EntryPath]] = {}
    for way in analysis.ways_of[rule]:
        for through, command in commands(way.start):
            if analysis.set_off(command):
                approaches.setdefault(command, []).append(replace(way, through=through))
    faults: list[Fault] = []
    for command, ways in approaches.items():
        with analysis.attempt(f"whether anything overrides {named(rule)}", rule):
            faults += _OverrideSearch(analysis, command, ways).faults()
    return faults


def _covers(one: Finding, other: Finding) -> bool:
    """Return whether one chain is inside another, or is a long one with its ending."""
    mine, theirs = one.automations, other.automations
    inside = mine[0] == theirs[0] and {*mine} < {*theirs}
    same_ending = len(mine) > 2 and mine[-1] == theirs[-1]
    return (inside or same_ending) and {*one.entities} >= {*other.entities}


@dataclass(frozen=True, slots=True)
class _Chain:
    runs: tuple[SymbolicRun, ...]
    #: Whether they all take place.
    happens: Formula


class _OverrideSearch:
    """Follows what one command sets off, towards the rules that set what it sets."""

    def __init__(
        self, analysis: AnalysisContext, command: Command, ways: Sequence[EntryPath]
    ) -> None:
        self._analysis, self._command, self._ways = analysis, command, ways
        self._tried = 0
        downstream = distances(
            _at_once(analysis.set_off(command)),
            lambda start: _at_once(analysis.followers(start)),
            LONGEST_CHAIN - 1,
        )
        self._rivals = {
            other: fields
            for other in analysis.writing(w.target for w in command.writes)
            if other in downstream
            and (fields := _at_stake(analysis, ways[0], command, other))
        }
        #: The ways that may lead to a rival, with how far off it is.
        self._useful = distances(
            self._rivals,
            lambda start: [way for way in analysis.leaders[start] if way in downstream],
            LONGEST_CHAIN - 1,
        )

    def faults(self) -> Iterator[Fault]:
        way = self._ways[0]
        cast = (each.rule for each in (way, *self._useful))
        if not self._rivals or self._analysis.focus.keys().isdisjoint(cast):
            return
        if len(self._ways) > 1:
            # With no trigger in particular, so that a chain is ruled out once for all.
            trigger = replace(way.start.trigger, fires=TRUE)
            way = replace(way, start=replace(way.start, trigger=trigger))
        for lead in self._leads(self._begin(way)):
            for each in self._ways:
                chain = self._begin(each)
                for run in lead.runs[1:]:
                    chain = self._extend(chain, run.way)
                if fault := self._fault(chain):
                    yield fault
                    if fault.finding.shown_by_default:
                        break

    def _begin(self, way: EntryPath) -> _Chain:
        run = SymbolicRun(way, self._analysis.event(way))
        return _Chain((run,), run.starts)

    def _extend(self, chain: _Chain, way: EntryPath) -> _Chain:
        runs, last = chain.runs, chain.runs[-1]
        among = [e for e in last.effects if runs[1:] or e.step is self._command]
        cause = last.causes(way.start, self._analysis.sources(way.start), among)
        run = SymbolicRun(way, cause, last.state)
        free = [earlier.is_free for earlier in runs if earlier.rule is way.rule]
        return _Chain((*runs, run), all_of([chain.happens, run.starts, *free]))

    def _leads(self, chain: _Chain) -> Iterator[_Chain]:
        """Yield the shortest continuations of a chain that can end in an override."""
        analysis, runs = self._analysis, chain.runs
        start = runs[-1].way.start
        for way in (
            analysis.followers(start) if runs[1:] else analysis.set_off(self._command)
        ):
            if (
                len(runs) + self._useful.get(way, LONGEST_CHAIN) > LONGEST_CHAIN
                or any(way is run.way for run in runs[1:])
                or any(analysis.take_turns(way.rule, run.rule) for run in runs)
                or (longer := self._extend(chain, way)).happens is FALSE
            ):
                continue
            self._tried += 1
            if self._tried > MOST_CHAINS:
                raise Undecided
            clash = any_of(self._clashes(longer).values())
            if analysis.solver.satisfiable(longer.happens, clash):
                yield longer
            elif analysis.followers(way.start) and analysis.solver.satisfiable(
                longer.happens
            ):
                yield from self._leads(longer)

    def _clashes(self, chain: _Chain) -> dict[Field, Formula]:
        first, last = chain.runs[0], chain.runs[-1]
        fields = self._rivals.get(last.way, ())
        return replaces(
            last, first, [f for f in fields if not _is_button(self._analysis, f, last)]
        )

    def _fault(self, chain: _Chain) -> Fault | None:
        analysis, runs, clashes = self._analysis, chain.runs, self._clashes(chain)
        first, *_, last = runs
        claim = all_of([chain.happens, any_of(clashes.values())])
        if not (model := analysis.solver.solve(claim)):
            return None

        def lost_in(model: Model) -> list[Field]:
            return [f for f, clash in clashes.items() if model.value(clash)] or [
                *clashes
            ]

        lost = lost_in(model)
        story = WitnessBuilder(analysis.home, model, runs, lost, [claim])
        harmless = [
            doubts.of_clash(analysis, f, first.way.start, last.way.start) for f in lost
        ]
        doubt = harmless[0] if all(harmless) else doubts.of_override(story, runs)
        shown = bear_out(
            analysis, "override", runs, FaultClaim(claim, model, doubt), clashes
        )
        lost = lost_in(shown.model)
        values = [run.state.read(lost[0]) for run in (first, last)]
        return _fault(analysis, runs, shown, lost, values)


def sighted(analysis: AnalysisContext, seen: ObservedFault) -> Fault | None:
    """Return an override that a rehearsal has come upon, unless meant or known."""
    first, second, *_ = runs = seen.runs
    command, last = second.cue.step, runs[-1]
    assert isinstance(command, Command)
    if (
        seen.field not in _at_stake(analysis, first.way, command, last.way)
        or _is_button(analysis, seen.field, last)
        or any(run.way.start.trigger.breach_of for run in runs[1:])
        or any(analysis.take_turns(a.rule, b.rule) for a, b in combinations(runs, 2))
    ):
        return None
    shown = seen.outcome(analysis.solver)
    fault = _fault(analysis, runs, shown, [seen.field], seen.values, seen.lineage)
    known = analysis.found_with((last.rule.key, ("override",)))
    return None if any(_covers(other, fault.finding) for other in known) else fault


def _at_stake(
    analysis: AnalysisContext, way: EntryPath, command: Command, other: EntryPath
) -> list[Field]:
    """Return what a command sets and another way may replace, less what is reported."""
    reported = {
        entity
        for finding in analysis.found_with((other.rule.key, ("loop", "race")))
        if finding.shown_by_default
        and (finding.kind == "loop" or way.rule.key in finding.automations)
        and (finding.kind == "loop" or way.rule is not other.rule)
        for entity in finding.entities
    }
    targets = {write.target for write in command.writes if not write.incidental}
    return [
        field
        for field in disputed(analysis, way.start, other.start)
        if field in targets
        and element_of(field) not in reported
        and not all(map(is_step, analysis.writes[other.start][field]))
    ]


def _is_button(analysis: AnalysisContext, field: Field, run: SymbolicRun) -> bool:
    """Return whether a run resets the helper that started it, as a push button.

    One that does nothing else, and only under some condition, is a veto. One that
    brings a number back into range is a limit.
    """
    entity, start = element_of(field), run.way.start
    if not is_helper(entity) or entity not in analysis.sources(start):
        return False
    if analysis.home.domain(field).numeric:
        return run.state.read(field) in (Const("0.0"), Const("0"))
    does_more = any(
        not isinstance(effect.step, Branch) and not touches(effect.step, [entity])
        for effect in run.effects
    )
    return does_more or (start.condition is TRUE and run.wrote(field) is TRUE)


def _fault(
    analysis: AnalysisContext,
    runs: Sequence[SymbolicRun],
    shown: FaultClaim,
    lost: Sequence[Field],
    values: Sequence[Formula],
    prelude: Sequence[SymbolicRun] = (),
) -> Fault:
    first, *between, last = runs
    mine, theirs = (spelt(shown.model.value(value)) for value in values)
    what = subject(analysis.home, lost[0])
    names = [named(run.rule) for run in between]
    names += ["itself again" if last.rule is first.rule else named(last.rule)]
    story = WitnessBuilder(
        analysis.home, shown.model, [*prelude, *runs], lost, [shown.claim]
    )
    finding = Finding(
        kind="override",
        summary=(
            f"{named(first.rule)} sets {what} to {mine}, but that sets off "
            f"{listed(names, 'and then')}, which at once sets it to {theirs}."
        ),
        certainty=story.certainty,
        automations=tuple(dict.fromkeys(run.rule.key for run in runs)),
        entities=entities(lost),
        locations=story.locations(),
        witness=story.witness(f"{what} ends up as {theirs}, and not {mine}"),
    )
    return Fault(finding.doubted(shown.doubt), tuple(runs), story.commands)


def _at_once(ways: Iterable[EntryPath]) -> list[EntryPath]:
    """Leave out what answers a broken policy, too: undoing a write is its purpose."""
    triggers = ((way, way.start.trigger) for way in ways)
    return [way for way, t in triggers if t.hold == 0 and not t.breach_of]
