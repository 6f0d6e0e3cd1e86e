"""The types of expressions that read a run's variables, or an entity's attributes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from jinja2 import nodes

from ....compiler.jinja.static_types import Type, TypeInference
from ....model.yaml_values import split_ids
from .outputs import outputs
from .parsed import called, path_of
from .places import Place, Variable
from .time_zones import ZoneInference

type Attributes = Callable[[tuple[str, str]], Type | None]
"""Gives the type of an entity's attribute, if it is known."""

#: The types that do not survive being written out and read back.
_LOST = (Type.DATETIME, Type.DATE, Type.TIME, Type.DURATION, Type.ENTITY)
_KEPT = (Type.NUMBER, Type.TEST, Type.LIST)
_WORDS = ("true", "false")
_OF_A_TRIGGER = {
    **dict.fromkeys(("from_state", "to_state"), Type.ENTITY),
    **dict.fromkeys(("id", "idx", "platform", "entity_id", "topic"), Type.TEXT),
    "now": Type.DATETIME,
}


class RunTypes(TypeInference):
    """The type inference for a template of an automation or script."""

    def __init__(self, place: Place, attributes: Attributes) -> None:
        self._place, self._attributes = place, attributes
        super().__init__(place.template.tree, place.context.variables)

    def of(self, node: nodes.Node | None) -> Type | None:
        """See `TypeInference`."""
        context, own = self._place.context, self._place.template.own
        match path_of(node), called(node):
            case [name], _ if name in context.variables:
                return None if name in own else context.variables[name].type
            case ["trigger", key], _ if context.triggers and "trigger" not in own:
                kinds = {trigger.kind for trigger in context.triggers}
                is_text = key == "payload" and kinds == {"mqtt"} and self._is_decoded()
                return Type.STATE if is_text else _OF_A_TRIGGER.get(key)
            case ["states", domain, name, "attributes", key], _:
                return self._attributes((f"{domain}.{name}", key))
            case _, (
                "state_attr",
                [nodes.Const(value=str(a)), nodes.Const(value=str(b))],
            ):
                return self._attributes((a, b))
        return super().of(node)

    @cached_property
    def zones(self) -> ZoneInference:
        """Tells which of its dates and times have a time zone."""
        return ZoneInference(self._place, self)

    def lost_type(self, node: nodes.Node) -> Type | None:
        """Return the type that a variable had before it became text, if it is one."""
        match node:
            case nodes.Name(name=name) if self.of(node) is Type.TEXT:
                return self._place.context.variables.get(name, Variable()).was
        return None

    def source_of(self, node: nodes.Node) -> str | None:
        """Return the entity of `trigger.to_state.state`, if there can be only one."""
        if path_of(node)[:1] != ("trigger",):
            return None
        triggers = self._place.context.triggers or ()
        named = [split_ids(t.written.get("entity_id")) or [""] for t in triggers]
        entities = {entity for each in named for entity in each}
        return (entities.pop() or None) if len(entities) == 1 else None

    def _is_decoded(self) -> bool:
        triggers = self._place.context.triggers or ()
        return all("encoding" not in trigger.written for trigger in triggers)


def variable_for(place: Place | None, attributes: Attributes) -> Variable:
    """Return what is known of a variable. `place` is that of its template, if any."""
    if place is None or not (ways := outputs(place.template.tree)):
        return Variable()
    types = RunTypes(place, attributes)
    kinds = {_kept(parts, types) for parts in ways}
    zones = {types.zones.of_text(p[0]) if len(p) == 1 else None for p in ways}
    variable = kinds.pop() if len(kinds) == 1 else Variable()
    return replace(variable, zone=zones.pop()) if len(zones) == 1 else variable


def _kept(parts: Sequence[nodes.Node], types: RunTypes) -> Variable:
    """Return what Home Assistant makes of some output, which it reads as a literal."""
    match parts:
        case [nodes.TemplateData(data=text) | nodes.Const(value=str(text))]:
            if text.strip() in _WORDS:
                return Variable(Type.TEXT, was=Type.TEST)
        case [only] if (kind := types.of(only)) in _LOST:
            return Variable(Type.TEXT, was=kind)
        case [only] if types.zones.of(only):
            return Variable(Type.TEXT, was=Type.DATETIME)
        case [only] if (kind := types.of(only)) in _KEPT:
            return Variable(kind)
    return Variable()
