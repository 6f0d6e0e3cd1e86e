"""Stores the responses that are pending, and those that have just finished."""

import json
import time
from collections.abc import Callable, Iterable
from math import inf
from typing import Any

import probatio as vol
from homeassistant.core import callback
from homeassistant.helpers.json import ExtendedJSONEncoder

from ...bridge.predicted_writes import PredictedWrite
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ..storage.schemas import TIME, TIME_OR_NONE
from ..storage.throttled_store import Data, Stores
from .calls import Call
from .response import KEYS, MissedCall, Response

_RESPONSE: dict[object, object] = {
    "policy": str,
    "binding": vol.Schema({str: str}),
    "start": TIME,
    "key": vol.In(KEYS),
    "set_by_people": [str],
    "undo": vol.Any(None, {"entity": str, "field": str, "value": object}),
    "progress": vol.Schema({str: vol.Any(int, float)}),
    "variables": dict,
    "missed": [{"action": str, "data": dict, "entity": str}],
    "commanded": [str],
    "is_finished": bool,
    "is_outdated": bool,
    vol.Optional("is_on_hold"): bool,
    vol.Optional("owes_restore"): bool,
}
_SCHEMA = vol.Schema(
    {"responses": [_RESPONSE], "heard_until": TIME_OR_NONE}, required=True
)


class ResponseStore:
    """The stored responses. Call `async_changed` when there is something to save."""

    def __init__(
        self, stores: Stores, responses: Callable[[], Iterable[Response]]
    ) -> None:
        #: Each episode that started up to this time has been given its response.
        self.heard_until: float | None = None
        #: Episodes that started between these times were not stored with a response.
        self.unheard = inf, -inf
        #: What was stored for policies that have not been watched since, oldest first.
        self.dormant: list[Response] = []
        self._responses = responses
        self._store = stores.add(
            f"{DOMAIN}.responses", _SCHEMA, self._data, self._restore
        )
        self._for_critical = TokenBucket(burst=20, seconds=30)
        self._for_others = TokenBucket(burst=20, seconds=60)

    async def _restore(self, data: Data) -> None:
        self.dormant = [*map(_response, data["responses"])]
        self.heard_until = data["heard_until"]
        if self.heard_until is not None:
            self.unheard = self.heard_until, time.time()

    @callback
    def async_changed(self, *, critical: bool = False) -> None:
        """Save after a moment, which gives a quick response time to finish."""
        bucket = self._for_critical if critical else self._for_others
        self._store.async_changed(bucket, delay=0.1)

    def _data(self) -> Data:
        responses = [*map(_entry, (*self.dormant, *self._responses()))]
        return {"responses": responses, "heard_until": self.heard_until}


def _plain(values: Any) -> Any:
    """Return a copy of a mapping that JSON can hold."""
    if not values:
        return {}
    return json.loads(json.dumps(values, cls=ExtendedJSONEncoder, skipkeys=True))


def _entry(response: Response) -> Data:
    undo = response.undo
    return {
        "policy": response.policy,
        "binding": response.binding,
        "start": response.start,
        "key": response.key,
        "set_by_people": response.set_by_people,
        "undo": undo and dict(zip(("entity", "field", "value"), undo, strict=False)),
        "progress": dict(response.progress),
        "variables": _plain(response.variables),
        "missed": [
            {"action": call.action, "data": _plain(call.data), "entity": entity}
            for call, entity in response.missed
        ],
        "commanded": sorted(response.commanded),
        "is_finished": response.is_finished,
        "is_outdated": response.is_outdated,
        "is_on_hold": response.is_on_hold,
        "owes_restore": response.owes_restore,
    }


def _response(entry: Data) -> Response:
    converted: Data = {
        "undo": entry["undo"] and PredictedWrite(**entry["undo"]),
        "progress": dict(entry["progress"]),
        "missed": [
            MissedCall(Call(each["action"], each["data"]), each["entity"])
            for each in entry["missed"]
        ],
        "commanded": set(entry["commanded"]),
    }
    return Response(**entry | converted)
