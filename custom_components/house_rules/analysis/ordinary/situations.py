"""Describes the fault in a question so that it can be looked up in a history."""

from collections.abc import Sequence
from dataclasses import replace

from ...logic.build import all_of
from ...logic.formula import FALSE, TRUE, Formula, contains
from ...logic.polarity import conjuncts
from ..report.situation import (
    Aftermath,
    EarlierRun,
    OutsideEvent,
    Participant,
    Situation,
)
from ..rules import Pinned, TriggerPath, Wait
from ..symbolic.breaches import Breach
from ..symbolic.runs import SymbolicRun
from ..symbolic.witnesses import entities
from .breach_question import BreachQuestion
from .question import Question


def situation_of(
    question: Question, exceptions: Sequence[Formula | None], *, is_harmless: bool
) -> Situation:
    """Return the situation of a question that has a witness.

    `exceptions` are those of the assumptions about the ordinary world that it fails.
    """
    if isinstance(question, BreachQuestion):
        situation = _of_breach(question)
    else:
        situation = _of_runs(question, question.runs, question.claim)
    unusual = (
        # What an earlier event brought cannot be looked for at the last one.
        situation.claim
        if each is None or (situation.earlier_runs and contains(Pinned, each))
        else each
        for each in exceptions
    )
    return replace(
        situation,
        unusual=tuple(dict.fromkeys(unusual)),
        is_harmless=is_harmless or FALSE in exceptions,
    )


def _of_runs(
    question: Question, runs: Sequence[SymbolicRun], claim: Formula
) -> Situation:
    """Return the situation of runs that all follow from one outside event."""
    assert question.model
    first = runs[0]
    direct = [run for run in runs if run.cause is first.cause]
    return Situation(
        event=OutsideEvent(
            sources=first.cause.sources,
            label=first.cause.label,
            trigger=first.path.trigger,
            fires=all_of(run.fired for run in direct),
        ),
        claim=claim,
        participants=tuple(_participant(run, is_direct=run in direct) for run in runs),
        is_immediate=all(
            not run.path.through and (run in direct or run.path.trigger.hold == 0)
            for run in runs
        ),
        is_only_way=_is_only_way(question, direct),
        is_certain=question.model.certain,
    )


def _of_breach(question: BreachQuestion) -> Situation:
    """Return the situation of the last run, in a home that the others have acted on."""
    analysis, breach, (*earlier, last) = (
        question.analysis,
        question.breach,
        question.runs,
    )
    instance, fields = breach.instance, breach.fields
    alone = Breach(analysis, instance, [last.path]) if earlier else breach
    situation = _of_runs(question, alone.runs, alone.occurs)
    bindings = {
        each.binding
        for field in analysis.writes[last.path.start]
        for each in analysis.concerns.get(field, ())
        if each.policy.id == instance.policy.id
    }
    lasting = Aftermath(analysis.root.value(instance.unsafe), instance.tolerance)
    return replace(
        situation,
        earlier_runs=tuple(
            EarlierRun(
                run.rule.entity_id, entities(f for f in fields if run.writers(f))
            )
            for run in earlier
        ),
        aftermath=lasting if instance.tolerance else None,
        is_immediate=situation.is_immediate and not breach.lapse,
        is_only_way=situation.is_only_way and not earlier and len(bindings) == 1,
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
        at_stake = question.stakes or analysis.writes.get(run.path.start, {})
        paths = (
            path
            for path in analysis.paths_of.get(run.rule, ())
            if not analysis.writes[path.start].keys().isdisjoint(at_stake)
        )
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
