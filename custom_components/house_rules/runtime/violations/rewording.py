"""Keeps the message of each open episode true to the present readings."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import inf

from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import MonotonicTimer
from ...monitor.episodes import MOST_FACTS, Episode
from ..monitoring.watcher import Watcher
from .episode_wording import EpisodeWording

#: Seconds after which a message with a window's value is shown anew.
DRIFT_INTERVAL = 60.0

_ENTITY_ID = re.compile(r"(?:['\"]|\bstates\.)([a-z_]+\.[a-z0-9_]+)")
_ENDINGS = {
    "restored": "Restored: this policy is no longer broken.",
    "unknown": "It can no longer be told whether this policy is broken.",
    "removed": "The policy, or what it was about, has been changed or removed.",
    "switched_off": "The policy was switched off while it was broken.",
}


@dataclass(eq=False, slots=True)
class LiveMessage:
    """An open episode's message, reworded on demand when its readings have changed."""

    rewording: Rewording
    episode: Episode
    latest: str
    #: The entities that `latest` quotes, and the number of the last change it includes.
    elements: Collection[str] = ()
    change: int = 0
    #: The second in which it was last worded.
    worded: int = 0

    def text(self) -> str:
        """Return the message as it is now."""
        self.rewording.refresh(self)
        return self.latest


class Rewording:
    """The tracker of which entities the open messages quote, and which have changed."""

    def __init__(
        self,
        hass: HomeAssistant,
        wording: EpisodeWording,
        watcher: Watcher,
        quoted: dict[str, Counter[str]],
        drifted: Callable[[str], None],
    ) -> None:
        """`quoted` gets, by entity and policy, how many messages quote the entity.

        `drifted` is told the id of a policy whose messages may differ as time passes.
        """
        self.quoted = quoted
        self._wording, self._watcher = wording, watcher
        self._changes = 0
        #: The number of each quoted entity's latest change.
        self._changed: dict[str, int] = {}
        #: The messages with a window's value, which moves between changes.
        self._drifting: set[LiveMessage] = set()
        self._hass, self._drifted = hass, drifted
        self._timer = MonotonicTimer(hass, self._async_tick)
        self._is_stopped = False

    @callback
    def async_stop(self) -> None:
        """Set no more timers."""
        self._is_stopped = True
        self._timer.async_cancel()

    @callback
    def _async_tick(self, _now: float) -> None:
        for policy_id in {live.episode.policy.id for live in self._drifting}:
            self._drifted(policy_id)
        self._set_timer()

    def _set_timer(self) -> None:
        if self._drifting and self._timer.due == inf and not self._is_stopped:
            now = self._hass.loop.time()
            self._timer.async_set(now + DRIFT_INTERVAL, now)

    def follow(
        self, episode: Episode, live: LiveMessage | None, message: str
    ) -> LiveMessage:
        """Return the live message of an episode that has started or is carried over."""
        live = live or LiveMessage(self, episode, message)
        self._set_quoted(live, episode)
        live.episode = episode
        live.change = -1 if episode.carried else self._changes
        if episode.policy.has_statistics:
            self._drifting.add(live)
            self._set_timer()
        return live

    def finish(self, episode: Episode, live: LiveMessage | None) -> str:
        """Stop following an episode that has ended, and return a sentence on how."""
        if live:
            self._set_quoted(live, None)
            self._drifting.discard(live)
        if episode.lapsed:
            facts = self._wording.facts(self._watcher.reread(episode))
            return f"No longer applies, but was not put right. {facts}."
        return _ENDINGS[episode.reason or "unknown"]

    def changed(self, entity_id: str) -> Collection[str]:
        """Note a change of a quoted entity, and return the policies that quote it."""
        self._changes = self._changed[entity_id] = self._changes + 1
        return self.quoted[entity_id]

    def refresh(self, live: LiveMessage) -> None:
        """Word a message again if anything that it quotes may have changed."""
        second = int(time.time())
        if (live not in self._drifting or live.worded == second) and all(
            self._changed.get(e, 0) <= live.change for e in live.elements
        ):
            return
        live.change, live.worded = self._changes, second
        if episode := self._watcher.explained(live.episode):
            live.latest = self._wording.message(episode)
            self._set_quoted(live, episode)

    def _set_quoted(self, live: LiveMessage, episode: Episode | None) -> None:
        """Make a message quote an episode's elements, and no others."""
        policy_id, before, live.elements = live.episode.policy.id, live.elements, ()
        if episode:
            facts = (fact.element for fact in episode.facts[:MOST_FACTS])
            named = _ENTITY_ID.findall(episode.policy.message or "")
            live.elements = {*episode.binding.values(), *facts, *named}
        for element in live.elements:
            self.quoted.setdefault(element, Counter())[policy_id] += 1
        for element in before:
            self.quoted[element] -= Counter([policy_id])
            if not self.quoted[element]:
                del self.quoted[element]
                self._changed.pop(element, None)
