"""Rows of the table: the states that helpers are ordinarily in."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations

from ...logic import fields
from ...logic.build import all_of, apply, negate
from ...logic.formula import FALSE, Apply, Compare, Const, Field, Formula, walk
from ...logic.functions import number
from ..report.wording import facts, listed
from ..rules import element_of, is_helper, unpinned
from ..solver.candidates import is_reading
from ..symbolic.context import AnalysisContext
from ..symbolic.events import outside
from ..symbolic.runs import EntryPath, SymbolicRun
from ..symbolic.state import DAY, State, same
from .question import Assumption, Question

#: The entities with which people set limits.
SETTINGS = ("input_number.", "number.", "input_datetime.")
#: The most arrangements of unknown limits that are tried: all those of four.
MOST_ARRANGEMENTS = 24

type Fact = tuple[Field, str]
"""An entity's state, and a value that it has."""


def limits_are_present_or_sensible(question: Question) -> Iterator[Assumption]:
    """Assume that a limit has its present value, or else one that avoids the fault."""
    home, unknown = question.analysis.home, []
    for field in _limits(question):
        if (value := home.present(element_of(field))) is None:
            unknown.append(field)
            continue
        has_it = same(field, Const(value))
        if (amount := number(value)) is not None:
            has_it = same(apply("number", field), Const(amount))
        name = home.name(element_of(field))
        doubt = f"it cannot happen while {name} is {value}"
        yield Assumption(has_it, doubt, exception=FALSE)  # Whatever it used to be.
    solver = question.analysis.solver
    for order in islice(permutations(unknown), MOST_ARRANGEMENTS if unknown else 0):
        values = all_of(_spread(question, order))
        each_works = (solver.satisfiable(values, run.starts) for run in question.runs)
        if not question.allows(values) and all(each_works):
            names = listed(home.name(element_of(field)) for field in unknown)
            yield Assumption(values, f"it needs a particular setting of {names}")
            return


def _limits(question: Question) -> list[Field]:
    """Return the settings that only people change, and that a reading is held to."""
    sources = {source for run in question.runs for source in run.cause.sources}
    found: dict[Field, None] = {}
    for node in question.nodes:
        if isinstance(node, Compare):
            read = {unpinned(part): None for part in walk(node) if is_reading(part)}
            found |= {
                field: None
                for field in read
                if len(read) > 1
                and isinstance(field, Field)
                and field.name == fields.RAW_STATE
                and element_of(field).startswith(SETTINGS)
                and element_of(field) not in sources
                and field not in question.analysis.writers
            }
    return [*found]


def _spread(question: Question, order: Sequence[Field]) -> Iterator[Formula]:
    """Yield the tests that some limits rise in an order, spread over their ranges."""
    for position, field in enumerate(order, 1):
        share = position / (len(order) + 1)
        if (time := Apply("time_of_day", (field,))) in question.nodes:
            yield same(time, Const(round(share * DAY / 60) * 60))
        elif not element_of(field).startswith("input_datetime."):
            domain = question.analysis.home.domain(field)
            low = domain.minimum or 0
            high = low + 100 if domain.maximum is None else domain.maximum
            yield same(apply("number", field), Const(low + share * (high - low)))


def modes_are_as_automations_leave_them(question: Question) -> Iterator[Assumption]:
    """Assume that two states which the automations keep apart do not hold at once."""
    analysis, tried = question.analysis, set[tuple[Fact, Fact]]()
    states = [
        field
        for leaf, field in question.readings.items()
        if leaf is field
        and field.name == fields.RAW_STATE
        and analysis.home.domain(field).states
    ]
    pairs = [pair for pair in combinations(states, 2) if any(map(_is_of_helper, pair))]

    def kept_apart() -> tuple[Fact, Fact] | None:
        assert question.model
        for a, b in pairs:
            both = (a, str(question.model.value(a))), (b, str(question.model.value(b)))
            if both not in tried:
                tried.add(both)
                if analysis.compared(_are_kept_apart, *both):
                    return both
        return None

    while both := kept_apart():
        together = _hold(analysis.root, *both)
        given = facts(analysis.home, dict(both))
        doubt = f"it needs a moment when {given}, which the automations keep apart"
        yield Assumption(negate(together), doubt, exception=together)


def _is_of_helper(field: Field) -> bool:
    return is_helper(element_of(field))


def _hold(state: State, *some: Fact) -> Formula:
    return all_of(same(state.read(field), Const(value)) for field, value in some)


def _are_kept_apart(analysis: AnalysisContext, one: Fact, other: Fact) -> bool:
    """Return whether two facts do not hold at first, and cannot come to later."""
    if _is_first(analysis, one) and _is_first(analysis, other):
        return False
    return _cannot_join(analysis, one, other) and _cannot_join(analysis, other, one)


def _is_first(analysis: AnalysisContext, fact: Fact) -> bool:
    """Return whether a fact is the state in which a new helper starts."""
    field, value = fact
    options = analysis.home.domain(field).states or ()
    is_select = element_of(field).startswith("input_select.")
    return _is_of_helper(field) and value in (
        options[:1] if is_select else ("off", "idle")
    )


def _cannot_join(analysis: AnalysisContext, new: Fact, old: Fact) -> bool:
    """Return whether a fact never comes about and stays, while another holds.

    Either an automation reacts by ending one of the two, or every automation that sets
    the helper so sees to that. A value that no automation sets is set by hand.
    """
    field, value = new
    entity = element_of(field)
    either = {*analysis.writing([field, old[0]])}
    listeners = (path for path in analysis.listeners.get(entity, ()) if path in either)
    if any(_separates(analysis, path, new, old) for path in listeners):
        return True
    setters = [
        path
        for path in analysis.writers.get(field, ())
        if any(
            same(write.value, Const(value)) is not FALSE
            for write in analysis.writes[path.start][field]
        )
    ]
    return (
        _is_of_helper(field)
        and bool(setters)
        and not any(_may_join(analysis, path, new, old) for path in setters)
    )


def _separates(
    analysis: AnalysisContext, path: EntryPath, new: Fact, old: Fact
) -> bool:
    """Return whether a path is sure to end one of two facts, when the first begins."""
    root, trigger = analysis.root, path.on_any_event().trigger
    cause = outside(root, [element_of(new[0])], [trigger])
    run = SymbolicRun(path, cause, optional=True)
    begins = negate(_hold(root, new)), _hold(cause.after, new, old)
    return not analysis.solver.satisfiable(
        cause.happens, *begins, _hold(run.state, new, old)
    )


def _may_join(analysis: AnalysisContext, path: EntryPath, new: Fact, old: Fact) -> bool:
    """Return whether a path can set the first of two facts, and leave both true."""
    run = SymbolicRun(path, analysis.event(path), patience=math.inf)
    return analysis.solver.satisfiable(
        run.starts,
        negate(_hold(run.first, new)),
        run.wrote(new[0]),
        _hold(run.state, new, old),
    )
