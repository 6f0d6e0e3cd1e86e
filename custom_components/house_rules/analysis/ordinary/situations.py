"""Describes the fault in a question so that it can be looked up in a history."""

from collections.abc import Sequence

from ...logic.build import all_of
from ...logic.formula import FALSE, TRUE, Formula
from ...logic.polarity import conjuncts
from ..report.situation import OutsideEvent, Participant, Situation
from ..rules import TriggerPath, Wait
from ..symbolic.runs import SymbolicRun
from .question import Question


def situation_of(
    question: Question, unusual: Sequence[Formula], *, is_harmless: bool
) -> Situation:
    """Return the situation of a question that has a witness."""
    assert question.model
    first, *_ = runs = question.runs
    direct = [run for run in runs if run.cause is first.cause]
    followers = [run for run in runs if run not in direct]
    event = OutsideEvent(
        sources=first.cause.sources,
        label=first.cause.label,
        trigger=first.path.trigger,
        fires=all_of(run.fired for run in direct),
    )
    return Situation(
        event=event,
        claim=question.observed,
        participants=tuple(_participant(run, is_direct=run in direct) for run in runs),
        is_immediate=not question.takes_time
        and not any(run.path.through for run in runs)
        and all(r.path.trigger.hold == 0 and not r.cause.label for r in followers),
        is_only_way=_is_only_way(question, direct),
        is_certain=question.model.certain,
        unusual=tuple(dict.fromkeys(unusual)),
        is_harmless=is_harmless or FALSE in unusual,
    )


def _participant(run: SymbolicRun, *, is_direct: bool) -> Participant:
    is_unambiguous = len(run.rule.starts) == 1
    in_doubt = () if is_unambiguous else conjuncts(run.fired)
    delays = (
        step.seconds or 0
        for step in run.path.start.steps
        if isinstance(step, Wait) and step.is_delay and step.guard is TRUE
    )
    return Participant(
        entity_id=run.rule.entity_id,
        is_direct=is_direct,
        is_unambiguous=is_unambiguous,
        implied=tuple(test for test in conjuncts(run.starts) if test not in in_doubt),
        busy=sum(delays) if run.rule.mode == "single" else 0,
    )


def _is_only_way(question: Question, direct: Sequence[SymbolicRun]) -> bool:
    """Return whether no other trigger or command could take the place of a run's."""
    analysis, (first, *_) = question.analysis, direct

    def stand_ins(run: SymbolicRun) -> list[TriggerPath]:
        at_stake = question.stakes or analysis.writes[run.path.start]
        paths = (path for path in analysis.writing(at_stake) if path.rule is run.rule)
        return [path.start for path in paths if path.start is not run.path.start]

    def meet(one: TriggerPath, other: TriggerPath) -> bool:
        return not {*analysis.sources(one)}.isdisjoint(analysis.sources(other))

    if direct[1:]:  # Both have to be started by one event.
        mine, theirs = ([run.path.start, *stand_ins(run)] for run in direct[:2])
        return sum(meet(one, other) for one in mine for other in theirs) == 1
    return (
        not stand_ins(first)
        and all(len(first.writers(field)) <= 1 for field in question.stakes)
        and not any(
            meet(run.path.start, other)
            for run in question.runs[1:]
            for other in stand_ins(run)
        )
    )
