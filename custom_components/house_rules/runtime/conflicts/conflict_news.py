"""An event for each new conflict, and one notification for all that an edit brings."""

import time
from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from homeassistant.components import persistent_notification
from homeassistant.components.persistent_notification import UpdateType
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback

from ...analysis.report.findings import Finding, Report, Witness
from ...const import DOMAIN, EVENT_CONFLICT
from ...model.configuration import Routine, Yaml
from ...model.known_findings import KnownFindings, marks
from ...model.pacing import paced
from ..repairs.issue_store import IssueStore
from .conflict_repairs import CONFLICTS_URL, issue_id, listing

NOTIFICATION = f"{DOMAIN}_new_conflicts"
#: The seconds for which a finding that went without an edit must stay away for its
#: return to be news. An automation may be switched on for the night or the weekend.
REMEMBERED = 7 * 24 * 3600
_MOST_IN_EVENT = 50


class ConflictNews:
    """The announcer of new conflicts. It remembers what it has said, to say it once."""

    def __init__(self, hass: HomeAssistant, store: IssueStore) -> None:
        self._hass = hass
        self._store = store
        #: When each announced mark that is now absent was first missed.
        self._missed: dict[str, float] = {}
        #: The automations of each mark that was present last time.
        self._involved: dict[str, tuple[str, ...]] = {}
        #: The YAML of each routine at the last analysis.
        self._configs: dict[str, Yaml] = {}
        #: What the notification names, by id. It is empty once that is dismissed.
        self._named: dict[str, Finding] = {}

    @callback
    def async_start(self) -> CALLBACK_TYPE:
        """Notice when the notification is dismissed. Return what stops that."""

        @callback
        def async_updated(kind: UpdateType, notifications: Container[str]) -> None:
            if kind is UpdateType.REMOVED and NOTIFICATION in notifications:
                self._named = {}

        return persistent_notification.async_register_callback(
            self._hass, async_updated
        )

    async def async_tell(
        self,
        report: Report,
        automations: Mapping[str, Routine],
        *,
        is_reanalysed: bool,
        notify: bool,
    ) -> None:
        """Announce new findings, even one shown under another with the same cause."""
        findings = [f for f in report.findings if f.shown_by_default or f.same_cause_as]
        involved = {mark: f.automations for f in findings for mark in _marks(f)}
        if is_reanalysed or not self._configs:
            self._forget_corrected(involved, automations)
        self._involved = involved
        known = self._remember({*involved})
        heeded = {f.id: f for f in findings if issue_id(f) not in self._store.ignored}
        news = [
            _only_new(finding, known)
            for finding in heeded.values()
            if (shown := heeded.get(finding.same_cause_as or finding.id))
            and shown.deserves_repair
            and not known.covers(finding.id, finding.subjects)
        ]
        named = {key: each for key, each in self._named.items() if key in heeded}
        added = {finding.id: finding for finding in news} if notify else {}
        if added or named.keys() != self._named.keys():
            self._async_notify(added | named | added, automations)  # The newest first.
        async for finding in paced(heeded.values()):
            if finding.shown_by_default and _is_new_conflict(finding, known):
                self._hass.bus.async_fire(EVENT_CONFLICT, _event_data(finding))

    @callback
    def async_dismiss(self) -> None:
        """Take the notification down."""
        self._named = {}
        persistent_notification.async_dismiss(self._hass, NOTIFICATION)

    def _forget_corrected(
        self, present: Container[str], automations: Mapping[str, Routine]
    ) -> None:
        """Forget what an edit has removed, so that the same mistake is news again."""
        configs = {key: routine.config for key, routine in automations.items()}
        off = {key for key, routine in automations.items() if not routine.enabled}
        if configs != self._configs:
            self._store.announced -= {
                mark
                for mark, keys in self._involved.items()
                if mark not in present and off.isdisjoint(keys)
            }
        self._configs = configs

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
        self, named: dict[str, Finding], automations: Mapping[str, Routine]
    ) -> None:
        if not (news := [*named.values()]):
            self.async_dismiss()
            return
        self._named = named
        persistent_notification.async_create(
            self._hass,
            f"{listing(news, automations)}\n\n"
            f"[The panel]({CONFLICTS_URL}) has examples and fixes.",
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
