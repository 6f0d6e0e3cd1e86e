"""Looks for a finding's fault in a timeline. `DETECTORS` has a row for each kind."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

from ...analysis.report.findings import Finding
from ..timeline import Timeline, TimelineEntry
from .initial_states import to_states
from .witness_replay import ReplayAttempt

type Detector = Callable[[Finding, ReplayAttempt], TimelineEntry | None]
"""Returns the timeline entry that shows the fault, if there is one."""

#: Writes within so many seconds count as simultaneous, to allow for slow devices.
AT_ONCE = 10


def _run_of(timeline: Timeline, write: TimelineEntry) -> TimelineEntry:
    return next(timeline.causes(write))


def _clashes(
    finding: Finding, timeline: Timeline
) -> Iterator[tuple[TimelineEntry, TimelineEntry]]:
    """Yield pairs of writes by the finding's automations: one, and its undoing."""
    predicted: defaultdict[tuple[str | None, str], set[str]] = defaultdict(set)
    for event in finding.witness.events:
        for entity_id, fields in to_states(event.states).items():
            if event.type == "run":
                predicted[event.automation, entity_id].update(fields)
    entities = {*finding.entities} or {entity_id for _, entity_id in predicted}

    def fields_of(write: TimelineEntry) -> set[str]:
        """Return the fields that a write sets, even if their values stay the same."""
        return predicted[timeline.author(write), write.subject].union(write.changed)

    writes = [
        entry
        for entry in timeline.of_kind("state")
        if entry.subject in entities and timeline.author(entry) in finding.automations
    ]
    for old, new in combinations(writes, 2):
        if old.subject == new.subject and any(
            old.data.get(name) != new.data.get(name)
            for name in fields_of(old) & fields_of(new)
        ):
            yield old, new


def _race(finding: Finding, attempt: ReplayAttempt) -> TimelineEntry | None:
    timeline = attempt.timeline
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
    """Return the run that triggered a run. None is the clock or an outside event."""
    return run.cause if timeline.author(run) else None


def _override(finding: Finding, attempt: ReplayAttempt) -> TimelineEntry | None:
    timeline = attempt.timeline
    for old, new in () if timeline.halted else _clashes(finding, timeline):
        first, last = _run_of(timeline, old), _run_of(timeline, new)
        if (
            first.subject == finding.automations[0]
            and any(cause is first for cause in timeline.causes(last))
            and new.seconds - old.seconds < AT_ONCE
        ):
            return new
    return None


def _stale_write(finding: Finding, attempt: ReplayAttempt) -> TimelineEntry | None:
    timeline = attempt.timeline
    for old, new in _clashes(finding, timeline):
        newer, late = _run_of(timeline, old), _run_of(timeline, new)
        began_first = (new.cause or 0) < (old.cause or 0)
        if (late.subject, newer.subject) == finding.automations and began_first:
            return new
    return None


def _loop(finding: Finding, attempt: ReplayAttempt) -> TimelineEntry | None:
    timeline = attempt.timeline
    if timeline.halted and {*finding.automations} <= {*timeline.cycle}:
        return timeline.entries[-1]
    return None


def _episodes(timeline: Timeline, policy: str) -> Iterator[tuple[int, int | None]]:
    """Yield each episode's start and end index, except those open from the outset."""
    entries, begun = timeline.entries, False
    for index, entry in enumerate(entries):
        begun |= entry.kind != "broken"
        if entry.kind == "broken" and entry.subject == policy and begun:
            ends = (
                later
                for later, end in enumerate(entries[index:], index)
                if (end.kind, end.subject) == ("mended", policy)
                and end.data["binding"] == entry.data["binding"]
            )
            yield index, next(ends, None)


def _violation(
    finding: Finding, attempt: ReplayAttempt, *, lasting: bool = False
) -> TimelineEntry | None:
    timeline, entries = attempt.timeline, attempt.timeline.entries
    expected = [e.automation for e in finding.witness.events if e.type == "run"]
    between_two_steps = 0.05 + 3 * (attempt.pace.takes + attempt.pace.lag)
    for start, end in _episodes(timeline, finding.policies[0]):
        writers = {timeline.author(e) for e in entries[:end] if e.kind == "state"}
        if not writers.issuperset(expected):
            continue
        if end is None:
            return entries[start]
        by_itself = timeline.author(entries[end]) == expected[-1]
        brief = entries[end].seconds - entries[start].seconds < between_two_steps
        if not lasting and not (by_itself and brief):
            return entries[start]
    return None


def _unenforced(finding: Finding, attempt: ReplayAttempt) -> TimelineEntry | None:
    """Return the start of an episode that outlasts the time that devices take."""
    policy, at_once = finding.policies[0], 0.05 + attempt.pace.takes + attempt.pace.lag
    ends = [e for e in attempt.timeline.of_kind("mended") if e.subject == policy]
    for start in attempt.timeline.of_kind("broken"):
        if start.subject == policy and not any(
            end.data["binding"] == start.data["binding"]
            and 0 <= end.seconds - start.seconds < at_once
            for end in ends
        ):
            return start
    return None


DETECTORS: dict[str, Detector] = {
    "joint_violation": _violation,
    "loop": _loop,
    "override": _override,
    "race": _race,
    "stale_write": _stale_write,
    "unenforced": _unenforced,
    "unguarded": partial(_violation, lasting=True),
    "violation": _violation,
}
