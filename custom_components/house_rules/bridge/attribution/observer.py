"""Joins the parts of this package."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    HomeAssistant,
    callback,
)

from ...analysis.report.findings import Finding
from ...compiler.policies.live_thresholds import Thresholds
from ...logic import fields
from ...monitor.episodes import Episode
from .actors import Actors
from .blame import Blame, blames
from .commands import TRUSTED, CommandHooks, Commands, EntityCommand
from .live_findings import REPORTS, of_breach
from .pattern_detector import Activity, PatternDetector


class Observer:
    """Watches who does what."""

    def __init__(
        self,
        hass: HomeAssistant,
        contexts_in_use: Callable[[], Container[str]],
        on_finding: Callable[[Finding], None],
    ) -> None:
        """A finding whose `seen` is negative takes back what was reported before."""
        self._on_finding = on_finding
        #: For each device that has not followed, its latest command and the finding.
        self._unfollowed: dict[str, tuple[EntityCommand, Finding]] = {}
        self._detector = detector = PatternDetector(hass, self._async_sighted)
        self._stops: list[CALLBACK_TYPE] = []
        self.actors = Actors(hass, contexts_in_use, detector.async_run)
        hooks = CommandHooks(
            undoing=detector.async_undoing,
            awaited=detector.async_awaited,
            answered=detector.async_answered,
        )
        self.commands = Commands(hass, self.actors, hooks)

    @callback
    def async_follow(self, thresholds: Thresholds) -> None:
        """Start, or go on, with some thresholds."""
        self._detector.async_follow(thresholds)
        self.commands.patience = max(thresholds.no_effect.within, TRUSTED) + 1
        self._stops = self._stops or [
            *self.actors.async_listen(),
            *self.commands.async_listen(),
            self._detector.async_stop,
        ]

    @callback
    def async_stop(self) -> None:
        """Stop."""
        while self._stops:
            self._stops.pop()()

    @callback
    def async_changed(self, event: Event[EventStateChangedData]) -> None:
        """Take a change of an entity that `commands` awaits."""
        self.commands.async_changed(event)
        entity_id, state = event.data["entity_id"], event.data["new_state"]
        if entity_id in self._unfollowed:
            command, finding = self._unfollowed[entity_id]
            if self.commands.latest(entity_id, command.setting.field) is not command:
                del self._unfollowed[entity_id]
            elif state and command.setting.is_met_by(state):
                del self._unfollowed[entity_id]
                self._on_finding(replace(finding, seen=-finding.seen))

    @callback
    def async_blame(self, episode: Episode) -> list[Blame]:
        """Return who is to blame for an episode that has just started."""
        found = blames(episode, self.actors, self.commands)
        if breach := of_breach(episode, found):
            self._on_finding(breach)
        return found

    @callback
    def _async_sighted(self, pattern: str, activities: Sequence[Activity]) -> None:
        finding = REPORTS[pattern](activities)
        if finding.kind == "no_effect":
            (entity_id,) = finding.entities
            if command := self.commands.latest(entity_id, fields.RAW_STATE):
                self._unfollowed[entity_id] = command, finding
        self._on_finding(finding)
