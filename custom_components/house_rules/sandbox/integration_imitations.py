"""Imitates the actions of popular integrations that control other entities."""

from collections.abc import Awaitable, Callable
from typing import Any

from homeassistant.core import ServiceCall
from homeassistant.helpers import config_validation as cv

from ..model.yaml_values import split_ids


async def _forward(call: ServiceCall, action: str, data: dict[str, Any]) -> None:
    domain, _, service = action.partition(".")
    await call.hass.services.async_call(domain, service, data, True, call.context)


def _target(call: ServiceCall) -> dict[str, Any]:
    return {k: v for k, v in call.data.items() if k in cv.ENTITY_SERVICE_FIELDS}


async def _adaptive_lighting(call: ServiceCall) -> None:
    lights = split_ids(call.data.get("lights"))
    if not cv.boolean(call.data.get("turn_on_lights", False)):
        lights = [light for light in lights if call.hass.states.is_state(light, "on")]
    await _forward(call, "light.turn_on", {"entity_id": lights})


async def _alarmo_arm(call: ServiceCall) -> None:
    mode = call.data.get("mode", "away")
    await _forward(call, f"alarm_control_panel.alarm_arm_{mode}", _target(call))


def _forwarding_to(action: str) -> Callable[[ServiceCall], Awaitable[None]]:
    async def imitation(call: ServiceCall) -> None:
        await _forward(call, action, _target(call))

    return imitation


IMITATIONS = {
    "adaptive_lighting.apply": _adaptive_lighting,
    "alarmo.arm": _alarmo_arm,
    "alarmo.disarm": _forwarding_to("alarm_control_panel.alarm_disarm"),
    "media_extractor.play_media": _forwarding_to("media_player.media_play"),
    "music_assistant.play_media": _forwarding_to("media_player.media_play"),
}
