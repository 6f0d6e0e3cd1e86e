"""Saves and deletes stored policies: one change at a time, and whole or not at all."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ...compiler.policies.starters import FOLDER
from ...compiler.policies.stored import is_stored
from ...const import CONF_STARTERS
from ...logic.policy import Location
from .policy_loader import PolicyLoader
from .policy_store import PolicyStore, StoredPolicy

MOST_STORED = 1_000


class ChangedMeanwhile(HomeAssistantError):
    """The refusal of a change to a policy that is no longer as its editor saw it."""

    def __init__(self, text: str | None) -> None:
        """`text` is the policy as it is now, or None if it has been deleted."""
        super().__init__("Somebody else has changed this policy meanwhile")
        self.text = text


class PolicyEditor:
    """The editor of stored policies, and of the starters chosen in the options.

    A starter that is edited moves from the options to the store.
    """

    def __init__(
        self, hass: HomeAssistant, entry: ConfigEntry, loader: PolicyLoader
    ) -> None:
        self._hass, self._entry, self._loader = hass, entry, loader
        self._store = PolicyStore(hass)

    async def async_load(self) -> None:
        """Read the stored policies, and give them to the loader."""
        await self._store.async_load()
        self._loader.stored = [each.block for each in self.stored.values()]

    @property
    def stored(self) -> Mapping[str, StoredPolicy]:
        """The stored policies, by their ids."""
        return self._store.policies

    def texts(self) -> dict[str, str]:
        """Return the YAML of each policy that can be edited, by its id."""
        in_files = self.in_files()
        texts = {k: starter_text(k) for k in self._chosen if k not in in_files}
        return texts | {key: each.text for key, each in self.stored.items()}

    def in_files(self) -> dict[str, Location | None]:
        """Return where each policy in the user's YAML is, with a mistake or not."""
        config = self._loader.policy_config
        places = {each.policy: each.location for each in config.mistakes}
        places = {k: v for k, v in places.items() if k not in self.stored}
        places |= {each.id: each.location for each in config.policies}
        return {
            policy_id: place
            for policy_id, place in places.items()
            if policy_id and not is_stored(place)
            if not (place and Path(place.file).is_relative_to(FOLDER))
        }

    async def async_change(
        self, old: tuple[str, str] | None, new: tuple[str, str] | None
    ) -> None:
        """Add, replace or delete a policy. Each version is an id and a text.

        Once begun, this finishes even if the caller is cancelled.
        """
        work = self._async_change(old, new)
        await asyncio.shield(self._hass.async_create_task(work, "house_rules edit"))

    async def _async_change(
        self, old: tuple[str, str] | None, new: tuple[str, str] | None
    ) -> None:
        async with self._entry.setup_lock:  # No reload comes between the steps.
            if not self._loader.is_running:
                raise HomeAssistantError("House Rules is not running")
            old_id, new_id = old and old[0], new and new[0]
            if old and (text := self.texts().get(old[0])) != old[1]:
                raise ChangedMeanwhile(text)
            policies = dict(self.stored)
            if old_id and old_id != new_id:
                policies.pop(old_id, None)
            if new:
                if new_id != old_id:
                    self._check_room_for(new[0], policies)
                read = self._hass.async_add_executor_job(StoredPolicy.read, *new)
                policies[new[0]] = await read
            await self._async_apply(policies, new_id)
            if old_id in self._chosen:
                chosen = [name for name in self._chosen if name != old_id]
                options = {**self._entry.options, CONF_STARTERS: chosen}
                self._hass.config_entries.async_update_entry(
                    self._entry, options=options
                )

    def _check_room_for(self, policy_id: str, others: Mapping[str, object]) -> None:
        if len(others) >= MOST_STORED:
            raise HomeAssistantError(f"At most {MOST_STORED:,} policies can be stored")
        if policy_id in (in_files := self.in_files()):
            place = in_files[policy_id]
            where = place and place.relative_to(self._hass.config.config_dir)
            owner = f"A policy in {where}," if where else "A policy in your YAML"
        elif policy_id in self.texts():
            owner = "Another policy"
        else:
            return
        raise HomeAssistantError(
            f"{owner} already has the id '{policy_id}'. Give this one another id"
        )

    async def _async_apply(
        self, policies: Mapping[str, StoredPolicy], edited: str | None
    ) -> None:
        """Watch and store some policies, or go back to the old ones."""
        try:
            await self._async_watch(policies)
            for mistake in self._loader.policy_config.mistakes:
                if edited and mistake.policy == edited:
                    raise HomeAssistantError(mistake.explanation)  # noqa: TRY301
            await self._store.async_replace(policies)
        except HomeAssistantError:
            await self._async_watch(self.stored)
            raise

    async def _async_watch(self, policies: Mapping[str, StoredPolicy]) -> None:
        self._loader.stored = [each.block for each in policies.values()]
        await self._loader.async_load(None, "edit")

    @property
    def _chosen(self) -> list[str]:
        return list(self._entry.options.get(CONF_STARTERS, ()))


def starter_text(name: str) -> str:
    """Return the YAML of a starter with no settings."""
    return f"starters:\n  {name}:\n"
