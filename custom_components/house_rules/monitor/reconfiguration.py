"""Changes a monitor's policies or settings as one transaction.

New watches are filled a few elements at a time, while the old ones go on reporting. The
store notes which elements change meanwhile. Then, in one step, each new watch catches
up, takes over the old one's state, and replaces it.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import Self

from ..logic.policy import Policy
from .engine import Monitor
from .watch import Watch
from .watch_settings import WatchSettings
from .watch_state import WatchState

#: The elements in one step. For a dense policy, each may take milliseconds.
STEP = 8

type Steps = Generator[None, None, None]
"""Work in steps. The monitor may be used between them, and closing it cancels it."""


class Unwatchable(Exception):
    """The error for a policy whose set-up raised `__cause__`. Nothing was changed."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.id)
        self.policy = policy


@dataclass(frozen=True, kw_only=True, slots=True)
class ReconfigurationResult:
    """The ids of the policies, grouped by what happened to their watches."""

    kept: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()

    @classmethod
    def between(cls, old: Mapping[str, Watch], new: Mapping[str, Watch]) -> Self:
        """Compare a monitor's watches before and after."""
        return cls(
            kept=tuple(i for i in new if new[i] is old.get(i)),
            replaced=tuple(i for i in new if i in old and new[i] is not old[i]),
            added=tuple(i for i in new if i not in old),
            removed=tuple(i for i in old if i not in new),
        )


def reconfigure(
    monitor: Monitor,
    policies: Collection[Policy],
    settings: WatchSettings,
    stored_state: Callable[[str], WatchState] = lambda _policy_id: WatchState(),
) -> Steps:
    """Watch exactly these policies, whose sets are filled already.

    `stored_state` gives the state for a policy that has no watch to take over from.
    """
    new_watches: dict[str, Watch] = {}
    with monitor.store.buffering() as changed:
        for policy in policies:
            watch = monitor.watches.get(policy.id)
            if watch and watch.is_equivalent(policy, settings):
                continue
            with blaming(policy):
                yield
                watch = new_watches[policy.id] = Watch(policy, settings)
                for elements in batched(watch.elements(), STEP):
                    yield
                    watch.fill(elements, monitor.now)
    monitor.flush()
    _transfer(monitor, new_watches.values(), changed, stored_state)

    available = monitor.watches | new_watches
    new = {p.id: each for p in policies if (each := available.get(p.id))}
    for policy in policies:
        if policy.id in new:  # An equal policy may have another message.
            new[policy.id].tracker.policy = policy
    monitor.settings = settings
    monitor.swap(new)


def _transfer(
    monitor: Monitor,
    new_watches: Iterable[Watch],
    changed: Collection[str],
    stored_state: Callable[[str], WatchState],
) -> None:
    now, reported = monitor.now, len(monitor.reports)
    try:
        for new in new_watches:
            with blaming(new.policy):
                old = monitor.watches.get(new.policy.id)
                state = old.watch_state(now) if old else stored_state(new.policy.id)
                edited = old is not None and old.policy != new.policy
                new.take_over(state, changed, now, edited=edited)
    except Unwatchable:
        while len(monitor.reports) > reported:
            monitor.reports.pop()
        raise


@contextmanager
def blaming(policy: Policy) -> Iterator[None]:
    """Raise any error in the block as `Unwatchable` for a policy."""
    try:
        yield
    except Exception as error:
        raise Unwatchable(policy) from error
