"""What a target has yet to hear about a policy's ended episodes, and its store."""

from copy import deepcopy
from dataclasses import asdict, dataclass, field

import probatio as vol
from homeassistant.core import callback

from ...analysis.report.wording import listed
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ..storage.throttled_store import Data, Stores
from ..violations.open_violations import Violation
from .message_text import MOST_LINES

#: The ways in which an episode ends, the worst first.
_NOT_RESTORED, _LAPSED, _RESTORED = range(3)
_BACKLOG = {
    "lines": {vol.Optional(str): str},
    **dict.fromkeys(("missed", "worst"), int),
    "owes_all_clear": bool,
    "ending": str,
    "rooms": [str],
}
_SCHEMA = vol.Schema(
    {"policies": {vol.Optional(str): {vol.Optional(str): _BACKLOG}}},
    required=True,
    extra=vol.ALLOW_EXTRA,
)


def binding_key(violation: Violation) -> str:
    """Return what the episodes of one binding have in common."""
    return " ".join(violation.elements)


@dataclass(slots=True)
class Backlog:
    """One target's unsent news of the ended episodes of one policy."""

    #: How many ended before they could be told, and by binding the lines of a few.
    missed: int = 0
    lines: dict[str, str] = field(default_factory=dict)
    #: Whether the target was told of one while it was open.
    owes_all_clear: bool = False
    #: Of those since none was open: the worst end, its sentence, and all their rooms.
    worst: int = _RESTORED
    ending: str = ""
    rooms: list[str] = field(default_factory=list)

    def miss(self, violation: Violation, line: str) -> None:
        """Note an episode that the target never heard of."""
        self.missed += 1
        if (key := binding_key(violation)) in self.lines or len(
            self.lines
        ) < MOST_LINES:
            self.lines[key] = line

    def end(self, violation: Violation, rooms: list[str]) -> None:
        """Note how an episode has ended."""
        episode = violation.episode
        how = _LAPSED if episode.lapsed else _RESTORED
        if (
            how := how if episode.reason == "restored" else _NOT_RESTORED
        ) <= self.worst:
            self.worst, self.ending = how, violation.ending
        self.rooms = [*dict.fromkeys([*self.rooms, *rooms])]

    def forget_ends(self) -> None:
        """Forget how the earlier episodes ended."""
        self.worst, self.ending, self.rooms = _RESTORED, "", []

    def all_clear(self, *, is_broken_elsewhere: bool) -> str | None:
        """Return the message for a target that has nothing open, if it is owed one."""
        if not self.owes_all_clear or self.worst == _NOT_RESTORED:
            return None
        if self.worst == _RESTORED and is_broken_elsewhere:
            where = f" in {listed(self.rooms)}" if self.rooms else ""
            return f"Restored{where}. This policy is still broken elsewhere."
        return self.ending


class BacklogStore:
    """Every backlog, kept across a restart."""

    def __init__(self, stores: Stores) -> None:
        #: By policy id, and then by target.
        self.policies: dict[str, dict[str, Backlog]] = {}
        self._store = stores.add(
            f"{DOMAIN}.backlog", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=10, seconds=300)

    async def _restore(self, data: Data) -> None:
        for policy_id, kept in data["policies"].items():
            self.policies[policy_id] = {
                t: Backlog(**b) for t, b in deepcopy(kept).items()
            }

    @callback
    def async_changed(self) -> None:
        """Save soon."""
        self._store.async_changed(self._writes, delay=2)

    def _data(self) -> Data:
        return {
            "policies": {
                policy_id: {target: asdict(each) for target, each in backlogs.items()}
                for policy_id, backlogs in self.policies.items()
                if backlogs
            }
        }
