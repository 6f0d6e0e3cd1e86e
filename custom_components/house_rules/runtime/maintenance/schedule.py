"""Stores the maintenance windows, and starts and ends each on time."""

import time
from collections.abc import Callable, Collection
from dataclasses import asdict, fields, replace

import probatio as vol
from homeassistant.core import HomeAssistant, callback

from ...bridge.timers import LONGEST_SLEEP, Timer
from ...bridge.token_bucket import TokenBucket
from ...const import DOMAIN
from ...logic.meaning import Binding
from ...logic.policy import Policy
from ...model.rooms import Lookup
from ..caller import NOBODY, Caller
from ..storage.schemas import TIME, TIME_OR_NONE
from ..storage.throttled_store import Data, Stores
from .window import MaintenanceWindow

#: How many of the windows that are over are kept, as a record.
MOST_PAST = 100
#: Seconds for which a device that has moved waits for others.
_REVIEW_DELAY = 5.0
_WINDOW: dict[object, object] = {
    **dict.fromkeys(("id", "comment"), str),
    **dict.fromkeys(("start", "end", "time"), TIME),
    **{key: [str] for key in ("policies", "areas", "floors")},
    **dict.fromkeys(("by", "user_id", "ended_by"), vol.Any(None, str)),
    "hold_responses": bool,
    "ended_at": TIME_OR_NONE,
}
_SCHEMA = vol.Schema({"windows": [_WINDOW]}, required=True, extra=vol.ALLOW_EXTRA)


class MaintenanceSchedule:
    """The maintenance windows: those that are planned, in progress and over."""

    def __init__(
        self,
        hass: HomeAssistant,
        stores: Stores,
        element: Lookup,
        changed: Callable[[Caller], None],
    ) -> None:
        """`changed` is called when the windows change, with whoever changed them."""
        #: Those that are not over, the earliest first, and those of them in progress.
        self.pending: list[MaintenanceWindow] = []
        self.active: list[MaintenanceWindow] = []
        #: The latest to end comes last.
        self.past: list[MaintenanceWindow] = []
        self._element, self._changed = element, changed
        self._timer = Timer(hass, self._async_due)
        self._review = Timer(hass, lambda _now: changed(NOBODY))
        self._store = stores.add(
            f"{DOMAIN}.maintenance", _SCHEMA, self._data, self._restore
        )
        self._writes = TokenBucket(burst=20, seconds=10)

    def covering(self, policy: Policy, binding: Binding) -> list[MaintenanceWindow]:
        """Return the windows in progress that cover a violation."""
        return [w for w in self.active if w.covers(policy, binding, self._element)]

    def holds_responses(self, policy: Policy, binding: Binding) -> bool:
        """Return whether the responses to a violation must wait."""
        return any(window.hold_responses for window in self.covering(policy, binding))

    def unexplained(self, policy_id: str, unread: Collection[str]) -> set[str]:
        """Return the elements whose missing readings no window in progress covers."""
        return {
            element_id
            for element_id, element in ((e, self._element(e)) for e in unread)
            if not any(w.covers_dropout(policy_id, element) for w in self.active)
        }

    @callback
    def async_add(self, window: MaintenanceWindow) -> None:
        """Add a window, which may start at once."""
        self.pending.append(window)
        self._async_sort(time.time())
        self._changed(Caller(window.by, window.user_id))

    @callback
    def async_end(self, ids: Collection[str], by: Caller) -> None:
        """End some windows now, or call them off if they have not started."""
        now = time.time()
        self.pending = [
            replace(each, ended_at=now, ended_by=by.name) if each.id in ids else each
            for each in self.pending
        ]
        self._async_sort(now)
        self._changed(by)

    @callback
    def async_places_changed(self) -> None:
        """Note that devices or policies have changed, and so what a window covers."""
        if self.active:
            self._review.async_set((now := time.time()) + _REVIEW_DELAY, now)

    @callback
    def async_stop(self) -> None:
        """Start and end no more windows."""
        self._review.async_cancel()
        self._timer.async_cancel()

    @callback
    def _async_due(self, now: float) -> None:
        before = self.active, self.pending
        self._async_sort(now)
        if (self.active, self.pending) != before:
            self._changed(NOBODY)

    @callback
    def _async_sort(self, now: float) -> None:
        """Put each window in its list, and set the timer for the next change."""
        windows = sorted(self.pending, key=lambda each: each.start)
        self.pending = [each for each in windows if not each.is_over(now)]
        self.active = [each for each in self.pending if each.start <= now]
        over = (each for each in windows if each.is_over(now))
        self.past = [*self.past, *over][-MOST_PAST:]
        if changes := [w.end if w.start <= now else w.start for w in self.pending]:
            self._timer.async_set(min(*changes, now + LONGEST_SLEEP), now)
        self._store.async_changed(self._writes)

    def _data(self) -> Data:
        return {"windows": [*map(asdict, (*self.past, *self.pending))]}

    async def _restore(self, data: Data) -> None:
        names = [field.name for field in fields(MaintenanceWindow)]
        self.pending = [
            MaintenanceWindow(**{name: entry[name] for name in names})
            for entry in data["windows"]
        ]
        self._async_sort(time.time())
