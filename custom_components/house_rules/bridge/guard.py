"""Checks whether an action would break a policy, before it is performed."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from homeassistant.core import HomeAssistant, State, callback

from ..monitor.episodes import Episode
from .attribution.commands import CommandTracker
from .predicted_writes import PredictedWrite, async_all_writes

type Suppose = Callable[[Mapping[str, State], Mapping[str, State]], list[Episode]]
"""Gives the violations that some states would begin or worsen, after some others."""


class Guard:
    """A check of proposed actions against the policies, given the present states.

    A command that a slow device is still carrying out counts as done.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        suppose: Suppose,
        commands: CommandTracker,
        earlier: Callable[[], Iterable[PredictedWrite]] = tuple,
    ) -> None:
        """`earlier` gives the writes under way from before `commands` was listening."""
        self._hass = hass
        self._suppose = suppose
        self._commands = commands
        self._earlier = earlier

    @callback
    def async_objections(
        self, action: str, data: Mapping[str, Any], policies: Collection[str] = ()
    ) -> list[Episode]:
        """Return what an action would newly violate or worsen, in `policies` or all."""
        found = self.async_would_begin(async_all_writes(self._hass, action, data))
        return [each for each in found if not policies or each.policy.id in policies]

    @callback
    def async_would_begin(self, writes: Iterable[PredictedWrite]) -> list[Episode]:
        """Return the violations that these writes would begin or worsen."""
        return self._suppose(*self.async_states(writes))

    @callback
    def async_states(
        self, writes: Iterable[PredictedWrite]
    ) -> tuple[dict[str, State], dict[str, State]]:
        """Return the states after the commands under way, and then after `writes`."""
        meanwhile = self._applied([*self._earlier(), *self._commands.under_way()], {})
        return meanwhile, self._applied(writes, meanwhile)

    def _applied(
        self, writes: Iterable[PredictedWrite], base: Mapping[str, State]
    ) -> dict[str, State]:
        states: dict[str, State] = {}
        for write in writes:
            entity_id = write.entity
            state = states.get(entity_id) or base.get(entity_id)
            if state := state or self._hass.states.get(entity_id):
                states[entity_id] = write.applied_to(state)
        return states
