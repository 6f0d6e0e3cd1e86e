"""Whether some automations, run one after another, leave a policy broken."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from ...logic.build import all_of, any_of, definitely, negate
from ...logic.formula import FALSE, TRUE, Clock, Const, Field, Formula, Value, walk
from ..report import wording
from ..report.findings import Finding, Kind
from ..rules import Command, Pinned, TimeMark, Wait, Write
from ..solver import Model, Undecided
from .context import AnalysisContext, Fault, commands
from .events import TriggeringEvent
from .grounding import Instance
from .reactions import Aftermath, bystanders
from .runs import EntryPath, EnvironmentModel, SymbolicRun
from .state import MOVING, Author, State, either, fields_in, is_about, same
from .witnesses import WitnessBuilder, entities

#: The combinations of branches that are tried for one sequence of runs.
MOST_PATHS = 24
#: The other policies that a starting state is checked against.
MOST_NEIGHBOURS = 60


class Persistent(EnvironmentModel):
    """During a wait, only what the run looks at afterwards may change."""

    def __init__(self, analysis: AnalysisContext, *, steady: bool = False) -> None:
        """With `steady`, not even that changes if the run has set it."""
        self._analysis, self._steady = analysis, steady

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        """Return the state after a wait."""
        rest = run.way.start.steps[index + 1 :]
        moments = {step.name for step in rest if isinstance(step, TimeMark)}
        changing: set[Formula] = {
            field
            for node in walk(wait.until, *(step.guard for step in rest))
            if isinstance(node, Pinned) and node.moment in moments
            for field in self._analysis.fields(node.reading)
        }
        if wait.seconds is None or not wait.is_delay:
            changing |= MOVING
        state = super().wait(run, index, wait, guard)
        if self._steady:
            changing -= {
                field
                for field in self._analysis.writes[run.way.start]
                if run.writers(field)
            }
        return state.forget(f"{run.label} {index}", changing.__contains__, guard)


def culprits(
    analysis: AnalysisContext, instance: Instance
) -> dict[EntryPath, frozenset[Field]]:
    """Return the ways that may help to break a policy, each with what it may set."""
    found: dict[EntryPath, frozenset[Field]] = {}
    fields = analysis.fields(instance.broken)
    for way in analysis.writing(fields):
        writes = analysis.writes[way.start]
        harmful = {
            write
            for field in fields
            for write in writes.get(field, ())
            if is_harmful(analysis, instance, write)
        }
        targets = frozenset(write.target for write in harmful)
        stages = (t for t, step in commands(way.start) if harmful & {*step.writes})
        found |= {
            replace(way, through=simulation): targets
            for simulation in dict.fromkeys(stages)
        }
    return found


def hands_on(
    analysis: AnalysisContext, instance: Instance, one: EntryPath, other: EntryPath
) -> bool:
    """Return whether a way may start another by setting one of a policy's facts."""
    facts = analysis.writes[one.start].keys() & analysis.fields(instance.broken)
    sources = analysis.sources(other.start)
    return any(is_about(field, sources) for field in facts) and any(
        way.start is other.start for way in analysis.followers(one.start)
    )


def is_harmful(analysis: AnalysisContext, instance: Instance, write: Write) -> bool:
    """Return whether a write's value can break a policy that another would keep."""
    if not isinstance(write.value, Const):
        return True
    written = analysis.root.set({write.target: write.value}).value(instance.broken)
    return analysis.solver.satisfiable(
        written, negate(analysis.root.value(instance.broken))
    )


@dataclass(frozen=True, slots=True)
class Proof:
    """A way to break a policy that rests only on what the runs wrote or checked."""

    model: Model
    #: The fewest written fields that it takes.
    written: tuple[Field, ...]


class Breach:
    """The claim that some runs break an instance of a policy, each playing a part."""

    def __init__(
        self,
        analysis: AnalysisContext,
        instance: Instance,
        ways: Sequence[EntryPath],
        *,
        steady: bool = False,
        chained: bool = False,
    ) -> None:
        """With `chained`, a run that `hands_on` to the next is what starts it."""
        self._analysis, self._instance, self._chained = analysis, instance, chained
        self._fields = analysis.fields(instance.broken)
        self._environment = Persistent(analysis, steady=steady)
        self.runs: list[SymbolicRun] = []
        for way in ways:
            self.runs.append(self._next(way, ways))
        self.end = self.runs[-1].state
        self._aftermath = cache(
            partial(
                Aftermath,
                analysis,
                self.runs[-1],
                self._fields,
                environment=self._environment,
                policy=instance.policy.id,
            )
        )
        self._starts = all_of(all_of([r.starts, _goes_on(r)]) for r in self.runs)
        self._broken = self.end.value(instance.broken)
        self._ending = all_of(
            [
                self._starts,
                self._broken,
                *map(self._matters, self.runs),
                self._is_its_doing(self.runs[-1]),
            ]
        )
        self._claim = all_of([self._starts, _holds(analysis, instance), self._ending])

    def _next(self, way: EntryPath, ways: Sequence[EntryPath]) -> SymbolicRun:
        analysis = self._analysis
        if not self.runs:
            return SymbolicRun(way, analysis.event(way), environment=self._environment)
        last, sources = self.runs[-1], analysis.sources(way.start)
        cast, trigger = [each.rule for each in ways], way.start.trigger
        if self._chained and hands_on(analysis, self._instance, last.way, way):
            onset = last.causes(way.start, sources, last.latest)
            after = onset.after if trigger.hold else last.state
            cause = TriggeringEvent(onset.before, after, onset.fires(trigger))
            state = bystanders(analysis, way, cause, self._fields, cast)
            return SymbolicRun(way, cause, state, environment=self._environment)
        cause = analysis.event(way, last.state)
        state = bystanders(analysis, way, cause, self._fields, cast)
        # Its entity may have come and gone: the same event may start several runs.
        before = cause.before.forget(
            f"before {cause.label}", lambda leaf: is_about(leaf, sources)
        )
        return SymbolicRun(
            way, replace(cause, before=before), state, environment=self._environment
        )

    def _matters(self, run: SymbolicRun) -> Formula:
        """Return whether the policy could hold, but for what a run has written."""
        wrote = {field: run.wrote(field, self.end) for field in self._fields}
        otherwise = self.end.set(
            {
                field: either(
                    test, Pinned(f"without {run.label}", field), self.end.read(field)
                )
                for field, test in wrote.items()
            }
        )
        kept = negate(otherwise.value(self._instance.broken))
        lately = (run.wrote(field, self.end, lately=True) for field in self._fields)
        return all_of([any_of(lately), kept])

    def _is_its_doing(self, run: SymbolicRun) -> Formula:
        """Return whether a run that minds the policies finds this one still kept."""
        if not (run.rule.is_mindful and run.latest):
            return TRUE
        return negate(definitely(run.latest[0].before.value(self._instance.broken)))

    def still_broken(self, seconds: float) -> Formula:
        """Return whether no automation puts things right within some time."""
        after = self._aftermath(seconds)
        return all_of([after.completes, after.state.value(self._instance.broken)])

    def mended(self) -> Formula:
        """Return whether another automation puts things right, in the end."""
        after = self._aftermath(math.inf)
        kept = negate(after.state.value(self._instance.broken))
        return all_of([kept, any_of(map(after.wrote, self._fields))])

    def is_conceivable(self) -> bool:
        """Return whether this can follow other runs, whatever they leave behind."""
        return self._analysis.solver.satisfiable(self._ending)

    def model(self, *more: Formula) -> Model | None:
        """Return a way for this to happen, from a state in which all policies hold."""
        analysis, formulas = self._analysis, [self._claim, *more]
        others = (
            o for f in fields_in(self._claim) for o in analysis.concerns.get(f, ())
        )
        neighbours = [*islice(dict.fromkeys(others), MOST_NEIGHBOURS)]
        while model := analysis.solver.solve(*formulas):
            tests = (_holds(analysis, neighbour) for neighbour in neighbours)
            failed = [t for t in tests if t not in formulas and model.value(t) is False]
            if not failed:
                break
            formulas += failed
        return model

    def proof(self) -> Proof | None:
        """Return how this happens with nothing left to chance: certainly, if so."""
        if self._claim is FALSE:
            return None
        delay = self._instance.policy.delay
        lasting = [self.still_broken(delay)] if delay else []
        for model, path in self._paths(lasting):
            if written := self._explain(model, path):
                return Proof(model, written)
        return None

    def _paths(self, given: list[Formula]) -> Iterator[tuple[Model, Formula]]:
        """Yield a model for each choice of which commands have the last word."""
        for _ in range(MOST_PATHS):
            if not (model := self.model(*given)):
                return
            authors = (self.end.read(Author(field)) for field in self._fields)
            path = all_of(same(a, Const(model.value(a))) for a in authors)
            yield model, path
            given = [*given, negate(path)]
        raise Undecided

    def _explain(self, model: Model, path: Formula) -> tuple[Field, ...]:
        """Return the writes that break the policy, given the triggers and conditions.

        They are an unsat core. There are none if it takes some other fact as well.
        """
        written = [field for run in self.runs for field in self.written(model, run)]
        # What a bystander has written is no more implied than what the runs have.
        touched = [f for f in self._fields if model.value(self.end.read(Author(f)))]
        blank = self.end.forget("blank", touched.__contains__)
        facts = [
            all_of(same(state.read(field), value) for state in (blank, self.end))
            for field in written
            for value in [Const(model.value(self.end.read(field)))]
        ]
        kept = negate(blank.value(self._instance.broken))
        core = self._analysis.solver.core(all_of([self._starts, path, kept]), facts)
        return tuple(written[index] for index in core or ())

    def written(self, model: Model, run: SymbolicRun) -> dict[Field, Value]:
        """Return the policy's fields on which a run has the last word."""
        return {
            field: model.value(self.end.read(field))
            for field in self._fields
            if model.value(run.wrote(field, self.end))
        }

    def activity(
        self, model: Model, run: SymbolicRun, fields: Sequence[Field] = ()
    ) -> str:
        """Return "sets Window to open", for some of the fields or for all."""
        written = self.written(model, run)
        shown = {f: value for f, value in written.items() if f in fields} or written
        return f"sets {wording.settings(self._analysis.home, shown)}"

    def circumstances(self, model: Model) -> dict[Formula, Value]:
        """Return the facts that break the policy, and that no run has written."""
        broken = self._analysis.root.value(self._instance.broken)
        leaves = (node for node in walk(broken) if isinstance(node, Field | Clock))
        end = Model({x: model.value(self.end.read(x)) for x in leaves}, certain=True)
        written = {field for run in self.runs for field in self.written(model, run)}
        return {x: end.value(x) for x in end.reasons([broken]) if x not in written}

    def story(self, model: Model) -> WitnessBuilder:
        """Return how this comes about."""
        return WitnessBuilder(
            self._analysis.home, model, self.runs, self._fields, [self._claim]
        )

    def fault(self, kind: Kind, model: Model, summary: str) -> Fault:
        """Return this as a finding."""
        story, policy = self.story(model), self._instance.policy
        written = [field for run in self.runs for field in self.written(model, run)]
        finding = Finding(
            kind=kind,
            summary=summary,
            certainty=story.certainty,
            automations=tuple(run.rule.key for run in self.runs),
            policies=(policy.id,),
            entities=entities([*written, *self.circumstances(model)]),
            locations=story.locations(policy),
            witness=story.witness(f"the policy {wording.named(policy)} is now broken"),
            severity=policy.severity,
        )
        return Fault(finding, tuple(self.runs), story.commands)


def _goes_on(run: SymbolicRun) -> Formula:
    """Return whether nothing that changes before its last wait ends restarts a run."""
    if run.rule.mode != "restart":
        return TRUE
    taken = [effect for effect in run.effects if isinstance(effect.step, Wait)]
    changes = (
        TriggeringEvent(e.before, e.after, all_of([e.guard, any_of(guards)]))
        for e in run.effects
        if isinstance(e.step, Command | Wait)
        and (guards := [wait.guard for wait in taken if wait.index >= e.index])
    )
    restarts = (
        SymbolicRun(EntryPath(run.rule, replace(start, steps=())), change)
        for change in changes
        for start in run.rule.starts
        if start.trigger.is_prompt
    )
    return negate(any_of(each.starts for each in restarts))


def _holds(analysis: AnalysisContext, instance: Instance) -> Formula:
    return negate(definitely(analysis.root.value(instance.broken)))
