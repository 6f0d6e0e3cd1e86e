"""Makes a response wait for as long as a maintenance window holds it."""

import asyncio
from collections.abc import Callable

from homeassistant.core import callback

from ...logic.policy import Policy
from ..maintenance.schedule import MaintenanceSchedule
from .reporter import Reason
from .response import Response


class MaintenanceHold:
    """The check that one response passes before it starts, and before each retry."""

    def __init__(
        self,
        maintenance: MaintenanceSchedule,
        response: Response,
        policy: Callable[[], Policy],
        tell: Callable[[Reason, str], None],
    ) -> None:
        self._maintenance, self._response = maintenance, response
        self._policy, self._tell = policy, tell
        self._changed = asyncio.Event()

    @callback
    def async_review(self) -> None:
        """Look again, since the windows have changed or the response is outdated."""
        self._changed.set()

    async def async_wait(self) -> bool:
        """Wait until it may run or is outdated, and return whether it was held."""
        response = self._response
        was_held = response.is_on_hold
        while not response.is_outdated and self._maintenance.holds_responses(
            self._policy(), response.binding
        ):
            was_held = True
            response.is_on_hold = not response.progress and not response.commanded
            self._tell("maintenance", f"holds {response.key} during maintenance")
            self._changed.clear()
            await self._changed.wait()
        response.is_on_hold = False
        return was_held
