"""A stage's actions: real where that is safe, and otherwise only recorded."""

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
    """Has every action. One that is not on the allow-list does nothing."""

    def __init__(self, hass: HomeAssistant) -> None:
        super().__init__(hass)
        #: While this is true, whoever calls an action waits for ever.
        self.is_dead: Callable[[], bool] = lambda: False

    @override
    def async_register(
        self, domain: str, service: str, *args: Any, **kwargs: Any
    ) -> None:
        is_real = domain in _REAL_DOMAINS or f"{domain}.{service}" in _REAL_ACTIONS
        if is_real and service != "reload":
            super().async_register(domain, service, *args, **kwargs)

    def imitate(self, action: str, answer: Callable[[ServiceCall], Any]) -> None:
        """Have a function of our own do an action, with any data."""
        domain, _, service = action.partition(".")
        optional = SupportsResponse.OPTIONAL
        super().async_register(domain, service, answer, supports_response=optional)

    @override
    async def async_call(
        self, domain: str, service: str, *args: Any, **kwargs: Any
    ) -> ServiceResponse:
        if self.is_dead():
            await asyncio.Future()
        if not self.has_service(domain, service):
            self.imitate(f"{domain}.{service}", _say_nothing)
        return await super().async_call(domain, service, *args, **kwargs)


@callback
def _say_nothing(_call: ServiceCall) -> ServiceResponse:
    return {}
