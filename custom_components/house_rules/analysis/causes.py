"""Shows the findings that have one cause as one finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .iteration import group_by, reachable
from .report.wording import listed, named
from .symbolic.context import Fault


def folded(faults: Sequence[Fault]) -> list[Fault]:
    """Return the same faults, of which only one is shown for each cause.

    Faults have one cause if their `cause` is equal, they are linked by the automations
    or steps that they share, and the one that is shown covers the others' subjects.
    Those with a `signature` are inside one automation, and need only its entities.
    """
    changed: dict[Fault, Fault] = {}
    shown = (f for f in faults if f.cause and f.finding.shown_by_default)
    for alike in group_by(shown, lambda fault: fault.cause).values():
        for first, *others in _groups(alike):
            changed |= zip((first, *others), _as_one(first, others), strict=True)
    return [changed.get(fault, fault) for fault in faults]


def _groups(faults: Sequence[Fault]) -> Iterator[list[Fault]]:
    """Yield the groups, each led by the fault with most entities and fewest facts."""
    left = sorted(
        faults,
        key=lambda f: (
            -len(f.finding.subjects),
            0 if f.finding.policies else len(f.finding.witness.start),
            sorted(f.finding.automations),
        ),
    )
    while left:
        yield (group := _linked(left[0], left))
        left = [fault for fault in left if fault not in group]


def _linked(first: Fault, faults: Sequence[Fault]) -> list[Fault]:
    if first.finding.signature:
        return [f for f in faults if {*f.finding.entities} <= {*first.finding.entities}]
    covered = [f for f in faults if {*f.finding.subjects} <= {*first.finding.subjects}]
    parts = {
        f: {*f.finding.automations, *(c.location or c for c in f.commands)}
        for f in covered
    }

    def neighbours(fault: Fault) -> Iterator[Fault]:
        return (f for f in covered if not parts[fault].isdisjoint(parts[f]))

    return [*reachable([first], neighbours)]


def _as_one(first: Fault, others: Sequence[Fault]) -> Iterator[Fault]:
    finding = first.finding
    rules = (run.rule for fault in others for run in fault.runs)
    if names := listed(named(r) for r in rules if r.key not in finding.automations):
        finding = replace(
            finding, summary=f"{finding.summary} The same goes for {names}."
        )
    if finding.policies:  # Its fix has to cover them all.
        runs = {run.rule: run for fault in others for run in fault.runs}
        more = (
            run for rule, run in runs.items() if rule.key not in finding.automations
        )
        commands = {c: None for fault in (first, *others) for c in fault.commands}
        first = replace(first, runs=(*first.runs, *more), commands=(*commands,))
    yield replace(first, finding=finding)
    for fault in others:
        yield replace(fault, finding=replace(fault.finding, same_cause_as=finding.id))
