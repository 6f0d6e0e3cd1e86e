"""Gives a feed the changes to Home Assistant's states and registries."""

import time
from collections.abc import Callable, Iterable, Mapping

from homeassistant.const import (
    ATTR_DEVICE_CLASS,
    ATTR_FRIENDLY_NAME,
    EVENT_STATE_CHANGED,
    EVENT_STATE_REPORTED,
)
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    EventStateReportedData,
    HomeAssistant,
    State,
    callback,
)

from ...bridge.feed import Feed
from ...bridge.opaque_evaluator import OpaqueEvaluator
from ...bridge.timers import Timer
from ...loaders.live.registry_changes import (
    Edits,
    async_follow_registries,
    reread_entity,
)
from ...logic import fields
from ...logic.formula import Field
from ...logic.policy import Policy, nodes_of
from ...model.inventory import Element, Entity
from ...monitor.timer_queue import TimerQueue
from .driver import LEAST_JUMP, Listeners, MonitorDriver

#: Seconds for which an entity with no registry entry may vanish in a reload.
LONGEST_RELOAD = 10.0


class StateListener:
    """The listener that passes state changes and registry edits to the feed."""

    def __init__(
        self,
        hass: HomeAssistant,
        feed: Feed,
        opaques: OpaqueEvaluator,
        listeners: Listeners,
        driver: MonitorDriver,
    ) -> None:
        self._hass, self._listeners, self._opaques = hass, listeners, opaques
        self._feed, self._driver = feed, driver
        self._vanished = TimerQueue[str]()
        self._vanished_timer = Timer(hass, self._async_drop_vanished)
        self._stop_reports: CALLBACK_TYPE | None = None
        self._stops: list[CALLBACK_TYPE] = []

    @callback
    def async_start(self) -> None:
        """Start listening."""
        hass = self._hass
        self._stops = [
            hass.bus.async_listen(
                EVENT_STATE_CHANGED, self._async_state_changed, self._state_filter()
            ),
            *async_follow_registries(hass, self._feed.elements, self._async_edited),
        ]

    @callback
    def async_stop(self) -> None:
        """Stop listening."""
        while self._stops:
            self._stops.pop()()
        self._vanished_timer.async_cancel()
        self.async_follow_reports(())

    def _state_filter(self) -> Callable[[EventStateChangedData], bool]:
        """Return the only code of ours that runs for every state change."""
        read, awaited = self._feed.records, self._listeners.awaited
        quoted = self._listeners.quoted

        @callback
        def matters(data: EventStateChangedData) -> bool:
            return (
                (entity_id := data["entity_id"]) in read
                or entity_id in awaited
                or entity_id in quoted
                or _redescribes(data["old_state"], data["new_state"])
            )

        return matters

    @callback
    def _async_state_changed(self, event: Event[EventStateChangedData]) -> None:
        data, now, feed = event.data, event.time_fired_timestamp, self._feed
        if not 0 <= now - feed.monitor.now < LEAST_JUMP:
            now = self._driver.async_time(now)
        entity_id, old, state = data["entity_id"], data["old_state"], data["new_state"]
        if entity_id in self._listeners.awaited:
            self._listeners.change(event)
        is_plain = old and state and old.attributes is state.attributes
        if not is_plain and _redescribes(old, state):
            known = feed.elements.get(entity_id)
            entity = reread_entity(self._hass, entity_id, state, known)
            if entity is None and _may_be_reloading(known):
                self._vanished.wake(entity_id, now + LONGEST_RELOAD)
                self._vanished_timer.async_set(self._vanished.next, now)
                return
            if entity != known:
                feed.describe(now, {entity_id: entity}, {entity_id: state})
                self._async_described(gone=entity is None)
                if entity_id in self._listeners.quoted:
                    self._listeners.requote(entity_id)
                return
        if entity_id in feed.records and feed.report_one(now, entity_id, state):
            self._driver.async_settle()
        if entity_id in self._listeners.quoted:
            self._listeners.requote(entity_id)

    @callback
    def async_follow_reports(self, policies: Iterable[Policy]) -> None:
        """Listen to `state_reported` only if one of these policies reads its time."""

        @callback
        def is_read(data: EventStateReportedData) -> bool:
            return data["entity_id"] in self._feed.records

        @callback
        def async_reported(event: Event[EventStateReportedData]) -> None:
            entity_id, state = event.data["entity_id"], event.data["new_state"]
            now = self._driver.async_time(event.time_fired_timestamp)
            self._feed.report_one(now, entity_id, state)
            self._driver.async_settle()

        if self._stop_reports:
            self._stop_reports()
        self._stop_reports = None
        if self._stops and any(
            isinstance(node, Field) and node.name == fields.LAST_REPORTED
            for node in nodes_of(policies)
        ):
            listen = self._hass.bus.async_listen
            self._stop_reports = listen(EVENT_STATE_REPORTED, async_reported, is_read)

    @callback
    def _async_drop_vanished(self, now: float) -> None:
        due = self._vanished.pop_due(now)
        self._vanished_timer.async_set(self._vanished.next, now)
        if gone := [e for e in due if self._hass.states.get(e) is None]:
            self._async_edited(time.time(), dict.fromkeys(gone), {})

    @callback
    def _async_edited(
        self, now: float, elements: Edits, new_ids: Mapping[str, str]
    ) -> None:
        if new_ids:
            self._listeners.renaming(new_ids)
            self._opaques.silent.rename(new_ids)
        self._feed.describe(self._driver.async_time(now), elements, new_ids=new_ids)
        self._async_described(gone=None in elements.values())

    @callback
    def _async_described(self, gone: bool) -> None:
        if gone:
            self._opaques.async_drop_unread()
        self._opaques.async_registries_changed()
        self._driver.async_settle()
        self._listeners.inventory()


def _may_be_reloading(known: Element | None) -> bool:
    """Return whether an integration provides an entity that the registry lacks."""
    return isinstance(known, Entity) and bool(
        known.integration and not known.registry_id
    )


def _redescribes(old: State | None, new: State | None) -> bool:
    """Return whether a state change can alter what an entity is, or is called."""
    if old is None or new is None:
        return True
    before, after = old.attributes, new.attributes
    return before is not after and (
        before.get(ATTR_DEVICE_CLASS) != after.get(ATTR_DEVICE_CLASS)
        or before.get(ATTR_FRIENDLY_NAME) != after.get(ATTR_FRIENDLY_NAME)
        or before.get("options") != after.get("options")
    )
