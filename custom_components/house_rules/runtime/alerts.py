"""The repair and the persistent notification of each broken policy."""

from collections.abc import Collection, Mapping

from homeassistant.components import persistent_notification
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.issue_registry import IssueSeverity

from ..const import DOMAIN
from ..logic.policy import Policy
from . import markdown
from .issues import Issue, Issues
from .violations import Violation
from .wording import moment

PREFIX = "violation_"


class Alerts:
    """Shows a policy's violations in one place each, for as long as they last."""

    def __init__(self, hass: HomeAssistant, issues: Issues) -> None:
        self._hass = hass
        self._issues = issues
        #: By notification id: the violations that it has listed, and its text.
        self._listed: dict[str, set[Violation]] = {}
        self._showing: dict[str, tuple[str, str]] = {}

    @callback
    def async_follow_dismissals(self) -> CALLBACK_TYPE:
        """Notice when the user dismisses a notification."""

        @callback
        def async_updated(
            update: persistent_notification.UpdateType, ids: Mapping[str, object]
        ) -> None:
            if update is persistent_notification.UpdateType.REMOVED:
                for notification_id in ids:
                    self._showing.pop(notification_id, None)

        return persistent_notification.async_register_callback(
            self._hass, async_updated
        )

    @callback
    def async_repair(
        self, policy_id: str, policy: Policy | None, violations: Collection[Violation]
    ) -> None:
        """Raise, update or clear a policy's repair."""
        issue = None
        if policy and violations:
            critical = policy.severity == "critical"
            issue = Issue(
                "violation",
                {"name": policy.name, "violations": _listing(violations)},
                IssueSeverity.CRITICAL if critical else IssueSeverity.WARNING,
            )
        self._issues.async_set(PREFIX + policy_id, issue)

    @callback
    def async_notification(
        self, policy_id: str, policy: Policy | None, violations: Collection[Violation]
    ) -> None:
        """Show, update or dismiss a policy's notification.

        One that the user has dismissed comes back only for a new violation.
        """
        notification_id = f"{DOMAIN}_{policy_id}"
        listed = self._listed.pop(notification_id, set())
        if not (policy and violations):
            persistent_notification.async_dismiss(self._hass, notification_id)
            return
        self._listed[notification_id] = set(violations)
        showing = self._showing.get(notification_id)
        wanted = (_listing(violations), policy.name)
        if wanted != showing and (showing or not listed.issuperset(violations)):
            self._showing[notification_id] = wanted
            persistent_notification.async_create(self._hass, *wanted, notification_id)

    @callback
    def async_clear(self) -> None:
        """Dismiss every notification."""
        for notification_id in list(self._showing):
            persistent_notification.async_dismiss(self._hass, notification_id)


def _listing(violations: Collection[Violation]) -> str:
    def line(violation: Violation) -> str:
        said = markdown.text(violation.line.removesuffix("."))
        return f"{said}, since {moment(violation.episode.start)}"

    return markdown.bullets(map(line, violations), of=violations)
