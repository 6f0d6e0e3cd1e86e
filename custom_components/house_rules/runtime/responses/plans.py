"""A policy's responses, as Home Assistant has validated them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple
from zlib import crc32

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.script import async_validate_actions_config

from ...logic.policy import Policy
from ...model.errors import ConfigError, locate
from .response import KEYS, Key


class ResponsePlan(NamedTuple):
    """A policy with the validated steps of its responses, each under a stable name."""

    policy: Policy
    steps: dict[Key, dict[str, dict[str, Any]]]

    @property
    def is_critical(self) -> bool:
        """Whether the policy's severity is critical."""
        return self.policy.severity == "critical"

    def resolves(self, key: Key) -> bool:
        """Return whether a response begins with `resolve`."""
        return key == "on_violation" and self.policy.responses.by_priority

    def answers(self, key: Key) -> bool:
        """Return whether the policy has a response of this kind."""
        return self.resolves(key) or key in self.steps


async def async_plan(hass: HomeAssistant, policy: Policy) -> ResponsePlan:
    """Have Home Assistant check a policy's actions, or raise a `ConfigError`."""
    plan = ResponsePlan(policy, {})
    for key in KEYS:
        if written := getattr(policy.responses, key):
            try:
                checked = cv.SCRIPT_SCHEMA(deepcopy(list(written)))
                steps = await async_validate_actions_config(hass, checked)
            except (vol.Invalid, HomeAssistantError) as error:
                cause = f"Home Assistant rejects '{key}': {error}"
                raise ConfigError(
                    cause, at=locate(*written, policy.location)
                ) from error
            plan.steps[key] = dict(zip(_names(written), steps, strict=True))
    return plan


def _names(written: Sequence[Any]) -> Iterator[str]:
    """Yield a name for each step that stays the same when other steps are edited."""
    seen = Counter[int]()
    for step in written:
        checksum = crc32(json.dumps(step, default=str, skipkeys=True).encode())
        seen[checksum] += 1
        yield f"{checksum:08x}.{seen[checksum]}"
