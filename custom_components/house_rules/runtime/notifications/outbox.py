"""The queue of messages for one notify target, and its budget of messages a day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from ...bridge.token_bucket import TokenBucket

#: For ordinary and for critical messages: so many at once, then one every so many
#: seconds. With the reserves that is at most 364 a day, of the companion app's 500.
SHARED = {False: (20, 1200.0), True: (20, 600.0)}
#: What is kept for the policies that have not used the shared budget up.
RESERVE = {False: (12, 3600.0), True: (24, 1800.0)}
#: How much of a reserve one policy can take.
SHARE = (3, 4 * 3600.0)
#: Bytes of text that wait for one policy, and that are merged. A push holds 4,096.
MOST_BYTES = 2000
_MOST_MESSAGES = 10


@dataclass(eq=False, slots=True)
class Message:
    """One message that has not been delivered."""

    title: str
    text: str
    critical: bool
    #: A policy's id, or a word for several.
    about: str
    time: float
    #: How many earlier messages about the same were left out to make room.
    omitted: int = 0
    #: Whether it has waited for the budget or a retry, and so is merged with others.
    late: bool = False
    #: Whether it is sent in quiet hours, although it is not critical.
    at_any_hour: bool = False
    #: What its buttons carry, if it has any. See `phone_buttons`.
    token: str = ""
    #: Whether it replaces the last such message about the same episodes, on a phone.
    replaces: bool = False


class Outbox:
    """The undelivered messages for one notify target, and its rate limits.

    Critical messages go first, but those about one policy stay in order.
    """

    def __init__(self) -> None:
        self.messages: list[Message] = []
        #: What `take` last returned, until it is delivered or has failed.
        self._under_way: list[Message] = []
        self._buckets: dict[str, TokenBucket] = {}

    def add(self, message: Message) -> None:
        """Queue a message. If too many wait, count the oldest in place of its text."""
        self.messages.append(message)
        alike = [m for m in self._about(message.about) if m not in self._under_way]
        while len(alike) > _MOST_MESSAGES or _size(alike) > MOST_BYTES:
            if (spare := _least_needed(alike)) is None:
                break
            alike.remove(spare)
            self.messages.remove(spare)
            alike[0].omitted += spare.omitted + 1

    def due(self, *, is_quiet: bool) -> float:
        """Return when the budget next lets a message go. Quiet hours hold some."""
        times = (
            max(each.next for each in buckets)
            for about, critical in self._policies(is_quiet).items()
            for buckets in self._bucket_choices(about, critical)
        )
        return min(times, default=inf)

    def has_room(self, about: str, now: float, *, critical: bool) -> bool:
        """Return whether nothing waits about a policy, and half the budget is left."""
        (shared,), _ = self._bucket_choices(about, critical)
        half_left = shared.next + shared.burst // 2 * shared.seconds
        return half_left <= now and not self._about(about)

    def take(self, now: float, *, is_quiet: bool) -> list[Message]:
        """Return the messages to send as one, and charge for it. It must be `due`."""
        policies = self._policies(is_quiet)
        buckets, about = next(
            (buckets, about)
            for about in sorted(policies, key=lambda about: not policies[about])
            for buckets in self._bucket_choices(about, policies[about])
            if all(each.next <= now for each in buckets)
        )
        for each in buckets:
            each.spend(now)
        critical, batch = policies[about], self._about(about)
        if not any(message.late for message in batch):
            last = next(m for m in batch if m.critical == critical)
            batch = batch[: batch.index(last) + 1]
        else:
            for other in (
                o for o in policies if o != about and policies[o] == critical
            ):
                if _size([*batch, *(theirs := self._about(other))]) <= MOST_BYTES:
                    batch += theirs
        self._under_way = [message for message in self.messages if message in batch]
        return self._under_way

    def delivered(self) -> None:
        """Forget the messages that were taken."""
        self.messages = [m for m in self.messages if m not in self._under_way]
        self._under_way = []

    def postpone(self) -> None:
        """Note that every message has to wait, those that were taken too."""
        self._under_way = []
        for message in self.messages:
            message.late = True

    def spent(self, now: float) -> dict[str, float]:
        """Return, for each part of the budget, the seconds until it is whole again."""
        return {
            key: each.next + (each.burst - 1) * each.seconds - now
            for key, each in self._buckets.items()
            if not each.is_full(now)
        }

    def restore(self, spent: dict[str, float], now: float) -> None:
        """Restore the budget from what `spent` returned."""
        for key, seconds in spent.items():
            burst, every = _limits(key)
            whole_at = now + min(seconds, burst * every)  # The clock may have been set.
            self._buckets[key] = TokenBucket(burst, every, whole_at)

    def _policies(self, is_quiet: bool) -> dict[str, bool]:
        """Return the `about` of the messages, oldest first, and if each is critical."""
        critical = {message.about for message in self.messages if message.critical}
        return {
            message.about: message.about in critical
            for message in self.messages
            if message.critical or message.at_any_hour or not is_quiet
        }

    def _about(self, about: str) -> list[Message]:
        return [message for message in self.messages if message.about == about]

    def _bucket_choices(self, about: str, critical: bool) -> list[list[TokenBucket]]:
        kind = "critical" if critical else "ordinary"
        choices = [f"{kind} shared"], [f"{kind} reserve", f"{kind} share {about}"]
        return [[*map(self._bucket, keys)] for keys in choices]

    def _bucket(self, key: str) -> TokenBucket:
        return self._buckets.setdefault(key, TokenBucket(*_limits(key)))


def _limits(key: str) -> tuple[int, float]:
    kind, _, part = key.partition(" ")
    table = {"shared": SHARED, "reserve": RESERVE}.get(part)
    return table[kind == "critical"] if table else SHARE


def _least_needed(messages: Sequence[Message]) -> Message | None:
    """Return the oldest repeat, else the oldest ordinary one, else the oldest.

    It is never the last message, nor the last critical one.
    """
    latest = {message.text: message for message in messages}
    needed = [messages[-1], *[m for m in messages if m.critical][-1:]]
    return min(
        (message for message in messages if message not in needed),
        key=lambda message: (latest[message.text] is message, message.critical),
        default=None,
    )


def _size(messages: Iterable[Message]) -> int:
    texts = (f"{m.title} 00:00 {m.text} {m.token} {m.token}" for m in messages)
    return sum(len(text.encode()) for text in texts)
