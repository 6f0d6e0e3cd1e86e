"""Looks in the recorder for the situations of the findings, in the background."""

import asyncio
import logging
import time
from collections.abc import Collection
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

import probatio as vol
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError
from homeassistant.util import dt as dt_util

from ...analysis.report.findings import Finding, Report
from ...analysis.report.situation import Situation
from ...bridge.timers import Timer
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...history.evidence.evidence import Count, Evidence
from ...history.evidence.survey import Survey
from ...history.evidence.verdicts import with_evidence
from ...loaders.live.registries import read_site
from ...model.pacing import paced
from ..debounced_job import DebouncedJob
from ..monitoring.recorder_replay import (
    async_recorder_history,
    async_step,
    is_recording,
)
from ..monitoring.watcher import meaning_of
from ..storage.throttled_store import Data, Stores
from .analysis_worker import AnalysisRequest
from .trials import fingerprint

_LOGGER = logging.getLogger(__name__)

#: How far back the recorder is read, in seconds.
LOOK_BACK = 14 * 86400
#: Seconds for which new findings wait, so that a start or a run of edits is over.
DELAY = 120.0
#: Seconds after which all the evidence is gathered again.
REFRESH = 24 * 3600.0

_TIME = vol.All(vol.Coerce(float), vol.Range(0, 2**35))
_COUNT = vol.Any(
    None,
    {vol.Required("times"): int}
    | {vol.Required(key): _TIME for key in ("last", "start", "end")},
)
_COUNTS = ("seen", "unusual", "apart")
_ENTRY = {
    vol.Required("fingerprint"): str,
    vol.Required("automations"): [str],
    vol.Required("is_verified"): bool,
    vol.Required("came_together"): bool,
    **{vol.Required(key): _COUNT for key in _COUNTS},
}
_SCHEMA = vol.Schema({vol.Required("findings"): {str: _ENTRY}}, extra=vol.ALLOW_EXTRA)


class _Entry(NamedTuple):
    """A finding's evidence, which holds while its automations stay as they are."""

    fingerprint: str
    automations: list[str]
    evidence: Evidence = Evidence()


class RecordedEvidence:
    """The recorder's evidence for each finding, which is gathered daily and stored.

    Findings never wait for it. Being stored, it is there at once after a restart.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        publish: DebouncedJob,
    ) -> None:
        self._hass, self._entry, self._publish = hass, entry, publish
        #: These are by the id of a finding.
        self._kept: dict[str, _Entry] = {}
        self._situations: dict[str, Situation] = {}
        #: What has been looked for since the last refresh.
        self._surveyed: set[tuple[str, Situation]] = set()
        self._refresh_at, self._stopped = 0.0, False
        self._store = stores.add(
            f"{DOMAIN}.history", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=10, seconds=3600)
        self._timer = Timer(hass, self._async_begin)
        self._task: asyncio.Task[None] | None = None

    def applied_to(self, report: Report) -> Report:
        """Return a report with the evidence that there is so far."""
        evidence = {key: entry.evidence for key, entry in self._kept.items()}
        zone = dt_util.get_default_time_zone()
        return with_evidence(report, evidence, zone, time.time())

    async def async_follow(self, report: Report, request: AnalysisRequest) -> None:
        """Drop the evidence that an analysis outdates, and look for what it lacks."""
        fresh = {
            each.id: _Entry(_fingerprint(each, request), [*each.automations])
            async for each in paced(f for f in report.findings if f.situation)
        }
        # A finding that is gone may be back once an automation is switched on again.
        known = {automation.key for automation in request.configuration.automations}
        self._kept = fresh | {
            key: entry
            for key, entry in self._kept.items()
            if known.issuperset(entry.automations)
            and fresh.get(key, entry).fingerprint == entry.fingerprint
        }
        self._situations = {f.id: f.situation for f in report.findings if f.situation}
        new = {key for key, entry in fresh.items() if self._kept[key] is entry}
        self._surveyed = {each for each in self._surveyed if each[0] not in new}
        self._store.async_changed(self._writes, delay=1)
        self._async_schedule()

    @callback
    def async_stop(self) -> None:
        """Look no more."""
        self._stopped = True
        self._timer.async_cancel()
        if self._task:
            self._task.cancel()

    @callback
    def _async_schedule(self) -> None:
        has_recorder = "recorder" in self._hass.config.components
        if self._situations and has_recorder and not self._stopped:
            now = time.time()
            is_complete = self._surveyed.issuperset(self._situations.items())
            due = max(now + DELAY, self._refresh_at if is_complete else now)
            self._timer.async_set(due, now)

    @callback
    def _async_begin(self, now: float) -> None:
        if self._task and not self._task.done():
            return  # It sets the timer again when it ends.
        if now >= self._refresh_at:
            self._surveyed, self._refresh_at = set(), now + REFRESH
        work = self._async_gather(self._situations.items() - self._surveyed)
        self._task = self._entry.async_create_background_task(
            self._hass, work, "history"
        )

    async def _async_gather(self, wanted: set[tuple[str, Situation]]) -> None:
        self._surveyed |= wanted
        earlier = dict(self._kept)
        found = await self._async_survey({situation for _, situation in wanted})
        for key, situation in wanted:
            # An automation may have been edited meanwhile.
            if situation in found and (entry := self._kept.get(key)) is earlier[key]:
                evidence = found[situation].after(entry.evidence)
                self._kept[key] = entry._replace(evidence=evidence)
        self._store.async_changed(self._writes, delay=1)
        self._async_schedule()
        self._publish.async_request(0)

    async def _async_survey(
        self, situations: Collection[Situation]
    ) -> dict[Situation, Evidence]:
        hass, zone = self._hass, dt_util.get_default_time_zone()
        if not (situations and is_recording(hass)):
            return {}
        try:
            async with async_recorder_history(hass) as history:
                start = partial(Survey, situations, history, read_site(hass), zone)
                survey = await async_step(hass, partial(start, LOOK_BACK))
                steps = survey.steps()
                while await async_step(hass, partial(next, steps, None)) is not None:
                    pass
        except HomeAssistantError as error:
            _LOGGER.warning("Conflicts are shown without their history: %s", error)
            return {}
        return survey.result()

    async def _restore(self, data: Data) -> None:
        self._kept = {key: _entry(each) for key, each in data["findings"].items()}

    def _data(self) -> Data:
        findings = {
            key: {"fingerprint": digest, "automations": automations, **asdict(evidence)}
            for key, (digest, automations, evidence) in self._kept.items()
            if evidence != Evidence()
        }
        return {"findings": findings}


def _fingerprint(finding: Finding, request: AnalysisRequest) -> str:
    """Return a digest of a finding's automations and policies."""
    policies = (meaning_of(p) for p in request.policies if p.id in finding.policies)
    return " ".join([fingerprint(finding, request.configuration), *policies])


def _entry(stored: Data) -> _Entry:
    seen, unusual, apart = (stored[key] and Count(**stored[key]) for key in _COUNTS)
    evidence = Evidence(
        seen=seen,
        is_verified=stored["is_verified"],
        unusual=unusual,
        apart=apart,
        came_together=stored["came_together"],
    )
    return _Entry(stored["fingerprint"], stored["automations"], evidence)
