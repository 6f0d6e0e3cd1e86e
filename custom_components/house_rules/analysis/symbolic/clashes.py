"""Decides whether one run replaces a value that another has set."""

from collections.abc import Iterable, Sequence

from ...logic.build import all_of, implies
from ...logic.formula import Apply, Const, Field, Formula, Opaque, walk
from ..rules import TriggerPath, Write, element_of, fields_read, reading
from ..solver.candidates import is_reading
from .context import AnalysisContext
from .runs import SymbolicRun
from .state import differs


def disputed(
    analysis: AnalysisContext, one: TriggerPath, other: TriggerPath
) -> list[Field]:
    """Return the fields to which two starts may give different values on purpose."""
    theirs = analysis.writes[other]
    return [
        field
        for field, writes in analysis.writes[one].items()
        if field in theirs and _may_differ(writes, theirs[field])
    ]


def _may_differ(mine: Sequence[Write], theirs: Sequence[Write]) -> bool:
    return any(
        not (one.incidental and other.incidental)
        and not any(w.incidental and isinstance(w.value, Opaque) for w in (one, other))
        and not (is_step(one) and is_step(other))
        and not (one.value is other.value and isinstance(one.value, Const))
        for one in mine
        for other in theirs
    )


def is_step(write: Write) -> bool:
    """Return whether a write is computed from what is there, as in dimming."""
    return any(
        isinstance(node, Apply)
        and node.function in ("+", "-", "*", "/", "concat")
        and write.entity in map(element_of, fields_read(node))
        for node in walk(write.value)
    )


def take_effect(runs: Iterable[SymbolicRun], fields: Iterable[Field]) -> Formula:
    """Return whether the devices with some fields are there to obey runs' commands.

    It leaves out a device whose state no run depends on.
    """
    runs = list(runs)
    asked = {node for run in runs for node in walk(run.starts) if is_reading(node)}
    states = dict.fromkeys(reading(element_of(field)) for field in fields)
    return all_of(
        implies(effect.guard, differs(value, Const("unavailable")))
        for state in states
        for run in runs
        for effect, _ in run.writers(state)
        if not asked.isdisjoint(walk(value := effect.before.read(state)))
    )


def replaces(
    later: SymbolicRun, earlier: SymbolicRun, fields: Iterable[Field]
) -> dict[Field, Formula]:
    """Return, for each field, whether two runs leave it with different values."""
    return {
        field: all_of(
            [
                earlier.wrote(field),
                later.wrote(field),
                differs(earlier.state.read(field), later.state.read(field)),
            ]
        )
        for field in fields
    }
