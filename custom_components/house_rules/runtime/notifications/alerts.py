"""The repair and the persistent notification of each broken policy."""

from collections.abc import Callable, Collection, Mapping

from homeassistant.components import persistent_notification
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.helpers.issue_registry import IssueSeverity

from ...const import DOMAIN
from ...logic.policy import Policy
from ...model.formatting import moment
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager
from ..violations.open_violations import Violation

PREFIX = "violation_"


class Alerts:
    """The repair and the persistent notification that list a policy's violations."""

    def __init__(
        self, hass: HomeAssistant, issues: IssueManager, dismissed: Callable[[], None]
    ) -> None:
        """`dismissed` is called after violations have been marked as dismissed."""
        self._hass = hass
        self._issues = issues
        self._dismissed = dismissed
        #: By notification id: its text and title, and the violations that it lists.
        self._showing: dict[str, tuple[tuple[str, str], Collection[Violation]]] = {}
        self._stop: CALLBACK_TYPE | None = None

    @callback
    def async_repair(
        self, policy_id: str, policy: Policy | None, violations: Collection[Violation]
    ) -> None:
        """Raise, update or clear a policy's repair."""
        issue = None
        if policy and violations:
            critical = policy.severity == "critical"
            issue = Issue(
                "critical_violation" if critical else "violation",
                {"name": policy.name, "violations": _listing(violations)},
                IssueSeverity.CRITICAL if critical else IssueSeverity.WARNING,
            )
        self._issues.async_set(PREFIX + policy_id, issue)

    @callback
    def async_started(self, policy: Policy) -> None:
        """Note a new episode, which undoes an Ignore if the policy is critical."""
        if policy.severity == "critical":
            self._issues.async_ignore(PREFIX + policy.id, False)

    @callback
    def async_notification(
        self, policy_id: str, policy: Policy | None, violations: Collection[Violation]
    ) -> None:
        """Show, update or dismiss a policy's notification.

        One that the user has dismissed comes back only for a new violation.
        """
        notification_id = f"{DOMAIN}_{policy_id}"
        shown, _ = self._showing.pop(notification_id, (None, ()))
        if not (policy and violations):
            persistent_notification.async_dismiss(self._hass, notification_id)
        elif shown or not all(violation.dismissed for violation in violations):
            wanted = markdown.with_panel_link(_listing(violations)), policy.name
            self._showing[notification_id] = wanted, violations
            self._stop = self._stop or persistent_notification.async_register_callback(
                self._hass, self._async_updated
            )
            if wanted != shown:
                persistent_notification.async_create(
                    self._hass, *wanted, notification_id
                )

    @callback
    def async_stop(self) -> None:
        """Take every notification down."""
        showing, self._showing = self._showing, {}
        for notification_id in showing:
            persistent_notification.async_dismiss(self._hass, notification_id)
        if self._stop:
            self._stop()

    @callback
    def _async_updated(
        self, update: persistent_notification.UpdateType, ids: Mapping[str, object]
    ) -> None:
        if update is persistent_notification.UpdateType.REMOVED:
            for notification_id in self._showing.keys() & ids:
                for violation in self._showing.pop(notification_id)[1]:
                    violation.dismissed = True
                self._dismissed()


def _listing(violations: Collection[Violation]) -> str:
    def line(violation: Violation) -> str:
        said = markdown.text(violation.line.removesuffix("."))
        since = f"{said}, since {moment(violation.episode.start)}"
        if unchecked := violation.episode.unchecked_since:
            since += f". It could not be checked since {moment(unchecked)}"
        blame = violation.blame_text
        return f"{since}. {markdown.text(blame)}" if blame else since

    return markdown.bullets(map(line, violations), of=violations)
