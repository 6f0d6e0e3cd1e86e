"""Rows of the table: whether it matters which of two values a field ends up with."""

from collections.abc import Iterable
from itertools import dropwhile

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare, definitely, negate
from ...logic.formula import FALSE, Const, Field, Formula
from ..report.wording import listed, named, subject
from ..rules import Command, Step, element_of, is_helper
from ..symbolic.context import AnalysisContext
from ..symbolic.events import TriggeringEvent, period
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.state import State, differs
from .question import Assumption, Question

#: The seconds for which a value must stand, if a run is about to set it again.
BRIEF = 10
#: The longest time pattern, in seconds, that counts as a poll and not as a schedule.
LONGEST_POLL = 3600

_VOLUME = fields.ATTRIBUTE + "volume_level"
#: For some attributes, the largest difference that nobody would notice.
_IMPERCEPTIBLE = {
    fields.ATTRIBUTE + "brightness": 8,
    fields.ATTRIBUTE + "color_temp_kelvin": 100,
    _VOLUME: 0.035,
}
_SOUNDS = ("tts.", "media_player.play_media", "assist_satellite.announce")


def _rivals(question: Question) -> tuple[SymbolicRun, SymbolicRun]:
    return question.runs[0], question.runs[-1]


def something_acts_on_it(question: Question, field: Field) -> Assumption | None:
    """Require a device, or a helper that an automation or a policy reads."""
    analysis, entity = question.analysis, element_of(field)
    if not is_helper(entity) or field in analysis.concerns or analysis.is_read(entity):
        return None
    name = analysis.home.name(entity)
    return Assumption(FALSE, f"no automation or policy looks at {name}")


def difference_is_noticed(question: Question, field: Field) -> Assumption | None:
    """Require values that a person can tell apart, and not just for one sound each."""
    runs = _rivals(question)
    if field.name == _VOLUME and all(_sounds_after(field, run) for run in runs):
        return Assumption(FALSE, "each only sets the volume for its own announcement")
    if not (tolerance := _IMPERCEPTIBLE.get(field.name)):
        return None
    one, other = (run.state.read(field) for run in runs)
    close = all_of(
        definitely(compare("<=", a, apply("+", b, Const(tolerance))))
        for a, b in ((one, other), (other, one))
    )
    return Assumption(negate(close), "the difference is too small to notice")


def _sounds_after(field: Field, run: SymbolicRun) -> bool:
    """Return whether a run plays something after it has set a field."""
    steps = (step for step in run.path.start.steps if isinstance(step, Command))
    rest = dropwhile(lambda c: all(w.target is not field for w in c.writes), steps)
    return any(command.action.startswith(_SOUNDS) for command in rest)


def outlasts_the_runs(question: Question, field: Field) -> Assumption | None:
    """Require that neither run sets the field again, within seconds or in a `repeat`.

    If both do, they must still disagree.
    """
    runs = _rivals(question)
    if not any(_later_commands(field, run) for run in runs):
        return None
    longer = [SymbolicRun(r.path, r.cause, r.first, patience=BRIEF) for r in runs]
    again = [_sets_again(field, *pair) for pair in zip(runs, longer, strict=True)]
    disagree = differs(*(run.state.read(field) for run in longer))
    lasts = any_of([negate(any_of(again)), all_of([*again, disagree])])
    what = subject(question.analysis.home, field)
    return Assumption(lasts, f"one of them soon sets {what} again")


def _later_commands(field: Field, run: SymbolicRun) -> list[Command]:
    """Return the commands for a field that a run has not come to when it pauses."""
    done = max((effect.index for effect, _ in run.writers(field)), default=0)
    return [
        step
        for step in run.path.start.steps[done + 1 :]
        if isinstance(step, Command) and any(w.target is field for w in step.writes)
    ]


def _sets_again(field: Field, run: SymbolicRun, longer: SymbolicRun) -> Formula:
    """Return whether a run sets a field again soon after it pauses, or repeats that."""
    later = _later_commands(field, run)
    soon = (e.guard for e, _ in longer.writers(field) if e.step in later)
    repeated = (
        effect.guard
        for effect, _ in run.writers(field)
        if any(_is_repeat(step, effect.step) for step in later)
    )
    return any_of([*soon, *repeated])


def _is_repeat(later: Command, step: Step) -> bool:
    """Return whether two steps are one step of the YAML, in an unrolled `repeat`."""
    is_same_call = isinstance(step, Command) and step.origin is later.origin
    return is_same_call and step.location == later.location


def outlasts_the_polls(question: Question, field: Field) -> Assumption | None:
    """Require that no time pattern soon sets the field again, whichever run was last.

    If both automations poll, they go on disagreeing.
    """
    analysis, (first, second) = question.analysis, question.runs
    if not (polls := analysis.compared(_polls, field)):
        return None
    mine = (path for path in polls if path.rule is first.rule)
    theirs = (path for path in polls if path.rule is second.rule)
    others = (path for path in polls if path.rule not in (first.rule, second.rule))
    lost = second.state.set({field: first.state.read(field)})
    again = _polled(field, mine, second.state), _polled(field, theirs, lost)
    never = negate(any_of([*again, _polled(field, others, second.state)]))
    names = listed((named(path.rule) for path in polls), "or")
    doubt = f"{names} sets {subject(analysis.home, field)} again at intervals"
    return Assumption(any_of([never, all_of(again)]), doubt)


def _polls(analysis: AnalysisContext, field: Field) -> list[EntryPath]:
    writers = analysis.writers.get(field, ())
    return [path for path in writers if period(path.trigger) <= LONGEST_POLL]


def _polled(field: Field, polls: Iterable[EntryPath], state: State) -> Formula:
    """Return whether one of some time patterns sets a field, in a state."""
    tick = TriggeringEvent(state, state)
    runs = (SymbolicRun(path.on_any_event(), tick, optional=True) for path in polls)
    return any_of(effect.guard for run in runs for effect, _ in run.writers(field))
