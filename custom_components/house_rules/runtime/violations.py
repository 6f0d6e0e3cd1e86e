"""The violations that are open now, and the event that each start and end fires."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import entity_registry as er
from homeassistant.util import dt as dt_util

from ..const import DOMAIN, EVENT_VIOLATION
from ..monitor.episodes import Episode
from .wording import Wording

_MOST_FACTS = 20


def policy_unique_id(policy_id: str) -> str:
    """Return the unique id of a policy's sensor."""
    return f"policy_{policy_id}"


@dataclass(frozen=True, eq=False, slots=True)
class Violation:
    """An episode, in the words that it was given when it started."""

    episode: Episode
    message: str
    names: list[str]

    @property
    def line(self) -> str:
        """The message, with the devices that it does not name itself."""
        unnamed = [name for name in self.names if name not in self.message]
        if not unnamed or self.episode.policy.message is None:
            return self.message
        return f"{self.message} ({', '.join(unnamed[:5])})"

    @property
    def summary(self) -> dict[str, Any]:
        """A few attributes for a sensor."""
        return {
            "binding": dict(self.episode.binding),
            "message": self.message[:255],
            "start": _iso(self.episode.start),
        }


class Violations:
    """Each policy's open violations."""

    def __init__(self, hass: HomeAssistant, wording: Wording) -> None:
        #: How many episodes have started since set-up.
        self.started = 0
        self._hass = hass
        self._wording = wording
        self._open: dict[str, dict[tuple[str, ...], Violation]] = {}

    @property
    def counts(self) -> dict[str, int]:
        """The number of violations of each policy that has any."""
        return {
            policy_id: len(open_) for policy_id, open_ in self._open.items() if open_
        }

    def of(self, policy_id: str) -> Collection[Violation]:
        """Return a policy's open violations, oldest first."""
        return self._open.get(policy_id, {}).values()

    @callback
    def async_record(self, episode: Episode) -> Violation:
        """Note that an episode has started or ended."""
        open_ = self._open.setdefault(episode.policy.id, {})
        key = tuple(episode.binding.values())
        if episode.end is not None:
            return open_.pop(key)
        wording = self._wording
        open_[key] = Violation(
            episode, wording.message(episode), wording.names(episode)
        )
        self.started += 1
        return open_[key]

    @callback
    def async_fire(self, episode: Episode, violation: Violation) -> None:
        """Fire the event for an episode's start or end."""
        policy = episode.policy
        data: dict[str, Any] = {
            "type": "started" if episode.end is None else "ended",
            "policy": policy.id,
            "name": policy.name,
            "severity": policy.severity,
            "binding": dict(episode.binding),
            "message": violation.message,
            "facts": [
                {"id": element, "field": field, "value": _small(value)}
                for element, field, value in episode.facts[:_MOST_FACTS]
            ],
            "start": _iso(episode.start),
        }
        if episode.end is not None:
            data |= {"end": _iso(episode.end), "reason": episode.reason}
        if sensor := er.async_get(self._hass).async_get_entity_id(
            Platform.BINARY_SENSOR, DOMAIN, policy_unique_id(policy.id)
        ):
            data["entity_id"] = sensor
        self._hass.bus.async_fire(EVENT_VIOLATION, data)


def _iso(timestamp: float) -> str:
    return dt_util.utc_from_timestamp(timestamp).isoformat()


def _small(value: object) -> object:
    return (
        value if value is None or isinstance(value, int | float) else str(value)[:255]
    )
