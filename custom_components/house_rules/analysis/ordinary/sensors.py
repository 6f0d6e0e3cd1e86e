"""Rows of the table: how devices, readings and trackers ordinarily change."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare, definitely, known, negate
from ...logic.formula import FALSE, Apply, Compare, Const, Field, Formula, walk
from ...logic.functions import number
from ...logic.rewrite import rewriter
from ..iteration import group_by
from ..report.wording import listed, spelt, subject
from ..rules import TRACKERS, Pinned, element_of, is_entity, is_helper, reading
from ..symbolic.grounding import at_least
from ..symbolic.runs import SymbolicRun
from ..symbolic.state import differs
from .question import Assumption, Question

#: What is measured changes little by little. What is set, such as a brightness, jumps.
_MEASURING = ("sensor.", "sun.", "weather.", "zone.")
_MEASURED = (f"{fields.MEASUREMENT}temperature", f"{fields.MEASUREMENT}humidity")
_IN_ZONES = fields.ATTRIBUTE + "in_zones"


class _Threshold(NamedTuple):
    """A comparison of a reading with a limit."""

    test: Formula
    limit: Formula
    #: Whether the outcome changes just above the limit, as that of `x > limit` does.
    is_above: bool

    def adjoins(self, other: _Threshold) -> bool:
        """Return whether this is like `x > 7`, and the other like `x < 8`."""
        low, high = (
            number(each.limit.value) if isinstance(each.limit, Const) else None
            for each in (self, other)
        )
        is_whole = low is not None and low % 1 == 0 and high == low + 1
        return is_whole and self.is_above and not other.is_above


def _never(unusual: Formula, doubt: str) -> Assumption:
    return Assumption(negate(unusual), doubt, exception=unusual)


def _is_measured(field: Field) -> bool:
    return element_of(field).startswith(_MEASURING) or field.name in _MEASURED


def devices_are_available(question: Question) -> Iterator[Assumption]:
    """Assume that every device has a state, and that every measurement is a number."""
    nodes = question.nodes
    numbers = {n for n in nodes if isinstance(n, Apply) and n.function == "number"}
    has_words = {
        node.left
        for node in nodes
        if isinstance(node, Compare) and isinstance(node.right, Const)
        for value in [node.right.value]
        for word in (value if isinstance(value, tuple) else [value])
        if word not in (*fields.NO_VALUE, "none", "") and number(word) is None
    }
    for leaf, field in question.readings.items():
        entity = element_of(field)
        if not is_entity(entity) or is_helper(entity):
            continue
        missing: Formula = FALSE
        if field.name == fields.RAW_STATE:
            missing = definitely(compare("in", leaf, Const(fields.NO_VALUE)))
        if _is_measured(field) and leaf not in has_words:
            amount = apply("number", leaf)
            missing = negate(known(amount)) if amount in numbers else missing
        name = question.analysis.home.name(entity)
        yield _never(missing, f"it needs {name} to be unavailable or unknown")


def _changes(question: Question, run: SymbolicRun) -> dict[Field, Formula]:
    """Return the new value of each field that an outside event may change."""
    return {
        field: leaf
        for leaf, field in question.readings.items()
        if isinstance(leaf, Pinned) and leaf.moment == run.cause.label
    }


def one_entity_changes_at_a_time(question: Question) -> Iterator[Assumption]:
    """Assume that an event changes one entity, even if a trigger watches several."""
    for run in question.outside_runs:
        changes, before = _changes(question, run), run.cause.before
        by_entity = group_by(changes, element_of)
        changed = [
            any_of(differs(before.read(field), changes[field]) for field in own)
            for entity, own in by_entity.items()
            if is_entity(entity)
        ]
        if len({each.path.trigger.fires for each in _started_with(question, run)}) > 1:
            yield _never(
                at_least(2, changed), "it needs two entities to change at once"
            )


def _started_with(question: Question, run: SymbolicRun) -> list[SymbolicRun]:
    return [each for each in question.runs if each.cause is run.cause]


def _thresholds(nodes: Iterable[Formula], leaf: Formula) -> list[_Threshold]:
    """Return the orderings that have a reading on just one side."""
    return [
        _Threshold(node, limit, (node.relation == "<") == (limit is node.left))
        for node in nodes
        if isinstance(node, Compare) and node.relation in ("<", "<=")
        for own, limit in ((node.left, node.right), (node.right, node.left))
        if leaf in walk(own) and leaf not in walk(limit)
    ]


def _flips(test: Formula, old: Mapping[Formula, Formula]) -> Formula:
    """Return whether a test has another outcome than it had with some old values."""
    earlier = rewriter(lambda node: old.get(node, node))(test)
    return any_of(
        all_of([definitely(one), negate(definitely(other))])
        for one, other in ((test, earlier), (earlier, test))
    )


def one_threshold_at_a_time(question: Question) -> Iterator[Assumption]:
    """Assume that a measurement does not jump past two limits in one step."""
    for run in question.outside_runs:
        fired = [each.fired for each in _started_with(question, run)]
        # During a `for` it moves on, so only the triggers see the step itself.
        nodes = question.nodes if run.path.trigger.hold == 0 else [*walk(*fired)]
        for field, new in _changes(question, run).items():
            if not _is_measured(field):
                continue
            old = run.cause.before.read(field)
            found = [t for t in _thresholds(nodes, new) if old not in walk(t.test)]
            flips = {each: _flips(each.test, {new: old}) for each in found}
            jumps = (
                all_of([flips[one], flips[other], differs(one.limit, other.limit)])
                for one, other in combinations(found, 2)
                if not (one.adjoins(other) or other.adjoins(one))
            )
            what = subject(question.analysis.home, field)
            yield _never(
                any_of(jumps), f"it needs {what} to jump past two limits at once"
            )


def nothing_between_whole_limits(question: Question) -> Iterator[Assumption]:
    """Assume that "above 7" in one automation and "below 8" in another never meet."""
    tests = [
        [*walk(run.starts, *(effect.guard for effect in run.effects))]
        for run in question.runs
    ]
    for leaf, field in question.readings.items():
        if len(every := _thresholds(question.nodes, leaf)) < 2:
            continue
        by_run = [{*_thresholds(nodes, leaf)} for nodes in tests]
        for low, high in ((a, b) for a in every for b in every if a.adjoins(b)):
            if not any({low, high} <= own for own in by_run):
                amount = apply("number", leaf)
                inside = (
                    compare("<", low.limit, amount),
                    compare("<", amount, high.limit),
                )
                limits = (spelt(getattr(t.limit, "value", None)) for t in (low, high))
                what = subject(question.analysis.home, field)
                doubt = f"it needs {what} to be between {listed(limits)}"
                yield _never(all_of(map(definitely, inside)), doubt)


def one_boundary_at_a_time(question: Question) -> Iterator[Assumption]:
    """Assume that a tracker is away between one zone and the next."""
    home = question.analysis.home
    for run in question.outside_runs:
        for entity in (s for s in run.cause.sources if s.startswith(TRACKERS)):
            own = reading(entity), reading(entity, _IN_ZONES)
            old, new = (
                [*map(s.read, own)] for s in (run.cause.before, run.cause.after)
            )
            places = _places(question, [*old, *new])
            crossings = [
                any_of(
                    differs(_is_in(place, *old), _is_in(place, *new)) for place in same
                )
                for same in group_by(places, home.name).values()
            ]
            name = home.name(entity)
            tests = (
                _is_in(place, *values) for place in places for values in (old, new)
            )
            located = all_of(map(known, tests))
            yield _never(negate(located), f"it needs {name} to have no position")
            doubt = f"it needs {name} to cross the edges of two zones at once"
            yield _never(at_least(2, crossings), doubt)


def _places(question: Question, values: list[Formula]) -> list[str]:
    """Return the zones and states that a tracker's values are tested for."""
    tested = (
        other.value
        for node in question.nodes
        if isinstance(node, Compare)
        for one, other in ((node.left, node.right), (node.right, node.left))
        if one in values and isinstance(other, Const)
    )
    given = (value.value for value in values if isinstance(value, Const))
    names = (
        name
        for value in (*tested, *given)
        for name in (value if isinstance(value, tuple) else [value])
    )
    away = (*fields.NO_VALUE, "not_home")
    return [n for n in dict.fromkeys(names) if isinstance(n, str) and n not in away]


def _is_in(place: str, state: Formula, zones: Formula) -> Formula:
    if place.startswith("zone."):
        return compare("in", Const(place), zones)
    return definitely(compare("==", state, Const(place)))
