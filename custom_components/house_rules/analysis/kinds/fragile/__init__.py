"""Finds the automations that a restart, a dropout or an attribute update upsets."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ...report.wording import named
from ...rules import Rule
from ...symbolic.context import AnalysisContext, Fault
from . import blind_spots, false_triggers, lost_stops, replayed_presses


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield the faults in which any dropout acts as the press of a button."""
    for rule in analysis.rules:
        yield from analysis.once(_of_rule, rule, replayed_presses.find)


def find_risks(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield the risks: for each automation, at most one of each sort."""
    known = {key for each in analysis.found("fragile") for key in each.automations}
    for rule in analysis.rules:
        if rule.key not in known:
            yield from analysis.once(_of_rule, rule, false_triggers.on_reconnection)
        for search in (
            false_triggers.on_attribute_update,
            lost_stops.find,
            blind_spots.named_zones,
            blind_spots.early_crossing,
        ):
            yield from analysis.once(_of_rule, rule, search)


def _of_rule(
    analysis: AnalysisContext,
    rule: Rule,
    search: Callable[[AnalysisContext, Rule], Iterable[Fault]],
) -> list[Fault]:
    with analysis.attempt(f"whether {named(rule)} is fragile", rule):
        return [] if rule.is_response else [*islice(search(analysis, rule), 1)]
    return []
