"""Carries open episodes, running `for` timers and silences across a restart."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import probatio as vol
from homeassistant.core import HomeAssistant, callback

from ..const import DOMAIN
from ..home.replay.journal import LONGEST_RESTART
from ..logic.formula import TRUE
from ..logic.policy import Policy, Severity
from ..monitor.episodes import Episode
from ..monitor.estate import Estate, Timer
from ..monitor.explain import Fact
from .allowance import Allowance
from .episode_log import BINDING, TIME, EpisodeLog
from .shelf import Data, Shelf
from .silences import Kind, Silences, Subject
from .violations import Violation, Violations, facts_of

STORAGE_VERSION = 1

#: The fields of a `Violation` that are stored as they are.
_KEPT = {
    "message": str,
    "names": [str],
    "blame": [dict],
    "blame_text": str,
    **dict.fromkeys(("acknowledged", "told", "dismissed"), bool),
}
_OPEN = {
    "policy": str,
    "name": str,
    "severity": vol.In(get_args(Severity.__value__)),
    "binding": BINDING,
    "start": TIME,
    "facts": [{"id": str, "field": str, "value": vol.Any(None, int, float, str)}],
    **_KEPT,
}
_SILENCE = {
    "kind": vol.In(get_args(Kind.__value__)),
    "policy": str,
    "elements": [str],
    "until": TIME,
}
_TIMER = {
    "policy": str,
    "binding": BINDING,
    "due": TIME,
    "delay": TIME,
    "stopped": TIME,
}
_SCHEMA = vol.Schema(
    {"open": [_OPEN], "silences": [_SILENCE], "timers": [_TIMER]},
    required=True,
    extra=vol.ALLOW_EXTRA,
)


class Keeper:
    """Call `async_changed` or `async_answered` when there is something to save."""

    def __init__(
        self, hass: HomeAssistant, violations: Violations, silences: Silences
    ) -> None:
        self._violations = violations
        self._silences = silences
        #: Only from a stop to the next start: nothing is saved when a timer ends.
        self._timers: list[Data] = []
        self.shelf = Shelf(hass, f"{DOMAIN}.episodes", STORAGE_VERSION, self._data)
        self._for_episodes = Allowance(burst=6, seconds=300)
        self._for_answers = Allowance(burst=10, seconds=60)

    async def async_load(self, log: EpisodeLog) -> None:
        """Take up what was stored. After a crash, the log may know better."""
        if (data := await self.shelf.async_load(_SCHEMA)) is None:
            return
        ended = {*map(_identity, log)}
        for entry in data["open"]:
            if _identity(entry) not in ended:
                violation = _violation(entry)
                self._violations.dormant[violation.episode.serial] = violation
        for entry in data["silences"]:
            subject = Subject(entry["policy"], frozenset(entry["elements"]))
            self._silences.until[entry["kind"], subject] = entry["until"]
        self._timers = data["timers"]

    def legacy(self, policy_id: str, patient_until: float) -> Estate:
        """Return what was stored for a policy that has not been watched since."""
        dormant = (violation.episode for violation in self._violations.dormant.values())
        timers = (
            Timer(entry["binding"], entry["due"], entry["delay"])
            for entry in self._timers
            if entry["policy"] == policy_id
            and 0 <= time.time() - entry["stopped"] <= LONGEST_RESTART
        )
        return Estate(
            episodes=tuple(each for each in dormant if each.policy.id == policy_id),
            timers=tuple(timers),
            patient_until=patient_until,
        )

    @callback
    def async_keep_timers(self, timers: Mapping[str, Sequence[Timer]]) -> None:
        """Store these timers of each policy, and no others."""
        self._timers = [
            {"policy": policy_id, **timer._asdict(), "stopped": time.time()}
            for policy_id, running in timers.items()
            for timer in running
        ]
        self.async_changed()

    @callback
    def async_changed(self) -> None:
        """Save in a while: an episode has started, ended or been told of."""
        self.shelf.async_changed(self._for_episodes, delay=2)

    @callback
    def async_answered(self) -> None:
        """Save now: the user has silenced something."""
        self.shelf.async_changed(self._for_answers)

    def _data(self) -> Data:
        return {
            "open": [_entry(violation) for violation in self._violations.everything()],
            "silences": [
                {
                    "kind": kind,
                    "policy": policy,
                    "elements": sorted(ids),
                    "until": until,
                }
                for (kind, (policy, ids)), until in self._silences.until.items()
            ],
            "timers": self._timers,
        }


def _identity(entry: Data) -> tuple[object, ...]:
    return entry["policy"], entry["start"], frozenset(entry["binding"].items())


def _entry(violation: Violation) -> dict[str, Any]:
    episode = violation.episode
    return {
        "policy": episode.policy.id,
        "name": episode.policy.name,
        "severity": episode.policy.severity,
        "binding": dict(episode.binding),
        "start": episode.start,
        "facts": facts_of(episode),
        **{key: getattr(violation, key) for key in _KEPT},
    }


def _violation(entry: dict[str, Any]) -> Violation:
    """Return a stored violation. Until it is taken over, its policy is a stand-in."""
    policy = Policy(
        id=entry["policy"], holds=TRUE, name=entry["name"], severity=entry["severity"]
    )
    facts = tuple(Fact(f["id"], f["field"], f["value"]) for f in entry["facts"])
    episode = Episode(policy, entry["binding"], entry["start"], facts)
    return Violation(episode, **{key: entry[key] for key in _KEPT})
