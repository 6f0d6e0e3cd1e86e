"""A change of one entity, and the run that it starts."""

from collections.abc import Iterable, Iterator

from ....logic import fields
from ....logic.build import all_of, compare, definitely, known, negate
from ....logic.formula import Const, Field, Formula
from ... import switching
from ...home_protocol import SUN
from ...iteration import index_by
from ...rules import (
    Command,
    Rule,
    Step,
    TriggerPath,
    element_of,
    fields_read,
    is_entity,
    is_helper,
    reading,
)
from ...symbolic.context import AnalysisContext, readings
from ...symbolic.overlaps import takes_any, whole_run
from ...symbolic.runs import EntryPath
from ...symbolic.state import State, fields_in

UNAVAILABLE = "unavailable"
#: Besides the `HELPERS`, the domains that no device or connection is behind.
_ALWAYS_THERE = (
    *("automation.", "input_button.", "input_datetime.", "person.", "scene."),
    *("schedule.", "script.", "zone.", SUN),
)


def can_drop_out(entity_id: str) -> bool:
    """Return whether an entity is unavailable now and then."""
    return not (is_helper(entity_id) or entity_id.startswith(_ALWAYS_THERE))


def watchers(analysis: AnalysisContext, rule: Rule) -> Iterator[tuple[str, EntryPath]]:
    """Yield the paths whose trigger watches one entity, each with that entity."""
    for path in analysis.paths_of[rule]:
        source, *others = path.trigger.sources
        if is_entity(source) and path.trigger.modelled and not others:
            yield source, path


def toggles(start: TriggerPath) -> list[Step]:
    """Return the steps that toggle something, also by asking whether it is on."""
    steps = [step for step in start.steps if isinstance(step, Command)]
    flips = index_by(steps, _flipped)
    return [
        step
        for step in steps
        if step.action.endswith(".toggle")
        or any((field, not is_stop) in flips for field, is_stop in _flipped(step))
    ]


def _flipped(command: Command) -> Iterator[tuple[Field, bool]]:
    """Yield the state that alone decides whether a command sets it, and if to off."""
    for write in filter(switching.sets_state, command.writes):
        if {*fields_read(command.guard)} == {write.target}:
            yield write.target, switching.stops(write)


def is_any_of(state: Formula, *values: str) -> Formula:
    """Return whether a state is one of some values."""
    return definitely(compare("in", state, Const(values)))


class Change:
    """Any change of the entity that a trigger watches, and the run that it starts."""

    def __init__(self, analysis: AnalysisContext, path: EntryPath) -> None:
        self.entity, cause = path.trigger.sources[0], analysis.event(path)
        self.run = whole_run(path, cause)
        self._attributes = {
            field: None
            for field in readings(path.start)
            if element_of(field) == self.entity
            and field.name.startswith(fields.ATTRIBUTE)
        }
        state = reading(self.entity)
        self.old, self.new = cause.before.value(state), cause.after.value(state)
        had_value, has_value = (
            negate(is_any_of(each, *fields.NO_VALUE)) for each in (self.old, self.new)
        )
        self.is_ordinary = all_of([had_value, has_value])
        self.drops_out = all_of([had_value, self._is_away(cause.after)])
        self.comes_back = all_of([self._is_away(cause.before), has_value])

    def leads_to(self, steps: Iterable[Step]) -> Formula:
        """Return whether the run starts, and takes one of some steps."""
        return all_of([self.run.starts, takes_any(self.run, steps)])

    def is_alone(self, claim: Formula) -> Formula:
        """Return whether the other devices that a claim reads are all available."""
        return all_of(
            negate(is_any_of(field, *fields.NO_VALUE))
            for field in fields_in(claim)
            if field.name == fields.RAW_STATE and element_of(field) != self.entity
        )

    def _is_away(self, state: State) -> Formula:
        """Return whether the entity is unavailable, and so has no attributes."""
        absent = (negate(known(state.read(field))) for field in self._attributes)
        return all_of(
            [is_any_of(state.value(reading(self.entity)), UNAVAILABLE), *absent]
        )
