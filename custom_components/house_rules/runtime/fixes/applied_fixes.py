"""Applies fixes, and keeps the latest so that they can be undone."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from hashlib import sha256

import probatio as vol
import yaml
from homeassistant.core import HomeAssistant
from homeassistant.helpers.dispatcher import async_dispatcher_send

from ...analysis.report.findings import Fix, Report
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from .. import signals
from ..conflicts.conflict_manager import ConflictManager
from ..storage.throttled_store import Data, Stores
from .editor_file import CannotSave
from .planning import Planner
from .saving import Replacement, async_reload, async_save, async_validate

MOST_KEPT = 10
_OUTDATED = (
    "Nothing was saved, as your automations or policies have changed since this fix "
    "was found. Look at it again in a moment."
)
_APPLIED = {
    vol.Required("description"): str,
    vol.Required("time"): vol.Coerce(float),
    vol.Required("replacements"): str,
}
_SCHEMA = vol.Schema({vol.Required("fixes"): {str: _APPLIED}})


@dataclass(frozen=True, slots=True)
class AppliedFix:
    """A fix that was saved."""

    description: str
    time: float
    #: As YAML, since JSON would turn dates and numeric keys into text.
    replacements: str


def fix_id(fix: Fix) -> str:
    """Return a digest of a fix as the user sees it."""
    shown = [(r.versions.key, r.description, r.replaced, r.yaml) for r in fix.revisions]
    return sha256(repr(shown).encode()).hexdigest()[:16]


class AppliedFixes:
    """The applier of fixes, with the latest ones that it has applied."""

    def __init__(
        self, hass: HomeAssistant, stores: Stores, conflicts: ConflictManager
    ) -> None:
        self._hass, self._conflicts = hass, conflicts
        #: By `fix_id`, the oldest first.
        self.latest: dict[str, AppliedFix] = {}
        self._store = stores.add(f"{DOMAIN}.fixes", _SCHEMA, self._data, self._restore)
        self._writes = TokenBucket(burst=100, seconds=1)
        self._one_at_a_time = asyncio.Lock()

    async def async_planner(self) -> Planner:
        """Return a planner for the files as they are now."""
        return await Planner(self._hass, self._conflicts.automations).async_read()

    async def async_apply(self, wanted: str) -> None:
        """Save the fix with an id, unless the home has changed since it was found."""
        async with self._one_at_a_time:
            findings = (self._conflicts.report or Report()).findings
            fixes = (fix for finding in findings for fix in finding.fixes)
            fix = next((each for each in fixes if fix_id(each) == wanted), None)
            if fix is None or not await self._conflicts.async_is_up_to_date():
                raise CannotSave(_OUTDATED)
            plan = (await self.async_planner()).plan(fix)
            await async_validate(self._hass, plan)
            text = await self._hass.async_add_executor_job(_as_text, plan)
            await async_save(self._hass, plan)
            others = [item for item in self.latest.items() if item[0] != wanted]
            applied = wanted, AppliedFix(fix.description, time.time(), text)
            self.latest = dict([*others, applied][-MOST_KEPT:])
            await self._async_saved(plan)

    async def async_undo(self, wanted: str) -> None:
        """Put back what a fix replaced, even if that did not load."""
        async with self._one_at_a_time:
            if (applied := self.latest.get(wanted)) is None:
                raise CannotSave("That fix can no longer be undone.")
            run = self._hass.async_add_executor_job
            stored = await run(yaml.safe_load, applied.replacements)
            plan = [Replacement(**each).reversed() for each in stored]
            await async_save(self._hass, plan)
            del self.latest[wanted]
            await self._async_saved(plan)

    async def _async_saved(self, plan: Sequence[Replacement]) -> None:
        self._store.async_changed(self._writes)
        async_dispatcher_send(self._hass, signals.CONFLICTS)
        await async_reload(self._hass, plan)
        self._conflicts.job.async_request(0)

    async def _restore(self, data: Data) -> None:
        self.latest = {key: AppliedFix(**each) for key, each in data["fixes"].items()}

    def _data(self) -> Data:
        return {"fixes": {key: asdict(each) for key, each in self.latest.items()}}


def _as_text(plan: Sequence[Replacement]) -> str:
    return yaml.safe_dump([each._asdict() for each in plan], sort_keys=False)
