"""Would this action break a policy, given the state now?"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from homeassistant.core import HomeAssistant, State, callback

from ..monitor.episodes import Episode
from .attribution.commands import Commands
from .predicted_writes import PredictedWrite, async_all_settings

type Suppose = Callable[[Mapping[str, State], Mapping[str, State]], list[Episode]]
"""Gives the violations that some states would begin or worsen, after some others."""


class Guard:
    """Takes a command that is still under way for done, so a slow device is no gap."""

    def __init__(
        self,
        hass: HomeAssistant,
        suppose: Suppose,
        commands: Commands,
        earlier: Callable[[], Iterable[PredictedWrite]] = tuple,
    ) -> None:
        """`earlier` gives what is under way from before `commands` was listening."""
        self._hass = hass
        self._suppose = suppose
        self._commands = commands
        self._earlier = earlier

    @callback
    def async_objections(
        self, action: str, data: Mapping[str, Any], policies: Collection[str] = ()
    ) -> list[Episode]:
        """Return the violations that an action begins or worsens, of some policies."""
        found = self.async_would_begin(async_all_settings(self._hass, action, data))
        return [each for each in found if not policies or each.policy.id in policies]

    @callback
    def async_would_begin(self, settings: Iterable[PredictedWrite]) -> list[Episode]:
        """Return the violations that some settings would begin or worsen."""
        return self._suppose(*self.async_states(settings))

    @callback
    def async_states(
        self, settings: Iterable[PredictedWrite]
    ) -> tuple[dict[str, State], dict[str, State]]:
        """Return the states that are on their way, and those after some settings."""
        meanwhile = self._applied([*self._earlier(), *self._commands.under_way()], {})
        return meanwhile, self._applied(settings, meanwhile)

    def _applied(
        self, settings: Iterable[PredictedWrite], base: Mapping[str, State]
    ) -> dict[str, State]:
        states: dict[str, State] = {}
        for setting in settings:
            entity_id = setting.entity
            state = states.get(entity_id) or base.get(entity_id)
            if state := state or self._hass.states.get(entity_id):
                states[entity_id] = setting.applied_to(state)
        return states
