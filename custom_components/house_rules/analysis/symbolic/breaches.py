"""Decides whether some automations, run one after another, leave a policy broken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice

from ...logic.build import all_of, any_of, definitely, negate
from ...logic.formula import TRUE, Clock, Const, Field, Formula, Value, walk
from ...logic.functions import number
from ..report import wording
from ..report.findings import Finding, Kind, Witness, WitnessEvent
from ..rules import Pinned
from ..solver import Model, Undecided
from .context import AnalysisContext, Fault
from .events import TriggeringEvent
from .grounding import Instance
from .hours import HOUR, Stretch, likely_sun
from .modes import mode_allows
from .onsets import is_sensed
from .reactions import Reactions, after_other_rules
from .runs import EntryPath, SymbolicRun
from .stable_environment import StableEnvironment
from .state import TIME, Author, State, either, fields_in, is_about, same
from .suspects import may_start
from .witnesses import WitnessBuilder, entities

#: The most combinations of branches that are tried for one sequence of runs.
MOST_CHOICES = 24
#: The most other policies that a starting state is checked against.
MOST_NEIGHBOURS = 60
#: The most seconds after a run in which the clock's turning is still that run's doing.
LOOK_AHEAD = 12 * HOUR


@dataclass(frozen=True, slots=True)
class Proof:
    """Evidence that runs break a policy through only what they wrote or checked."""

    #: Which commands are the last to set the policy's fields.
    writers: Formula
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
        self.analysis, self.instance, self._chained = analysis, instance, chained
        #: The fields that the policy reads.
        self.fields = analysis.fields(instance.unsafe)
        self.environment = StableEnvironment(analysis, steady=steady)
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
                instance,
                environment=self.environment,
                stretch=self.grace,
            )
        )
        self._starts = all_of(all_of([r.starts, mode_allows(r)]) for r in self.runs)
        self._ending = all_of(
            [
                self._starts,
                self.is_broken(self.end),
                negate(definitely(self.end.value(instance.unsafe))) if until else TRUE,
                *map(self._matters, self.runs),
                self._held_before(self.runs[-1]),
                analysis.root.value(instance.premise),
                negate(self.grace.passes_midnight)
                if instance.is_within_a_day
                else TRUE,
            ]
        )
        #: Whether it happens, from a state in which the policy holds.
        self.claim = all_of([self._starts, _holds(analysis, instance), self._ending])

    def _next(self, path: EntryPath, paths: Sequence[EntryPath]) -> SymbolicRun:
        analysis = self.analysis
        if not self.runs:
            return SymbolicRun(path, analysis.event(path), environment=self.environment)
        last, sources = self.runs[-1], analysis.sources(path.start)
        rules, trigger = [each.rule for each in paths], path.trigger
        if self._chained and may_start(analysis, self.instance, last.path, path):
            onset = last.causes(path.start, sources, last.latest)
            after = onset.after if trigger.hold else last.state
            cause = TriggeringEvent(onset.before, after, onset.fires(trigger))
            state = after_other_rules(analysis, path, cause, self.fields, rules)
            return SymbolicRun(path, cause, state, environment=self.environment)
        cause = analysis.event(path, last.state)
        state = after_other_rules(analysis, path, cause, self.fields, rules)
        # Its entity may have changed back meanwhile: one event may start several runs.
        before = cause.before.forget(
            f"before {cause.label}", lambda leaf: is_about(leaf, sources)
        )
        return SymbolicRun(
            path, replace(cause, before=before), state, environment=self.environment
        )

    def is_broken(self, state: State) -> Formula:
        """Return whether a state breaks the policy, if only time passes after it."""
        unsafe = self.instance.unsafe
        if not self.lapse:
            return state.set({TIME: self.grace.start}).value(unsafe)
        is_near = Stretch.of(self.lapse.start, LOOK_AHEAD).includes(self.lapse.end)
        then = all_of([is_near, self.lapse.at_end(state).value(unsafe)])
        return any_of([state.set({TIME: self.lapse.start}).value(unsafe), then])

    def _matters(self, run: SymbolicRun) -> Formula:
        """Return whether the policy could hold without a run's writes."""
        wrote = {field: run.wrote(field, self.end) for field in self.fields}
        otherwise = self.end.set(
            {
                field: either(
                    test, Pinned(f"without {run.label}", field), self.end.read(field)
                )
                for field, test in wrote.items()
            }
        )
        kept = negate(self.is_broken(otherwise))
        lately = (run.wrote(field, self.end, lately=True) for field in self.fields)
        return all_of([any_of(lately), kept])

    def _held_before(self, run: SymbolicRun) -> Formula:
        """Return whether the policy still holds before a mindful run's writes."""
        if not (run.rule.checks_policies and run.latest):
            return TRUE
        return negate(definitely(run.latest[0].before.value(self.instance.unsafe)))

    def still_broken(self, seconds: float) -> Formula:
        """Return whether no automation puts things right within some time."""
        after = self._reactions(seconds)
        at_last = self.grace.at_end(self.end).value(self.instance.unsafe)
        return all_of([after.completes, after.throughout(self.is_broken), at_last])

    def put_right(self, seconds: float) -> Formula:
        """Return whether an automation puts things right, if waits end in time."""
        after = self._reactions(seconds, hopeful=True)
        kept = negate(after.throughout(self.is_broken))
        return all_of([kept, any_of(map(after.wrote, self.fields))])

    @property
    def occurs(self) -> Formula:
        """Whether the runs break the policy, in terms of what can be observed."""
        holds = _holds(self.analysis, self.instance)
        wrote = any_of(map(self.runs[-1].wrote, self.fields))
        return all_of([self._starts, holds, wrote, self.is_broken(self.end)])

    def is_conceivable(self) -> bool:
        """Return whether this can happen from any state, even a broken one."""
        return self.analysis.solver.satisfiable(self._ending)

    def lawful(self, *more: Formula) -> Formula | None:
        """Return this claim and more, with other policies holding at first as well.

        It is None if that cannot be. Only policies that a model breaks are added, and
        none that is about sensors alone: to forbid smoke does not prevent it.
        """
        analysis, formulas = self.analysis, [self.claim, *more]
        others = (
            other
            for field in fields_in(self.claim)
            for other in analysis.concerns.get(field, ())
            if not all(map(is_sensed, analysis.fields(other.unsafe)))
        )
        neighbours = [*islice(dict.fromkeys(others), MOST_NEIGHBOURS)]
        while model := analysis.solver.solve(*formulas):
            tests = (_holds(analysis, neighbour) for neighbour in neighbours)
            failed = [t for t in tests if t not in formulas and model.value(t) is False]
            if not failed:
                return all_of(formulas)
            formulas += failed
        return None

    def proofs(self) -> Iterator[Proof]:
        """Yield a proof for each choice of commands that needs no unchecked fact."""
        for model, writers in self._last_writer_choices():
            if written := self._explain(model, writers):
                yield Proof(writers, written)

    def _last_writer_choices(self) -> Iterator[tuple[Model, Formula]]:
        """Yield a model for each choice of which commands set the fields last."""
        given = [self.claim]
        for _ in range(MOST_CHOICES):
            if not (model := self.analysis.solver.solve(*given)):
                return
            authors = (self.end.read(Author(field)) for field in self.fields)
            writers = all_of(same(a, Const(model.value(a))) for a in authors)
            yield model, writers
            given.append(negate(writers))
        raise Undecided

    def _explain(self, model: Model, writers: Formula) -> tuple[Field, ...]:
        """Return the writes that break the policy, given the triggers and conditions.

        They are an unsat core. There are none if some other fact is needed as well.
        """
        written = [field for run in self.runs for field in self.written(model, run)]
        # Forget what other rules wrote too: the proof may not assume that either.
        touched = [f for f in self.fields if model.value(self.end.read(Author(f)))]
        blank = self.end.forget("blank", touched.__contains__)
        facts = [
            all_of(same(state.read(field), value) for state in (blank, self.end))
            for field in written
            for value in [Const(model.value(self.end.read(field)))]
        ]
        kept = negate(self.is_broken(blank))
        sun = likely_sun(self.analysis.home) if self.lapse else TRUE
        given = all_of([self._starts, writers, sun, kept])
        core = self.analysis.solver.core(given, facts)
        return tuple(written[index] for index in core or ())

    def written(self, model: Model, run: SymbolicRun) -> dict[Field, Value]:
        """Return the policy's fields that a run was the last to set, with values."""
        return {
            field: model.value(self.end.read(field))
            for field in self.fields
            if model.value(run.wrote(field, self.end))
        }

    def activity(
        self, model: Model, run: SymbolicRun, fields: Sequence[Field] = ()
    ) -> str:
        """Return "sets Window to open", for some of the fields or for all."""
        written = self.written(model, run)
        shown = {f: value for f, value in written.items() if f in fields} or written
        return f"sets {wording.settings(self.analysis.home, shown)}"

    def circumstances(self, model: Model) -> dict[Formula, Value]:
        """Return the facts that break the policy, and that no run has written."""
        broken = self.analysis.root.value(self.instance.unsafe)
        leaves = (node for node in walk(broken) if isinstance(node, Field | Clock))
        then = self.lapse.at_end(self.end) if self.lapse else self.end
        end = Model({x: model.value(then.read(x)) for x in leaves}, certain=True)
        written = {field for run in self.runs for field in self.written(model, run)}
        return {x: end.value(x) for x in end.reasons([broken]) if x not in written}

    def fault(self, kind: Kind, model: Model, summary: str) -> Fault:
        """Return this as a finding, with the witness that a model gives."""
        home, policy = self.analysis.home, self.instance.policy
        builder = WitnessBuilder(home, model, self.runs, self.fields, [self.claim])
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
        return Fault(finding, tuple(self.runs), builder.commands, cause=policy.id)

    def _witness(self, builder: WitnessBuilder, model: Model) -> Witness:
        policy, tolerance = self.instance.policy, self.instance.tolerance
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


def _holds(analysis: AnalysisContext, instance: Instance) -> Formula:
    return negate(definitely(analysis.root.value(instance.unsafe)))
