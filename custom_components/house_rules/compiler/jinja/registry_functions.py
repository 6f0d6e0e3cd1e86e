"""The template functions that read the registries, such as `area_entities`.

An automation's are answered from the inventory, if that is complete. A policy's are
not, since the answer may change while the policy is being monitored.
"""

from collections.abc import Callable, Mapping
from functools import partial

from ...logic import fields
from ...logic.formula import Const, Field
from ...model.inventory import Area, Entity, Inventory
from .members import state_of
from .scalar_functions import Function
from .scope import Scope
from .symbols import StateOf, Symbol, Untranslatable, constant, lift

type Names = Callable[[Inventory], Mapping[str, str]]


def _area_names(inventory: Inventory) -> dict[str, str]:
    return {area.id: area.name for area in inventory.areas.values()}


def _find(names: Mapping[str, str], wanted: str) -> str | None:
    """Return the id for an id or a name."""
    return wanted if wanted in names else _named(names, wanted)


def _named(names: Mapping[str, str], wanted: str) -> str | None:
    """Return the id for a name."""

    def plain(name: str) -> str:
        return name.casefold().replace(" ", "")

    named = (key for key, name in names.items() if plain(name) == plain(wanted))
    return next(named, None)


def _entities_in(names: Names, belongs: Callable[[Entity, str], bool]) -> Function:
    """Return a function that lists the entities of an area, floor, label or device."""

    def listed(scope: Scope, name: Symbol) -> Symbol:
        inventory = scope.fixed_inventory()
        wanted = str(constant(name))
        key = _find(names(inventory), wanted) or wanted
        entities = inventory.entities.values()
        return tuple(Const(e.id) for e in entities if belongs(e, key))

    return listed


def _is_of_device(entity: Entity, device: str) -> bool:
    """Unlike a target, `device_entities` leaves out child devices."""
    return entity.device == device if entity.parent_device else device in entity.devices


def _entity(scope: Scope, value: Symbol) -> Entity:
    entities = scope.fixed_inventory().entities
    if (entity := entities.get(constant(state_of(value).entity))) is None:
        raise Untranslatable
    return entity


def _id_of(field: str, scope: Scope, lookup_value: Symbol) -> Symbol:
    """Return the id of an entity's area, floor or device."""
    if scope.policy:
        return Field(state_of(lookup_value).entity, field)
    inventory = scope.fixed_inventory()
    if isinstance(lookup_value, Const):
        name = str(lookup_value.value)
        if field == fields.FLOOR and (floor := _named(inventory.floors, name)):
            return Const(floor)
        if field != fields.DEVICE and (area := _named(_area_names(inventory), name)):
            return lift(area if field == fields.AREA else inventory.areas[area].floor)
    return lift(_entity(scope, lookup_value).fields[field])


def _label_id(scope: Scope, lookup_value: Symbol) -> Symbol:
    return lift(_named(scope.fixed_inventory().labels, str(constant(lookup_value))))


def _label_name(scope: Scope, lookup_value: Symbol) -> Symbol:
    return lift(scope.fixed_inventory().labels.get(constant(lookup_value)))


def _floor_name(scope: Scope, lookup_value: Symbol) -> Symbol:
    floors = scope.fixed_inventory().floors
    key = constant(lookup_value)
    return lift(floors.get(key) or floors.get(_entity(scope, lookup_value).floor or ""))


def _labels(scope: Scope, lookup_value: Symbol | None = None) -> Symbol:
    if lookup_value is None:
        return lift([*scope.fixed_inventory().labels])
    return lift(sorted(_entity(scope, lookup_value).labels))


def _areas_in(names: Names, belongs: Callable[[Area, str], bool]) -> Function:
    """Return a function that lists the areas of a floor or label."""

    def listed(scope: Scope, name: Symbol) -> Symbol:
        inventory = scope.fixed_inventory()
        if (key := _find(names(inventory), str(constant(name)))) is None:
            raise Untranslatable  # It may be an alias.
        return lift(
            [area.id for area in inventory.areas.values() if belongs(area, key)]
        )

    return listed


def _area_name(scope: Scope, lookup_value: Symbol) -> Symbol:
    names = _area_names(scope.fixed_inventory())
    key = constant(lookup_value)
    return lift(names.get(key) or names.get(_entity(scope, lookup_value).area or ""))


def _integration_entities(scope: Scope, name: Symbol) -> Symbol:
    entities = scope.fixed_inventory().entities.values()
    # If there are none, the name may be the title of a config entry.
    if found := [e.id for e in entities if e.integration == constant(name)]:
        return lift(found)
    raise Untranslatable


def _expand(scope: Scope, *values: Symbol) -> Symbol:
    """Return the state objects of entities, with each group's members in its place."""
    if scope.policy:
        raise Untranslatable
    found: dict[StateOf, bool] = {}
    waiting = list(values)
    while waiting:
        if isinstance(value := scope.listed(waiting.pop()), tuple):
            waiting += value
        elif (state := state_of(value)) not in found:
            entity_id = constant(state.entity)
            found[state] = entity_id not in scope.groups
            if found[state] and _may_be_group(scope, entity_id):
                raise Untranslatable
            waiting += map(Const, scope.groups.get(entity_id, ()))
    return tuple(state for state, is_member in found.items() if is_member)


def _may_be_group(scope: Scope, entity_id: str) -> bool:
    entity = scope.inventory.entities.get(entity_id)
    integration = entity.integration if entity else None
    return integration == "group" or entity_id.startswith(("group.", "zone."))


#: Each is both a function and a filter.
LOOKUPS: dict[str, Function] = {
    "area_entities": _entities_in(_area_names, lambda e, area: e.area == area),
    "floor_entities": _entities_in(lambda i: i.floors, lambda e, f: e.floor == f),
    "label_entities": _entities_in(lambda i: i.labels, lambda e, x: x in e.labels),
    "device_entities": _entities_in(lambda i: i.devices, _is_of_device),
    "integration_entities": _integration_entities,
    "area_id": partial(_id_of, fields.AREA),
    "floor_id": partial(_id_of, fields.FLOOR),
    "device_id": partial(_id_of, fields.DEVICE),
    "area_name": _area_name,
    "floor_name": _floor_name,
    "label_id": _label_id,
    "label_name": _label_name,
    "labels": _labels,
    "floor_areas": _areas_in(lambda i: i.floors, lambda area, f: area.floor == f),
    "label_areas": _areas_in(lambda i: i.labels, lambda area, x: x in area.labels),
    "expand": _expand,
}

FUNCTIONS: dict[str, Function] = {
    "areas": lambda scope: lift([*scope.fixed_inventory().areas]),
    "floors": lambda scope: lift([*scope.fixed_inventory().floors]),
}

TESTS: dict[str, Function] = {
    "is_hidden_entity": lambda scope, value: Const(_entity(scope, value).hidden)
}
