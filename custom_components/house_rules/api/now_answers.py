"""The commands of the Now tab that acknowledge, and that undo an answer."""

import probatio as vol
from homeassistant.core import Context, HomeAssistant

from ..runtime.caller import Caller
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.open_violations import Violation
from ..runtime.violations.silences import SilenceScope
from .violation_list import SELECTION, ViolationList
from .ws_command import Json, command

_ACKNOWLEDGED = {vol.Required("acknowledged"): bool}
_EPISODE = {vol.Required("policy"): str, vol.Required("binding"): dict}


@command(
    "acknowledge",
    _ACKNOWLEDGED | _EPISODE,
    for_chosen_users=True,
)
async def acknowledge(_: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Acknowledge one episode, or undo that. If it is over, nothing happens."""
    runtime.announcer.silences.async_set_acknowledged(
        _episodes(runtime, message),
        _caller(runtime, message),
        acknowledged=message["acknowledged"],
    )
    return {}


@command(
    "acknowledge_group",
    _ACKNOWLEDGED | SELECTION | {vol.Required("group"): str},
    for_chosen_users=True,
)
async def acknowledge_group(
    hass: HomeAssistant, runtime: RuntimeData, message: Json
) -> Json:
    """Acknowledge the episodes that the filters leave in a group, or undo that."""
    groups = await ViolationList(hass, runtime, message).async_groups()
    runtime.announcer.silences.async_set_acknowledged(
        [
            v
            for group in groups
            if group.key == message["group"]
            for v in group.violations
        ],
        _caller(runtime, message),
        acknowledged=message["acknowledged"],
    )
    return {}


@command(
    "undo",
    {
        vol.Required("policy"): str,
        vol.Required("kind"): vol.In(["acknowledge", "snooze"]),
        vol.Required("elements"): [str],
    },
    for_chosen_users=True,
)
async def undo(_: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """End one snooze, or one acknowledgement that was given ahead of time."""
    scope = SilenceScope(message["policy"], frozenset(message["elements"]))
    caller = _caller(runtime, message)
    runtime.announcer.silences.async_undo(message["kind"], scope, caller)
    return {}


@command("undo_own_snooze", _EPISODE, for_chosen_users=True)
async def undo_own_snooze(
    _: HomeAssistant, runtime: RuntimeData, message: Json
) -> Json:
    """End the snooze that a phone's button gave to one episode."""
    caller = _caller(runtime, message)
    for violation in _episodes(runtime, message):
        runtime.announcer.silences.async_undo_own_snooze(violation, caller)
    return {}


def _episodes(runtime: RuntimeData, message: Json) -> list[Violation]:
    violations = runtime.violations.of(message["policy"])
    return [each for each in violations if each.episode.binding == message["binding"]]


def _caller(runtime: RuntimeData, message: Json) -> Caller:
    return runtime.caller(Context(user_id=message["user"].id))
