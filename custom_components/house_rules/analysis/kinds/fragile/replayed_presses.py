"""Finds the triggers that take a dropout for the press of a button or a switch.

An event entity's state is the time of its last event, so its return from `unavailable`
looks like a new one. So does any change of a wall switch that toggles something.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ....logic.build import all_of
from ....logic.formula import Clock, Compare, Field, Formula, walk
from ...node_edits import NodeEdit, setting
from ...ordinary.question import Question
from ...ordinary.situations import situation_of
from ...report.wording import listed
from ...rules import Pinned, Rule, TriggerPath, element_of, reading, unpinned
from ...symbolic.context import AnalysisContext, Fault
from ...symbolic.overlaps import is_work
from ...symbolic.runs import EntryPath
from ..single_findings import finding_in
from .changes import UNAVAILABLE, Change, can_drop_out, is_any_of, toggles, watchers

#: The domains whose state is the time of the last press.
_PRESSED = ("event.", "button.")


class _FalsePress(NamedTuple):
    """A trigger that a dropout fires."""

    path: EntryPath
    question: Question
    #: What happens, as it follows "when the entity ".
    words: str


def find(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield one fault for all such triggers of an automation."""
    found = [
        press
        for entity, path in watchers(analysis, rule)
        if path.trigger.change and path.trigger.hold == 0 and can_drop_out(entity)
        if (press := _false_press(analysis, path))
    ]
    if not found:
        return
    first, sources = found[0], [press.path.trigger.sources[0] for press in found]
    alike = (
        s for s, each in zip(sources, found, strict=True) if each.words == first.words
    )
    finding = finding_in(
        rule,
        "fragile",
        "false press",
        f"the trigger also fires when {listed(map(analysis.home.name, alike), 'or')} "
        f"{first.words}",
        advice="Add a condition that neither the old nor the new state is unavailable.",
        at=(press.path.trigger.location for press in found),
        entities=sources,
    )
    situation = situation_of(first.question, (), is_harmless=False)
    starts = {id(press.path.start.origin): press.path.start for press in found}
    yield Fault(
        replace(finding, situation=replace(situation, is_only_way=False)),
        tuple(first.question.runs),
        cause="false press",
        edits=((rule.key, *map(_ignoring_dropouts, starts.values())),),
    )


def _false_press(analysis: AnalysisContext, path: EntryPath) -> _FalsePress | None:
    is_button = path.trigger.sources[0].startswith(_PRESSED)
    steps = [*filter(is_work, path.start.steps)] if is_button else toggles(path.start)
    if not steps or reading(path.trigger.sources[0]) in analysis.writes[path.start]:
        return None  # If it sets what it watches, that is no button.
    change = Change(analysis, path)
    acts = change.leads_to(steps)
    if _checks_the_event(acts, change) or not analysis.solver.satisfiable(
        acts, change.is_ordinary
    ):
        return None  # It tells new events from old ones, or it is about dropouts.
    returns = "comes back from being unavailable, and "
    goes = "becomes unavailable, and "
    if is_button:
        ways = {
            f"{returns}its last event is acted on again": change.comes_back,
            f"{goes}the actions run with no event": change.drops_out,
        }
    else:
        ways = {f"{goes}that toggles something by itself": change.drops_out}
        if _toggles_either_way(analysis, path):
            ways[f"{returns}that toggles something by itself"] = change.comes_back
    for words, way in ways.items():
        happens = all_of([acts, way, change.is_alone(acts)])
        question = Question(analysis, "fragile", [change.run], happens)
        if question.model and question.model.certain:
            return _FalsePress(path, question, words)
    return None


def _toggles_either_way(analysis: AnalysisContext, path: EntryPath) -> bool:
    """Return whether an entity toggles something, whether it returns as on or off."""
    changes: Sequence[Change] = [
        Change(analysis, other)
        for other in analysis.paths_of[path.rule]
        if other.trigger.sources == path.trigger.sources and other.trigger.hold == 0
    ]
    return all(
        any(
            analysis.solver.satisfiable(
                change.leads_to(toggles(change.run.path.start)),
                change.comes_back,
                is_any_of(change.new, state),
            )
            for change in changes
        )
        for state in ("on", "off")
    )


def _checks_the_event(acts: Formula, change: Change) -> bool:
    """Return whether a test compares the new event with the clock, or a stored one."""

    def is_outside(node: Formula) -> bool:
        leaf = unpinned(node)
        is_other = isinstance(leaf, Field) and element_of(leaf) != change.entity
        return is_other or isinstance(leaf, Clock)

    label = change.run.cause.label
    return any(
        any(isinstance(n, Pinned) and n.moment == label for n in nodes)
        and any(map(is_outside, nodes))
        for node in walk(acts)
        if isinstance(node, Compare)
        for nodes in [[*walk(node)]]
    )


def _ignoring_dropouts(start: TriggerPath) -> NodeEdit:
    """Return the edit after which a state trigger ignores `unavailable`."""
    written, values = start.origin, {}
    for end in ("from", "to"):
        if written.get(end) is None:
            others = written.get(f"not_{end}") or []
            excluded = [*(others if isinstance(others, list) else [others])]
            values[f"not_{end}"] = [*dict.fromkeys([*excluded, UNAVAILABLE])]
    empty = [key.removeprefix("not_") for key in values]
    advice = "add this to the trigger"
    if stale := listed(f"`{key}`" for key in empty if key in written):
        advice += f", in place of its empty {stale}"
    return setting(written, values, advice, without=empty)
