"""Runs a rule on a symbolic state, following all of its branches at once."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from ...logic import fields
from ...logic.build import (
    all_of,
    any_of,
    apply,
    compare,
    definitely,
    implies,
    known,
    negate,
)
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Field, Formula, IfElse, Opaque
from ...logic.polarity import conjuncts
from ..iteration import group_by
from ..rules import (
    BEFORE,
    FIRED,
    PARENT,
    REVISION,
    STARTED,
    USER,
    Command,
    Pinned,
    Rule,
    Signal,
    Step,
    TimeMark,
    Trigger,
    TriggerPath,
    Wait,
    Write,
    element_of,
    is_entity,
    payload,
    reading,
)
from .events import TriggeringEvent, held
from .state import NOW, Author, State, differs, either, is_about

#: Actions of these domains may set an entity of any other.
_GENERAL = ("homeassistant", "scene", "script", "automation", "python_script", "")
#: The context of what a run sets, by whether its trigger came with one.
_CONTEXTS: dict[bool, dict[str, Formula]] = {
    False: {USER: UNKNOWN, PARENT: UNKNOWN},
    True: {USER: UNKNOWN, PARENT: Const("(its trigger)")},
}
_SENSED = ("sensor", "binary_sensor", "person", "device_tracker", "sun", "weather")


@dataclass(frozen=True, slots=True, eq=False)
class EntryPath:
    """A route through a rule: from one trigger, and as far as one of its waits."""

    rule: Rule
    start: TriggerPath
    #: The run continues through the waits before this step index. Later ones end it.
    through: int = 0
    #: The index of the first step that is left out, if the rest are of no interest.
    end: int | None = None

    @property
    def trigger(self) -> Trigger:
        """The trigger that it starts from."""
        return self.start.trigger

    def on_any_event(self) -> EntryPath:
        """Return this with a trigger that every event fires."""
        trigger = replace(self.trigger, fires=TRUE)
        return replace(self, start=replace(self.start, trigger=trigger))


@dataclass(frozen=True, slots=True, eq=False)
class Effect:
    """The record of one step of a symbolic run, with the states before and after."""

    step: Step
    index: int
    label: str
    #: Whether the step was taken.
    guard: Formula
    before: State
    after: State


class EnvironmentModel:
    """The assumptions about how the home behaves during a run.

    In this default, devices obey and nothing else changes.
    """

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        """Return the state after a wait."""
        del index
        return run.state.later(wait.seconds or 0, guard) if wait.is_delay else run.state

    def command(
        self, run: SymbolicRun, command: Command, guard: Formula, label: str
    ) -> State:
        """Return the state after a command, whose writes have been made."""
        if command.modelled:
            return run.state
        domain = command.action.partition(".")[0]

        def in_reach(field: Field) -> bool:
            own = element_of(field).partition(".")[0]
            general = domain in _GENERAL and own not in _SENSED
            return is_entity(element_of(field)) and (general or own == domain)

        def update(leaf: Formula, old: Formula) -> Formula:
            if isinstance(leaf, Field) and leaf.name != REVISION and in_reach(leaf):
                result = Opaque("value", f"{{# {label} #}}", ("of",), (leaf,))
                return either(guard, result, old)
            return old

        return run.state.then(update)


DEFAULT_ENVIRONMENT = EnvironmentModel()


class _RunHistory:
    """The states at a run's named moments, in which pinned readings are evaluated.

    It is separate from the run to avoid a reference cycle.
    """

    def __init__(self, cause: TriggeringEvent, started: State, label: str) -> None:
        self.moments = {BEFORE: cause.before, FIRED: cause.after, STARTED: started}
        self._label = label
        self._recalled: dict[tuple[str, Formula], Formula] = {}

    def recall(self, moment: str, leaf: Formula) -> Formula:
        if (value := self._recalled.get((moment, leaf))) is not None:
            return value
        if (state := self.moments.get(moment)) is None:
            return Pinned(f"{self._label} {moment}", leaf)
        value = self._recalled[moment, leaf] = state.value(leaf, self.recall)
        return value


class SymbolicRun:
    """One symbolic execution of a rule, after a triggering event.

    Unless it is `optional`, its results assume that `starts` is true. Past
    `path.through`, it continues through waits of up to `patience` seconds in total.
    """

    def __init__(
        self,
        path: EntryPath,
        cause: TriggeringEvent,
        state: State | None = None,
        *,
        environment: EnvironmentModel = DEFAULT_ENVIRONMENT,
        patience: float = 0,
        optional: bool = False,
    ) -> None:
        self.path, self.cause, self.rule = path, cause, path.rule
        self.state = self.first = state or cause.after
        self.label = f"{self.rule.key} {self.state.depth}"
        self.effects: list[Effect] = []
        #: Whether it has stopped at a wait, and not at its end.
        self.paused: Formula = FALSE
        self._environment, self._patience = environment, patience
        self._elapsed: Formula = Const(0)
        self._pauses: list[frozenset[Formula]] = []
        past = _RunHistory(cause, self.state, self.label)
        self._moments, self._recall = past.moments, past.recall
        #: Gives the value of a formula whose readings are all pinned, as guards' are.
        self.value = self.state.evaluator(self._recall)

        self.fired = cause.fires(path.trigger)
        self.starts = all_of([self.fired, self.value(path.start.condition)])
        self._given = self.starts if optional else TRUE
        if self.starts is not FALSE:
            ran = reading(self.rule.entity_id, fields.ATTRIBUTE + "last_triggered")
            now = either(self._given, self.state.read(NOW), self.state.read(ran))
            self.state = self.state.set({ran: now})
            for index, step in enumerate(path.start.steps[: path.end]):
                self._execute(index, step)

    @property
    def completes(self) -> Formula:
        """Whether every wait that it continues through does end."""
        return all_of(
            implies(effect.guard, self.value(effect.step.until))
            for effect in self.effects
            if isinstance(effect.step, Wait)
        )

    @property
    def latest(self) -> list[Effect]:
        """Its effects from `path.through` onwards."""
        return [effect for effect in self.effects if effect.index >= self.path.through]

    @property
    def is_free(self) -> Formula:
        """Whether its automation can start again at once."""
        return negate(self.paused) if self.rule.mode in ("single", "queued") else TRUE

    def writers(self, field: Field) -> list[tuple[Effect, Write]]:
        """Return the commands that may set a field."""
        return [
            (effect, write)
            for effect in self.effects
            if isinstance(effect.step, Command)
            for write in effect.step.writes
            if write.target is field
        ]

    def wrote(
        self, field: Field, state: State | None = None, *, lately: bool = False
    ) -> Formula:
        """Return whether a field has the value that this gave it, now or in a state.

        With `lately`, only its `latest` effects count.
        """
        first = self.path.through if lately else 0
        labels = tuple(e.label for e, _ in self.writers(field) if e.index >= first)
        if not labels:
            return FALSE
        return _is_among((state or self.state).read(Author(field)), Const(labels))

    def causes(
        self, start: TriggerPath, sources: Collection[str], among: Iterable[Effect]
    ) -> TriggeringEvent:
        """Return, as an event, the last of some effects to fire a start's trigger."""
        trigger, merged = start.trigger, TriggeringEvent(self.state, self.state, FALSE)
        for effect in among:
            if not touches(effect.step, sources):
                continue
            cause = TriggeringEvent(effect.before, effect.after, effect.guard)
            if (fired := cause.fires(trigger)) is FALSE:
                continue
            if merged.happens is not FALSE:
                cause = TriggeringEvent(
                    cause.before.or_else(fired, merged.before),
                    cause.after.or_else(fired, merged.after),
                    any_of([fired, merged.fires(trigger)]),
                )
            merged = cause
        if trigger.hold == 0 or merged.happens is FALSE:
            return merged
        # It fires only if what it waits for is still so when this run has done.
        still = held(self.state, sources, trigger.hold, self.label)
        return TriggeringEvent(merged.before, still, merged.fires(trigger))

    def _execute(self, index: int, step: Step) -> None:
        if isinstance(step, TimeMark):
            self._moments[step.name] = self.state
            return
        guard = self.value(step.guard)
        if guard is FALSE or any(p.issubset(conjuncts(guard)) for p in self._pauses):
            return
        reached, guard = guard, all_of([self._given, guard, negate(self.paused)])
        before, label = self.state, f"{self.label} {index}"
        match step:
            case Command():
                self.state = self._written(step, guard, label)
                self.state = self._environment.command(self, step, guard, label)
            case Signal(source=source, data=data):
                sent = {payload(source, key): self._now(v) for key, v in data.items()}
                self.state = before.then(
                    lambda leaf, old: UNKNOWN if is_about(leaf, [source]) else old
                ).set(sent)
            case Wait():
                if (passes := self._passes(index, step, guard)) is FALSE:
                    self._pauses.append(frozenset(conjuncts(reached)) - {TRUE})
                self.paused = any_of([self.paused, all_of([reached, negate(passes)])])
                if (guard := all_of([guard, passes])) is FALSE:
                    return
                self.state = self._environment.wait(self, index, step, guard)
        self.effects.append(Effect(step, index, label, guard, before, self.state))

    def _now(self, formula: Formula) -> Formula:
        return self.state.value(formula, self._recall)

    def _passes(self, index: int, wait: Wait, guard: Formula) -> Formula:
        if index < self.path.through or self._patience == math.inf:
            return TRUE
        if wait.seconds is None or wait.seconds > self._patience:
            return FALSE
        elapsed = apply("+", self._elapsed, Const(wait.seconds))
        self._elapsed = either(guard, elapsed, self._elapsed)
        return compare("<=", elapsed, Const(self._patience))

    def _written(self, command: Command, guard: Formula, label: str) -> State:
        if not command.writes:
            return self.state
        before, value_of = self.state, self.state.evaluator(self._recall)
        by_entity = group_by(command.writes, lambda write: write.entity)

        def outcome(write: Write) -> tuple[Formula, Formula]:
            value = value_of(write.value)
            valid = known(value) if write.field == fields.RAW_STATE else TRUE
            return all_of([guard, definitely(value_of(write.when)), valid]), value

        def changes(write: Write) -> Formula:
            when, value = outcome(write)
            return all_of([when, differs(before.read(write.target), value)])

        def update(leaf: Formula, old: Formula) -> Formula:
            field = leaf.field if isinstance(leaf, Author) else leaf
            if not isinstance(field, Field):
                return old
            writes = by_entity.get(element_of(field), ())
            if field.name == REVISION:
                return either(any_of(map(changes, writes)), Const(label), old)
            for write in writes:
                if write.field == field.name:
                    when, value = outcome(write)
                    old = either(when, value if leaf is field else Const(label), old)
            return old

        sources = self.path.trigger.sources
        led = any(is_entity(s) or s.startswith("event:") for s in sources)
        return before.changed(update, by_entity, label, _CONTEXTS[led])


@lru_cache(maxsize=4096)
def _is_among(author: Formula, labels: Formula) -> Formula:
    """Return a test without labels in it, so that similar rules share solver work."""
    if not isinstance(author, IfElse):
        return compare("in", author, labels)
    sides = (_is_among(side, labels) for side in (author.then, author.otherwise))
    return either(author.test, *sides)


def touches(step: Step, sources: Collection[str]) -> bool:
    """Return whether a step may be an event at one of some sources."""
    if isinstance(step, Command):
        return any(write.entity in sources for write in step.writes)
    return isinstance(step, Signal) and step.source in sources
