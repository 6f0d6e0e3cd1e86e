"""One file in `.storage`: written seldom, and never overwritten if it is damaged."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import probatio as vol
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import issue_registry as ir
from homeassistant.helpers.storage import Store

from ...bridge.timers import MonotonicTimer
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from .. import markdown

_LOGGER = logging.getLogger(__name__)
VERSION = 1

type Data = dict[str, Any]


class ThrottledStore:
    """Keeps what `contents` returns. A write replaces the file whole or not at all."""

    def __init__(
        self, hass: HomeAssistant, key: str, contents: Callable[[], Data]
    ) -> None:
        self._hass = hass
        self._store = Store[Data](hass, VERSION, key, private=True, atomic_writes=True)
        self._contents = contents
        self._saved = contents()
        self._alarm = MonotonicTimer(hass, self._async_due)
        #: The allowance that the next write is charged to.
        self._payer: TokenBucket | None = None
        self._closed = False

    async def async_load(self, schema: vol.Schema) -> Data | None:
        """Return what was stored, if it is whole. Else set it aside, with a repair."""
        run = self._hass.async_add_executor_job
        try:
            # Home Assistant itself sets aside a file that is no JSON, with a repair.
            stored = await self._store.async_load()
            data: Data | None = None if stored is None else await run(schema, stored)
        except Exception as error:  # noqa: BLE001  # the file can hold anything
            _LOGGER.warning("%s cannot be read: %r", self._store.path, error)
            data = None
            if not await run(self._set_aside):
                self._store.make_read_only()
                self._async_repair([self._path])
                return None
        self._async_repair(await run(self._damaged))
        self._saved = data or self._saved
        return data

    @callback
    def async_changed(self, bucket: TokenBucket, delay: float = 0) -> None:
        """Save after a delay in which more may change, and as an allowance permits."""
        now = self._hass.loop.time()
        due = max(now + delay, bucket.next)
        if due < self._alarm.due and not self._closed:
            self._payer = bucket
            self._alarm.async_set(due, now)

    async def async_close(self) -> None:
        """Save anything that is unsaved, for the last time."""
        self._closed = True
        self._alarm.async_cancel()
        self._saved, before = self._contents(), self._saved
        # An earlier write may be under way, and must be over before a new load.
        if self._saved != before or self._payer:
            await self._store.async_save(self._saved)

    async def async_erase(self) -> None:
        """Delete the file, and any that was set aside."""
        await self._store.async_remove()
        await self._hass.async_add_executor_job(self._erase_damaged)

    @callback
    def _async_due(self, now: float) -> None:
        if self._payer and (data := self._contents()) != self._saved:
            self._payer.spend(now)
            self._saved = data
            self._hass.async_create_task(self._store.async_save(data), "save")

    @property
    def _path(self) -> Path:
        return Path(self._store.path)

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
