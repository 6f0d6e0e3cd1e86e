"""What House Rules remembers across restarts."""

from typing import Self

from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers.storage import Store

from ..const import DOMAIN

STORAGE_VERSION = 1
_SAVE_DELAY = 10


class Memory:
    """A few sets of ids. Call `async_changed` after changing one."""

    def __init__(self, hass: HomeAssistant) -> None:
        #: Repairs that the user has ignored. Home Assistant forgets once one clears.
        self.ignored: set[str] = set()
        #: Findings that have been announced, and are still there.
        self.announced: set[str] = set()
        #: Findings that share the summary repair.
        self.summarised: set[str] = set()
        self._store = Store[dict[str, list[str]]](
            hass, STORAGE_VERSION, DOMAIN, atomic_writes=True
        )
        self._latest = self._data()
        self._unsaved = False

    @classmethod
    async def async_load(cls, hass: HomeAssistant) -> Self:
        """Return what was stored."""
        memory = cls(hass)
        data = await memory._store.async_load() or {}
        memory.ignored.update(data.get("ignored", ()))
        memory.announced.update(data.get("announced", ()))
        memory.summarised.update(data.get("summarised", ()))
        memory._latest = memory._data()
        return memory

    @callback
    def async_changed(self) -> None:
        """Save soon, if anything differs."""
        if (data := self._data()) != self._latest:
            self._latest, self._unsaved = data, True
            self._store.async_delay_save(lambda: data, _SAVE_DELAY)

    async def async_save(self) -> None:
        """Save now, if anything has changed since loading."""
        if self._unsaved:
            await self._store.async_save(self._latest)

    async def async_erase(self) -> None:
        """Delete the file."""
        await self._store.async_remove()

    def _data(self) -> dict[str, list[str]]:
        return {
            "ignored": sorted(self.ignored),
            "announced": sorted(self.announced),
            "summarised": sorted(self.summarised),
        }
