"""Keeps the message of each open episode true to the present readings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from ...monitor.episodes import MOST_FACTS, Episode
from .episode_wording import Wording

_ENTITY_ID = re.compile(r"(?:['\"]|\bstates\.)([a-z_]+\.[a-z0-9_]+)")
_ENDINGS = {
    "restored": "Restored: this policy is no longer broken.",
    "unknown": "It can no longer be told whether this policy is broken.",
    "removed": "The policy, or what it was about, has been changed or removed.",
}


class PresentFacts(Protocol):
    """Gives an episode as things are now."""

    def explained(self, episode: Episode, /) -> Episode | None:
        """Return it with the facts that keep it open, if they can be seen."""

    def reread(self, episode: Episode, /) -> Episode:
        """Return it with the present values of the facts that it began with."""


@dataclass(eq=False, slots=True)
class Quote:
    """An episode's message, which is worded again only when it is needed."""

    rewording: Rewording
    episode: Episode
    latest: str
    #: The entities that `latest` is about, and the number of the change that it is of.
    elements: Collection[str] = ()
    change: int = 0

    def text(self) -> str:
        """Return the message as it is now."""
        self.rewording.refresh(self)
        return self.latest


class Rewording:
    """Knows which entities are quoted, and which of them have changed."""

    def __init__(
        self, wording: Wording, present: PresentFacts, quoted: dict[str, Counter[str]]
    ) -> None:
        """`quoted` gets, by entity and policy, how many messages quote the entity."""
        self.quoted = quoted
        self._wording, self._present = wording, present
        self._changes = 0
        #: The number of each quoted entity's latest change.
        self._changed: dict[str, int] = {}

    def follow(self, episode: Episode, quote: Quote | None, message: str) -> Quote:
        """Take an episode that has started or is carried over, and return its quote."""
        quote = quote or Quote(self, episode, message)
        self._quote(quote, episode)
        quote.episode = episode
        quote.change = -1 if episode.carried else self._changes
        return quote

    def finish(self, episode: Episode, quote: Quote | None) -> str:
        """Take an episode that has ended, and return a sentence on how."""
        if quote:
            self._quote(quote, None)
        if episode.lapsed:
            facts = self._wording.facts(self._present.reread(episode))
            return f"No longer applies, but was not put right. {facts}."
        return _ENDINGS[episode.reason or "unknown"]

    def changed(self, entity_id: str) -> Collection[str]:
        """Take a change of a quoted entity, and return the policies that quote it."""
        self._changes = self._changed[entity_id] = self._changes + 1
        return self.quoted[entity_id]

    def refresh(self, quote: Quote) -> None:
        """Word a message again if anything that it quotes has changed."""
        if all(self._changed.get(e, 0) <= quote.change for e in quote.elements):
            return
        quote.change = self._changes
        if episode := self._present.explained(quote.episode):
            quote.latest = self._wording.message(episode)
            self._quote(quote, episode)

    def _quote(self, quote: Quote, episode: Episode | None) -> None:
        """Make a quote be about an episode's elements, and no others."""
        policy_id, before, quote.elements = quote.episode.policy.id, quote.elements, ()
        if episode:
            facts = (fact.element for fact in episode.facts[:MOST_FACTS])
            named = _ENTITY_ID.findall(episode.policy.message or "")
            quote.elements = {*episode.binding.values(), *facts, *named}
        for element in quote.elements:
            self.quoted.setdefault(element, Counter())[policy_id] += 1
        for element in before:
            self.quoted[element] -= Counter([policy_id])
            if not self.quoted[element]:
                del self.quoted[element]
                self._changed.pop(element, None)
