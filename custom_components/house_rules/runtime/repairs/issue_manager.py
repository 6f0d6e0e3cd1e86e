"""Keeps Home Assistant's Repairs in step with what is wrong, and keeps each Ignore."""

from collections.abc import Callable, Collection, Container, Mapping
from typing import NamedTuple

from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers import issue_registry as ir

from ...const import DOMAIN
from ...loaders.secrets.known_secrets import known_secrets
from ..storage.throttled_store import Stores
from .issue_store import IssueStore

#: The placeholders that quote the configuration, or another integration's words.
_QUOTING = frozenset({"error", "cause", "mistakes", "sets"})


class Issue(NamedTuple):
    """The content of a repair. Its placeholders are Markdown, except in its title."""

    translation_key: str
    placeholders: dict[str, str]
    severity: ir.IssueSeverity = ir.IssueSeverity.WARNING
    #: Whether it opens a dialog of ours, which then has to offer Ignore.
    fixable: bool = False


class IssueManager:
    """The integration's repairs: it raises and clears them, and remembers each Ignore.

    Any user can list repairs, so secrets are removed from them.
    """

    def __init__(self, hass: HomeAssistant, stores: Stores) -> None:
        self._hass = hass
        self._registry = ir.async_get(hass)
        self.store = IssueStore(stores)
        #: A repair that has been raised again, and is about to be ignored again.
        self._raising: str | None = None
        #: By repair, what an Ignore would now accept.
        self._subjects: Mapping[str, Collection[str]] = {}

    @callback
    def async_follow_ignores(self, changed: Callable[[str], None]) -> CALLBACK_TYPE:
        """Remember each Ignore and its undoing, and say which repair it was for."""

        @callback
        def async_updated(event: Event[ir.EventIssueRegistryUpdatedData]) -> None:
            data = event.data
            if data["domain"] == DOMAIN and self._async_note(data["issue_id"]):
                changed(data["issue_id"])

        return self._hass.bus.async_listen(
            ir.EVENT_REPAIRS_ISSUE_REGISTRY_UPDATED, async_updated
        )

    def is_known(self, issue_id: str) -> bool:
        """Return whether a repair is up, was up before a restart, or is ignored."""
        exists = self._registry.async_get_issue(DOMAIN, issue_id) is not None
        return exists or issue_id in self.store.ignored

    @callback
    def async_set(self, issue_id: str, issue: Issue | None) -> None:
        """Raise a repair, update it in place, or clear it."""
        self._async_note(issue_id)
        if issue is None:
            self._registry.async_delete(DOMAIN, issue_id)
            return
        self._raising, ignored = issue_id, issue_id in self.store.ignored
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            issue_id,
            is_fixable=issue.fixable,
            severity=issue.severity,
            translation_key=issue.translation_key,
            translation_placeholders=self._redacted(issue.placeholders),
        )
        if ignored:
            ir.async_ignore_issue(self._hass, DOMAIN, issue_id, ignore=True)
        self._raising = None

    @callback
    def async_replace(self, prefix: str, issues: Mapping[str, Issue]) -> None:
        """Make these the only repairs whose ids begin with `prefix`."""
        self.async_prune(prefix, issues)
        for issue_id, issue in issues.items():
            self.async_set(issue_id, issue)

    @callback
    def async_prune(self, prefix: str, kept: Container[str] = ()) -> None:
        """Clear the repairs whose ids begin with `prefix`, except those in `kept`."""
        for domain, issue_id in list(self._registry.issues):
            ours = domain == DOMAIN and issue_id.startswith(prefix)
            if ours and issue_id not in kept:
                self.async_set(issue_id, None)

    @callback
    def async_ignore(self, issue_id: str, ignore: bool) -> None:
        """Ignore a repair or undo that, whether or not it is up."""
        self._accept(issue_id, ignore)
        self._async_mark(issue_id, ignore)

    @callback
    def async_limit_ignores(self, subjects: Mapping[str, Collection[str]]) -> None:
        """Set what each repair is about now. An Ignore covers only what it listed."""
        self._subjects = subjects
        for issue_id, present in subjects.items():
            accepted = self.store.accepted.get(issue_id)
            if accepted is not None:
                self._async_mark(issue_id, accepted.issuperset(present))

    @callback
    def async_forget_ignore(self, issue_id: str) -> None:
        """Clear a repair, so that it is shown when it is next raised."""
        self._registry.async_delete(DOMAIN, issue_id)
        self.store.ignored.discard(issue_id)
        self.store.accepted.pop(issue_id, None)
        self.store.async_changed()

    @callback
    def _async_mark(self, issue_id: str, ignore: bool) -> None:
        ignored = self.store.ignored
        (ignored.add if ignore else ignored.discard)(issue_id)
        self.store.async_changed()
        entry = self._registry.async_get_issue(DOMAIN, issue_id)
        if entry and (entry.dismissed_version is not None) != ignore:
            ir.async_ignore_issue(self._hass, DOMAIN, issue_id, ignore)

    def _accept(self, issue_id: str, ignore: bool) -> None:
        """Note what the user has seen and ignored, or forget all of that."""
        accepted = self.store.accepted
        if not ignore:
            accepted.pop(issue_id, None)
        elif issue_id in self._subjects:
            accepted.setdefault(issue_id, set()).update(self._subjects[issue_id])

    def _redacted(self, placeholders: Mapping[str, str]) -> dict[str, str]:
        secrets = known_secrets(self._hass)
        return {
            key: secrets.error(text) if key in _QUOTING else secrets.text(text)
            for key, text in placeholders.items()
        }

    @callback
    def _async_note(self, issue_id: str) -> bool:
        """Remember whether a repair is ignored, and return whether that has changed."""
        entry = self._registry.async_get_issue(DOMAIN, issue_id)
        if entry is None or issue_id == self._raising:
            return False
        ignored = self.store.ignored
        if (entry.dismissed_version is not None) == (issue_id in ignored):
            return False
        ignored ^= {issue_id}
        self._accept(issue_id, issue_id in ignored)
        self.store.async_changed()
        return True
