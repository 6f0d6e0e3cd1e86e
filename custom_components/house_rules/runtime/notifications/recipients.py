"""Decides who is told of a violation."""

from collections.abc import Collection, Iterable

from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ...compiler.policies.notification_settings import (
    EscalationStep,
    NotificationSettings,
    RecipientRule,
)
from ...logic.policy import Policy
from ...model.inventory import Entity
from ...model.rooms import Lookup, rooms_of
from ..violations.open_violations import sensor_data
from .notify_calls import destination


class Recipients:
    """The targets of each policy's messages, under the present settings."""

    def __init__(self, hass: HomeAssistant, element: Lookup) -> None:
        self.settings = NotificationSettings()
        self._hass, self._element = hass, element

    def of(self, policy: Policy, element_ids: Iterable[str]) -> Collection[str]:
        """Return who hears first when a policy is broken for some elements.

        That is its own `notify`, or else every rule that matches, or else the default.
        """
        if policy.names_recipients:
            return policy.notify
        rules = self._matching(policy, element_ids)
        named = [target for rule in rules for target in rule.notify]
        return self.distinct(named or self.settings.notify)

    def first_in_line(self, policy: Policy) -> Collection[str]:
        """Return everyone who hears first of some violation of a policy."""
        if policy.names_recipients:
            return policy.notify
        named = (target for rule in self.settings.recipients for target in rule.notify)
        return [*dict.fromkeys([*self.settings.notify, *named])]

    def everyone(self, policy: Policy) -> set[str]:
        """Return every target that may get a message about a policy."""
        later = (target for step in self.steps(policy) for target in step.notify)
        return {*self.first_in_line(policy), *later}

    def steps(self, policy: Policy) -> list[EscalationStep]:
        """Return a policy's escalation. One with `notify: []` has none."""
        is_mute = policy.names_recipients and not policy.notify
        steps = () if is_mute else self.settings.escalation
        return [step for step in steps if policy.severity in step.severity]

    def rooms(self, element_ids: Iterable[str]) -> list[str]:
        """Return the names of the rooms that some elements are in."""
        return rooms_of(element_ids, self._element)

    def distinct(self, targets: Iterable[str]) -> Collection[str]:
        """Return some targets, with each phone once: it is an entity and an action."""
        return {destination(self._hass, each): each for each in targets}.values()

    def _matching(
        self, policy: Policy, element_ids: Iterable[str]
    ) -> list[RecipientRule]:
        if not self.settings.recipients:
            return []
        areas, floors, labels = set(), set(), self._labels_of_sensor(policy)
        for element in filter(None, map(self._element, element_ids)):
            floors.add(element.floor)
            labels |= element.labels
            if isinstance(element, Entity):
                areas.add(element.area)
                labels |= element.inherited_labels
            else:
                areas.add(element.id)
        return [
            rule
            for rule in self.settings.recipients
            if areas & {*rule.area} or floors & {*rule.floor} or labels & {*rule.label}
        ]

    def _labels_of_sensor(self, policy: Policy) -> set[str]:
        entity_id = sensor_data(self._hass, policy.id).get("entity_id", "")
        sensor = er.async_get(self._hass).async_get(entity_id)
        return {*sensor.labels} if sensor else set()
