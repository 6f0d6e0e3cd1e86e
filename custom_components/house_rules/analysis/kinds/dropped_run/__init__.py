"""Finds the runs that a `mode` drops or cancels, and whose work is then lost."""

from collections.abc import Callable, Iterable, Iterator

from ...node_edits import setting
from ...report.findings import Finding
from ...report.wording import named
from ...rules import Rule
from ...symbolic.context import AnalysisContext, Fault
from ..single_findings import firmest
from . import busy_automation, restarted, second_call, twin_triggers

type Search = Callable[[AnalysisContext, Rule], Iterable[Finding]]


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield the faults that one event, or a sensor's ordinary changes, bring about."""
    yield from second_call.find(analysis)
    for rule in analysis.rules:
        if rule.mode == "single" and not rule.is_response:
            yield from analysis.once(_of_rule, rule, twin_triggers.find, "queued")
            yield from analysis.once(_of_rule, rule, busy_automation.find, "restart")


def find_risks(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a risk for each automation that has no other finding of this kind."""
    known = {key for each in analysis.found("dropped_run") for key in each.automations}
    searches = {"single": busy_automation.find_risks, "restart": restarted.find_risks}
    for rule in analysis.rules:
        if rule.mode in searches and rule.key not in known and not rule.is_response:
            yield from analysis.once(_of_rule, rule, searches[rule.mode], None)


def _of_rule(
    analysis: AnalysisContext, rule: Rule, search: Search, better_mode: str | None
) -> list[Fault]:
    with analysis.attempt(f"whether {named(rule)} loses a run", rule):
        if finding := firmest(search(analysis, rule)):
            edit = setting(rule.origin, {"mode": better_mode}, "set its mode")
            return [Fault(finding, edits=((rule.key, edit),) if better_mode else ())]
    return []
