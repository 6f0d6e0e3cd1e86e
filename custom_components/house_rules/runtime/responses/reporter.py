"""Tells the user when a response is skipped, is put off or fails."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Final, Literal

from homeassistant.core import HomeAssistant, callback

from ...analysis.report.wording import listed
from ...logic.policy import Policy
from ...model.rooms import Lookup, with_room
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager
from ..violations.open_violations import sensor_data
from .response import KEYS, Response, Subject

EVENT_RESPONSE: Final = "house_rules_response"

type Reason = Literal[
    "person",
    "fight",
    "outdated",
    "unresolved",
    "unavailable",
    "error",
    "rate",
    "maintenance",
]

_POSTPONING = ("unavailable", "error", "rate", "maintenance")
_MOST_NAMED = 5
_MOST_ENTITIES = 20


class ResponseReporter:
    """The reporter of responses that were skipped, were delayed or failed.

    Each is an event and a logbook line. What needs the user is also a repair.
    """

    def __init__(
        self, hass: HomeAssistant, issues: IssueManager, element: Lookup
    ) -> None:
        self._hass, self._issues, self._element = hass, issues, element
        #: For each repair, the bindings that it is up for.
        self._reasons = defaultdict[str, set[Subject]](set)

    def names(self, entity_ids: Collection[str]) -> str:
        """Return the names of the first few of some entities."""
        names = [*map(self._name, [*entity_ids][:_MOST_NAMED])]
        more = len(entity_ids) - len(names)
        return listed([*names, f"{more} more"] if more else names)

    def _name(self, entity_id: str) -> str:
        state = self._hass.states.get(entity_id)
        return with_room(state.name if state else entity_id, entity_id, self._element)

    @callback
    def async_fire(
        self,
        policy: Policy,
        response: Response,
        reason: Reason,
        message: str,
        entity_ids: Iterable[str] = (),
    ) -> None:
        """Fire the event. Its message follows the policy's name in the logbook."""
        data = {
            "type": "postponed" if reason in _POSTPONING else "skipped",
            "reason": reason,
            "policy": policy.id,
            "name": policy.name,
            "severity": policy.severity,
            "response": response.key,
            "binding": dict(response.binding),
            "entities": [*entity_ids][:_MOST_ENTITIES],
            "message": message,
            **sensor_data(self._hass, policy.id),
        }
        self._hass.bus.async_fire(EVENT_RESPONSE, data)

    @callback
    def async_failed(self, policy: Policy, response: Response, error: str) -> None:
        """Raise the repair for a response that has not got through."""
        values = {"name": policy.name, "error": markdown.text(error)}
        self._async_raise(_failed(response), response, Issue("response_failed", values))

    @callback
    def async_succeeded(self, response: Response) -> None:
        """Clear that repair, unless another binding's response is still failing."""
        self._async_clear(_failed(response), response.subject)

    @callback
    def async_stopped(self, policy: Policy, fight: str) -> None:
        """Raise the repair for a response that is off until a reload."""
        values = {"name": policy.name, "fight": markdown.text(fight)}
        issue = Issue("response_stopped", values)
        self._issues.async_set(f"response_stopped_{policy.id}", issue)

    @callback
    def async_gave_way(self, policy: Policy, response: Response, fight: str) -> None:
        """Raise the repair for a response that has given way to another."""
        values = {"name": policy.name, "fight": markdown.text(fight)}
        issue = Issue("response_gave_way", values)
        self._async_raise(f"response_gave_way_{policy.id}", response, issue)

    @callback
    def async_outdated(self, subject: Subject) -> None:
        """Note that a binding has had a start or an end since its last response."""
        for key in KEYS:
            self._reasons[f"response_failed_{subject[0]}.{key}"].discard(subject)
        if subject in self._reasons[issue_id := f"response_gave_way_{subject[0]}"]:
            self._async_clear(issue_id, subject)

    @callback
    def async_keep(self, policy_ids: Collection[str]) -> None:
        """Clear the repairs of all policies but these."""
        kept = {
            f"response_{w}_{i}" for i in policy_ids for w in ("stopped", "gave_way")
        }
        kept |= {f"response_failed_{i}.{key}" for i in policy_ids for key in KEYS}
        self._issues.async_prune("response_", kept)
        for issue_id in self._reasons.keys() - kept:
            del self._reasons[issue_id]

    @callback
    def _async_raise(self, issue_id: str, response: Response, issue: Issue) -> None:
        self._reasons[issue_id].add(response.subject)
        self._issues.async_set(issue_id, issue)

    @callback
    def _async_clear(self, issue_id: str, subject: Subject) -> None:
        self._reasons[issue_id].discard(subject)
        if not self._reasons[issue_id]:
            self._issues.async_set(issue_id, None)


def _failed(response: Response) -> str:
    return f"response_failed_{response.policy}.{response.key}"
