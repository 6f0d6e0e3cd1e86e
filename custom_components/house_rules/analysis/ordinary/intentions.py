"""Rows of the table: the patterns that people write on purpose."""

from collections.abc import Iterator

from ...logic.build import all_of, negate
from ...logic.formula import FALSE, TRUE, Clock, Field, walk
from ..report.wording import named
from ..rules import element_of, is_helper, unpinned
from ..symbolic.events import is_timed
from ..symbolic.witnesses import entities
from .question import Assumption, Question

#: The shortest `for`, in seconds, that is a phase of a duty cycle.
SHORTEST_PHASE = 60


def no_step_of_a_state_machine(question: Question, field: Field) -> Assumption | None:
    """Excuse moving a helper on from its triggering value, if that value can stand."""
    analysis, (*earlier, last) = question.analysis, question.runs
    entity = element_of(field)
    if not is_helper(entity) or entity not in analysis.sources(last.path.start):
        return None
    triggered = [*(run.starts for run in earlier), earlier[0].wrote(field), last.fired]
    stands = negate(all_of([last.starts, question.stakes[field]]))
    if not (
        analysis.solver.satisfiable(*triggered, stands)
        or _has_other_ways_in(question, field)
    ):
        return None
    name = analysis.home.name(entity)
    return Assumption(FALSE, f"{named(last.rule)} moves {name} on to its next stage")


def _has_other_ways_in(question: Question, field: Field) -> bool:
    """Return whether a third automation picks the option, and it may then stand."""
    analysis, (first, *_, last) = question.analysis, question.runs
    is_choice = element_of(field).startswith("input_select.")
    if not is_choice or last.path.start.condition is TRUE:
        return False
    stages = {write.value for write in analysis.writes[first.path.start][field]}
    return any(
        write.value in stages
        for path in analysis.writing([field])
        if all(path.rule is not run.rule for run in question.runs)
        for write in analysis.writes[path.start][field]
    )


def no_standing_rule(question: Question) -> Iterator[Assumption]:
    """Excuse an automation that is also triggered when its condition becomes true.

    "Off at 23:00, and whenever it comes on after 23:00" is one. Its author has thought
    of both orders, and so means to override whoever switches it on.
    """
    first, *_, last = question.runs
    leaves = [*map(unpinned, walk(last.path.start.condition))]
    watched = {*entities(leaves)} - {*last.path.trigger.sources}
    by_clock = any(isinstance(leaf, Clock) for leaf in leaves)
    if first.rule is not last.rule and any(
        source in watched or (by_clock and is_timed(source))
        for start in last.rule.starts
        for source in start.trigger.sources
    ):
        yield Assumption(FALSE, f"{named(last.rule)} looks written to do just that")


def no_duty_cycle(question: Question) -> Iterator[Assumption]:
    """Excuse a loop in which every trigger has a long `for`."""
    holds = [run.path.trigger.hold for run in question.runs]
    if holds[1:] and all(hold is None or hold >= SHORTEST_PHASE for hold in holds):
        yield Assumption(FALSE, "each waits its turn, as in a duty cycle")
