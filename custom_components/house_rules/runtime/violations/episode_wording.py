"""Puts an episode into words."""

import logging
import re
from collections.abc import Callable
from functools import lru_cache, partial

from homeassistant.core import HomeAssistant
from homeassistant.exceptions import TemplateError
from homeassistant.helpers.template import Template
from homeassistant.helpers.translation import async_translate_state

from ...analysis.report.wording import listed
from ...bridge.bound_variables import variables_of
from ...logic import fields
from ...logic.functions import number
from ...model.formatting import moment
from ...model.inventory import Element, Entity
from ...model.rooms import unnamed_rooms, with_room
from ...monitor.episodes import MOST_FACTS, Episode
from ...monitor.explain import Fact
from .measurement_wording import Measured, MeasurementWording, readings_of
from .passwords import redacted, without_passwords

_LOGGER = logging.getLogger(__name__)
_LONGEST = 500
_STATES = (fields.STATE, fields.RAW_STATE, fields.VALUE)
_PLACES = (fields.AREA, fields.FLOOR, fields.DEVICE)
#: Home Assistant gives these attributes of theirs in its own unit.
_THERMOSTATS = ("climate.", "water_heater.")
_TEMPERATURES = (
    "temperature",
    "current temperature",
    "target temp low",
    "target temp high",
)
_MOMENTS = {
    fields.LAST_CHANGED: "last changed",
    fields.RAW_LAST_CHANGED: "last changed",
    fields.LAST_UPDATED: "was last updated",
    fields.LAST_REPORTED: "last reported",
}


class EpisodeWording:
    """The writer of an episode's message, in the user's own names and units."""

    def __init__(
        self, hass: HomeAssistant, element: Callable[[str], Element | None]
    ) -> None:
        self._hass = hass
        self._element = element
        self._measurements = MeasurementWording(self.name, self._unit, self._state)
        self._complained: set[tuple[str, str | None]] = set()
        # A template's compiled code lasts only as long as the template.
        self._template = lru_cache(maxsize=1024)(lambda source: Template(source, hass))

    def message(self, episode: Episode) -> str:
        """Return the policy's own message, or else the facts that break it.

        Either begins with the episode's room, unless it names that itself.
        """
        if said := self._render(episode):
            return self._placed(said, episode)
        return self.facts(episode)

    def facts(self, episode: Episode) -> str:
        """Return an episode's facts, whatever the policy's own message."""
        said = self._facts(without_passwords(self._hass, episode))
        return self._placed(re.sub("^the ", "The ", said), episode)

    def measured(self, episode: Episode) -> Measured:
        """Return the variable `measured`, of a message or a response."""
        first = next(iter(without_passwords(self._hass, episode).measurements), None)
        return self._measurements.measured(first)

    def names(self, episode: Episode) -> list[str]:
        """Return the names of the elements that an episode is about."""
        ids = [*episode.binding.values(), *(fact.element for fact in episode.facts)]
        return [self.name(element_id) for element_id in dict.fromkeys(ids)]

    def _placed(self, said: str, episode: Episode) -> str:
        rooms = unnamed_rooms(said, episode.subjects, self._element)
        return (f"{listed(rooms)}: {said}" if rooms else said)[:_LONGEST]

    def _render(self, episode: Episode) -> str | None:
        policy = episode.policy
        if policy.message is None:
            return None
        variables = {
            "measured": self.measured(episode),
            **variables_of(episode.binding, episode.records),
        }
        template, log = self._template(policy.message), partial(self._complain, episode)
        try:
            said = template.async_render(variables, parse_result=False, log_fn=log)
            return redacted(self._hass, episode, str(said))
        except TemplateError as error:
            log(logging.ERROR, str(error))
        return None

    def _complain(self, episode: Episode, _level: int, error: str) -> None:
        policy, error = episode.policy, redacted(self._hass, episode, error)
        if (key := (policy.id, policy.message)) not in self._complained:
            self._complained.add(key)
            _LOGGER.warning(
                "The message of %s (%s) has a fault: %s",
                policy.id,
                policy.location,
                error,
            )

    def _facts(self, episode: Episode) -> str:
        clauses: dict[str, list[str]] = {}
        measured: set[str] = set()
        for measurement in episode.measurements[:MOST_FACTS]:
            if clause := self._measurements.clause(measurement):
                elements = [element for element, _ in readings_of(measurement)]
                measured.update(elements)
                for element in elements or [""]:
                    clauses.setdefault(element, []).append(clause)
        for fact in episode.facts:
            if fact.element not in measured and (clause := self._clause(fact)):
                clauses.setdefault(fact.element, []).append(clause)
        told = list(dict.fromkeys(c for each in clauses.values() for c in each))
        others = [self.name(e) for e in episode.binding.values() if e not in clauses]
        if not told:
            return listed(others, keep_repeats=True) or episode.policy.name
        parts = (others, told) if others else (told,)
        return ": ".join(listed(part, keep_repeats=True) for part in parts)

    def _clause(self, fact: Fact) -> str | None:
        name, element = self.name(fact.element), self._element(fact.element)
        unit = self._unit(fact.element, fact.field) or ""
        if fact.field.startswith(fields.ATTRIBUTE):
            attribute = fact.field.removeprefix(fields.ATTRIBUTE).replace("_", " ")
            if (value := fact.value) is None:
                return f"the {attribute} of {name} is unknown"
            if isinstance(value, float):
                value = _rounded(value)
            return f"the {attribute} of {name} is {value}{unit and ' '}{unit}"
        if fact.field in _PLACES and fact.value is None:
            return f"{name} has no {fact.field}"
        if (verb := _MOMENTS.get(fact.field)) and isinstance(fact.value, int | float):
            return f"{name} {verb} at {moment(fact.value)}"
        if fact.field not in _STATES:
            return None
        if fact.value is None or not isinstance(element, Entity):
            return f"{name} has no value"
        if (amount := number(fact.value)) is not None:
            return f"{name} is {_rounded(amount)} {unit}".rstrip()
        return f"{name} is {self._state(fact)}"

    def _unit(self, element_id: str, field: str) -> str | None:
        degrees = self._hass.config.units.temperature_unit
        if field.startswith(fields.ATTRIBUTE):
            attribute = field.removeprefix(fields.ATTRIBUTE).replace("_", " ")
            is_thermostat = element_id.startswith(_THERMOSTATS)
            return degrees if is_thermostat and attribute in _TEMPERATURES else None
        element = self._element(element_id)
        unit = (
            element.unit if field in _STATES and isinstance(element, Entity) else None
        )
        return degrees if field == fields.VALUE and unit in ("°C", "°F") else unit

    def _state(self, fact: Fact) -> str:
        if not isinstance(element := self._element(fact.element), Entity):
            return str(fact.value)
        domain, device_class = element.domain, element.device_class
        state = async_translate_state(
            self._hass, str(fact.value), domain, None, None, device_class
        )
        return state if state == fact.value else state.lower()

    def name(self, element_id: str) -> str:
        """Return what the user calls an entity or area."""
        element = self._element(element_id)
        return element.name if element else element_id

    def name_with_room(self, element_id: str) -> str:
        """Return what the user calls an entity or area, and the room that it is in."""
        return with_room(self.name(element_id), element_id, self._element)


def _rounded(amount: float) -> str:
    return f"{round(amount, 2):.12g}"
