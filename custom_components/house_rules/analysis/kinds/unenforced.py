"""Finds policies that a sensor or the clock can break with no automation to answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...logic.formula import Clock, Field, walk
from ...logic.functions import number
from ..ordinary.answers import OnsetQuestion
from ..ordinary.question import Verdict
from ..ordinary.table import judge
from ..report import wording
from ..report.findings import Finding, Witness
from ..report.wording import duration, listed, named
from ..rules import CLOCK, reading
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.events import period
from ..symbolic.grounding import Instance
from ..symbolic.onsets import (
    NEARBY,
    Onset,
    Origin,
    answering_paths,
    controls,
    origins,
    source_of,
)
from ..symbolic.runs import EntryPath
from ..symbolic.state import TIME
from ..symbolic.witnesses import WitnessBuilder, entities

#: The search of a policy ends at this many omissions, or this many doubted ones.
MOST_OMISSIONS = 24
MOST_DOUBTED = 6


@dataclass(frozen=True, slots=True, eq=False)
class Omission:
    """One sensor or time of day after which a policy can stay broken."""

    instance: Instance
    origin: Origin
    #: What users call the origin.
    name: str
    #: The paths that answer it, but late or not always.
    answers: Sequence[EntryPath]
    is_late: bool
    #: Whether it needs something out of the ordinary.
    is_far_fetched: bool
    finding: Finding


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each policy that is critical, or that is answered in part."""
    for policy, instances in analysis.by_policy.items():
        with analysis.attempt(f"whether {named(policy)} is kept", policy):
            fault = analysis.once(_fault, tuple(instances))
            if fault and not _is_explained(analysis, fault.finding):
                yield fault


def find_risks(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a risk for each policy with no finding, which may be meant just to warn."""
    reported = {name for f in analysis.faults for name in f.finding.policies}
    for policy, instances in analysis.by_policy.items():
        if policy.id not in reported:
            with analysis.attempt(f"whether {named(policy)} is kept", policy):
                yield from filter(None, [analysis.once(_risk, tuple(instances))])


def _is_explained(analysis: AnalysisContext, finding: Finding) -> bool:
    """Return whether a finding of another kind has the cause, or says more."""
    is_clock = any(event.source == CLOCK for event in finding.witness.events)
    for other in analysis.found("violation", "joint_violation", "unguarded"):
        if other.is_told and other.policies == finding.policies:
            waits = (e for e in other.witness.events if e.type == "wait")
            if (
                not finding.is_told
                or {*other.automations} & {*finding.automations}
                or (is_clock and any(not wait.automation for wait in waits))
            ):
                return True
    writers = {
        path.rule.key for path in analysis.writing(map(reading, finding.entities))
    }
    return any(
        dead.is_told
        and writers & {*dead.automations}
        and {*dead.entities} & {*finding.entities}
        for dead in analysis.found("dead_rule")
    )


def _is_expected(analysis: AnalysisContext, instances: Sequence[Instance]) -> bool:
    """Return whether the user has shown that automations should keep a policy."""
    is_critical = instances[0].policy.severity == "critical"
    return is_critical or bool(analysis.once(usual_answers, tuple(instances)))


def usual_answers(
    analysis: AnalysisContext, instances: Sequence[Instance]
) -> Sequence[EntryPath]:
    """Return the paths that answer a policy in the first case in which any do."""
    for instance in instances:
        paths = analysis.once(answering_paths, instance)
        heard = {source for path in paths for source in analysis.sources(path.start)}
        polls = any(period(path.trigger) <= NEARBY for path in paths)
        for origin in origins(analysis, instance) if paths else ():
            if (polls or source_of(origin) in (*heard, CLOCK)) and (
                found := analysis.once(_answers, instance, origin)
            ):
                return found
    return ()


def _answers(
    analysis: AnalysisContext, instance: Instance, origin: Origin
) -> list[EntryPath]:
    return Onset(analysis, instance, origin).answers()


def omissions(
    analysis: AnalysisContext, instances: Sequence[Instance]
) -> Iterator[Omission]:
    """Yield the omissions of one policy. Each origin has at most one that is sure."""
    every = {instance: origins(analysis, instance) for instance in instances}
    sensors = frozenset(source_of(o) for each in every.values() for o in each)
    sure: set[Origin] = set()
    doubted = 0
    for instance, own in every.items():
        for origin in own if _needs_an_answer(analysis, instance) else ():
            if origin in sure:
                continue
            if omission := analysis.once(_omission, instance, origin, sensors):
                yield omission
                if omission.finding.is_told:
                    sure.add(origin)
                elif not omission.is_far_fetched:
                    doubted += 1
            if len(sure) >= MOST_OMISSIONS or doubted >= MOST_DOUBTED:
                return


def _needs_an_answer(analysis: AnalysisContext, instance: Instance) -> bool:
    """Return whether an automation could put it right, and no response does."""
    return bool(controls(analysis, instance)) and not any(
        path.trigger.breach_of == instance.policy.id
        for path in analysis.once(answering_paths, instance)
    )


def _omission(
    analysis: AnalysisContext,
    instance: Instance,
    origin: Origin,
    sensors: frozenset[str],
) -> Omission | None:
    onset = Onset(analysis, instance, origin)
    if not analysis.solver.satisfiable(onset.begins, onset.can_be_put_right):
        return None
    if onset.has_sure_answer() or not (verdict := judge(OnsetQuestion(onset, sensors))):
        return None
    late = onset.answers(verdict.narrowed)
    answers = late or analysis.once(_answers, instance, origin)
    policy, home = instance.policy, analysis.home
    if isinstance(origin, Field):
        name = home.name(onset.source)
        event = (
            f"{wording.subject(home, origin)} changes to "
            f"{wording.spelt(verdict.model.value(onset.after.read(origin)))}"
        )
    else:
        name = wording.clock_time(_time(onset, verdict))
        name = next((n.unit for n in walk(origin) if isinstance(n, Clock)), name)
        event = f"the time passes {name}"
    witness = _witness(onset, verdict, event)
    opening = f" while {facts}" if (facts := _opening(onset, verdict)) else ""
    finding = Finding(
        kind="unenforced",
        summary=f"The policy {named(policy)} is not kept when {event}{opening}",
        certainty="certain" if verdict.model.certain else "possible",
        policies=(policy.id,),
        entities=entities([origin, *onset.controls]),
        witness=witness,
        severity=policy.severity,
        doubt=verdict.doubt,
    )
    is_far_fetched = bool(verdict.doubt) and not verdict.situation.is_harmless
    return Omission(
        instance, origin, name, answers, bool(late), is_far_fetched, finding
    )


def _time(onset: Onset, verdict: Verdict) -> float:
    """Return the time of day that the policy names."""
    return (number(verdict.model.value(onset.before.read(TIME))) or 0) + 1


def _opening(onset: Onset, verdict: Verdict) -> str:
    """Return the facts that it takes, besides the event."""
    model = verdict.model
    leaves = model.reasons([onset.is_broken(onset.after), onset.lasts])
    given = (x for x in leaves if isinstance(x, Field) and x is not onset.origin)
    values = {x: model.value(x) for x in given if onset.after.read(x) is x}
    return wording.facts(onset.analysis.home, dict(values.items()))


def _witness(onset: Onset, verdict: Verdict, event: str) -> Witness:
    instance, home = onset.instance, onset.analysis.home
    builder = WitnessBuilder(
        home, verdict.model, [onset.run], onset.fields, [verdict.claim]
    )
    later = f"{duration(instance.tolerance)} later" if instance.tolerance else "now"
    witness = builder.witness(f"the policy {named(instance.policy)} is broken {later}")
    outside = replace(witness.events[0], text=wording.sentence(event))
    if onset.source == CLOCK:
        clock = {**outside.clock, "time": _time(onset, verdict) - 1}
        outside = replace(outside, clock=clock)
    *opening, _event, _run, ending = witness.lines
    return replace(witness, events=(outside,), lines=(*opening, outside.text, ending))


def _fault(analysis: AnalysisContext, instances: Sequence[Instance]) -> Fault | None:
    if not _is_expected(analysis, instances):
        return None
    found = [*omissions(analysis, instances)]
    sure = [omission for omission in found if omission.finding.is_told]
    usual = analysis.once(usual_answers, tuple(instances)) if found else ()
    return Fault(_merged(sure or found[:1], usual)) if found else None


def _risk(analysis: AnalysisContext, instances: Sequence[Instance]) -> Fault | None:
    if _is_expected(analysis, instances):
        return None
    first = next((o for o in omissions(analysis, instances) if o.finding.is_told), None)
    return Fault(replace(_merged([first], ()), on_request=True)) if first else None


def _merged(found: Sequence[Omission], usual: Sequence[EntryPath]) -> Finding:
    """Return one finding, which explains the first omission and names the others."""
    first, *others = found
    policy, tolerance = first.instance.policy, first.instance.tolerance
    paths = first.answers or usual
    who = listed(named(path.rule) for path in paths)
    in_time = f"within {duration(tolerance)}" if tolerance else "at once"
    if first.is_late:
        cause = f"that is put right by {who}, but not {in_time}"
        advice = f"Have {who} act sooner, or give the policy a longer `for`."
    elif first.answers:
        cause = f"that is put right by {who} only in other circumstances"
        advice = f"Loosen the conditions of {who}, or add them to the policy's `when`."
    else:
        cause = "no automation puts that right"
        cause += f", though other cases are answered by {who}" if who else ""
        advice = (
            f"Decide what should put it right {in_time}, and add that as an automation "
            "or as the policy's `on_violation`."
        )
    more = listed(omission.name for omission in others)
    places = [
        *(path.trigger.location or path.rule.location for path in paths),
        policy.location,
    ]
    return replace(
        first.finding,
        summary=f"{first.finding.summary}: {cause}."
        + (f" The same goes for {more}." if more else ""),
        automations=tuple(dict.fromkeys(path.rule.key for path in paths)),
        entities=tuple(sorted({e for each in found for e in each.finding.entities})),
        locations=tuple(dict.fromkeys(filter(None, places))),
        advice=advice,
    ).doubted(first.finding.doubt)
