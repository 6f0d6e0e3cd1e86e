"""An event for each new conflict, and one notification for all that an edit brings."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from homeassistant.components import persistent_notification
from homeassistant.core import HomeAssistant, callback

from ...analysis.report.findings import Finding, Report, Witness
from ...const import DOMAIN, EVENT_CONFLICT
from ...model.configuration import Routine
from ...model.known_findings import KnownFindings, marks
from ...model.pacing import paced
from ..repairs.issue_store import IssueStore
from .conflict_repairs import issue_id, listing

NOTIFICATION = f"{DOMAIN}_new_conflicts"
#: The seconds for which a finding must stay away for its return to be news. Some
#: come and go with an automation that is switched on for the night or the weekend.
REMEMBERED = 7 * 24 * 3600
_MOST_IN_EVENT = 50


class ConflictNews:
    """The announcer of new conflicts. It remembers what it has said, to say it once."""

    def __init__(self, hass: HomeAssistant, store: IssueStore) -> None:
        self._hass = hass
        self._store = store
        #: When each announced mark that is now absent was first missed.
        self._missed: dict[str, float] = {}
        #: The ids of the findings that the notification names.
        self._named: set[str] = set()

    async def async_tell(
        self,
        report: Report,
        automations: Mapping[str, Routine],
        *,
        notify: bool,
    ) -> None:
        """Announce new findings, even one shown under another with the same cause."""
        findings = [f for f in report.findings if f.shown_by_default or f.same_cause_as]
        known = self._remember({mark for each in findings for mark in _marks(each)})
        heeded = {f.id: f for f in findings if issue_id(f) not in self._store.ignored}
        news = [
            _only_new(finding, known)
            for finding in heeded.values()
            if (shown := heeded.get(finding.same_cause_as or finding.id))
            and shown.deserves_repair
            and not known.covers(finding.id, finding.subjects)
        ]
        if news and notify:
            self._async_notify(news, automations)
        elif self._named.isdisjoint(heeded):
            self.async_dismiss()
        async for finding in paced(heeded.values()):
            if finding.shown_by_default and _is_new_conflict(finding, known):
                self._hass.bus.async_fire(EVENT_CONFLICT, _event_data(finding))

    @callback
    def async_dismiss(self) -> None:
        """Take the notification down."""
        self._named = set()
        persistent_notification.async_dismiss(self._hass, NOTIFICATION)

    def _remember(self, present: set[str]) -> KnownFindings:
        """Note what there is now, and return what was known before."""
        store, now = self._store, time.time()
        known = {
            mark
            for mark in store.announced
            if now - self._missed.get(mark, now) < REMEMBERED
        }
        self._missed = {mark: self._missed.get(mark, now) for mark in known - present}
        store.announced = known | present
        store.async_changed()
        return KnownFindings(known)

    @callback
    def _async_notify(
        self, news: Sequence[Finding], automations: Mapping[str, Routine]
    ) -> None:
        self._named = {finding.id for finding in news}
        persistent_notification.async_create(
            self._hass,
            f"{listing(news, automations)}\n\n"
            "[Repairs](/config/repairs) has examples and fixes.",
            f"{len(news)} new conflicts" if news[1:] else "A new conflict",
            NOTIFICATION,
        )


def _marks(finding: Finding) -> set[str]:
    return marks(finding.id, finding.subjects)


def _is_new_conflict(finding: Finding, known: KnownFindings) -> bool:
    """Return whether a finding is new, or is now about another entity as well."""
    entities = () if finding.kind == "unguarded" else finding.subjects
    return not known.covers(finding.id, entities)


def _only_new(finding: Finding, known: KnownFindings) -> Finding:
    """Return a finding, or only what it has gained if it was announced before."""
    if finding.id not in known or finding.kind != "unguarded":
        return finding
    gained = (key for key in finding.automations if not known.covers(finding.id, [key]))
    summary = f"The policy {finding.policies[0]} can now be broken in another way."
    return replace(finding, automations=tuple(gained), summary=summary)


def _event_data(finding: Finding) -> dict[str, Any]:
    """Return a finding's keys, cut to a size that the recorder will keep."""
    data = finding.as_dict()
    if len(repr(data)) > 30_000:
        data = replace(finding, witness=Witness(), fixes=()).as_dict()
        for key in ("automations", "entities", "subjects", "locations"):
            data[key] = data[key][:_MOST_IN_EVENT]
    return data
