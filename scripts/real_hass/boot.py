"""The `hass` command, confined to this machine. It takes the same arguments."""

import errno
import socket
import sys
from collections.abc import Callable
from typing import Any

from aiohttp import ThreadedResolver
from homeassistant import __main__ as hass
from homeassistant import bootstrap
from homeassistant.helpers import aiohttp_client

#: Default integrations that talk to the internet.
ONLINE = frozenset({"analytics", "cloud", "marketplace"})
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def leave_out_online_integrations() -> None:
    """Keep Home Assistant from setting up what it otherwise always does."""
    bootstrap.DEFAULT_INTEGRATIONS.difference_update(ONLINE)
    bootstrap.DEFAULT_INTEGRATIONS_RECOVERY_MODE.difference_update(ONLINE)


def confine_sockets() -> None:
    """Make every address but loopback unreachable, and every other name unknown."""

    def guarded(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(sock: socket.socket, *args: Any) -> Any:
            internet = sock.family in (socket.AF_INET, socket.AF_INET6)
            if internet and args[-1][0] not in LOOPBACK:
                raise OSError(errno.ENETUNREACH, "This instance is offline")
            return method(sock, *args)

        return call

    for name in ("bind", "connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, guarded(getattr(socket.socket, name)))

    look_up = socket.getaddrinfo

    def look_up_loopback(host: Any, *args: Any, **kwargs: Any) -> Any:
        if host not in LOOPBACK:
            raise socket.gaierror(socket.EAI_NONAME, "This instance is offline")
        return look_up(host, *args, **kwargs)

    socket.getaddrinfo = look_up_loopback
    # The usual resolver starts mDNS, and sends its queries from C, past the above.
    vars(aiohttp_client)["_async_get_or_create_resolver"] = _threaded_resolver


def _threaded_resolver(_hass: object) -> ThreadedResolver:
    return ThreadedResolver()


if __name__ == "__main__":
    leave_out_online_integrations()
    confine_sockets()
    sys.exit(hass.main())
