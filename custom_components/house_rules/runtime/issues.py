"""Keeps Home Assistant's Repairs in step with what is wrong, and keeps each Ignore."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from homeassistant.core import CALLBACK_TYPE, Event, HomeAssistant, callback
from homeassistant.helpers import issue_registry as ir

from ..const import DOMAIN
from .memory import Memory


class Issue(NamedTuple):
    """What a repair says. Its placeholders are Markdown, except those in its title."""

    translation_key: str
    placeholders: dict[str, str]
    severity: ir.IssueSeverity = ir.IssueSeverity.WARNING
    #: Whether it opens a dialog of ours, which then has to offer Ignore.
    fixable: bool = False


class Issues:
    """The repairs of House Rules."""

    def __init__(self, hass: HomeAssistant, memory: Memory) -> None:
        self._hass = hass
        self._registry = ir.async_get(hass)
        self._memory = memory
        #: A repair that has been raised again, and is about to be ignored again.
        self._raising: str | None = None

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
        return exists or issue_id in self._memory.ignored

    @callback
    def async_set(self, issue_id: str, issue: Issue | None) -> None:
        """Raise a repair, update it in place, or clear it."""
        self._async_note(issue_id)
        if issue is None:
            self._registry.async_delete(DOMAIN, issue_id)
            return
        self._raising, ignored = issue_id, issue_id in self._memory.ignored
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            issue_id,
            is_fixable=issue.fixable,
            severity=issue.severity,
            translation_key=issue.translation_key,
            translation_placeholders=issue.placeholders,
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
        """Clear the repairs whose ids begin with `prefix`, but for some."""
        for domain, issue_id in list(self._registry.issues):
            ours = domain == DOMAIN and issue_id.startswith(prefix)
            if ours and issue_id not in kept:
                self.async_set(issue_id, None)

    @callback
    def async_ignore(self, issue_id: str, ignore: bool) -> None:
        """Ignore a repair or undo that, whether or not it is up."""
        ignored = self._memory.ignored
        (ignored.add if ignore else ignored.discard)(issue_id)
        self._memory.async_changed()
        if self._registry.async_get_issue(DOMAIN, issue_id):
            ir.async_ignore_issue(self._hass, DOMAIN, issue_id, ignore)

    @callback
    def async_forget_ignore(self, issue_id: str) -> None:
        """Clear a repair, so that it is shown when it is next raised."""
        self._registry.async_delete(DOMAIN, issue_id)
        self._memory.ignored.discard(issue_id)
        self._memory.async_changed()

    @callback
    def _async_note(self, issue_id: str) -> bool:
        """Remember whether a repair is ignored, and return whether that is news."""
        entry = self._registry.async_get_issue(DOMAIN, issue_id)
        if entry is None or issue_id == self._raising:
            return False
        ignored = self._memory.ignored
        if (entry.dismissed_version is not None) == (issue_id in ignored):
            return False
        ignored ^= {issue_id}
        self._memory.async_changed()
        return True
