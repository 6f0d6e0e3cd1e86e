"""The entry point of attribution, which connects the trackers and the detector."""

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
from .commands import TRUSTED, CommandTracker, EntityCommand
from .live_findings import FINDING_BUILDERS, of_breach
from .pattern_detector import Activity, PatternDetector


class Observer:
    """The watcher of calls and runs, which assigns blame and reports live conflicts."""

    def __init__(
        self,
        hass: HomeAssistant,
        contexts_in_use: Callable[[], Container[str]],
        on_finding: Callable[[Finding], None],
    ) -> None:
        """A finding with a negative `seen` retracts one that was reported before."""
        self._on_finding = on_finding
        #: For each device that has not obeyed, its latest command and the finding.
        self._unfollowed: dict[str, tuple[EntityCommand, Finding]] = {}
        self._detector = detector = PatternDetector(hass, self._async_matched)
        self._stops: list[CALLBACK_TYPE] = []
        self.actors = Actors(hass, contexts_in_use, detector.async_run)
        self.commands = CommandTracker(
            hass,
            self.actors,
            on_undoing=detector.async_undoing,
            on_awaited=detector.async_awaited,
            on_answered=detector.async_answered,
        )

    @callback
    def async_follow(self, thresholds: Thresholds) -> None:
        """Start watching, or change the thresholds if it has started."""
        self._detector.async_follow(thresholds)
        self.commands.patience = max(thresholds.no_effect.within, TRUSTED) + 1
        self._stops = self._stops or [
            *self.actors.async_listen(),
            *self.commands.async_listen(),
            self._detector.async_stop,
        ]

    @callback
    def async_stop(self) -> None:
        """Stop watching."""
        while self._stops:
            self._stops.pop()()

    @callback
    def async_changed(self, event: Event[EventStateChangedData]) -> None:
        """Handle a state change of an entity that is in `commands.awaited`."""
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
    def _async_matched(self, pattern: str, activities: Sequence[Activity]) -> None:
        finding = FINDING_BUILDERS[pattern](activities)
        if finding.kind == "no_effect":
            (entity_id,) = finding.entities
            if command := self.commands.latest(entity_id, fields.RAW_STATE):
                self._unfollowed[entity_id] = command, finding
        self._on_finding(finding)
