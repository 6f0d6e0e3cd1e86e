"""Finds writes that trigger a chain of automations which at once replaces them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...logic.build import all_of, any_of
from ...logic.formula import FALSE, TRUE, Const, Field, Formula
from ..interleaving import validate
from ..interleaving.observations import LONGEST_CHAIN
from ..ordinary.question import Question, Verdict
from ..ordinary.table import judge
from ..report.findings import Finding
from ..report.wording import listed, named, subject, value_of
from ..rules import Branch, Command, Rule, element_of, is_helper, reading
from ..solver import Undecided
from ..symbolic.clashes import disputed, is_step, replaces, take_effect
from ..symbolic.context import AnalysisContext, Fault, commands, distances
from ..symbolic.runs import EntryPath, SymbolicRun, touches
from ..symbolic.twins import has_two_twins
from ..symbolic.witnesses import WitnessBuilder

#: The most chains that are tried from one command.
MOST_CHAINS = 300


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each chain that has no shorter one inside it."""
    faults = [
        fault for rule in analysis.rules for fault in analysis.once(_of_rule, rule)
    ]
    shown = [finding for finding in analysis.found("loop") if finding.is_told]
    for fault in sorted(faults, key=lambda f: (len(f.runs), f.finding.automations)):
        if not any(_covers(other, fault.finding) for other in shown):
            yield fault
            shown += [fault.finding] if fault.finding.shown_by_default else []


def _of_rule(analysis: AnalysisContext, rule: Rule) -> list[Fault]:
    approaches: dict[Command, list[EntryPath]] = {}
    for path in analysis.paths_of[rule]:
        for through, command in commands(path.start):
            if analysis.triggered_by(command):
                approaches.setdefault(command, []).append(
                    replace(path, through=through)
                )
    faults: list[Fault] = []
    for command, paths in approaches.items():
        with analysis.attempt(f"whether anything overrides {named(rule)}", rule):
            faults += _OverrideSearch(analysis, command, paths).faults()
    return faults


def _covers(one: Finding, other: Finding) -> bool:
    """Return whether one chain is inside another, or is long and has its ending.

    A loop covers every chain among its automations.
    """
    mine, theirs = one.automations, other.automations
    if one.kind == "loop":
        return {*theirs} <= {*mine}
    inside = mine[0] == theirs[0] and {*mine} < {*theirs}
    same_ending = len(mine) > 2 and mine[-1] == theirs[-1]
    return (inside or same_ending) and {*one.entities} >= {*other.entities}


@dataclass(frozen=True, slots=True)
class _Chain:
    """A sequence of runs in which each triggers the next."""

    runs: tuple[SymbolicRun, ...]
    #: Whether they all take place.
    happens: Formula


class _OverrideSearch:
    """A search from one command, along triggers, for rules that replace its writes."""

    def __init__(
        self, analysis: AnalysisContext, command: Command, paths: Sequence[EntryPath]
    ) -> None:
        self._analysis, self._command, self._paths = analysis, command, paths
        self._tried = 0
        downstream = distances(
            _at_once(analysis.triggered_by(command)),
            lambda start: _at_once(analysis.followers(start)),
            LONGEST_CHAIN - 1,
        )
        self._rivals = {
            other: fields
            for other in analysis.writing(w.target for w in command.writes)
            if other in downstream
            and (fields := _at_stake(analysis, paths[0], command, other))
        }
        #: The paths that may lead to a rival, with their distances from it.
        self._useful = distances(
            self._rivals,
            lambda start: [
                path for path in analysis.leaders[start] if path in downstream
            ],
            LONGEST_CHAIN - 1,
        )

    def faults(self) -> Iterator[Fault]:
        path = self._paths[0]
        rules = (each.rule for each in (path, *self._useful))
        if not self._rivals or self._analysis.focus.keys().isdisjoint(rules):
            return
        if len(self._paths) > 1:
            # With no trigger in particular, so that a chain is ruled out once for all.
            path = path.on_any_event()
        for candidate in self._continuations(self._begin(path)):
            for each in self._paths:
                chain = self._begin(each)
                for run in candidate.runs[1:]:
                    chain = self._extend(chain, run.path)
                if fault := self._fault(chain):
                    yield fault
                    if fault.finding.shown_by_default:
                        break

    def _begin(self, path: EntryPath) -> _Chain:
        run = SymbolicRun(path, self._analysis.event(path))
        return _Chain((run,), run.starts)

    def _extend(self, chain: _Chain, path: EntryPath) -> _Chain:
        runs, last = chain.runs, chain.runs[-1]
        among = [e for e in last.effects if runs[1:] or e.step is self._command]
        cause = last.causes(path.start, self._analysis.sources(path.start), among)
        run = SymbolicRun(path, cause, last.state)
        free = [earlier.is_free for earlier in runs if earlier.rule is path.rule]
        return _Chain((*runs, run), all_of([chain.happens, run.starts, *free]))

    def _continuations(self, chain: _Chain) -> Iterator[_Chain]:
        """Yield the shortest continuations of a chain that can end in an override."""
        analysis, runs = self._analysis, chain.runs
        start = runs[-1].path.start
        for path in (
            analysis.followers(start)
            if runs[1:]
            else analysis.triggered_by(self._command)
        ):
            if (
                len(runs) + self._useful.get(path, LONGEST_CHAIN) > LONGEST_CHAIN
                or any(path is run.path for run in runs[1:])
                or has_two_twins(analysis, path, [run.path for run in runs[1:]])
                or any(analysis.are_exclusive(path.rule, run.rule) for run in runs)
                or (longer := self._extend(chain, path)).happens is FALSE
            ):
                continue
            self._tried += 1
            if self._tried > MOST_CHAINS:
                raise Undecided
            clash = any_of(self._clashes(longer).values())
            if analysis.solver.satisfiable(longer.happens, clash):
                yield longer
            elif analysis.followers(path.start) and analysis.solver.satisfiable(
                longer.happens
            ):
                yield from self._continuations(longer)

    def _clashes(self, chain: _Chain) -> dict[Field, Formula]:
        first, last = chain.runs[0], chain.runs[-1]
        fields = self._rivals.get(last.path, ())
        return replaces(
            last, first, [f for f in fields if not _is_button(self._analysis, f, last)]
        )

    def _fault(self, chain: _Chain) -> Fault | None:
        analysis, runs, clashes = self._analysis, chain.runs, self._clashes(chain)
        heard = (
            reading(s) for run in runs[1:] for s in analysis.sources(run.path.start)
        )
        happens = all_of([chain.happens, take_effect(runs, [*clashes, *heard])])
        if not clashes or not (
            verdict := judge(Question(analysis, "override", runs, happens, clashes))
        ):
            return None
        return _fault(analysis, runs, validate(analysis, "override", runs, verdict))


def _at_stake(
    analysis: AnalysisContext, path: EntryPath, command: Command, other: EntryPath
) -> list[Field]:
    """Return the fields a command sets and a path may replace, unless reported."""
    reported = {
        entity
        for finding in analysis.found_with((other.rule.key, ("loop", "race")))
        if finding.is_told
        and (finding.kind == "loop" or path.rule.key in finding.automations)
        and (finding.kind == "loop" or path.rule is not other.rule)
        for entity in finding.entities
    }
    targets = {write.target for write in command.writes if not write.incidental}
    return [
        field
        for field in disputed(analysis, path.start, other.start)
        if field in targets
        and element_of(field) not in reported
        and not all(map(is_step, analysis.writes[other.start][field]))
    ]


def _is_button(analysis: AnalysisContext, field: Field, run: SymbolicRun) -> bool:
    """Return whether a run resets the helper that started it, as a push button.

    One that does nothing else, and only under some condition, is a veto. One that
    brings a number back into range is a limit.
    """
    entity, start = element_of(field), run.path.start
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
    analysis: AnalysisContext, runs: Sequence[SymbolicRun], verdict: Verdict
) -> Fault:
    (first, *between, last), model, lost = runs, verdict.model, verdict.fields
    mine, theirs = (
        value_of(lost[0], model.value(r.state.read(lost[0]))) for r in (first, last)
    )
    what = subject(analysis.home, lost[0])
    names = [named(run.rule) for run in between]
    names += ["itself again" if last.rule is first.rule else named(last.rule)]
    builder = WitnessBuilder(analysis.home, model, runs, lost, [verdict.claim])
    summary = (
        f"{named(first.rule)} sets {what} to {mine}, but that sets off "
        f"{listed(names, 'and then')}, which at once sets it to {theirs}."
    )
    ending = f"{what} ends up as {theirs}, and not {mine}"
    keys = dict.fromkeys(run.rule.key for run in runs)
    finding = builder.finding("override", keys, summary, ending)
    return Fault(verdict.on(finding), tuple(runs), builder.commands, cause=last.rule)


def _at_once(paths: Iterable[EntryPath]) -> list[EntryPath]:
    """Return the paths that start at once, except responses to a broken policy."""
    return [p for p in paths if p.trigger.hold == 0 and not p.trigger.breach_of]
