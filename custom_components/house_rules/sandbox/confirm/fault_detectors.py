"""Whether a timeline shows a finding's fault. A new kind is a new row in `JUDGES`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations

from ...analysis.report.findings import Finding
from ..timeline import Timeline, TimelineEntry
from .initial_states import staged
from .witness_replay import ReplayAttempt

type Judge = Callable[[Finding, ReplayAttempt], TimelineEntry | None]
"""Returns the moment at which the fault is plain to see, if there is one."""

#: The seconds within which slow devices have done what is done "at once".
AT_ONCE = 10


def _run_of(timeline: Timeline, write: TimelineEntry) -> TimelineEntry:
    return next(timeline.causes(write))


def _clashes(
    finding: Finding, timeline: Timeline
) -> Iterator[tuple[TimelineEntry, TimelineEntry]]:
    """Yield each write of the finding's automations that undoes an earlier one."""
    foretold: defaultdict[tuple[str | None, str], set[str]] = defaultdict(set)
    for event in finding.witness.events:
        for entity_id, fields in staged(event.states).items():
            if event.type == "run":
                foretold[event.automation, entity_id].update(fields)
    entities = {*finding.entities} or {entity_id for _, entity_id in foretold}

    def fields_of(write: TimelineEntry) -> set[str]:
        """Return what a write sets, which may be to what it was already."""
        return foretold[timeline.author(write), write.subject].union(write.changed)

    writes = [
        moment
        for moment in timeline.of_kind("state")
        if moment.subject in entities and timeline.author(moment) in finding.automations
    ]
    for old, new in combinations(writes, 2):
        if old.subject == new.subject and any(
            old.data.get(name) != new.data.get(name)
            for name in fields_of(old) & fields_of(new)
        ):
            yield old, new


def _race(finding: Finding, take: ReplayAttempt) -> TimelineEntry | None:
    timeline = take.timeline
    for old, new in _clashes(finding, timeline):
        one, other = _run_of(timeline, old), _run_of(timeline, new)
        if (
            one.subject != other.subject
            and abs(one.seconds - other.seconds) < 2
            and _origin(timeline, one) == _origin(timeline, other)
            and new.seconds - old.seconds < AT_ONCE
        ):
            return new
    return None


def _origin(timeline: Timeline, run: TimelineEntry) -> int | None:
    """Return the run that set another off. The clock and the outside are all one."""
    return run.cause if timeline.author(run) else None


def _override(finding: Finding, take: ReplayAttempt) -> TimelineEntry | None:
    timeline = take.timeline
    for old, new in () if timeline.halted else _clashes(finding, timeline):
        first, last = _run_of(timeline, old), _run_of(timeline, new)
        if (
            first.subject == finding.automations[0]
            and any(cause is first for cause in timeline.causes(last))
            and new.seconds - old.seconds < AT_ONCE
        ):
            return new
    return None


def _stale_write(finding: Finding, take: ReplayAttempt) -> TimelineEntry | None:
    timeline = take.timeline
    for old, new in _clashes(finding, timeline):
        newer, late = _run_of(timeline, old), _run_of(timeline, new)
        began_first = (new.cause or 0) < (old.cause or 0)
        if (late.subject, newer.subject) == finding.automations and began_first:
            return new
    return None


def _loop(finding: Finding, take: ReplayAttempt) -> TimelineEntry | None:
    timeline = take.timeline
    if timeline.halted and {*finding.automations} <= {*timeline.cycle}:
        return timeline.moments[-1]
    return None


def _episodes(timeline: Timeline, policy: str) -> Iterator[tuple[int, int | None]]:
    """Yield where each episode starts and ends, bar those open from the first."""
    moments, begun = timeline.moments, False
    for index, moment in enumerate(moments):
        begun |= moment.kind != "broken"
        if moment.kind == "broken" and moment.subject == policy and begun:
            ends = (
                later
                for later, end in enumerate(moments[index:], index)
                if (end.kind, end.subject) == ("mended", policy)
                and end.data["binding"] == moment.data["binding"]
            )
            yield index, next(ends, None)


def _breach(
    finding: Finding, take: ReplayAttempt, *, for_good: bool = False
) -> TimelineEntry | None:
    timeline, moments = take.timeline, take.timeline.moments
    culprits = [e.automation for e in finding.witness.events if e.type == "run"]
    between_two_steps = 0.05 + 3 * (take.pace.takes + take.pace.lag)
    for start, end in _episodes(timeline, finding.policies[0]):
        writers = {timeline.author(m) for m in moments[:end] if m.kind == "state"}
        if not writers.issuperset(culprits):
            continue
        if end is None:
            return moments[start]
        by_itself = timeline.author(moments[end]) == culprits[-1]
        brief = moments[end].seconds - moments[start].seconds < between_two_steps
        if not for_good and not (by_itself and brief):
            return moments[start]
    return None


JUDGES: dict[str, Judge] = {
    "joint_violation": _breach,
    "loop": _loop,
    "override": _override,
    "race": _race,
    "stale_write": _stale_write,
    "unguarded": lambda finding, take: _breach(finding, take, for_good=True),
    "violation": _breach,
}
