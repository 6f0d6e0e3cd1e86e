"""Finds the ordinary situations that an automation's tests seem to have forgotten."""

from collections.abc import Iterator

from ....logic import fields
from ....logic.formula import Compare, Const, Field, Formula, walk
from ...report.wording import listed
from ...rules import TRACKERS, Branch, Rule, element_of, is_helper, unpinned
from ...symbolic.context import AnalysisContext, Fault
from ...symbolic.events import is_timed
from ...symbolic.state import TIME
from ..single_findings import finding_in
from .changes import watchers

_AWAY = "not_home"


def named_zones(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield the risk that `not_home` is taken for "out", in a home with other zones."""
    for start in rule.starts:
        tests = [(start.condition, rule.location)]
        tests += [(s.test, s.location) for s in start.steps if isinstance(s, Branch)]
        if not (start.trigger.change and start.trigger.change.old):
            tests.append((start.trigger.fires, start.trigger.location))
        for test, location in tests:
            for person, state in _presence_tests(test):
                if state != _AWAY or not (zones := analysis.home.other_zones()):
                    continue
                if _knows_zones(rule, person):
                    continue
                name, places = analysis.home.name(person), listed(zones, "or")
                problem = (
                    f"the trigger also fires when {name} leaves {places}, and not "
                    "only on leaving home"
                    if test is start.trigger.fires
                    else f"{name} is tested for being not_home. In {places} they are "
                    "out too, but their state is the name of that zone"
                )
                finding = finding_in(
                    rule,
                    "fragile",
                    "named zone",
                    problem,
                    advice="Test for anything but `home`, or trigger on `from: home`.",
                    at=[location],
                    entities=[person],
                    is_risk=True,
                )
                yield Fault(finding)


def _presence_tests(*tests: Formula) -> Iterator[tuple[str, object]]:
    """Yield each person whose state some tests read, with what they compare it to."""
    for node in walk(*tests):
        if isinstance(node, Compare) and isinstance(node.right, Const):
            field, value = unpinned(node.left), node.right.value
            if isinstance(field, Field) and field.name == fields.RAW_STATE:
                entity = element_of(field)
                states = value if isinstance(value, tuple) else (value,)
                if entity.startswith(TRACKERS):
                    yield from ((entity, state) for state in states)


def _knows_zones(rule: Rule, person: str) -> bool:
    """Return whether an automation tests someone for being in a named zone."""
    tests = (
        test
        for start in rule.starts
        for test in (
            start.trigger.fires,
            start.condition,
            *(s.guard for s in start.steps),
        )
    )
    return any(
        entity == person and state not in ("home", _AWAY, *fields.NO_VALUE)
        for entity, state in _presence_tests(*tests)
    )


def early_crossing(analysis: AnalysisContext, rule: Rule) -> Iterator[Fault]:
    """Yield the risk that a reading crosses its limit before a time window opens."""
    if any(is_timed(s) for start in rule.starts for s in start.trigger.sources):
        return
    for entity, path in watchers(analysis, rule):
        trigger, writes = path.trigger, analysis.writes[path.start].values()
        if (
            any(_is_ordering(node) for node in walk(trigger.fires))
            and TIME in walk(analysis.root.value(path.start.condition))
            and any(not is_helper(write.entity) for each in writes for write in each)
        ):
            finding = finding_in(
                rule,
                "fragile",
                "early crossing",
                f"the trigger fires only at the moment when {trigger.description}. If "
                "that is outside the hours that its conditions allow, nothing "
                "happens when those hours begin",
                advice=(
                    "Add a trigger for the start of those hours, and a condition on "
                    f"{analysis.home.name(entity)}."
                ),
                at=[trigger.location],
                entities=[entity],
                is_risk=True,
            )
            yield Fault(finding)


def _is_ordering(node: Formula) -> bool:
    return isinstance(node, Compare) and node.relation in ("<", "<=")
