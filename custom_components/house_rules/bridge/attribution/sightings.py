"""Keeps the conflicts seen in the running home, and merges them into a report."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...analysis.report.findings import Finding, Kind, Report
from ...model.configuration import Routine
from ...model.formatting import iso

#: Seconds after which what has not happened again is forgotten.
KEPT = 24 * 3600
MOST_SIGHTINGS = 200
#: The kinds of sighting that can confirm a finding, but are not reported themselves.
REVERSAL: Kind = "race"
BREACH: Kind = "violation"


@dataclass(slots=True)
class _Sighting:
    """A finding that was seen to happen live, and when it last did."""

    finding: Finding
    last: float
    #: The YAML of its automations. An edit of one makes the sighting obsolete.
    configs: list[object] | None = None


class Sightings:
    """The findings seen live in the last day, by id. They are kept in memory only."""

    def __init__(self) -> None:
        self._seen: dict[str, _Sighting] = {}

    @property
    def next_expiry(self) -> float | None:
        """When the oldest will be forgotten."""
        return next((each.last + KEPT for each in self._seen.values()), None)

    def add(self, finding: Finding) -> None:
        """Count `finding.seen` more occurrences. A negative count retracts some."""
        if finding.seen < 0:
            self._retract(finding)
            return
        now, configs = time.time(), None
        if earlier := self._seen.pop(finding.id, None):
            entities = dict.fromkeys((*earlier.finding.entities, *finding.entities))
            seen, configs = earlier.finding.seen + finding.seen, earlier.configs
            finding = replace(finding, seen=seen, entities=tuple(entities))
        self._seen[finding.id] = _Sighting(
            replace(finding, last_seen=iso(now)), now, configs
        )
        if len(self._seen) > MOST_SIGHTINGS:
            del self._seen[next(iter(self._seen))]

    def merged(
        self,
        report: Report,
        automations: Mapping[str, Routine],
        folder: str,
        now: float,
    ) -> Report:
        """Return a report with the findings seen live confirmed in it, or added."""
        sightings = self._current(automations, now)
        of: dict[str, list[Finding]] = {}
        for seen in sightings:
            for key in seen.automations:
                of.setdefault(key, []).append(seen)
        findings, explained = [], set[str]()
        for finding in report.findings:
            near = {
                seen.id: seen for key in finding.automations for seen in of.get(key, ())
            }
            proof = [seen for seen in near.values() if _confirms(seen, finding)]
            findings.append(confirmed := _confirmed(finding, proof))
            if confirmed.shown_by_default or confirmed.same_cause_as:
                explained.update(seen.id for seen in proof)
        findings += (
            _with_locations(seen, automations, folder)
            for seen in sightings
            if seen.kind not in (REVERSAL, BREACH) and seen.id not in explained
            if not _is_part_of_a_runaway(seen, sightings)
        )
        return replace(report, findings=tuple(findings))

    def _retract(self, finding: Finding) -> None:
        if sighting := self._seen.get(finding.id):
            seen = sighting.finding.seen + finding.seen
            sighting.finding = replace(sighting.finding, seen=seen)
            if seen <= 0:
                del self._seen[finding.id]

    def _current(self, automations: Mapping[str, Routine], now: float) -> list[Finding]:
        for key, sighting in list(self._seen.items()):
            involved = map(automations.get, sorted(sighting.finding.automations))
            configs: list[object] = [each and each.config for each in involved]
            if sighting.finding.kind == "no_effect":
                configs = []
            if sighting.last + KEPT <= now or sighting.configs not in (None, configs):
                del self._seen[key]
            sighting.configs = configs
        found = [sighting.finding for sighting in self._seen.values()]
        reversals = [each for each in found if each.kind == REVERSAL]
        return [_in_full(f, reversals) if f.kind == "fight" else f for f in found]


def _in_full(fight: Finding, reversals: Iterable[Finding]) -> Finding:
    """Return a fight with all its reversals. It is reported only for every few."""
    own = [
        each
        for each in reversals
        if {*each.automations} <= {*fight.automations}
        and {*each.entities} <= {*fight.entities}
    ]
    if (seen := sum(each.seen for each in own)) <= fight.seen:
        return fight
    return replace(fight, seen=seen, last_seen=max(e.last_seen or "" for e in own))


def _confirms(seen: Finding, finding: Finding) -> bool:
    """Return whether a live finding is an occurrence of a predicted one."""
    actors, predicted = set(seen.automations), set(finding.automations)
    match finding.kind:
        case "violation" | "joint_violation" | "unguarded":
            is_breach = seen.kind == BREACH and seen.policies[0] in finding.policies
            return is_breach and (finding.kind == "unguarded" or predicted <= actors)
        case "race" | "override" | "stale_write":
            there = not set(seen.entities).isdisjoint(finding.entities)
            return seen.kind in (REVERSAL, "fight") and actors <= predicted and there
        case "loop":
            return seen.kind in ("fight", "runaway") and actors <= predicted
    return False


def _confirmed(finding: Finding, proof: Sequence[Finding]) -> Finding:
    if not proof:
        return finding
    return replace(
        finding,
        # That it happens does not settle whether it is meant.
        certainty=finding.certainty if finding.doubt else "confirmed",
        seen=max(seen.seen for seen in proof),
        last_seen=max(seen.last_seen or "" for seen in proof),
    )


def _is_part_of_a_runaway(seen: Finding, sightings: Iterable[Finding]) -> bool:
    return seen.kind in ("fight", "runaway") and any(
        other.kind == "runaway"
        and other is not seen
        and set(seen.automations) <= set(other.automations)
        for other in sightings
    )


def _with_locations(
    finding: Finding, automations: Mapping[str, Routine], folder: str
) -> Finding:
    involved = filter(None, map(automations.get, finding.automations))
    places = (each.location.relative_to(folder) for each in involved if each.location)
    return replace(finding, locations=tuple(places))
