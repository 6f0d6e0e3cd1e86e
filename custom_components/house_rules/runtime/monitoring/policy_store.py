"""The policies that were saved in the panel, each as the YAML that was typed."""

from collections.abc import Mapping
from dataclasses import dataclass

import probatio as vol
from homeassistant.core import HomeAssistant

from ...compiler.policies.stored import STORE, StoredBlock
from ...loaders.folder.stored_policies import stored_block
from ..storage.throttled_store import Data, ThrottledStore

_SCHEMA = vol.Schema(
    {"policies": {vol.Optional(str): {"yaml": str}}},
    required=True,
    extra=vol.ALLOW_EXTRA,
)


@dataclass(frozen=True, slots=True)
class StoredPolicy:
    """A policy's text, and the block that it stands for."""

    text: str
    block: StoredBlock

    @classmethod
    def read(cls, policy_id: str, text: str) -> StoredPolicy:
        """Return the policy for a text. A mistake in it shows when it is parsed."""
        return cls(text, stored_block(policy_id, text))


class PolicyStore:
    """The file of stored policies. It stays if the integration is removed."""

    def __init__(self, hass: HomeAssistant) -> None:
        self.policies: Mapping[str, StoredPolicy] = {}
        self._hass = hass
        self._file = ThrottledStore(
            hass, STORE, _SCHEMA, lambda: _as_data(self.policies), self._async_restore
        )

    async def async_load(self) -> None:
        """Read the file."""
        await self._file.async_load()

    async def async_replace(self, policies: Mapping[str, StoredPolicy]) -> None:
        """Write other policies to the file, or raise an error and keep the old ones."""
        await self._file.async_write(_as_data(policies))
        self.policies = policies

    async def _async_restore(self, data: Data) -> None:
        saved = data["policies"].items()
        self.policies = await self._hass.async_add_executor_job(
            lambda: {key: StoredPolicy.read(key, each["yaml"]) for key, each in saved}
        )


def _as_data(policies: Mapping[str, StoredPolicy]) -> Data:
    return {"policies": {key: {"yaml": each.text} for key, each in policies.items()}}
