"""Decides whether an automation's `mode` lets one of its runs start and go on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...logic.build import all_of, any_of, negate
from ...logic.formula import TRUE, Formula
from ..rules import Command, TriggerPath, Wait
from .events import TriggeringEvent
from .runs import EntryPath, SymbolicRun


def mode_allows(run: SymbolicRun) -> Formula:
    """Return whether a run is neither dropped nor restarted for another of its own."""
    starts = run.rule.starts
    position = starts.index(run.path.start)
    if run.rule.mode == "single":
        ahead = _on_same_event(run, starts[:position])
        return negate(any_of(all_of([each.starts, each.paused]) for each in ahead))
    if run.rule.mode != "restart":
        return TRUE
    waits = any_of(e.guard for e in run.effects if isinstance(e.step, Wait))
    behind = _on_same_event(run, starts[position + 1 :])
    is_replaced = all_of([waits, any_of(each.starts for each in behind)])
    return negate(any_of([is_replaced, _restarts_itself(run)]))


def _on_same_event(
    run: SymbolicRun, starts: Iterable[TriggerPath]
) -> Iterator[SymbolicRun]:
    """Yield the runs of other triggers that a run's event may fire at the same moment.

    Home Assistant starts them in the order in which the triggers are written.
    """
    own = run.path.trigger
    for start in starts:
        other = start.trigger
        if (
            own.is_prompt
            and other.is_prompt
            and other.modelled
            and {*own.sources} <= {*other.sources}
        ):
            yield SymbolicRun(EntryPath(run.rule, start), run.cause, run.first)


def _restarts_itself(run: SymbolicRun) -> Formula:
    """Return whether a run fires one of its own triggers, and then waits."""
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
    return any_of(each.starts for each in restarts)
