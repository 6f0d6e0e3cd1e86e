"""The stored record of which policies are switched off, by whom and when."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import probatio as vol
from homeassistant.core import callback

from ...bridge.token_bucket import TokenBucket
from ...compiler.policies.policy_config import PolicyConfig
from ...const import DOMAIN
from ...model.formatting import moment
from ..caller import Caller
from ..storage.schemas import TIME
from ..storage.throttled_store import Data, Stores

_ENTRY = {"time": TIME, "by": vol.Any(None, str), "user_id": vol.Any(None, str)}
_SCHEMA = vol.Schema(
    {"off": {vol.Optional(str): _ENTRY}}, required=True, extra=vol.ALLOW_EXTRA
)


class SwitchedOff(NamedTuple):
    """When a policy was switched off, and by which person or automation."""

    time: float
    by: str | None
    user_id: str | None

    @property
    def sentence(self) -> str:
        """The reason that is given for the policy not being checked."""
        who = f" by {self.by}" if self.by else ""
        return f"It was switched off{who} at {moment(self.time)}."


class PolicySwitches:
    """The policies that are switched off. `PolicyLoader.async_switch` changes them."""

    def __init__(self, stores: Stores) -> None:
        self.off: dict[str, SwitchedOff] = {}
        self._store = stores.add(
            f"{DOMAIN}.switches", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=20, seconds=10)

    def in_force(self, policy_config: PolicyConfig) -> PolicyConfig:
        """Return a configuration without the policies that are switched off."""
        references = policy_config.references.items()
        return replace(
            policy_config,
            policies=tuple(p for p in policy_config.policies if p.id not in self.off),
            references={key: each for key, each in references if key not in self.off},
        )

    @callback
    def async_set(self, policy_id: str, *, on: bool, by: Caller) -> None:
        """Record that a policy is switched on or off."""
        if on:
            del self.off[policy_id]
        else:
            self.off[policy_id] = SwitchedOff(time.time(), *by)
        self._store.async_changed(self._writes)

    @callback
    def async_keep(self, exists: Callable[[str], bool]) -> None:
        """Forget the deleted policies, so that a new one with such an id starts on."""
        self.off = {key: each for key, each in self.off.items() if exists(key)}
        self._store.async_changed(self._writes)

    def _data(self) -> Data:
        return {"off": {key: each._asdict() for key, each in self.off.items()}}

    async def _restore(self, data: Data) -> None:
        self.off = {
            key: SwitchedOff(*(entry[name] for name in SwitchedOff._fields))
            for key, entry in data["off"].items()
        }
