"""Finds automations, and branches of them, that can never run."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

from ...logic.formula import TRUE, Const, Field, Formula, Opaque
from ...logic.policy import Location
from .. import rules
from ..dead_causes import DeadCause, after_switching_off, attempt_of, cause_of, deletion
from ..iteration import reachable
from ..report.dead_parts import DeadPart, about_parts
from ..report.findings import Finding
from ..report.wording import listed, named, sentence
from ..symbolic import timing
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.events import outside
from ..symbolic.runs import EntryPath, EnvironmentModel, SymbolicRun
from ..symbolic.state import State, is_about
from ..symbolic.witnesses import entities
from ..unknown_names import with_unknown_id, with_unknown_state

#: A state in which no entity is derived, since a group may lag behind its members.
_ANYTHING = State(lambda _: None)

_SECOND_WRITE = "it may, if another automation at once changes what it looks at"


class _UnpredictableEnvironment(EnvironmentModel):
    """An environment in which waits may change anything and devices may not obey."""

    def wait(
        self, run: SymbolicRun, index: int, wait: rules.Wait, guard: Formula
    ) -> State:
        del wait
        return run.state.forget(f"{run.label} {index}", _can_change, guard)

    def command(
        self, run: SymbolicRun, command: rules.Command, guard: Formula, label: str
    ) -> State:
        if not command.modelled:
            return run.state.forget(label, _can_change, guard)
        devices = {w.entity for w in command.writes if not rules.is_helper(w.entity)}
        return run.state.forget(
            label,
            lambda leaf: isinstance(leaf, Opaque) or is_about(leaf, devices),
            guard,
        )


class _InterleavedEnvironment(_UnpredictableEnvironment):
    """An unpredictable environment in which other rules also run between steps."""

    def __init__(self, analysis: AnalysisContext) -> None:
        self._analysis = analysis

    def command(
        self, run: SymbolicRun, command: rules.Command, guard: Formula, label: str
    ) -> State:
        may_change = timing.interruptions(self._analysis, run, command).__contains__
        state = super().command(run, command, guard, label)
        return state.forget(label, may_change, guard)


def _can_change(leaf: Formula) -> bool:
    """Return whether a reading can change: an event's data cannot."""
    return not isinstance(leaf, Field) or rules.is_entity(rules.element_of(leaf))


@dataclass(frozen=True, slots=True)
class _DeadBranch:
    """An automation or branch that can never run."""

    what: str
    location: Location | None
    #: Finds the cause, which is worth doing only for what is reported.
    explain: Callable[[], DeadCause]
    tests: tuple[Formula, ...] = ()
    #: None for a whole automation.
    branch: rules.Branch | None = None

    def is_at(self, other: _DeadBranch) -> bool:
        return (self.what, self.location) == (other.what, other.location)


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for all of an automation's dead parts, and one for the doubtful."""
    return (fault for rule in analysis.focus for fault in analysis.once(_of_rule, rule))


def _of_rule(analysis: AnalysisContext, rule: rules.Rule) -> list[Fault]:
    faults = []
    with analysis.attempt(f"whether all of {named(rule)} can run", rule):
        dead = [
            _DeadBranch(
                f"a second automation with the id '{rule.key}'",
                location,
                partial(
                    DeadCause,
                    why=f"Home Assistant keeps only the first, {named(rule)}",
                    advice="Give it an id of its own, or delete it.",
                ),
            )
            for location in rule.duplicates
        ]
        apparent = (
            [*_ReachabilityCheck(analysis, rule).dead_branches()] if rule.starts else []
        )
        dead += _surely_dead(analysis, rule, apparent)
        if dead:
            faults.append(_fault(rule, dead))
        if doubtful := [branch for branch in apparent if branch not in dead]:
            fault = _fault(rule, doubtful)
            faults.append(replace(fault, finding=fault.finding.doubted(_SECOND_WRITE)))
    return faults


def _surely_dead(
    analysis: AnalysisContext, rule: rules.Rule, dead: list[_DeadBranch]
) -> list[_DeadBranch]:
    """Return what is dead even if other automations at once change what it reads."""
    for check in _looser_checks(analysis, rule) if dead else ():
        still = [
            *check.dead_branches({d.branch.path if d.branch else None for d in dead})
        ]
        dead = [
            branch
            for branch in dead
            if any(s.what == named(rule) or s.is_at(branch) for s in still)
        ]
        if not dead:
            break
    return dead


def _looser_checks(
    analysis: AnalysisContext, rule: rules.Rule
) -> Iterator[_ReachabilityCheck]:
    yield _ReachabilityCheck(
        analysis, rule, environment=_InterleavedEnvironment(analysis)
    )
    sources = [source for start in rule.starts for source in start.trigger.sources]
    for field in map(rules.reading, dict.fromkeys(filter(rules.is_entity, sources))):
        writes = timing.second_writes(analysis, field, rule)
        for value in dict.fromkeys(write.value for write in writes):
            anew = (
                value if isinstance(value, Const) else rules.Pinned("set again", field)
            )
            yield _ReachabilityCheck(analysis, rule, {field: anew})


def _fault(rule: rules.Rule, dead: Sequence[_DeadBranch]) -> Fault:
    causes = [each.explain() for each in dead]
    parts = tuple(
        DeadPart(
            line=sentence(f"{each.what} can never run: {cause.why}"),
            advice=cause.advice,
            locations=(*cause.locations, each.location),
            blamed=tuple(clause.origin for clause in cause.clauses) or cause.locations,
        )
        for each, cause in zip(dead, causes, strict=True)
    )
    finding = Finding(
        kind="dead_rule",
        summary="",
        automations=(rule.key,),
        entities=entities(rules.fields_read(*(t for d in dead for t in d.tests))),
        locations=(rule.location,) if rule.location else (),
    )
    deletions = [deletion(d.branch) if d.branch else () for d in dead]
    best = (c.correction or cut for c, cut in zip(causes, deletions, strict=True))
    return Fault(
        about_parts(finding, parts),
        remedies=tuple(
            dict.fromkeys(tuple(chain(*each)) for each in (best, deletions))
        ),
        parts=parts,
    )


class _ReachabilityCheck:
    """A search for a run that reaches each branch of one rule."""

    def __init__(
        self,
        analysis: AnalysisContext,
        rule: rules.Rule,
        since: Mapping[Field, Formula] | None = None,
        *,
        environment: EnvironmentModel | None = None,
    ) -> None:
        """`since` is what has been set between a trigger and the start of a run."""
        self._analysis, self._rule, self._since = analysis, rule, since or {}
        self._starts = (*rule.starts, *rule.other_starts)
        self._environment = environment or _UnpredictableEnvironment()

    def dead_branches(
        self, among: Collection[str | None] | None = None
    ) -> Iterator[_DeadBranch]:
        """Yield what is dead: of all the branches, or of those with some paths."""
        solver, rule = self._analysis.solver, self._rule
        steps = (step for start in self._starts for step in start.steps)
        branches = [step for step in steps if isinstance(step, rules.Branch)]
        wanted = {
            b.path
            for b in branches
            if not b.optional and (not among or b.path in among)
        }
        parents = {b.path: [b.parent] for b in branches if b.parent}
        needed = {*reachable(wanted, lambda path: parents.get(path, ()))}
        runs, alive = [], set[str | None]()
        for start in self._starts:
            if None in alive and wanted <= alive:
                return
            run = self._run(start, needed - alive)
            if not solver.satisfiable(run.starts):
                continue
            runs.append(run)
            alive.add(None)
            for effect in run.effects:
                if (
                    isinstance(step := effect.step, rules.Branch)
                    and step.path in needed
                    and step.path not in alive
                    and step.parent in alive
                    and solver.satisfiable(run.starts, effect.guard)
                ):
                    alive.add(step.path)
        if not runs and not rule.parked:
            yield self._dead_automation()
        tries: dict[str, list[tuple[SymbolicRun, rules.Branch]]] = {}
        for run in runs:
            for step in run.path.start.steps:
                if isinstance(step, rules.Branch) and step.path in wanted - alive:
                    tries.setdefault(step.path, []).append((run, step))
        for each in tries.values():
            if any(b.optional for _, b in each) or each[0][1].parent not in alive:
                continue
            if branch := self._dead_branch(each):
                yield branch

    def _run(
        self, start: rules.TriggerPath, branches: Collection[str | None] = ()
    ) -> SymbolicRun:
        """Return a run as far as the last of some branches."""
        cause = outside(_ANYTHING, start.trigger.sources, [start.trigger])
        state = cause.after.set(self._since) if self._since else None
        bare = SymbolicRun(
            EntryPath(self._rule, replace(start, steps=())), cause, state
        )
        ends = (
            index + 1
            for index, step in enumerate(start.steps)
            if isinstance(step, rules.Branch) and step.path in branches
        )
        if not (end := max(ends, default=0)):
            return bare
        waits = any(isinstance(step, rules.Wait) for step in start.steps)
        if self._rule.mode == "queued" and waits:
            # It may have to wait its turn, after its conditions have passed.
            cause = replace(cause, happens=bare.starts)
            start = replace(start, condition=TRUE, clauses=())
            state = bare.first.forget("turn", _can_change)
        entry = EntryPath(self._rule, start, through=end, end=end)
        return SymbolicRun(entry, cause, state, environment=self._environment)

    def _dead_automation(self) -> _DeadBranch:
        rule, solver = self._rule, self._analysis.solver
        runs = [self._run(start) for start in rule.starts]
        if any(solver.satisfiable(run.fired) for run in runs):
            tests = tuple(start.condition for start in rule.starts)
            explain = partial(self._cause, [(run, None) for run in runs])
        else:
            tests = tuple(start.trigger.fires for start in rule.starts)
            explain = partial(self._cause_in_triggers, tests)
        return _DeadBranch(named(rule), rule.location, explain, tests)

    def _dead_branch(
        self, tries: list[tuple[SymbolicRun, rules.Branch]]
    ) -> _DeadBranch | None:
        solver, branch = self._analysis.solver, tries[0][1]
        if not any(solver.satisfiable(r.starts, r.value(b.approach)) for r, b in tries):
            return None  # What keeps runs from getting here is reported where it is.
        what = f"in {named(self._rule)}, {branch.description}"
        tests = tuple(step.test for _, step in tries)
        explain = partial(self._cause, tries)
        return _DeadBranch(what, branch.location, explain, tests, branch)

    def _cause_in_triggers(self, tests: Sequence[Formula]) -> DeadCause:
        triggers = [start.trigger for start in self._rule.starts]
        when = listed((trigger.description for trigger in triggers), "or")
        cause = DeadCause(
            why=f"it waits until {when}, which cannot happen",
            advice="Correct the trigger, or delete the automation.",
            locations=tuple(trigger.location for trigger in triggers),
        )
        return with_unknown_state(cause, tests, self._analysis.home)

    def _cause(
        self, tries: Sequence[tuple[SymbolicRun, rules.Branch | None]]
    ) -> DeadCause:
        branch = tries[0][1]
        if branch and branch.obstacle:
            return after_switching_off(branch)
        attempts = [attempt_of(run, step) for run, step in tries]
        cause = cause_of(self._analysis.solver, attempts, branch)
        asked = branch.trigger_ids if branch else self._rule.trigger_ids
        cause = with_unknown_id(cause, asked, self._rule)
        tests = [clause.test for clause in cause.clauses]
        return with_unknown_state(cause, tests, self._analysis.home)
