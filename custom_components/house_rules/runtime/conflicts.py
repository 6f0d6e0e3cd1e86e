"""Analyses the loaded automations, off the event loop, whenever they may differ."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from homeassistant.config_entries import ConfigEntry
from homeassistant.core import Event, EventStateChangedData, HomeAssistant, callback
from homeassistant.helpers.dispatcher import async_dispatcher_send
from homeassistant.helpers.event import TrackStates, async_track_state_change_filtered
from homeassistant.helpers.issue_registry import IssueSeverity

from ..analysis.findings import Finding, Report, Witness
from ..const import (
    CONF_CONFLICT_REPAIRS,
    CONF_IGNORED_AUTOMATIONS,
    CONF_IGNORED_KINDS,
    CONF_IGNORED_LABELS,
    EVENT_CONFLICT,
)
from ..home.check import Cancelled, check
from ..home.configuration import Configuration
from ..home.internals import UnsupportedVersion
from ..home.inventory import Inventory
from ..home.live import async_read_configuration
from ..home.policies import Rulebook
from ..home.policies.ignores import Ignores
from . import markdown, signals
from .chore import Chore
from .conflict_repairs import ConflictRepairs, issue_id
from .issues import Issue, Issues
from .memory import Memory

_LOGGER = logging.getLogger(__name__)

#: Seconds in which a reload has done all that it is going to.
RELOAD_DELAY = 1.0
_RELOAD_EVENTS = ("automation_reloaded", "scene_reloaded")
_DOMAINS = {"automation", "script", "scene", "group"}
_MOST_IN_EVENT = 50


class Conflicts:
    """The latest analysis, and the telling of it."""

    def __init__(
        self,
        hass: HomeAssistant,
        entry: ConfigEntry,
        issues: Issues,
        memory: Memory,
        subject: Callable[[], tuple[Rulebook, Inventory]],
    ) -> None:
        self.chore = Chore(hass, entry, self._async_analyse)
        #: The latest report, without the findings that YAML or the options ignore.
        self.report: Report | None = None
        self._hass = hass
        self._entry = entry
        self._issues = issues
        self._memory = memory
        self._subject = subject
        self._repairs = ConflictRepairs(issues, memory)

    @property
    def open(self) -> list[Finding]:
        """The findings that are shown by default, and whose repair is not ignored."""
        shown = self.report.shown() if self.report else ()
        return [f for f in shown if issue_id(f) not in self._memory.ignored]

    @callback
    def async_start(self) -> None:
        """Analyse again after each reload, and when an automation is switched."""

        @callback
        def async_reloaded(_event: Event) -> None:
            self.chore.async_request(RELOAD_DELAY)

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
                    self.chore.async_request_at_leisure(RELOAD_DELAY)
                else:
                    self.chore.async_request(RELOAD_DELAY)

        hass, on_unload = self._hass, self._entry.async_on_unload
        for event_type in _RELOAD_EVENTS:
            on_unload(hass.bus.async_listen(event_type, async_reloaded))
        states = TrackStates(all_states=False, entities=set(), domains=_DOMAINS)
        tracker = async_track_state_change_filtered(hass, states, async_state_changed)
        on_unload(tracker.async_remove)

    @callback
    def async_stop(self) -> None:
        """Analyse no more, and give up an analysis that is under way."""
        self.chore.async_stop()

    async def async_close(self) -> None:
        """Stop, and wait until nothing of the analysis is left running."""
        self.async_stop()

    async def async_analyse(self) -> Report | None:
        """Analyse now. Return the report, or None if that is not possible."""
        await self.chore.async_run()
        return self.report

    async def _async_analyse(self) -> None:
        rulebook, inventory = self._subject()
        failure = None
        try:
            configuration = async_read_configuration(self._hass, inventory, ())
            report = await self._hass.async_add_executor_job(
                self._check, configuration, rulebook, rulebook.ignores | self._ignores()
            )
        except Cancelled:
            return
        except UnsupportedVersion as error:
            failure = Issue("unsupported_version", {"error": markdown.text(error)})
        except Exception as error:
            _LOGGER.exception("Conflict analysis failed")
            placeholders = {"error": markdown.text(repr(error))}
            failure = Issue("analysis_failed", placeholders, IssueSeverity.ERROR)
        if self.chore.stopped:
            return
        self._issues.async_set("analysis", failure)
        self.report = None if failure else report
        if self.report:
            repairs = self._entry.options.get(CONF_CONFLICT_REPAIRS, True)
            shown = self.report.shown()
            self._repairs.async_show(shown if repairs else (), configuration)
            self._async_fire_new(shown)
        async_dispatcher_send(self._hass, signals.CONFLICTS)

    def _check(
        self, configuration: Configuration, rulebook: Rulebook, ignores: Ignores
    ) -> Report:
        report = check(
            configuration,
            rulebook.policies,
            priorities=rulebook.priorities,
            cancelled=lambda: self.chore.stopped,
        )
        return ignores.filter(report, configuration)

    def _ignores(self) -> Ignores:
        options = self._entry.options
        return Ignores(
            kinds=frozenset(options.get(CONF_IGNORED_KINDS, ())),
            automations=frozenset(options.get(CONF_IGNORED_AUTOMATIONS, ())),
            labels=frozenset(options.get(CONF_IGNORED_LABELS, ())),
        )

    @callback
    def _async_fire_new(self, findings: tuple[Finding, ...]) -> None:
        memory = self._memory
        known, memory.announced = memory.announced, {f.id for f in findings}
        memory.async_changed()
        for finding in self.open:
            if finding.id not in known:
                self._hass.bus.async_fire(EVENT_CONFLICT, _event_data(finding))


def _event_data(finding: Finding) -> dict[str, Any]:
    """Return a finding's keys, cut to a size that the recorder will keep."""
    data = finding.as_dict()
    if len(repr(data)) > 30_000:
        data = replace(finding, witness=Witness(), fixes=()).as_dict()
        for key in ("automations", "entities", "locations"):
            data[key] = data[key][:_MOST_IN_EVENT]
    return data
