"""Evaluates formulas on the states of a real Home Assistant."""

from datetime import datetime

from homeassistant.helpers.sun import get_astral_event_date
from homeassistant.util import dt as dt_util

from custom_components.house_rules.analysis.rules import (
    BEFORE,
    PARENT,
    REVISION,
    USER,
    Pinned,
)
from custom_components.house_rules.logic import fields
from custom_components.house_rules.logic.formula import Const, Opaque, walk
from custom_components.house_rules.logic.functions import number
from custom_components.house_rules.logic.meaning import evaluate
from custom_components.house_rules.logic.rewrite import rewriter
from custom_components.house_rules.model.inventory import Inventory


def plain(value):
    """Return an attribute as a formula sees it."""
    if isinstance(value, datetime):
        return value.timestamp()
    return tuple(value) if isinstance(value, list) else value


def is_modelled(formula):
    return not any(isinstance(node, Opaque) for node in walk(formula))


def _since_midnight(moment):
    local = dt_util.as_local(moment)
    return (
        local.hour * 3600 + local.minute * 60 + local.second + local.microsecond / 1e6
    )


class Snapshot:
    """The states and the time, as they are when it is made."""

    def __init__(self, hass, inventory=None):
        self.hass = hass
        self.inventory = inventory or Inventory()
        self.states = {state.entity_id: state for state in hass.states.async_all()}
        self.now = dt_util.now()
        self.extra = {}

    def value(self, formula, before=None, **binding):
        def unpin(node):
            if not isinstance(node, Pinned):
                return node
            world = before if node.moment == BEFORE else self
            return Const(world.value(node.reading))

        return evaluate(rewriter(unpin)(formula), self, binding)

    def field(self, element, name):
        if name in fields.REGISTRY_FIELDS:
            found = self.inventory.element(element)
            return found.fields.get(name) if found else None
        if (state := self.states.get(element)) is None:
            return (
                "unknown"
                if name == fields.RAW_STATE
                else self.extra.get((element, name))
            )
        if name.startswith(fields.ATTRIBUTE):
            return plain(state.attributes.get(name.removeprefix(fields.ATTRIBUTE)))
        return {
            fields.RAW_STATE: state.state,
            fields.STATE: None if state.state in fields.NO_VALUE else state.state,
            fields.VALUE: number(state.state),
            fields.UNIT: state.attributes.get("unit_of_measurement"),
            fields.LAST_CHANGED: state.last_changed_timestamp,
            fields.RAW_LAST_CHANGED: state.last_changed_timestamp,
            fields.LAST_UPDATED: state.last_updated_timestamp,
            USER: state.context.user_id,
            PARENT: state.context.parent_id,
            REVISION: repr((state.state, state.attributes)),
        }[name]

    def members(self, over):
        return self.inventory.members(over)

    def clock(self, unit):
        if unit in ("sunrise", "sunset"):
            return _since_midnight(
                get_astral_event_date(self.hass, unit, self.now.date())
            )
        if unit == "time":
            return _since_midnight(self.now)
        reading = getattr(self.now, unit)
        return reading() if callable(reading) else reading

    def recall(self, node, _binding):
        raise AssertionError(f"Not modelled: {node}")
