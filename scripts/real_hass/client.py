"""Talks to Home Assistant as its frontend does."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count
from typing import Any, Self

from aiohttp import ClientSession, ClientWebSocketResponse


class Client:
    """Asks one question at a time, over the WebSocket or the REST API."""

    def __init__(
        self, session: ClientSession, connection: ClientWebSocketResponse
    ) -> None:
        self._session = session
        self._connection = connection
        self._ids = count(1)
        self._replies: asyncio.Queue[Any] = asyncio.Queue()

    @classmethod
    @asynccontextmanager
    async def logged_in(cls, url: str, user: str, password: str) -> AsyncIterator[Self]:
        """Connect with a user's name and password."""
        async with ClientSession(url, raise_for_status=True) as session:
            token = await _access_token(session, f"{url}/", user, password)
            async with session.ws_connect("/api/websocket", max_msg_size=0) as socket:
                await socket.receive_json()
                await socket.send_json({"type": "auth", "access_token": token})
                if (reply := await socket.receive_json())["type"] != "auth_ok":
                    raise RuntimeError(f"Could not log in: {reply}")
                session.headers["Authorization"] = f"Bearer {token}"
                client = cls(session, socket)
                reading = asyncio.create_task(client._read())
                try:
                    yield client
                finally:
                    reading.cancel()

    async def _read(self) -> None:
        """Read all the time: a client that answers no pings is cut off."""
        try:
            async for message in self._connection:
                self._replies.put_nowait(message.json())
        finally:
            self._replies.shutdown()

    async def request(self, method: str, path: str, /, **body: Any) -> Any:
        """Return the answer of the REST API, which dialogs use."""
        request = self._session.request(method, f"/api/{path}", json=body)
        async with request as response:
            return await response.json()

    async def ask(self, command: str, /, **fields: Any) -> Any:
        """Return the result of a command of the WebSocket API."""
        message_id = next(self._ids)
        await self._connection.send_json({"id": message_id, "type": command, **fields})
        while (reply := await self._replies.get())["id"] != message_id:
            pass
        if not reply["success"]:
            raise RuntimeError(f"{command} failed: {reply['error']['message']}")
        return reply["result"]

    async def call(
        self, action: str, entity_id: str | None = None, **data: Any
    ) -> None:
        """Perform an action, such as `light.turn_on`, and wait for it."""
        domain, service = action.split(".")
        data |= {"entity_id": entity_id} if entity_id else {}
        await self.ask(
            "call_service", domain=domain, service=service, service_data=data
        )

    async def states(self) -> dict[str, str]:
        """Return every entity's state."""
        return {s["entity_id"]: s["state"] for s in await self.ask("get_states")}

    async def repairs(self) -> dict[str, Any]:
        """Return the repairs of House Rules, by their ids."""
        issues = (await self.ask("repairs/list_issues"))["issues"]
        return {i["issue_id"]: i for i in issues if i["domain"] == "house_rules"}

    async def notifications(self) -> dict[str, str]:
        """Return the text of each persistent notification, by its id."""
        shown = await self.ask("persistent_notification/get")
        return {each["notification_id"]: each["message"] for each in shown}


async def _access_token(
    session: ClientSession, client_id: str, user: str, password: str
) -> str:
    async def post(path: str, **body: Any) -> Any:
        async with session.post(path, **body) as response:
            return await response.json()

    client = {"client_id": client_id}
    start = {"handler": ["homeassistant", None], "redirect_uri": client_id}
    flow = await post("/auth/login_flow", json=client | start)
    credentials = {"username": user, "password": password}
    login = await post(f"/auth/login_flow/{flow['flow_id']}", json=client | credentials)
    grant = {"grant_type": "authorization_code", "code": login["result"]}
    return str((await post("/auth/token", data=client | grant))["access_token"])
