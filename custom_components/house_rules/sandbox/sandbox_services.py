"""The actions in a simulation: real where that is safe, otherwise only recorded."""

import asyncio
from collections.abc import Callable
from typing import Any, override

from homeassistant.core import (
    HomeAssistant,
    ServiceCall,
    ServiceRegistry,
    ServiceResponse,
    SupportsResponse,
    callback,
)

from .device_kinds import KINDS
from .helper_configs import HELPERS

_REAL_DOMAINS = frozenset({*KINDS, *HELPERS, "automation", "group", "scene", "script"})
_REAL_ACTIONS = frozenset(
    f"homeassistant.{name}" for name in ("turn_on", "turn_off", "toggle")
)


class SandboxServices(ServiceRegistry):
    """An action registry in which any action that is not allow-listed does nothing."""

    def __init__(self, hass: HomeAssistant) -> None:
        super().__init__(hass)
        #: While this returns true, a call of an action never returns.
        self.is_halted: Callable[[], bool] = lambda: False
        #: The actions that were asked for a response, and had only an empty one.
        self.unanswered: set[str] = set()

    @override
    def async_register(
        self, domain: str, service: str, *args: Any, **kwargs: Any
    ) -> None:
        is_real = domain in _REAL_DOMAINS or f"{domain}.{service}" in _REAL_ACTIONS
        if is_real and service != "reload":
            super().async_register(domain, service, *args, **kwargs)

    def imitate(self, action: str, handler: Callable[[ServiceCall], Any]) -> None:
        """Register our own handler for an action. It accepts any data."""
        domain, _, service = action.partition(".")
        optional = SupportsResponse.OPTIONAL
        super().async_register(domain, service, handler, supports_response=optional)

    @override
    async def async_call(
        self, domain: str, service: str, *args: Any, **kwargs: Any
    ) -> ServiceResponse:
        if self.is_halted():
            await asyncio.Future()
        if not self.has_service(domain, service):
            self.imitate(f"{domain}.{service}", self._do_nothing)
        return await super().async_call(domain, service, *args, **kwargs)

    @callback
    def _do_nothing(self, call: ServiceCall) -> ServiceResponse:
        if call.return_response:
            self.unanswered.add(f"{call.domain}.{call.service}")
        return {}
