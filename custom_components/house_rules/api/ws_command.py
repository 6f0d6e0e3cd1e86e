"""What the commands share: the check of access, cancellation and pagination."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

import probatio as vol
from homeassistant.auth.models import User
from homeassistant.components.websocket_api import (
    ActiveConnection,
    async_response,
    websocket_command,
)
from homeassistant.components.websocket_api.const import (
    ERR_UNAUTHORIZED,
    WebSocketCommandHandler,
)
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ..const import DOMAIN
from ..runtime.access import has_access
from ..runtime.runtime_data import RuntimeData, running_data

type Json = dict[str, Any]
type Answer = Callable[[HomeAssistant, RuntimeData, Json], Coroutine[Any, Any, Json]]

OFFSET = vol.All(int, vol.Range(min=0))
PAGED: dict[Any, Any] = {vol.Optional("offset", default=0): OFFSET}
_GIVEN_UP = "This was given up, as House Rules stopped or was asked again"


def command(
    name: str,
    schema: Mapping[Any, Any],
    *,
    only_latest: bool = False,
    for_chosen_users: bool = False,
) -> Callable[[Answer], WebSocketCommandHandler]:
    """Make a command of a function that takes the runtime data and the message.

    It is for admins alone, unless it is `for_chosen_users`. The message gains `user`.
    It is given up when the entry is unloaded, when the connection closes, and with
    `only_latest`, when it is asked again. What it refuses with a `HomeAssistantError`
    is for the panel to show, and is not logged.
    """
    under_way: set[asyncio.Task[Json]] = set()

    def is_allowed(hass: HomeAssistant, user: User) -> bool:
        return has_access(hass, user) if for_chosen_users else user.is_admin

    def decorate(answer: Answer) -> WebSocketCommandHandler:
        @websocket_command({vol.Required("type"): f"{DOMAIN}/{name}", **schema})
        @async_response
        async def handle(
            hass: HomeAssistant, connection: ActiveConnection, message: Json
        ) -> None:
            msg_id = message["id"]
            if not is_allowed(hass, connection.user):
                refuse(connection, msg_id)
                return
            if (runtime := running_data(hass)) is None:
                connection.send_error(
                    msg_id, "not_running", "House Rules is not running"
                )
                return
            for earlier in under_way if only_latest else ():
                earlier.cancel()
            work = answer(hass, runtime, message | {"user": connection.user})
            task = runtime.entry.async_create_background_task(hass, work, name)
            connection.subscriptions[msg_id] = task.cancel
            under_way.add(task)
            task.add_done_callback(under_way.discard)
            await asyncio.wait([task])
            connection.subscriptions.pop(msg_id, None)
            if not is_allowed(hass, connection.user):  # It may have taken minutes.
                refuse(connection, msg_id)
            elif task.cancelled():
                connection.send_error(msg_id, "given_up", _GIVEN_UP)
            elif isinstance(error := task.exception(), HomeAssistantError):
                connection.send_error(msg_id, "refused", str(error))
            else:
                connection.send_result(msg_id, task.result())

        return handle

    return decorate


def refuse(connection: ActiveConnection, msg_id: int) -> None:
    """Tell a user that a command is not for them."""
    connection.send_error(msg_id, ERR_UNAUTHORIZED, "Unauthorized")


def page[T](
    items: Sequence[T], offset: int, size: int, describe: Callable[[T], object]
) -> Json:
    """Return some of the items: the last page, if the list has shrunk past `offset`."""
    offset = min(offset, max(len(items) - 1, 0) // size * size)
    shown = [describe(item) for item in items[offset : offset + size]]
    return {"items": shown, "offset": offset, "size": size, "total": len(items)}
