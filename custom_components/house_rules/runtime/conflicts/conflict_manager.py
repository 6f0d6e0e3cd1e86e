"""Analyses the loaded automations in a worker process, whenever they may differ."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Event, EventStateChangedData, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.event import TrackStates, async_track_state_change_filtered
from homeassistant.helpers.issue_registry import IssueSeverity

from ... import const
from ...analysis.report.findings import Finding, Report
from ...bridge.attribution.sightings import Sightings
from ...bridge.timers import Timer
from ...compiler.policies.ignores import Ignores
from ...compiler.policies.policy_config import PolicyConfig
from ...loaders.live.internals import UnsupportedVersion
from ...loaders.live.live_configuration import async_read_configuration
from ...model.configuration import Configuration, Routine
from ...model.inventory import Inventory
from ...worker.memory_limit import memory_limit
from ...worker.worker_process import WorkerEnded, WorkerFailed, WorkerProcess
from .. import markdown, signals
from ..debounced_job import DebouncedJob
from ..repairs.issue_manager import Issue, IssueManager
from ..storage.throttled_store import Stores
from ..violations.passwords import redacted_sighting
from .analysis_worker import AnalysisProcess, AnalysisRequest, AnalysisWorker
from .conflict_news import ConflictNews
from .conflict_repairs import ConflictRepairs, issue_id
from .limit_watcher import LimitWatcher
from .name_watcher import NameWatcher
from .recorded_evidence import RecordedEvidence
from .trials import Trials

_LOGGER = logging.getLogger(__name__)

#: Seconds that a reload is given to finish.
RELOAD_DELAY = 1.0
#: Seconds for which a conflict that was seen live waits for related ones.
SIGHTING_DELAY = 1.0
#: Seconds for which early findings wait, in case the analysis is about to finish.
EARLY_DELAY = 3.0
#: Seconds after which an analysis is given up.
TIME_LIMIT = 15 * 60
#: Seconds for which the process waits for another edit, before it frees its memory.
#: The first analysis after that is a full one.
LINGER = 30 * 60
#: The same, where Home Assistant has no more than `LITTLE_MEMORY` bytes.
SHORT_LINGER = 10 * 60
LITTLE_MEMORY = 3 << 30
_RELOAD_EVENTS = ("automation_reloaded", "scene_reloaded")
_DOMAINS = {"automation", "script", "scene", "group"}


class ConflictManager:
    """The owner of live conflict analysis: it schedules runs and publishes findings."""

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        stores: Stores,
        issues: IssueManager,
        inputs: Callable[[], tuple[PolicyConfig, Inventory]],
    ) -> None:
        self.job = DebouncedJob(hass, entry, self._async_analyse)
        self.worker: AnalysisProcess = WorkerProcess(AnalysisWorker)
        #: The last analysis and what has been seen live, less what is ignored.
        self.report: Report | None = None
        self.trials = Trials(hass, entry, stores, self.job.async_run)
        self._hass = hass
        self._entry = entry
        self._issues = issues
        self._inputs = inputs
        self._repairs = ConflictRepairs(issues)
        self._news = ConflictNews(hass, issues.store)
        self._limits = LimitWatcher(hass, self.job)
        self._names = NameWatcher(hass, self.job)
        self._idle_timer = Timer(hass, self._async_end_worker)
        self._failure: Issue | None = None
        self._analysed: Report | None = None
        self._analysed_request: AnalysisRequest | None = None
        #: The same report, with what a later analysis has found without finishing.
        self._unfinished: Report | None = None
        #: Whether that analysis is still under way.
        self._expects_more = False
        self._home = Configuration(folder=hass.config.config_dir, inventory=Inventory())
        self._written_ignores = Ignores()
        self._sightings = Sightings()
        self._publish_job = DebouncedJob(hass, entry, self._async_publish)
        self._evidence = RecordedEvidence(hass, entry, stores, self._publish_job)
        self._publishing = asyncio.Lock()

    @property
    def open(self) -> list[Finding]:
        """The findings that are shown by default, and whose repair is not ignored."""
        shown = self.report.shown() if self.report else ()
        return [finding for finding in shown if not self.is_ignored(finding)]

    @property
    def automations(self) -> dict[str, Routine]:
        """The automations and scripts that were last analysed, by their keys."""
        return self._home.by_key()

    @property
    def has_failed(self) -> bool:
        """Whether the last analysis failed."""
        return self._failure is not None

    @property
    def is_complete(self) -> bool:
        """Whether the report is that of the last analysis, and that one finished."""
        return self._analysed is not None and not (self._unfinished or self._failure)

    def is_ignored(self, finding: Finding) -> bool:
        """Return whether a finding's repair is ignored, or would be if it had one."""
        return issue_id(finding) in self._issues.store.ignored

    async def async_is_up_to_date(self) -> bool:
        """Return whether the routines and policies are those that were analysed."""
        policy_config, inventory = self._inputs()
        home = await async_read_configuration(self._hass, inventory, ())
        return (
            (analysed := self._analysed_request) is not None
            and analysed.configuration.written == home.written
            and analysed.policies == policy_config.policies
        )

    async def async_ignore(self, finding: Finding, ignore: bool) -> None:
        """Ignore a finding as its repair would, or undo that."""
        self._issues.async_ignore(issue_id(finding), ignore)
        await self._publish_job.async_run()

    @callback
    def async_start(self) -> None:
        """Analyse again after each reload, and when an automation is switched."""

        @callback
        def async_reloaded(_event: Event) -> None:
            self.job.async_request(RELOAD_DELAY)

        @callback
        def async_state_changed(event: Event[EventStateChangedData]) -> None:
            # Scripts and groups announce no reload, but their states come and go.
            old, new = event.data["old_state"], event.data["new_state"]
            if (
                old is None
                or new is None
                or old.attributes.get("restored") != new.attributes.get("restored")
                or (new.domain == "automation" and old.state != new.state)
            ):
                # Automations may switch each other, and take snapshots, all day long.
                if event.data["entity_id"].startswith(("automation.", "scene.")):
                    self.job.async_request_at_leisure(RELOAD_DELAY)
                else:
                    self.job.async_request(RELOAD_DELAY)

        hass, on_unload = self._hass, self._entry.async_on_unload
        for event_type in _RELOAD_EVENTS:
            on_unload(hass.bus.async_listen(event_type, async_reloaded))
        on_unload(
            hass.bus.async_listen(EVENT_CALL_SERVICE, async_reloaded, _is_intents)
        )
        states = TrackStates(all_states=False, entities=set(), domains=_DOMAINS)
        tracker = async_track_state_change_filtered(hass, states, async_state_changed)
        on_unload(tracker.async_remove)
        on_unload(self._news.async_start())
        self._names.async_start()

    @callback
    def async_sighted(self, finding: Finding) -> None:
        """Add a conflict that has been seen to happen."""
        self._sightings.add(redacted_sighting(self._hass, finding))
        self._publish_job.async_request_at_leisure(SIGHTING_DELAY)

    @callback
    def async_stop(self) -> None:
        """Analyse no more, and give up an analysis that is under way."""
        self.job.async_stop()
        self._publish_job.async_stop()
        self._limits.async_stop()
        self._names.async_stop()
        self._evidence.async_stop()
        self._idle_timer.async_cancel()
        self.worker.stop()

    async def async_close(self) -> None:
        """Stop, and wait until nothing of the analysis is left running."""
        self.async_stop()
        await self.job.async_wait()
        await self._publish_job.async_wait()
        await self.worker.async_end()
        self._news.async_dismiss()

    async def async_analyse(self) -> Report | None:
        """Analyse now. Return the report, or None if that is not possible."""
        await self.job.async_run()
        return None if self._failure else self.report

    async def _async_analyse(self) -> None:
        self._idle_timer.async_cancel()
        memory = await self._hass.async_add_executor_job(memory_limit)
        linger = LINGER if memory > LITTLE_MEMORY else SHORT_LINGER
        try:
            request = await self._async_read_request()
            async with asyncio.timeout(TIME_LIMIT):
                on_partial = partial(self._async_found_early, request)
                report = await self.worker.async_ask(request.payload(), on_partial)
        except Exception as error:  # noqa: BLE001 - monitoring goes on, whatever it is
            if not self.job.stopped:
                self._failure = _failure(error)
                self._issues.async_set("analysis", self._failure)
                if self._unfinished:
                    self._expects_more = False
                    await self._async_publish(edited=self._analysed is not None)
                async_dispatcher_send(self._hass, signals.CONFLICTS)
            return
        finally:
            if self.worker.pid and not self.job.stopped:
                self._idle_timer.async_set((now := time.time()) + linger, now)
        if not self.job.stopped:
            self._failure = None
            self._issues.async_set("analysis", None)
            self._limits.async_follow(report.limits)
            await self._evidence.async_follow(report, request)
            report = await self.trials.async_apply(report, request)
            # The first analysis follows no edit, so only Repairs shows its findings.
            edited, self._analysed = self._analysed is not None, report
            self._unfinished, self._expects_more = None, False
            await self._async_publish(edited=edited)
            self._analysed_request = request

    async def _async_found_early(
        self, request: AnalysisRequest, report: Report
    ) -> None:
        """Add an unfinished analysis's findings. Those of the last one stay for now."""
        earlier = (self._analysed or Report()).findings
        ids = {finding.id for finding in earlier}
        new = (finding for finding in report.findings if finding.id not in ids)
        report = replace(report, findings=(*earlier, *new))
        self._unfinished = await self.trials.async_apply(report, request)
        self._expects_more = True
        self._publish_job.async_request(EARLY_DELAY)

    @property
    def _ignores(self) -> Ignores:
        options = self._entry.options
        return self._written_ignores | Ignores(
            kinds=frozenset(options.get(const.CONF_IGNORED_KINDS, ())),
            automations=frozenset(options.get(const.CONF_IGNORED_AUTOMATIONS, ())),
            labels=frozenset(options.get(const.CONF_IGNORED_LABELS, ())),
        )

    async def _async_read_request(self) -> AnalysisRequest:
        policy_config, inventory = self._inputs()
        self._written_ignores = policy_config.ignores
        self._home = await async_read_configuration(
            self._hass, inventory, (), is_settled=self._names.is_settled
        )
        return AnalysisRequest(
            self._home, policy_config.policies, policy_config.priorities, self._ignores
        )

    async def _async_publish(self, *, edited: bool = False) -> None:
        """Show the analysis and the sightings. Only an edit is worth a notification."""
        if not (self._unfinished or self._analysed or self._failure):
            return
        async with self._publishing:
            home, options, now = self._home, self._entry.options, time.time()
            automations = self.automations
            report = self._sightings.merged(
                self._unfinished or self._analysed or Report(),
                automations,
                home.folder,
                now,
            )
            ignores = self._ignores  # The analysis has left out its own.
            kept = (
                f for f in report.findings if not (f.seen and ignores.covers(f, home))
            )
            self.report = report = self._evidence.applied_to(
                replace(report, findings=tuple(kept))
            )
            if expiry := self._sightings.next_expiry:
                self._publish_job.async_request(expiry - now)
            notify = edited and options.get(const.CONF_PERSISTENT_NOTIFICATIONS, True)
            has_repairs = options.get(const.CONF_CONFLICT_REPAIRS, True)
            shown = report.shown() if has_repairs else ()
            self._repairs.async_review_ignores(report.findings)
            if self._expects_more:
                await self._repairs.async_add(shown, automations)
            else:
                await self._repairs.async_show(shown, automations)
                await self._news.async_tell(
                    report, automations, is_reanalysed=edited, notify=notify
                )
            async_dispatcher_send(self._hass, signals.CONFLICTS)

    @callback
    def _async_end_worker(self, _now: float) -> None:
        self._entry.async_create_task(self._hass, self.worker.async_end(), "end")


@callback
def _is_intents(call: Mapping[str, Any]) -> bool:
    """Return whether a call reloads the intent scripts, which announce no reload."""
    return bool(call.get("domain") == "intent_script")


def _failure(error: Exception) -> Issue:
    """Return the repair for an analysis that failed."""
    match error:
        case UnsupportedVersion():
            return Issue("unsupported_version", {"error": markdown.text(error)})
        case TimeoutError():
            return Issue("analysis_timed_out", {"minutes": f"{TIME_LIMIT / 60:g}"})
        case WorkerEnded():
            return Issue("analysis_ended", {"cause": markdown.text(error)})
    _LOGGER.error("Conflict analysis failed", exc_info=error)
    cause = markdown.text(error if isinstance(error, WorkerFailed) else repr(error))
    return Issue("analysis_failed", {"error": cause}, IssueSeverity.ERROR)
