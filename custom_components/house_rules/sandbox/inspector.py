"""Monitors policies on a stage, as the integration does in a running home."""

import asyncio
import time
from collections.abc import Collection, Sequence
from math import inf
from typing import Any, Self

from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import Event, callback
from homeassistant.util import dt as dt_util

from ..home.feed import Feed
from ..home.policies.rulebook import Tuning
from ..home.sky import calendar_at
from ..logic.policy import Policy
from ..monitor.engine import Monitor
from ..monitor.episodes import Episode
from ..monitor.store import Record
from ..runtime.opaque import Opaques
from .stage import Stage
from .timeline import Kind, Moment


class Inspector:
    """Puts the start and the end of each episode in the stage's timeline, at once."""

    def __init__(self, stage: Stage, grace: float) -> None:
        #: Every start and every end so far, in order.
        self.episodes: list[Episode] = []
        self._stage = stage
        self._alarm: asyncio.TimerHandle | None = None
        hass, home = stage.hass, stage.home
        self._opaques = Opaques(hass, self._record_of, self._reconsider)
        self._monitor: Monitor = Monitor(
            time.time(),
            calendar=calendar_at(home.site, dt_util.get_default_time_zone()),
            outside=self._opaques,
            max_delay=0,
        )
        self._feed = Feed(
            self._monitor,
            [*home.inventory.entities.values(), *home.inventory.areas.values()],
            current=hass.states.get,
            temperature_unit=home.site.temperature_unit,
            grace=grace,
        )

    @classmethod
    async def watch(
        cls, stage: Stage, policies: Sequence[Policy], grace: float = Tuning().grace
    ) -> Self:
        """Monitor some policies from now until the stage ends."""
        self = cls(stage, grace)
        for policy in policies:
            await self._opaques.async_prepare(policy)
        self._feed.follow(time.time(), policies)
        self._publish()
        stage.hass.bus.async_listen(EVENT_STATE_CHANGED, self._on_state)
        return self

    @callback
    def _on_state(self, event: Event[Any]) -> None:
        if (entity_id := event.data["entity_id"]) in self._feed.records:
            self._feed.report(time.time(), {entity_id: event.data["new_state"]})
            self._publish(self._stage.recorder.cause_of(event.context))

    def _record_of(self, element: str) -> Record | None:
        return self._monitor.store.records.get(element)

    def _reconsider(self, owners: Collection[str]) -> None:
        self._monitor.reconsider(time.time(), owners)
        self._publish()

    def _ring(self) -> None:
        self._feed.advance(time.time())
        self._publish()

    def _publish(self, cause: int | None = None) -> None:
        self._monitor.flush()
        stage, news = self._stage, self._monitor.news
        while news:
            self.episodes.append(episode := news.popleft())
            data = {"binding": dict(episode.binding), "reason": episode.reason}
            kind: Kind = "broken" if episode.end is None else "mended"
            moment = Moment(stage.seconds, kind, episode.policy.id, data, cause)
            stage.recorder.note(moment)
        if self._alarm:
            self._alarm.cancel()
        if (deadline := self._feed.deadline) < inf:
            self._alarm = stage.hass.loop.call_later(deadline - time.time(), self._ring)
