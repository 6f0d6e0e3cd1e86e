"""Notices a policy that breaks and restores itself through House Rules' own sensors."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import inf

from ...const import DOMAIN
from ...logic.formula import Opaque, walk
from ...logic.policy import Policy
from ...monitor.episodes import Episode

#: A policy is stopped at this many starts of one violation, at most `PAUSE` s apart.
MOST_SELF_TRIGGERS = 20
PAUSE = 2.0


class SelfTriggering(Exception):
    """The error for a policy that reacts to its own sensor without end."""


class SelfTriggerDetector:
    """A detector of policies that keep breaking through House Rules' own sensors.

    It counts a violation's rapid starts, and begins again whenever an ordinary policy
    is broken.
    """

    def __init__(self) -> None:
        self._suspects: set[str] = set()
        self._starts = Counter[tuple[str, ...]]()
        self._last = -inf

    def follow(
        self, policies: Iterable[Policy], reads_ours: Callable[[Policy], bool]
    ) -> None:
        """Suspect the policies that name our entities, or that `reads_ours`."""
        self._suspects = {
            policy.id
            for policy in policies
            if reads_ours(policy)
            or any(DOMAIN in element for element in policy.named_elements)
            or any(
                isinstance(node, Opaque) and DOMAIN in node.source
                for node in walk(*policy.formulas)
            )
        }

    def is_endless(self, episode: Episode) -> bool:
        """Count an episode, and return whether its policy must be stopped."""
        if episode.end is not None or episode.carried or not self._suspects:
            return False
        is_suspect = episode.policy.id in self._suspects
        if not (is_suspect and 0 <= episode.start - self._last <= PAUSE):
            self._starts.clear()
        self._last = episode.start
        self._starts[key := (episode.policy.id, *episode.binding.values())] += 1
        return self._starts[key] == MOST_SELF_TRIGGERS
