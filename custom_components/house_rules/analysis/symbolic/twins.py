"""Recognises automations that play the same part in a chain of triggers.

Twins have the same trigger, set the same fields, and test those in the same way. They
all start together, so a chain through many shows nothing that one through two does not.
"""

from collections.abc import Hashable, Iterable

from ...logic.polarity import conjuncts
from ..rules import TriggerPath, fields_read
from .context import AnalysisContext, commands
from .runs import EntryPath


def has_two_twins(
    analysis: AnalysisContext, path: EntryPath, among: Iterable[EntryPath]
) -> bool:
    """Return whether a path has two twins among some others."""
    trigger = path.trigger
    alike = [
        other.start
        for other in among
        if other.trigger.fires is trigger.fires
        and (other.trigger.sources, other.trigger.hold)
        == (trigger.sources, trigger.hold)
    ]
    return len(alike) > 1 and (
        [_part(analysis, start) for start in alike].count(_part(analysis, path.start))
        > 1
    )


def _part(analysis: AnalysisContext, start: TriggerPath) -> Hashable:
    """Return the fields that a start sets, and its tests of them."""
    written = frozenset(analysis.writes[start])
    guards = (start.condition, *(command.guard for _, command in commands(start)))
    tests = (test for guard in guards for test in conjuncts(guard))
    return written, frozenset(t for t in tests if written.intersection(fields_read(t)))
