"""Has Home Assistant evaluate, and keep watch on, what could not be translated."""

import json
import logging
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from typing import Any

from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback
from homeassistant.exceptions import HomeAssistantError, TemplateError
from homeassistant.helpers import condition
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers.event import (
    TrackTemplate,
    TrackTemplateResult,
    async_track_state_change_event,
    async_track_template_result,
    async_track_time_interval,
)
from homeassistant.helpers.template import Template, result_as_boolean
from probatio import Invalid

from ..home.mistakes import Mistake
from ..home.records import as_value
from ..logic.formula import Opaque, Value, Var, walk
from ..logic.policy import Policy
from ..monitor.lookups import HOME
from ..monitor.store import NO_RECORD, Record
from .variables import Bound

_LOGGER = logging.getLogger(__name__)
_POLL = timedelta(seconds=30)


class _Tracked:
    """One template for one choice of elements."""

    def __init__(
        self, hass: HomeAssistant, node: Opaque, changed: Callable[[], None]
    ) -> None:
        self._hass = hass
        self._node = node
        self._changed = changed
        self._given: object = None
        self._variables: dict[str, Any] = {}
        self._result: Any = None
        self._refreshing = False
        self._tracker: Any = None

    def value(self, given: object, variables: Callable[[], dict[str, Any]]) -> Value:
        """Return the value, rendered anew if what it is `given` has changed."""
        if given != self._given:
            self._given = given
            self._variables.update(variables())
            self._tracker = self._tracker or async_track_template_result(
                self._hass,
                [
                    TrackTemplate(
                        Template(self._node.source, self._hass), self._variables
                    )
                ],
                self._async_rendered,
                log_fn=lambda _level, message: _LOGGER.debug("%s", message),
            )
            self._refreshing = True
            self._tracker.async_refresh()
            self._refreshing = False
        if isinstance(self._result, TemplateError):
            return None
        if self._node.kind == "test":
            return result_as_boolean(self._result)
        return as_value(self._result)

    @callback
    def _async_rendered(self, _event: Any, results: list[TrackTemplateResult]) -> None:
        self._result = results[-1].result
        if not self._refreshing:
            self._changed()

    def stop(self) -> None:
        self._tracker.async_remove()


class Opaques:
    """The opaque templates and conditions of the policies that are being watched."""

    def __init__(
        self,
        hass: HomeAssistant,
        record_of: Callable[[str], Record | None],
        changed: Callable[[Collection[str]], None],
    ) -> None:
        """`changed` is given the elements whose formulas may have new values."""
        self._hass = hass
        self._record_of = record_of
        self._changed = changed
        self._templates: dict[tuple[Opaque, tuple[str, ...]], _Tracked] = {}
        self._conditions: dict[Opaque, condition.ConditionChecker] = {}
        self._askers: dict[Opaque, set[str]] = {}
        self._stops: dict[Opaque, list[CALLBACK_TYPE]] = {}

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
            except HomeAssistantError:
                return None
        if (tracked := self._templates.get((node, elements))) is None:
            tracked = _Tracked(self._hass, node, lambda: self._changed([owner]))
            self._templates[node, elements] = tracked
        return tracked.value((inputs, *map(self._record_of, elements)), variables)

    def _bound(self, element: str) -> Bound:
        return Bound(element, self._record_of(element) or NO_RECORD)

    async def async_prepare(self, policy: Policy) -> None:
        """Set up a policy's opaque conditions, or raise a `Mistake`."""
        for node in _opaques([policy]):
            if node.kind == "condition" and node not in self._conditions:
                try:
                    await self._async_prepare(node)
                except (Invalid, HomeAssistantError) as error:
                    cause = f"Home Assistant rejects a condition: {error}"
                    raise Mistake(cause, at=policy.location) from error

    async def _async_prepare(self, node: Opaque) -> None:
        hass = self._hass
        config = await condition.async_validate_condition_config(
            hass, cv.CONDITION_SCHEMA(json.loads(node.source))
        )
        checker = await condition.async_from_config(hass, config)
        self._conditions[node], self._askers[node] = checker, set()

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

    @callback
    def async_keep(self, policies: Iterable[Policy]) -> None:
        """Let go of all but these policies' formulas, for elements that are read."""
        kept = _opaques(policies)
        for node, elements in list(self._templates):
            if node not in kept or None in map(self._record_of, elements):
                self._templates.pop((node, elements)).stop()
        for node in self._conditions.keys() - kept:
            del self._conditions[node], self._askers[node]
            for stop in reversed(self._stops.pop(node)):
                stop()


def _opaques(policies: Iterable[Policy]) -> set[Opaque]:
    nodes = walk(*(formula for policy in policies for formula in policy.formulas))
    return {node for node in nodes if isinstance(node, Opaque)}
