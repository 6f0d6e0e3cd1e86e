"""Decides whether some automations, run one after another, leave a policy broken."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from ...logic.build import all_of, any_of, definitely, negate
from ...logic.formula import FALSE, TRUE, Clock, Const, Field, Formula, Value, walk
from ...logic.functions import number
from ..report import wording
from ..report.findings import Finding, Kind, Witness, WitnessEvent
from ..rules import Command, Pinned, Wait
from ..solver import Model, Undecided
from .context import AnalysisContext, Fault
from .events import TriggeringEvent
from .grounding import Instance
from .hours import HOUR, Stretch, roughly_later
from .reactions import Reactions, after_other_rules
from .runs import EntryPath, EnvironmentModel, SymbolicRun
from .state import MOVING, TIME, Author, State, either, fields_in, is_about, same
from .suspects import may_start
from .witnesses import WitnessBuilder, entities

#: The most combinations of branches that are tried for one sequence of runs.
MOST_CHOICES = 24
#: The most other policies that a starting state is checked against.
MOST_NEIGHBOURS = 60
#: The most seconds after a run in which the clock's turning is still that run's doing.
LOOK_AHEAD = 12 * HOUR


class _StableEnvironment(EnvironmentModel):
    """An environment in which a wait changes only what the run reads afterwards."""

    def __init__(self, analysis: AnalysisContext, *, steady: bool = False) -> None:
        """With `steady`, not even that changes if the run has set it."""
        self._analysis, self._steady = analysis, steady

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        """Return the state after a wait."""
        rest = run.path.start.steps[index + 1 :]
        guards = (step.guard for step in rest)
        changing: set[Formula] = {*self._analysis.reread(rest, wait.until, *guards)}
        state = super().wait(run, index, wait, guard)
        if index >= run.path.through:  # It comes after the breach.
            state = (
                roughly_later(run.state, wait.seconds or 0, guard)
                if wait.is_delay
                else state
            )
        elif wait.seconds is None or not wait.is_delay:
            changing |= MOVING
        if self._steady:
            changing -= {*filter(run.writers, self._analysis.writes[run.path.start])}
        return state.forget(f"{run.label} {index}", changing.__contains__, guard)


@dataclass(frozen=True, slots=True)
class Proof:
    """Evidence that runs break a policy through only what they wrote or checked."""

    model: Model
    #: A minimal set of written fields that breaks the policy.
    written: tuple[Field, ...]


class Breach:
    """The claim that a sequence of runs, all needed, breaks a policy instance."""

    def __init__(
        self,
        analysis: AnalysisContext,
        instance: Instance,
        paths: Sequence[EntryPath],
        *,
        steady: bool = False,
        chained: bool = False,
        until: Formula | None = None,
    ) -> None:
        """With `chained`, a run starts the next one wherever `may_start` allows.

        With `until`, the policy is broken only once the clock shows that time of day.
        """
        self._analysis, self._instance, self._chained = analysis, instance, chained
        self._fields = analysis.fields(instance.unsafe)
        self._environment = _StableEnvironment(analysis, steady=steady)
        self.runs: list[SymbolicRun] = []
        for path in paths:
            self.runs.append(self._next(path, paths))
        self.end = self.runs[-1].state
        now = self.end.read(TIME)
        #: The hours between the last run and the breach, if there are any.
        self.lapse = until and Stretch.between(now, self.end.value(until), LOOK_AHEAD)
        #: The hours in which it could still be put right.
        self.grace = (self.lapse or Stretch.of(now, 0)).extended(instance.tolerance)
        self._reactions = cache(
            partial(
                Reactions,
                analysis,
                self.runs[-1],
                self._fields,
                environment=self._environment,
                policy=instance.policy.id,
                stretch=self.grace,
            )
        )
        self._starts = all_of(
            all_of([r.starts, _is_not_restarted(r)]) for r in self.runs
        )
        self._ending = all_of(
            [
                self._starts,
                self.is_broken(self.end),
                negate(definitely(self.end.value(instance.unsafe))) if until else TRUE,
                *map(self._matters, self.runs),
                self._held_before(self.runs[-1]),
            ]
        )
        self._claim = all_of([self._starts, _holds(analysis, instance), self._ending])

    def _next(self, path: EntryPath, paths: Sequence[EntryPath]) -> SymbolicRun:
        analysis = self._analysis
        if not self.runs:
            return SymbolicRun(
                path, analysis.event(path), environment=self._environment
            )
        last, sources = self.runs[-1], analysis.sources(path.start)
        rules, trigger = [each.rule for each in paths], path.trigger
        if self._chained and may_start(analysis, self._instance, last.path, path):
            onset = last.causes(path.start, sources, last.latest)
            after = onset.after if trigger.hold else last.state
            cause = TriggeringEvent(onset.before, after, onset.fires(trigger))
            state = after_other_rules(analysis, path, cause, self._fields, rules)
            return SymbolicRun(path, cause, state, environment=self._environment)
        cause = analysis.event(path, last.state)
        state = after_other_rules(analysis, path, cause, self._fields, rules)
        # Its entity may have changed back meanwhile: one event may start several runs.
        before = cause.before.forget(
            f"before {cause.label}", lambda leaf: is_about(leaf, sources)
        )
        return SymbolicRun(
            path, replace(cause, before=before), state, environment=self._environment
        )

    def is_broken(self, state: State) -> Formula:
        """Return whether a state breaks the policy, if only time passes after it."""
        unsafe = self._instance.unsafe
        if not self.lapse:
            return state.set({TIME: self.grace.start}).value(unsafe)
        is_near = Stretch.of(self.lapse.start, LOOK_AHEAD).includes(self.lapse.end)
        then = all_of([is_near, self.lapse.at_end(state).value(unsafe)])
        return any_of([state.set({TIME: self.lapse.start}).value(unsafe), then])

    def _matters(self, run: SymbolicRun) -> Formula:
        """Return whether the policy could hold without a run's writes."""
        wrote = {field: run.wrote(field, self.end) for field in self._fields}
        otherwise = self.end.set(
            {
                field: either(
                    test, Pinned(f"without {run.label}", field), self.end.read(field)
                )
                for field, test in wrote.items()
            }
        )
        kept = negate(self.is_broken(otherwise))
        lately = (run.wrote(field, self.end, lately=True) for field in self._fields)
        return all_of([any_of(lately), kept])

    def _held_before(self, run: SymbolicRun) -> Formula:
        """Return whether the policy still holds before a mindful run's writes."""
        if not (run.rule.checks_policies and run.latest):
            return TRUE
        return negate(definitely(run.latest[0].before.value(self._instance.unsafe)))

    def still_broken(self, seconds: float) -> Formula:
        """Return whether no automation puts things right within some time."""
        after = self._reactions(seconds)
        at_last = self.grace.at_end(self.end).value(self._instance.unsafe)
        return all_of([after.completes, after.throughout(self.is_broken), at_last])

    def put_right(self) -> Formula:
        """Return whether another automation puts things right, in the end."""
        after = self._reactions(math.inf)
        kept = negate(self.is_broken(after.state))
        return all_of([kept, any_of(map(after.wrote, self._fields))])

    def is_conceivable(self) -> bool:
        """Return whether this can happen from any state, even a broken one."""
        return self._analysis.solver.satisfiable(self._ending)

    def model(self, *more: Formula) -> Model | None:
        """Return a model of this claim, from a state in which all policies hold."""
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
        """Return a proof that needs no unchecked fact, and is certain if possible."""
        if self._claim is FALSE:
            return None
        seconds = self.grace.seconds
        lasting = [self.still_broken(seconds)] if seconds else []
        for model, writers in self._last_writer_choices(lasting):
            if written := self._explain(model, writers):
                return Proof(model, written)
        return None

    def _last_writer_choices(
        self, given: list[Formula]
    ) -> Iterator[tuple[Model, Formula]]:
        """Yield a model for each choice of which commands set the fields last."""
        for _ in range(MOST_CHOICES):
            if not (model := self.model(*given)):
                return
            authors = (self.end.read(Author(field)) for field in self._fields)
            writers = all_of(same(a, Const(model.value(a))) for a in authors)
            yield model, writers
            given = [*given, negate(writers)]
        raise Undecided

    def _explain(self, model: Model, writers: Formula) -> tuple[Field, ...]:
        """Return the writes that break the policy, given the triggers and conditions.

        They are an unsat core. There are none if some other fact is needed as well.
        """
        written = [field for run in self.runs for field in self.written(model, run)]
        # Forget what other rules wrote too: the proof may not assume that either.
        touched = [f for f in self._fields if model.value(self.end.read(Author(f)))]
        blank = self.end.forget("blank", touched.__contains__)
        facts = [
            all_of(same(state.read(field), value) for state in (blank, self.end))
            for field in written
            for value in [Const(model.value(self.end.read(field)))]
        ]
        kept = negate(self.is_broken(blank))
        core = self._analysis.solver.core(all_of([self._starts, writers, kept]), facts)
        return tuple(written[index] for index in core or ())

    def written(self, model: Model, run: SymbolicRun) -> dict[Field, Value]:
        """Return the policy's fields that a run was the last to set, with values."""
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
        broken = self._analysis.root.value(self._instance.unsafe)
        leaves = (node for node in walk(broken) if isinstance(node, Field | Clock))
        then = self.lapse.at_end(self.end) if self.lapse else self.end
        end = Model({x: model.value(then.read(x)) for x in leaves}, certain=True)
        written = {field for run in self.runs for field in self.written(model, run)}
        return {x: end.value(x) for x in end.reasons([broken]) if x not in written}

    def witness_builder(self, model: Model) -> WitnessBuilder:
        """Return a witness builder for these runs under a model."""
        return WitnessBuilder(
            self._analysis.home, model, self.runs, self._fields, [self._claim]
        )

    def fault(self, kind: Kind, model: Model, summary: str) -> Fault:
        """Return this as a finding."""
        builder, policy = self.witness_builder(model), self._instance.policy
        written = [field for run in self.runs for field in self.written(model, run)]
        finding = Finding(
            kind=kind,
            summary=summary,
            certainty=builder.certainty,
            automations=tuple(run.rule.key for run in self.runs),
            policies=(policy.id,),
            entities=entities([*written, *self.circumstances(model)]),
            locations=builder.locations(policy),
            witness=self._witness(builder, model),
            severity=policy.severity,
        )
        return Fault(finding, tuple(self.runs), builder.commands)

    def _witness(self, builder: WitnessBuilder, model: Model) -> Witness:
        policy, tolerance = self._instance.policy, self._instance.tolerance
        broken = (
            f"broken {wording.duration(tolerance)} later" if tolerance else "now broken"
        )
        witness = builder.witness(f"the policy {wording.named(policy)} is {broken}")
        if not self.lapse or (time := number(model.value(self.lapse.end))) is None:
            return witness
        text = f"Time passes until {wording.clock_time(time - 1)}."
        wait = WitnessEvent(type="wait", text=text, clock={"time": time})
        *story, ending = witness.lines
        return replace(
            witness, events=(*witness.events, wait), lines=(*story, text, ending)
        )


def _is_not_restarted(run: SymbolicRun) -> Formula:
    """Return whether a run gets through its waits without being restarted."""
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
    return negate(definitely(analysis.root.value(instance.unsafe)))
