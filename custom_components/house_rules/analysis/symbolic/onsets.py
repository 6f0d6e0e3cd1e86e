"""The ways in which a sensor or the clock breaks a policy, and what reacts to them."""

import math
from collections.abc import Iterator
from functools import cache, cached_property

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare, definitely, implies, negate
from ...logic.formula import FALSE, TRUE, Const, Field, Formula
from ..rules import (
    CLOCK,
    HELPERS,
    TRACKERS,
    Rule,
    StateChange,
    Trigger,
    TriggerPath,
    element_of,
    is_entity,
)
from .context import AnalysisContext, commands, distances, present_tests
from .events import TriggeringEvent, due, outside
from .grounding import Instance
from .hours import HOUR, Stretch, turning_points
from .reactions import LONGEST_CHAIN, Reactions, after_other_rules
from .runs import EntryPath, SymbolicRun
from .stable_environment import StableEnvironment
from .state import DAY, TIME, State, differs, fields_in, same
from .suspects import helpful_paths

#: How late an automation may be, and still count as meant for a policy.
NEARBY = 6 * HOUR
#: How long a device is taken to stay as a schedule has left it.
LOOK_BACK = 12 * HOUR

_SENSORS = ("binary_sensor", "device_tracker", "person", "sensor", "weather", "zone")
_MEASURED = (f"{fields.MEASUREMENT}temperature", f"{fields.MEASUREMENT}humidity")
#: The domains of what an automation can command.
DEVICES = (
    *("climate", "cover", "fan", "humidifier", "lawn_mower", "light", "lock"),
    *("media_player", "number", "remote", "select", "siren", "switch", "vacuum"),
    *("valve", "water_heater"),
)
#: The states of a device that is stuck, or on its way to another.
_UNSETTLED = (
    *("arming", "closing", "disarming", "jammed", "locking", "opening", "pending"),
    *("triggered", "unlocking"),
)
_MODES = (*HELPERS, "alarm_control_panel")

type Origin = Formula
"""A sensor's `Field`, or the time of day just after one that a policy names."""


def domain_of(field: Field) -> str:
    """Return the domain of a field's entity."""
    return element_of(field).partition(".")[0]


def is_sensed(field: Field) -> bool:
    """Return whether a field changes without anyone working a device."""
    return domain_of(field) in _SENSORS or field.name in _MEASURED


def origins(analysis: AnalysisContext, instance: Instance) -> list[Origin]:
    """Return a reading of each sensor of a policy, and its times of day."""
    sensed = filter(is_sensed, analysis.fields(instance.unsafe))
    by_entity: dict[str, Field] = {}
    for field in sorted(sensed, key=lambda each: each.name != fields.RAW_STATE):
        by_entity.setdefault(element_of(field), field)
    return [*by_entity.values(), *turning_points(analysis.root.value(instance.unsafe))]


def source_of(origin: Origin) -> str:
    """Return an origin as `rules.Trigger` names its sources."""
    return element_of(origin) if isinstance(origin, Field) else CLOCK


def controls(analysis: AnalysisContext, instance: Instance) -> list[Field]:
    """Return the fields of a policy that an automation could set to put it right.

    A mode such as "away" is one only if the policy asks for nothing else.
    """
    asked = analysis.fields(instance.fails)
    is_about_modes = all(domain_of(field) in _MODES for field in asked)
    return [
        field
        for field in analysis.fields(instance.unsafe)
        if field.name.startswith((fields.RAW_STATE, fields.ATTRIBUTE))
        and not is_sensed(field)
        and (domain_of(field) in DEVICES or (is_about_modes and field in asked))
    ]


def answering_paths(analysis: AnalysisContext, instance: Instance) -> list[EntryPath]:
    """Return the paths that may end a violation, themselves or by starting others."""
    writers = analysis.once(helpful_paths, instance)
    return [*distances(writers, analysis.leaders.__getitem__, LONGEST_CHAIN - 1)]


class Onset:
    """An outside event after which a policy instance is broken, and was not before."""

    def __init__(
        self, analysis: AnalysisContext, instance: Instance, origin: Origin
    ) -> None:
        self.analysis, self.instance, self.origin = analysis, instance, origin
        self.source = source_of(origin)
        self.fields = analysis.fields(instance.unsafe)
        self.controls = controls(analysis, instance)
        self.paths = analysis.once(answering_paths, instance)
        change = StateChange(origin) if isinstance(origin, Field) else None
        trigger = Trigger(id="", sources=(self.source,), change=change)
        start = TriggerPath(trigger, TRUE, ())
        path = EntryPath(Rule(key="", entity_id="", name="", starts=(start,)), start)
        cause = self._change(path) if change else self._tick(path)
        #: A run with no steps, which stands for the event.
        self.run = SymbolicRun(path, cause)
        self.before, self.after = cause.before, cause.after
        self._reactions = cache(self._react)
        #: Whether it happens.
        self.begins = all_of(
            [
                cause.happens,
                negate(definitely(self.before.value(instance.unsafe))),
                self.is_broken(self.after),
                self.before.value(instance.premise),
                *self._devices_stay(),
                *self._nobody_undid_an_answer(),
                *self._relays_are_ready(),
            ]
        )

    def _change(self, path: EntryPath) -> TriggeringEvent:
        return outside(self.analysis.root, [self.source], [path.trigger])

    def _tick(self, path: EntryPath) -> TriggeringEvent:
        """Return the clock's passing, if earlier schedules have changed nothing."""
        root = self.analysis.root
        earlier, before, after = (
            root.set({TIME: apply("%", apply("+", self.origin, shift), Const(DAY))})
            for shift in (Const(DAY - LOOK_BACK), Const(DAY - 2), Const(0))
        )
        scheduled = after_other_rules(
            self.analysis, path, TriggeringEvent(earlier, after), self.fields, ()
        )
        unchanged = all_of(same(scheduled.read(f), f) for f in self.fields)
        return TriggeringEvent(before, after, unchanged, "event 0", (CLOCK,))

    def _devices_stay(self) -> Iterator[Formula]:
        """Yield that the policy's entities are settled, and only a sensor changes."""
        for field in self.fields:
            old, new = self.before.read(field), self.after.read(field)
            if field.name == fields.RAW_STATE and is_entity(element_of(field)):
                yield all_of(map(is_available, (old, new)))
                if not is_sensed(field):
                    yield negate(definitely(compare("in", old, Const(_UNSETTLED))))
            if field.name.startswith((fields.RAW_STATE, fields.ATTRIBUTE)):
                yield TRUE if is_sensed(field) else same(old, new)

    def _nobody_undid_an_answer(self) -> Iterator[Formula]:
        """Yield that no automation has acted already, as at a stricter limit.

        One person's leaving is an exception, since the others go on using the home.
        """
        for path in self.analysis.once(helpful_paths, self.instance):
            sources = self.analysis.sources(path.start)
            is_another_person = self.source not in sources and all(
                source.startswith(TRACKERS) for source in (self.source, *sources)
            )
            if is_another_person or not all(map(is_entity, sources)):
                continue
            for _, command in commands(path.start):
                written = {w.target: w.value for w in command.writes}
                if written.keys().isdisjoint(self.controls):
                    continue
                tests = all_of(present_tests(path.start, [command]))
                if any(element_of(f) in sources for f in fields_in(tests)):
                    helps = negate(self.is_broken(self.after.set(written)))
                    acted = all_of([self.before.value(tests), helps])
                    yield negate(definitely(acted))

    def _relays_are_ready(self) -> Iterator[Formula]:
        """Yield that whatever passes the event on does not have its new value yet."""
        analysis = self.analysis
        heard = {s for path in self.paths for s in analysis.sources(path.start)}
        for path in self.paths:
            if self.source not in analysis.sources(path.start):
                continue
            run = SymbolicRun(path, self.run.cause, optional=True, patience=math.inf)
            for field in analysis.writes[path.start]:
                is_relay = element_of(field) in heard and field not in self.fields
                if is_relay and field.name == fields.RAW_STATE:
                    yield implies(
                        run.wrote(field), differs(field, run.state.read(field))
                    )

    def is_broken(self, state: State) -> Formula:
        """Return whether a state breaks the policy."""
        return state.set({TIME: self.after.read(TIME)}).value(self.instance.unsafe)

    @cached_property
    def can_be_put_right(self) -> Formula:
        """Whether some other values of the `controls` keep the policy."""
        other = self.after.forget("remedy", self.controls.__contains__)
        states = (other.read(f) for f in self.controls if f.name == fields.RAW_STATE)
        return all_of([negate(self.is_broken(other)), *map(is_available, states)])

    def _react(self, seconds: float, only: EntryPath | None) -> Reactions:
        return Reactions(
            self.analysis,
            self.run,
            self.instance,
            seconds,
            environment=StableEnvironment(self.analysis),
            stretch=Stretch.of(self.after.read(TIME), seconds),
            hopeful=True,
            only=only,
        )

    def has_sure_answer(self) -> bool:
        """Return whether one chain of paths keeps the policy, which is quick to see."""
        return any(
            not self.analysis.solver.satisfiable(self.begins, self._lasts(writer))
            for writer in self.analysis.once(helpful_paths, self.instance)
        )

    @cached_property
    def lasts(self) -> Formula:
        """Whether the policy stays broken for longer than it allows."""
        return self._lasts(None)

    def _lasts(self, only: EntryPath | None) -> Formula:
        grace = Stretch.of(self.after.read(TIME), self.instance.tolerance)
        after = self._reactions(grace.seconds, only)
        # Reactions follow a schedule only from a fixed time, so keep clear of the rest.
        times = [] if grace.is_fixed else [due(path.trigger) for path in self.paths]
        passes = (grace.includes(self.after.value(at)) for at in times if at)
        return all_of(
            [
                after.completes,
                after.throughout(self.is_broken),
                grace.at_end(self.after).value(self.instance.unsafe),
                implies(
                    Const(self.instance.is_within_a_day), negate(grace.passes_midnight)
                ),
                implies(Const(grace.seconds > 0), negate(any_of(passes))),
            ]
        )

    def answers(self, *given: Formula) -> list[EntryPath]:
        """Return a chain of paths that may put it right, if only late or sometimes."""
        analysis = self.analysis
        for writer in analysis.once(helpful_paths, self.instance):
            after = self._reactions(self.instance.tolerance + NEARBY, writer)
            if (wrote := any_of(map(after.wrote, self.controls))) is FALSE:
                continue
            kept = negate(after.throughout(self.is_broken))
            if model := analysis.solver.solve(self.begins, *given, kept, wrote):
                return [run.path for run in after.runs[1:] if model.value(run.starts)]
        return []


def is_available(state: Formula) -> Formula:
    """Return whether a state is neither `unavailable` nor `unknown`."""
    return negate(definitely(compare("in", state, Const(fields.NO_VALUE))))
