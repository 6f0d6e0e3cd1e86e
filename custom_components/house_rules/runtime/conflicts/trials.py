"""Replays findings in the sandbox on request, and remembers what came of each."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

import probatio as vol
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant

from ...analysis.report.findings import Finding, Report, Trial, TrialEntry
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...loaders.secrets.secret_finder import SecretFinder
from ...model.configuration import Configuration
from ...model.redaction import Redactor
from ...sandbox.confirm import confirm, not_tried
from ...sandbox.helper_configs import HELPERS
from ...sandbox.sandbox_process import Sandbox
from ..storage.throttled_store import Data, Stores
from .analysis_worker import AnalysisRequest

#: Seconds after which a trial is given up. A small computer starts one slowly.
TIME_LIMIT = 10 * 60

_TRIAL = {
    vol.Required("fingerprint"): str,
    vol.Required("automations"): [str],
    vol.Required("outcome"): vol.In(("shown", "not_shown", "not_tried")),
    vol.Required("verdict"): str,
    vol.Required("devices"): vol.Any(None, str),
    vol.Required("timeline"): [{vol.Required("time"): str, vol.Required("text"): str}],
}
_SCHEMA = vol.Schema({vol.Required("trials"): {str: _TRIAL}}, extra=vol.ALLOW_EXTRA)


class Trials:
    """The sandbox trials of findings: it runs them on request and stores the outcomes.

    An outcome stays with its finding until the finding's automations change.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        publish: Callable[[], Awaitable[object]],
    ) -> None:
        """`publish` must pass the latest report through `async_apply`, and show it."""
        self._hass, self._entry, self._publish = hass, entry, publish
        #: By the id of a finding, its trial as it is stored.
        self._kept: dict[str, Data] = {}
        self._store = stores.add(f"{DOMAIN}.trials", _SCHEMA, self._data, self._restore)
        self._writes = TokenBucket(burst=10, seconds=60)
        self._request: AnalysisRequest | None = None
        self._findings: dict[str, Finding] = {}
        self._one_at_a_time = asyncio.Lock()

    async def async_apply(self, report: Report, request: AnalysisRequest) -> Report:
        """Return a new report with the outcomes that still hold, and drop the rest."""
        self._request, home = request, request.configuration
        self._findings = findings = {each.id: each for each in report.findings}
        # A finding that is gone may be back once an automation is switched on again.
        known = {automation.key for automation in home.automations}
        self._kept = {
            key: kept
            for key, kept in self._kept.items()
            if (
                kept["fingerprint"] == fingerprint(findings[key], home)
                if key in findings
                else known.issuperset(kept["automations"])
            )
        }
        self._store.async_changed(self._writes, delay=1)
        return report.after({key: _trial(kept) for key, kept in self._kept.items()})

    async def async_confirm(self, finding_id: str) -> Finding | None:
        """Replay a finding in the sandbox, and return it with its `trial`.

        By then repairs, sensors and reports show the outcome. None is returned if the
        latest analysis has no such finding.
        """
        work = self._async_confirm(finding_id)
        return await self._entry.async_create_background_task(self._hass, work, "trial")

    async def _async_confirm(self, finding_id: str) -> Finding | None:
        async with self._one_at_a_time:
            request, finding = self._request, self._findings.get(finding_id)
            if request is None or finding is None:
                return None
            trial = await self._async_try(finding, request)
        if trial.outcome != "not_tried":
            self._kept[finding_id] = asdict(trial) | {
                "fingerprint": fingerprint(finding, request.configuration),
                "automations": [*finding.automations],
                "timeline": [*map(asdict, trial.timeline)],
            }
            await self._publish()
        return finding.after(trial)

    async def _async_try(self, finding: Finding, request: AnalysisRequest) -> Trial:
        home = _with_helpers_as_they_are(self._hass, request.configuration)
        try:
            async with asyncio.timeout(TIME_LIMIT), Sandbox() as sandbox:
                trial = await confirm(sandbox, home, finding, request.policies)
        except TimeoutError:
            return not_tried(f"it took more than {TIME_LIMIT / 60:g} minutes")
        run = self._hass.async_add_executor_job
        secrets = await run(SecretFinder().of, home, request.policies)
        redacted: Trial = Redactor(secrets).report(trial)
        return redacted

    async def _restore(self, data: Data) -> None:
        self._kept = dict(data["trials"])

    def _data(self) -> Data:
        return {"trials": {**self._kept}}


def _trial(kept: Data) -> Trial:
    return Trial(
        outcome=kept["outcome"],
        verdict=kept["verdict"],
        devices=kept["devices"],
        timeline=tuple(
            TrialEntry(time=entry["time"], text=entry["text"])
            for entry in kept["timeline"]
        ),
    )


def fingerprint(finding: Finding, home: Configuration) -> str:
    """Return a digest of a finding's automations, and the scripts that they name."""
    text = repr([a.config for a in home.automations if a.key in finding.automations])
    unnamed = dict(sorted(home.scripts.items()))
    while named := [key for key in unnamed if key in text]:
        text += repr([unnamed.pop(key) for key in named])
    return sha256(f"{text}{finding.entities}".encode()).hexdigest()


def _with_helpers_as_they_are(
    hass: HomeAssistant, home: Configuration
) -> Configuration:
    """Add what only a helper's attributes tell, such as how long a timer runs."""
    entities = dict(home.inventory.entities)
    for state in hass.states.async_all(("counter", "timer")):
        if entity := entities.get(state.entity_id):
            known: dict[str, Any] = {
                key: state.attributes[key]
                for key in HELPERS[state.domain].keys() & state.attributes.keys()
            }
            entities[entity.id] = replace(entity, capabilities=known)
    return replace(home, inventory=replace(home.inventory, entities=entities))
