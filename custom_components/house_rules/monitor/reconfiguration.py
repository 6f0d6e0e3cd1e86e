"""Changes what a monitor watches, and how, as a transaction.

New watches are filled aside, a few elements at a time, while the old ones go on
reporting. What changes meanwhile waits in the store's buffer. Then, all at once, each
new watch catches up, takes over its forerunner's estate, and replaces it.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import Self

from ..logic.policy import Policy
from .engine import Monitor
from .watch import Watch, WatchSettings
from .watch_state import WatchState

#: The elements in one step. For a dense policy, each may take milliseconds.
STEP = 8

type Steps = Generator[None, None, None]
"""Work between whose steps the monitor may be used. Closing it undoes it."""


class Unwatchable(Exception):
    """A policy has failed, so nothing was changed. The cause is the `__cause__`."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy.id)
        self.policy = policy


@dataclass(frozen=True, kw_only=True, slots=True)
class ReconfigurationResult:
    """The ids of the policies, by what has become of their watches."""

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
    legacy: Callable[[str], WatchState] = lambda _policy_id: WatchState(),
) -> Steps:
    """Watch just these policies, whose sets are filled.

    `legacy` gives the estate of a policy that has no watch to take over from.
    """
    drafts: dict[str, Watch] = {}
    with monitor.store.buffering() as changed:
        for policy in policies:
            watch = monitor.watches.get(policy.id)
            if watch and watch.suits(policy, settings):
                continue
            with blaming(policy):
                yield
                draft = drafts[policy.id] = Watch(policy, settings)
                for elements in batched(draft.elements(), STEP):
                    yield
                    draft.fill(elements, monitor.now)
    monitor.flush()
    _transfer(monitor, drafts.values(), changed, legacy)

    old = monitor.watches
    new = {p.id: each for p in policies if (each := drafts.get(p.id) or old.get(p.id))}
    for policy in policies:
        if policy.id in new:  # One that means the same may have another message.
            new[policy.id].tracker.policy = policy
    monitor.settings = settings
    monitor.swap(new)


def _transfer(
    monitor: Monitor,
    drafts: Iterable[Watch],
    changed: Collection[str],
    legacy: Callable[[str], WatchState],
) -> None:
    now, told = monitor.now, len(monitor.news)
    try:
        for draft in drafts:
            with blaming(draft.policy):
                before = monitor.watches.get(draft.policy.id)
                watch_state = (
                    before.watch_state(now) if before else legacy(draft.policy.id)
                )
                edited = before is not None and before.policy != draft.policy
                draft.take_over(watch_state, changed, now, edited=edited)
    except Unwatchable:
        while len(monitor.news) > told:
            monitor.news.pop()
        raise


@contextmanager
def blaming(policy: Policy) -> Iterator[None]:
    """Turn any error into `Unwatchable`."""
    try:
        yield
    except Exception as error:
        raise Unwatchable(policy) from error
