"""The files in `.storage`: written seldom, and never overwritten if damaged."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import probatio as vol
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.storage import Store

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from .. import markdown

_LOGGER = logging.getLogger(__name__)
VERSION = 1

type Data = dict[str, Any]
type Contents = Callable[[], Data]
type Restore = Callable[[Data], Awaitable[None]]


class Stores:
    """All the integration's stores, which are loaded, closed and erased together."""

    def __init__(self, hass: HomeAssistant) -> None:
        self._hass = hass
        self._stores: list[ThrottledStore] = []

    def add(
        self, key: str, schema: vol.Schema, contents: Contents, restore: Restore
    ) -> ThrottledStore:
        """Return a new store. It saves `contents()`, and loads into `restore`."""
        store = ThrottledStore(self._hass, key, schema, contents, restore)
        self._stores.append(store)
        return store

    async def async_load(self) -> None:
        """Load the stores, in the order in which they were added."""
        for store in self._stores:
            await store.async_load()

    async def async_close(self) -> None:
        """Save the stores for the last time."""
        for store in self._stores:
            await store.async_close()

    async def async_erase(self) -> None:
        """Delete the stores' files."""
        for store in self._stores:
            await store.async_erase()


class ThrottledStore:
    """One file in `.storage`, whose writes are atomic and limited in rate."""

    def __init__(
        self,
        hass: HomeAssistant,
        key: str,
        schema: vol.Schema,
        contents: Contents,
        restore: Restore,
    ) -> None:
        self._hass = hass
        self._store = Store[Data](hass, VERSION, key, private=True, atomic_writes=True)
        self._path = Path(self._store.path)
        self._schema, self._contents, self._restore = schema, contents, restore
        self._saved: Data = {}
        self._timer = MonotonicTimer(hass, self._async_due)
        #: The rate limit that the next write counts against.
        self._bucket: TokenBucket | None = None
        self._closed = False

    async def async_load(self) -> None:
        """Restore what was stored. A damaged file is set aside, with a repair."""
        run, self._saved = self._hass.async_add_executor_job, self._contents()
        try:
            # Home Assistant itself sets aside a file that is not JSON, with a repair.
            stored = await self._store.async_load()
            data = None if stored is None else await run(self._schema, stored)
        except Exception as error:  # noqa: BLE001  # the file can hold anything
            _LOGGER.warning("%s cannot be read: %r", self._path, error)
            data = None
            if not await run(self._set_aside):
                self._store.make_read_only()
                self._async_repair([self._path])
                return
        self._async_repair(await run(self._damaged))
        if data:
            self._saved = data
            await self._restore(data)

    @callback
    def async_changed(self, bucket: TokenBucket, delay: float = 0) -> None:
        """Save after `delay` seconds, or later if the bucket's rate limit says so."""
        now = self._hass.loop.time()
        due = max(now + delay, bucket.next)
        if due < self._timer.due and not self._closed:
            self._bucket = bucket
            self._timer.async_set(due, now)

    async def async_write(self, data: Data) -> None:
        """Save now, or raise an error. Home Assistant would only log a failure."""
        await self._store.async_save(data)
        if await self._store.async_load() != data:
            raise HomeAssistantError(f".storage/{self._store.key} cannot be written")

    async def async_close(self) -> None:
        """Save anything that is unsaved, for the last time."""
        self._closed = True
        self._timer.async_cancel()
        self._saved, before = self._contents(), self._saved
        # An earlier write may be under way, and must be over before the next load.
        if self._saved != before or self._bucket:
            await self._store.async_save(self._saved)

    async def async_erase(self) -> None:
        """Delete the file, and any that was set aside."""
        await self._store.async_remove()
        await self._hass.async_add_executor_job(self._erase_damaged)

    @callback
    def _async_due(self, now: float) -> None:
        if self._bucket and (data := self._contents()) != self._saved:
            self._bucket.spend(now)
            self._saved = data
            self._hass.async_create_task(self._store.async_save(data), "save")

    def _set_aside(self) -> bool:
        with suppress(OSError):
            self._path.rename(f"{self._path}.damaged.{time.time():.0f}")
            return True
        return False

    def _damaged(self) -> list[Path]:
        return sorted(self._path.parent.glob(f"{self._path.name}.damaged.*"))

    def _erase_damaged(self) -> None:
        for path in self._damaged():
            with suppress(OSError):
                path.unlink()

    @callback
    def _async_repair(self, files: list[Path]) -> None:
        issue_id = f"damaged_{self._store.key}"
        if not files:
            ir.async_delete_issue(self._hass, DOMAIN, issue_id)
            return
        names = [markdown.text(f".storage/{file.name}") for file in files]
        ir.async_create_issue(
            self._hass,
            DOMAIN,
            issue_id,
            is_fixable=False,
            severity=ir.IssueSeverity.WARNING,
            translation_key="damaged_storage",
            translation_placeholders={"files": markdown.bullets(names, of=names)},
        )
