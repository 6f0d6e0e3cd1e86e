"""The record of who has been sent messages about an episode, and when."""

from dataclasses import dataclass, field
from secrets import token_hex

from ..storage.schemas import TIME_OR_NONE

#: The stored form of a `MessageRecord`.
MESSAGE_RECORD = {
    "key": str,
    **{key: [str] for key in ("targets", "escalated_to", "tokens")},
    **dict.fromkeys(("waiting_since", "reminded"), TIME_OR_NONE),
}
_MOST_TOKENS = 20


@dataclass(slots=True)
class MessageRecord:
    """The messages about one episode."""

    #: Random, so that only a phone that got a message knows its token.
    key: str = field(default_factory=lambda: token_hex(8))
    #: Every target that has had a message.
    targets: list[str] = field(default_factory=list)
    #: The tokens on the buttons of the latest messages.
    tokens: list[str] = field(default_factory=list)
    #: When the first message went out. A silence clears this and the next two.
    waiting_since: float | None = None
    reminded: float | None = None
    escalated_to: list[str] = field(default_factory=list)

    def note(self, target: str, token: str) -> None:
        """Record a message."""
        self.targets = [*dict.fromkeys([*self.targets, target])]
        others = [each for each in self.tokens if each != token]
        self.tokens = [*others, token][-_MOST_TOKENS:]

    def stop_waiting(self) -> None:
        """Make reminders and escalation count from the next message."""
        self.waiting_since, self.reminded, self.escalated_to = None, None, []
