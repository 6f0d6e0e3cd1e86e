"""The table of what is ordinary, what matters and what was meant."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from ..report.findings import Kind
from . import (
    answers,
    coincidences,
    consequences,
    helpers,
    intentions,
    occasions,
    remedies,
    sensors,
)
from .answers import of_onset
from .breach_question import of_breach
from .question import Assumption, Question, Verdict, each_field
from .situations import situation_of

CLASHES: tuple[Kind, ...] = ("race", "override")
BREACHES: tuple[Kind, ...] = ("violation", "joint_violation", "unguarded")
#: The breaches that need a fact which the last run neither sets nor checks.
UNCHECKED: tuple[Kind, ...] = ("joint_violation", "unguarded")
OVERLAPS: tuple[Kind, ...] = ("stale_write", "dropped_run")
EVERY: tuple[Kind, ...] = (*CLASHES, "loop", *BREACHES, *OVERLAPS, "unenforced")


class Row(NamedTuple):
    """One way in which a fault that logic allows may still be none to its owner."""

    #: History can overrule only what is assumed to be `ordinary`.
    test: Literal["ordinary", "matters", "not meant"]
    kinds: Collection[Kind]
    #: It may read the question's `model`, which follows each assumption that it yields.
    assumptions: Callable[[Question], Iterable[Assumption]]


#: If a fault fails several rows, its finding gives the reason of the first.
TABLE = (
    Row("not meant", ["override"], each_field(intentions.no_step_of_a_state_machine)),
    Row("not meant", ["override"], intentions.no_standing_rule),
    Row("not meant", ["loop"], intentions.no_duty_cycle),
    Row("not meant", BREACHES, of_breach(occasions.nobody_asks_for_it)),
    Row(
        "matters", ["joint_violation"], of_breach(occasions.each_run_changes_something)
    ),
    Row("matters", ["unguarded"], of_breach(remedies.policy_has_no_answer)),
    Row("matters", CLASHES, each_field(consequences.something_acts_on_it)),
    Row("matters", CLASHES, each_field(consequences.difference_is_noticed)),
    Row("matters", CLASHES, each_field(consequences.outlasts_the_runs)),
    Row("matters", ["race"], each_field(consequences.outlasts_the_polls)),
    Row("matters", BREACHES, of_breach(remedies.no_device_finishes)),
    Row("ordinary", ["unguarded"], of_breach(occasions.trigger_is_understood)),
    Row("ordinary", ["unguarded"], of_breach(remedies.nobody_sees_to_it)),
    Row("ordinary", UNCHECKED, of_breach(occasions.nobody_stirs_in_an_empty_house)),
    Row("ordinary", UNCHECKED, of_breach(occasions.runs_on_any_occasion)),
    Row("matters", BREACHES, of_breach(remedies.no_later_event_puts_it_right)),
    Row("matters", ["unenforced"], of_onset(answers.reactions_are_understood)),
    Row("matters", ["unenforced"], of_onset(answers.nothing_stands_in_for_it)),
    Row("not meant", ["unenforced"], of_onset(answers.answer_is_not_switched_off)),
    Row("ordinary", EVERY, sensors.devices_are_available),
    Row("ordinary", ["unenforced"], of_onset(answers.sensor_takes_a_usual_step)),
    Row("ordinary", EVERY, sensors.one_entity_changes_at_a_time),
    Row("ordinary", EVERY, sensors.one_threshold_at_a_time),
    Row("ordinary", EVERY, sensors.nothing_between_whole_limits),
    Row("ordinary", EVERY, sensors.one_boundary_at_a_time),
    Row("ordinary", ["race", "dropped_run"], coincidences.triggers_follow_one_clock),
    Row("ordinary", ["race", "dropped_run"], coincidences.one_event_has_both_details),
    Row("ordinary", CLASHES, coincidences.nothing_else_has_just_changed),
    Row("ordinary", ["race"], coincidences.no_restart_at_a_rare_moment),
    Row("ordinary", EVERY, helpers.modes_are_as_automations_leave_them),
    Row("ordinary", EVERY, helpers.limits_are_present_or_sensible),
    Row("ordinary", (*CLASHES, *OVERLAPS), coincidences.few_unrelated_facts),
    Row("ordinary", BREACHES, of_breach(occasions.waits_end_in_time)),
    Row("ordinary", (*BREACHES, "unenforced"), occasions.sun_keeps_usual_hours),
    Row("ordinary", BREACHES, of_breach(occasions.values_are_present_settings)),
    # This takes the most work, so it comes last.
    Row("matters", BREACHES, of_breach(remedies.no_reaction_puts_it_right)),
)


def judge(question: Question) -> Verdict | None:
    """Return the most ordinary witness of a fault, or None if there is no witness."""
    if not question.model:
        return None
    unmet = [*_unmet(question)]
    unusual = [each.exception for test, each in unmet if test == "ordinary"]
    is_harmless = len(unusual) < len(unmet)
    return Verdict(
        claim=question.claim,
        narrowed=question.narrowed,
        model=question.model,
        stakes=question.stakes,
        situation=situation_of(question, unusual, is_harmless=is_harmless),
        doubt=unmet[0][1].doubt if unmet else None,
    )


def has_doubt(question: Question) -> bool:
    """Return whether `judge` would give a doubt. This stops at the first."""
    return bool(question.model and next(_unmet(question), None))


def _unmet(question: Question) -> Iterator[tuple[str, Assumption]]:
    """Narrow a question by each row, and yield the assumptions that it cannot take."""
    for row in (row for row in TABLE if question.kind in row.kinds):
        for assumption in row.assumptions(question):
            if not question.assume(assumption):
                yield row.test, assumption
                if row.test != "ordinary":
                    return  # Nothing can make it a fault after all.
