"""Moves the watcher from one set of policies to the next, and records each move."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from dataclasses import asdict, replace
from typing import Any

from ...compiler.policies.policy_config import PolicyConfig
from ...compiler.policies.stored import is_stored
from ...logic.policy import Policy
from ...model.errors import ConfigError
from ...model.formatting import iso
from ...model.pacing import paced
from ...monitor.episode_tracker import TooManyViolations
from ...monitor.reconfiguration import Unwatchable, blaming
from ...monitor.watch_state import WatchState
from ...monitor.windows.policy_windows import HISTORIES_PER_EPISODE
from ...monitor.windows.signals import TooManyHistories
from ..action_errors import failed_call
from .policy_switches import PolicySwitches
from .self_triggering import SelfTriggering
from .watcher import MOST_VIOLATIONS, Watcher

_LOGGER = logging.getLogger(__name__)
_MOST_RECORDED = 20
_CAUSES: dict[type, str] = {
    TooManyViolations: f"It has more than {MOST_VIOLATIONS:,} violations at once, "
    "which is the limit. Narrow its sets, or tie its variables together in 'when'",
    TooManyHistories: "It looks back in time for more than "
    f"{MOST_VIOLATIONS * HISTORIES_PER_EPISODE:,} combinations, which is the limit. "
    "Narrow its sets, or join them as in `when: window.area == ac.area`",
    SelfTriggering: "It reads a sensor of House Rules that it changes itself, so it "
    "is broken and restored without end",
}


type Refusal = tuple[Policy, ConfigError]


class Reconfigurer:
    """The procedure that applies edited policies to the watcher, and its record.

    A policy with a mistake keeps its last good version. After an unexpected failure,
    every policy does, unless the one that failed is a stored one.
    """

    def __init__(
        self, prepare: Callable[[Policy], Awaitable[None]], switches: PolicySwitches
    ) -> None:
        """`prepare` is given each policy first, and may raise a `ConfigError`."""
        self._prepare, self._switches = prepare, switches
        #: The latest reconfigurations, for diagnostics.
        self.record = deque[dict[str, Any]](maxlen=_MOST_RECORDED)

    def note(self, cause: str, **details: object) -> None:
        """Record a reconfiguration."""
        self.record.append({"time": iso(time.time()), "cause": cause, **details})

    async def async_reconfigure(
        self,
        watcher: Watcher,
        wanted: PolicyConfig,
        running: PolicyConfig | None,
        stored_state: Callable[[str], WatchState],
        cause: str,
    ) -> PolicyConfig:
        """Return the policies that can run, on or off, or raise and change nothing."""
        began, refused = time.monotonic(), list[Refusal]()
        while True:
            policy_config = _workable(wanted, running or PolicyConfig(), refused)
            try:
                async for policy in paced(policy_config.policies):
                    with blaming(policy):
                        await self._prepare(policy)
                in_force = self._switches.in_force(policy_config)
                outcome = await watcher.async_follow(
                    in_force.policies, policy_config.tuning, stored_state
                )
            except Unwatchable as failure:
                policy, error = failure.policy, failure.__cause__
                refused.append((policy, mistake := as_mistake(policy, error)))
                is_expected = isinstance(error, ConfigError | TooManyViolations)
                if running and not (is_expected or is_stored(policy.location)):
                    self.note(cause, failed=policy.id, error=type(error).__name__)
                    raise failed_call(
                        "reconfiguration_failed",
                        policy=policy.id,
                        error=mistake.explanation,
                    ) from error
            else:
                seconds = round(time.monotonic() - began, 3)
                self.note(cause, seconds=seconds, **asdict(outcome))
                return policy_config


def as_mistake(policy: Policy, error: BaseException | None) -> ConfigError:
    """Return why a policy cannot be watched."""
    if isinstance(error, ConfigError):
        mistake = error
    elif cause := _CAUSES.get(type(error)):
        mistake = ConfigError(cause, at=policy.location)
    else:
        _LOGGER.error("The policy %s has failed", policy.id, exc_info=error)
        cause = f"House Rules has failed on it, which is worth reporting: {error!r}"
        mistake = ConfigError(cause, at=policy.location)
    mistake.policy = policy.id
    return mistake


def without(policy_config: PolicyConfig, refused: Collection[Refusal]) -> PolicyConfig:
    """Return a configuration in which mistakes replace the refused policies."""
    kept = (each for each in policy_config.policies if _is_spared(each, refused))
    return replace(
        policy_config,
        policies=tuple(kept),
        mistakes=(*policy_config.mistakes, *(mistake for _, mistake in refused)),
    )


def _is_spared(policy: Policy, refused: Collection[Refusal]) -> bool:
    # By identity, since versions that differ only in their actions compare equal.
    return all(policy is not each for each, _ in refused)


def _workable(
    wanted: PolicyConfig, running: PolicyConfig, refused: Collection[Refusal]
) -> PolicyConfig:
    """Return a configuration with the last good version of each faulty policy."""
    wanted = without(wanted, refused)
    present = {policy.id for policy in wanted.policies}
    blamed = {mistake.policy for mistake in wanted.mistakes}
    some_are_hidden = any(mistake.hides_policies for mistake in wanted.mistakes)
    kept = [
        policy
        for policy in running.policies
        if policy.id not in present and _is_spared(policy, refused)
        if policy.id in blamed or (some_are_hidden and not is_stored(policy.location))
    ]
    references = {policy.id: running.references[policy.id] for policy in kept}
    return replace(
        wanted,
        policies=(*wanted.policies, *kept),
        references={**wanted.references, **references},
    )
