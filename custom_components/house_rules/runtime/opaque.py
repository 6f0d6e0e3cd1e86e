"""Has Home Assistant evaluate, and keep watch on, what could not be translated."""

import json
import logging
import re
import time
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from functools import lru_cache, partial
from math import inf
from typing import Any

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.exceptions import TemplateError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.event import (
    TrackTemplate,
    TrackTemplateResult,
    TrackTemplateResultInfo,
    async_track_state_change_event,
    async_track_template_result,
    async_track_time_interval,
)
from homeassistant.helpers.template import Template, result_as_boolean

from ..const import DOMAIN
from ..home.mistakes import Mistake
from ..home.records import as_value
from ..logic.fields import NO_VALUE
from ..logic.formula import Opaque, Value, Var
from ..logic.policy import Policy, nodes_of
from ..monitor.lookups import HOME
from ..monitor.store import NO_RECORD, Record
from .alarm import Alarm
from .variables import Bound

_LOGGER = logging.getLogger(__name__)
_POLL = timedelta(seconds=30)
_SECONDS_BETWEEN_LOOKS = 0.5
# Home Assistant renders a template again when a state changes, but not a registry.
_READS_REGISTRIES = re.compile(r"\b(is_)?(area|floor|label|device|integration|hidden)")


class _Tracked:
    """One template for one choice of elements."""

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
        self._refreshing = False
        self._tracker: TrackTemplateResultInfo | None = None

    def value(self, given: object, variables: Callable[[], dict[str, Any]]) -> Value:
        """Return the value, rendered anew if what it is `given` has changed."""
        if given != self._given:
            self._given = given
            self._variables.update(variables())
            self._tracker = self._tracker or async_track_template_result(
                self._hass,
                [TrackTemplate(self._template, self._variables)],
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
    def _async_rendered(self, _event: Any, results: list[TrackTemplateResult]) -> None:
        self._result = results[-1].result
        if not self._refreshing:
            self._changed()

    def misses_a_value(self) -> bool:
        """Return whether an entity that the template has read has no value."""
        assert self._tracker
        read: dict[str, Any] = self._tracker.listeners
        states = self._hass.states
        ranged_over = states.async_all(None if read["all"] else read["domains"])
        return any(
            state is None or state.state in NO_VALUE
            for state in (*map(states.get, read["entities"]), *ranged_over)
        )

    def refresh(self) -> None:
        if self._tracker:
            self._tracker.async_refresh()

    def stop(self) -> None:
        if self._tracker:
            self._tracker.async_remove()
        self._tracker = None


class Opaques:
    """The opaque templates and conditions of the policies that are being watched."""

    def __init__(
        self,
        hass: HomeAssistant,
        record_of: Callable[[str], Record | None],
        changed: Callable[[Collection[str]], None],
    ) -> None:
        """`changed` is given the elements whose formulas may have new values."""
        #: Until this time, a template that reads an entity with no value is unknown.
        self.patient_until = -inf
        self._hass = hass
        self._record_of = record_of
        self._changed = changed
        self._templates: dict[tuple[Opaque, tuple[str, ...]], _Tracked] = {}
        self._conditions: dict[Opaque, condition.ConditionChecker] = {}
        self._askers: dict[Opaque, set[str]] = {}
        self._stops: dict[Opaque, list[CALLBACK_TYPE]] = {}
        # Elements share a template, as each gets a Jinja environment of its own.
        self._template = lru_cache(maxsize=1024)(lambda source: Template(source, hass))
        self._waiting: set[str] = set()
        self._patience = Alarm(hass, self._async_ask_again)
        self._after_edits = Alarm(hass, self._async_render_again)

    def __call__(
        self, node: Opaque, elements: tuple[str, ...], inputs: tuple[Value, ...]
    ) -> Value:
        """Return a formula's value; unknown if Home Assistant raises an error."""
        owner = elements[0] if elements else HOME

        def variables() -> dict[str, Any]:
            return {
                name: self._bound(str(value)) if isinstance(source, Var) else value
                for name, source, value in zip(
                    node.names, node.inputs, inputs, strict=True
                )
            }

        if node.kind == "condition":
            self._askers[node].add(owner)
            try:
                return self._conditions[node].async_check(variables=variables())
            except Exception:  # another integration's code can raise anything
                _LOGGER.debug("%s failed", node.source, exc_info=True)
                return None
        if (tracked := self._templates.get((node, elements))) is None:
            template, changed = (
                self._template(node.source),
                partial(self._changed, [owner]),
            )
            tracked = _Tracked(self._hass, template, node.kind, changed)
            self._templates[node, elements] = tracked
        value = tracked.value((inputs, *map(self._record_of, elements)), variables)
        if (now := time.time()) < self.patient_until and tracked.misses_a_value():
            self._waiting.add(owner)
            self._patience.async_set(now + _SECONDS_BETWEEN_LOOKS, now)
            return None
        return value

    @callback
    def _async_ask_again(self, _now: float) -> None:
        waiting, self._waiting = self._waiting, set()
        self._changed(waiting)

    @callback
    def async_registries_changed(self) -> None:
        """Render the templates that may read a registry again, once edits pause."""
        if self._templates:
            now = time.time()
            self._after_edits.async_set(now + _SECONDS_BETWEEN_LOOKS, now)

    @callback
    def _async_render_again(self, _now: float) -> None:
        for (node, _), tracked in list(self._templates.items()):
            if _READS_REGISTRIES.search(node.source):
                tracked.refresh()

    def _bound(self, element: str) -> Bound:
        return Bound(element, self._record_of(element) or NO_RECORD)

    async def async_prepare(self, policy: Policy) -> None:
        """Set up a policy's opaque conditions, or raise a `Mistake`."""
        for node in _opaques([policy]):
            if node.kind == "condition" and node not in self._conditions:
                try:
                    await self._async_prepare(node)
                except Exception as error:  # as in `__call__`
                    cause = f"Home Assistant rejects a condition: {error}"
                    raise Mistake(cause, at=policy.location) from error

    async def _async_prepare(self, node: Opaque) -> None:
        hass = self._hass
        if f'"{DOMAIN}.allows"' in node.source:
            raise ValueError(f"{DOMAIN}.allows is for automations, not for policies")
        config = await condition.async_validate_condition_config(
            hass, cv.CONDITION_SCHEMA(json.loads(node.source))
        )
        checker = await condition.async_from_config(hass, config)
        self._askers[node] = set()

        @callback
        def async_changed(*_cause: object) -> None:
            askers, self._askers[node] = self._askers[node], set()
            self._changed(askers)

        entities = condition.async_extract_entities(config)
        self._stops[node] = [
            checker.async_unload,
            await checker.async_track_changes(async_changed),
            async_track_state_change_event(hass, entities, async_changed),
            async_track_time_interval(hass, async_changed, _POLL),
        ]
        self._conditions[node] = checker

    @callback
    def async_drop_unread(self) -> None:
        """Let go of the templates of elements that no policy reads any more."""
        for node, elements in list(self._templates):
            if None in map(self._record_of, elements):
                self._templates.pop((node, elements)).stop()

    @callback
    def async_keep(self, policies: Iterable[Policy]) -> None:
        """Let go of all but these policies' formulas."""
        kept = _opaques(policies)
        self.async_drop_unread()
        for key in [key for key in self._templates if key[0] not in kept]:
            self._templates.pop(key).stop()
        for node in self._conditions.keys() - kept:
            del self._conditions[node], self._askers[node]
            for stop in reversed(self._stops.pop(node)):
                stop()

    @callback
    def async_stop(self) -> None:
        """Let go of everything."""
        self.async_keep(())
        self._patience.async_cancel()
        self._after_edits.async_cancel()


def _opaques(policies: Iterable[Policy]) -> set[Opaque]:
    return {node for node in nodes_of(policies) if isinstance(node, Opaque)}
