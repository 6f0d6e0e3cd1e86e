"""Has Home Assistant evaluate and track untranslated templates and conditions."""

import json
import logging
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import timedelta
from functools import lru_cache, partial
from math import inf
from typing import Any

from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.core import (
    CALLBACK_TYPE,
    Event,
    EventStateChangedData,
    HomeAssistant,
    State,
    callback,
)
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import event as ha_event
from homeassistant.helpers.template import Template, result_as_boolean

from ..const import DOMAIN
from ..logic.fields import NO_VALUE, STATE
from ..logic.formula import Opaque, Value, Var
from ..logic.policy import Policy, nodes_of
from ..model.entity_record import EntityRecord, as_value
from ..model.errors import ConfigError
from ..monitor.lookups import HOME, OpaqueSource
from ..monitor.store import NO_RECORD, Record
from ..monitor.timer_queue import TimerQueue
from .bound_variables import BoundVariable
from .dropout_filter import DropoutFilter, DropoutState, FormulaReads, StoredDropouts
from .timers import Timer

_LOGGER = logging.getLogger(__name__)
_POLL = timedelta(seconds=30)
_REGISTRY_DEBOUNCE_SECONDS = 0.5
_RENDER_SECONDS = 0.05
# Home Assistant renders a template again when a state changes, but not a registry.
_READS_REGISTRIES = re.compile(r"\b(is_)?(area|floor|label|device|integration|hidden)")

type _Key = tuple[Opaque, tuple[str, ...]]
"""A formula, and the elements of its variables."""


class _TrackedTemplate:
    """One template with its variables bound, which Home Assistant keeps rendered."""

    def __init__(
        self,
        hass: HomeAssistant,
        template: Template,
        kind: str,
        changed: Callable[[], None],
    ) -> None:
        self._hass = hass
        self._template = template
        self._kind = kind
        self._changed = changed
        self._given: object = None
        self._variables: dict[str, Any] = {}
        self._result: Any = None
        self._changed_at = inf
        self._domains: Collection[str] | None = ()
        self._refreshing = False
        self._tracker: ha_event.TrackTemplateResultInfo | None = None

    def value(self, given: object, variables: Callable[[], dict[str, Any]]) -> Value:
        """Return the value, rendered anew if what it is `given` has changed."""
        if given != self._given:
            self._given = given
            self._variables.update(variables())
            self._tracker = self._tracker or ha_event.async_track_template_result(
                self._hass,
                [ha_event.TrackTemplate(self._template, self._variables)],
                self._async_rendered,
                log_fn=lambda _level, message: _LOGGER.debug("%s", message),
            )
            self._refreshing = True
            self._tracker.async_refresh()
            self._refreshing = False
        if isinstance(self._result, TemplateError):
            return None
        if self._kind == "test":
            return result_as_boolean(self._result)
        return as_value(self._result)

    @callback
    def _async_rendered(
        self, event: Any, results: list[ha_event.TrackTemplateResult]
    ) -> None:
        self._changed_at = event.time_fired_timestamp if event else inf
        self._result = results[-1].result
        if not self._refreshing:
            self._changed()

    def expire(self) -> None:
        """Have the next `value` rendered anew."""
        self._given = None

    def read(self) -> FormulaReads:
        """Return what the template read when it was last rendered."""
        assert self._tracker
        read: dict[str, Any] = self._tracker.listeners
        # While a rate limit holds it back, Home Assistant lists no domains.
        if read["all"] or read["domains"]:
            self._domains = None if read["all"] else read["domains"]
        return FormulaReads(read["entities"], self._domains, (), self._changed_at)

    def refresh(self) -> None:
        if self._tracker:
            self._tracker.async_refresh()

    def stop(self) -> None:
        if self._tracker:
            self._tracker.async_remove()
        self._tracker = None


class OpaqueEvaluator(OpaqueSource):
    """The evaluator of the templates and conditions that could not be translated.

    It has Home Assistant compute their values, and reports when those may have changed.
    """

    def __init__(
        self,
        hass: HomeAssistant,
        record_of: Callable[[str], Record | None],
        changed: Callable[[Collection[str]], None],
    ) -> None:
        """`changed` is given the elements whose formulas may have new values."""
        self.silent = DropoutState(hass)
        self._hass = hass
        self._record_of = record_of
        self._changed = changed
        self._templates: dict[_Key, _TrackedTemplate] = {}
        self._filters: dict[_Key, DropoutFilter] = {}
        #: By entity, the formulas that have read it.
        self._readers: dict[str, set[_Key]] = {}
        self._condition_entities: dict[Opaque, set[str]] = {}
        self._conditions: dict[Opaque, condition.ConditionChecker] = {}
        self._owners: dict[Opaque, set[str]] = {}
        self._stops: dict[Opaque, list[CALLBACK_TYPE]] = {}
        # Elements share a template, as each gets a Jinja environment of its own.
        self._template = lru_cache(maxsize=1024)(lambda source: Template(source, hass))
        self._due = TimerQueue[str]()
        self._timer = Timer(hass, self._async_reevaluate)
        self._after_edits = Timer(hass, self._async_render_again)
        self._stop_listening: CALLBACK_TYPE | None = None

    def value(
        self, node: Opaque, elements: tuple[str, ...], inputs: tuple[Value, ...], /
    ) -> Value:
        """Return a formula's value; unknown if Home Assistant raises an error."""
        value, read = self._evaluate(node, elements, inputs)
        records = zip(elements, map(self._record_of, elements), strict=True)
        bound = {e: record for e, record in records if isinstance(record, EntityRecord)}
        lost = [e for e, record in bound.items() if record.get(STATE) is None]
        key = node, elements
        if (filter_ := self._filters.get(key)) is None:
            filter_ = self._filters[key] = DropoutFilter(self.silent, node.source)
        self._stop_listening = self._stop_listening or self._hass.bus.async_listen(
            EVENT_STATE_CHANGED, self._async_availability_changed, _changes_availability
        )
        now = time.time()
        read = read._replace(entities={*read.entities, *bound}, lost=lost)
        value = filter_.filtered(value, read, now)
        for entity_id in filter_.relevant:
            self._readers.setdefault(entity_id, set()).add(key)
        self._due.wake(_owner(elements), filter_.due)
        self._timer.async_set(self._due.next, now)
        return value

    def dropouts(
        self, node: Opaque, elements: tuple[str, ...], /
    ) -> Mapping[str, float]:
        """Return the entities that its last value lacked, and when each dropped out."""
        filter_ = self._filters.get((node, elements))
        return filter_.missing if filter_ else {}

    def silent_entities(self) -> StoredDropouts:
        """Return the entities that have no value, in the form that is stored."""
        filters = self._filters.values()
        since = {e: time for each in filters for e, time in each.silent.items()}
        reads = (tracked.read() for tracked in self._templates.values())
        ranges = {None if r.domains is None else frozenset(r.domains) for r in reads}
        states = (state for each in ranges for state in self.silent.in_domains(each))
        return StoredDropouts(
            since,
            sorted({e for each in filters for e in each.causes}),
            sorted({s.entity_id for s in states if not _has_value(s)} - since.keys()),
        )

    def _evaluate(
        self, node: Opaque, elements: tuple[str, ...], inputs: tuple[Value, ...]
    ) -> tuple[Value, FormulaReads]:
        def variables() -> dict[str, Any]:
            arguments = zip(node.names, node.inputs, inputs, strict=True)
            return {
                name: self._variable(str(value)) if isinstance(source, Var) else value
                for name, source, value in arguments
            }

        if node.kind == "condition":
            self._owners[node].add(_owner(elements))
            read = FormulaReads(self._condition_entities[node])
            try:
                return self._conditions[node].async_check(variables=variables()), read
            except Exception:  # another integration's code can raise anything
                _LOGGER.debug("%s failed", node.source, exc_info=True)
                return None, read
        if (tracked := self._templates.get((node, elements))) is None:
            changed = partial(self._changed, [_owner(elements)])
            template = self._template(node.source)
            tracked = _TrackedTemplate(self._hass, template, node.kind, changed)
            self._templates[node, elements] = tracked
        given = (inputs, *map(self._record_of, elements))
        filter_ = self._filters.get((node, elements))
        # A rate limit must not leave it with the value of a dropout that is over.
        if filter_ and any(map(_has_value, map(self._hass.states.get, filter_.silent))):
            tracked.expire()
        return tracked.value(given, variables), tracked.read()

    @callback
    def _async_availability_changed(self, event: Event[EventStateChangedData]) -> None:
        """Evaluate again the formulas that read an entity that lost or got a value."""
        entity_id, now = event.data["entity_id"], time.time()
        if _has_value(event.data["new_state"]):
            self.silent.since.pop(entity_id, None)
        for _, elements in self._readers.get(entity_id, ()):
            # Not at once: Home Assistant has yet to render the template.
            self._due.wake(_owner(elements), now + _RENDER_SECONDS)
        self._timer.async_set(self._due.next, now)

    @callback
    def _async_reevaluate(self, now: float) -> None:
        owners = self._due.pop_due(now)
        self._timer.async_set(self._due.next, now)
        self._changed(owners)

    @callback
    def async_registries_changed(self) -> None:
        """Render the templates that may read a registry again, once edits pause."""
        if self._templates:
            now = time.time()
            self._after_edits.async_set(now + _REGISTRY_DEBOUNCE_SECONDS, now)

    @callback
    def _async_render_again(self, _now: float) -> None:
        for (node, _), tracked in list(self._templates.items()):
            if _READS_REGISTRIES.search(node.source):
                tracked.refresh()

    def _variable(self, element: str) -> BoundVariable:
        return BoundVariable(element, self._record_of(element) or NO_RECORD)

    async def async_prepare(self, policy: Policy) -> None:
        """Set up a policy's opaque conditions, or raise a `ConfigError`."""
        for node in _opaques([policy]):
            if node.kind == "condition" and node not in self._conditions:
                try:
                    await self._async_prepare(node)
                except Exception as error:  # as in `_evaluate`
                    cause = f"Home Assistant rejects a condition: {error}"
                    raise ConfigError(cause, at=policy.location) from error

    async def _async_prepare(self, node: Opaque) -> None:
        hass = self._hass
        if f'"{DOMAIN}.allows"' in node.source:
            raise ValueError(f"{DOMAIN}.allows is for automations, not for policies")
        config = await condition.async_validate_condition_config(
            hass, cv.CONDITION_SCHEMA(json.loads(node.source))
        )
        checker = await condition.async_from_config(hass, config)
        self._owners[node] = set()

        @callback
        def async_changed(*_cause: object) -> None:
            owners, self._owners[node] = self._owners[node], set()
            self._changed(owners)

        entities = condition.async_extract_entities(config)
        self._condition_entities[node] = entities
        self._stops[node] = [
            checker.async_unload,
            await checker.async_track_changes(async_changed),
            ha_event.async_track_state_change_event(hass, entities, async_changed),
            ha_event.async_track_time_interval(hass, async_changed, _POLL),
        ]
        self._conditions[node] = checker

    @callback
    def async_drop_unread(self) -> None:
        """Stop tracking the templates of elements that no policy reads any more."""
        self._forget({k for k in self._filters if None in map(self._record_of, k[1])})

    def _forget(self, gone: set[_Key]) -> None:
        if gone:
            kept = ((e, readers - gone) for e, readers in self._readers.items())
            self._readers = {entity: readers for entity, readers in kept if readers}
        for key in gone:
            del self._filters[key]
            if tracked := self._templates.pop(key, None):
                tracked.stop()
        if self._stop_listening and not self._filters:
            self._stop_listening()
            self._stop_listening = None

    @callback
    def async_keep(self, policies: Iterable[Policy]) -> None:
        """Stop tracking all formulas but those of these policies."""
        kept = _opaques(policies)
        self.async_drop_unread()
        self._forget({key for key in self._filters if key[0] not in kept})
        for node in self._conditions.keys() - kept:
            del self._conditions[node], self._owners[node]
            del self._condition_entities[node]
            for stop in reversed(self._stops.pop(node)):
                stop()

    @callback
    def async_stop(self) -> None:
        """Stop all tracking and timers."""
        self.async_keep(())
        self._timer.async_cancel()
        self._after_edits.async_cancel()


def _owner(elements: tuple[str, ...]) -> str:
    return elements[0] if elements else HOME


def _has_value(state: State | None) -> bool:
    return state is not None and state.state not in NO_VALUE


@callback
def _changes_availability(data: EventStateChangedData) -> bool:
    return _has_value(data["old_state"]) != _has_value(data["new_state"])


def _opaques(policies: Iterable[Policy]) -> set[Opaque]:
    return {node for node in nodes_of(policies) if isinstance(node, Opaque)}
