"""Translates attributes, items, slices and method calls: `a.b`, `a[b]` and `a.b()`."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from homeassistant.core import valid_entity_id
from homeassistant.helpers.template.states import TemplateState

from ...analysis.rules import PARENT, USER, Pinned, unpinned
from ...logic import build, fields
from ...logic.formula import UNKNOWN, Const, Field, Formula, Var
from ...model.errors import ConfigError, closest
from . import dates, datetimes
from .comparisons import compare
from .constant_functions import call_text_method
from .operators import as_text, concatenate, format_text
from .scope import Scope
from .symbols import (
    NONE,
    UNDEFINED,
    ConditionalList,
    Element,
    Fields,
    Groups,
    Instant,
    Nothing,
    PartialObject,
    Span,
    StateOf,
    States,
    Symbol,
    Untranslatable,
    choose,
    constant,
    lift,
    lower,
    map_cases,
    optional,
    scalar,
)
from .value_kinds import is_opaque, kind_of

_AREA_FIELDS = ("id", fields.NAME, fields.FLOOR, fields.LABELS)
_ENTITY_FIELDS = (
    *(fields.STATE, fields.VALUE, "attributes", fields.UNIT, "entity_id"),
    *(fields.LAST_CHANGED, fields.LAST_UPDATED, fields.LAST_REPORTED),
    *sorted(fields.REGISTRY_FIELDS),
)
_OF_A_STATE = frozenset(dir(TemplateState))
_PAYLOAD = "payload."
#: The methods of text for which formulas have a function of the same name.
_TEXT_METHODS = {
    *("lower", "upper", "title", "capitalize", "strip"),
    *("startswith", "endswith", "replace", "split"),
}


def check_field(variable: str, element: Element, name: object) -> None:
    """Raise a `ConfigError` unless a policy's variable has a field of this name."""
    names = _AREA_FIELDS if element.is_area else _ENTITY_FIELDS
    if name not in names:
        hint = None if element.is_area else f"attributes.{name}"
        raise ConfigError(
            f"'{variable}' has no field '{name}'",
            suggestion=closest(name, names) or hint,
        )


def state_of(entity: Symbol) -> StateOf:
    """Return the state object of the entity that a value names."""
    match entity:
        case StateOf():
            return entity
        case Element(element, False):
            return StateOf(element)
        case Const(str(entity_id)) if valid_entity_id(entity_id.lower()):
            return StateOf(Const(entity_id.lower()))
        case Var():
            return StateOf(entity)
    raise Untranslatable


def member(scope: Scope, owner: Symbol, key: Any) -> Symbol:
    """Return `owner.key` or `owner[key]`."""
    match owner:
        case Nothing():
            return UNDEFINED if owner is NONE else UNKNOWN
        case Mapping():
            return owner.get(key, UNDEFINED)
        case PartialObject(known, _) if key in known:
            return known[key]
        case tuple() if isinstance(key, int):
            return owner[key] if -len(owner) <= key < len(owner) else UNDEFINED
        case tuple() if isinstance(key, str) and not hasattr(list, key):
            return UNDEFINED
        case ConditionalList(items) if key in (0, -1):
            return first_of(items[::-1] if key else items)
        case States(None) if "." not in str(key):
            return States(str(key))
        case States(domain):
            return state_of(Const(f"{domain}.{key}" if domain else key))
        case Element(element, _):
            return _of_element(scope, element, key)
        case StateOf():
            return _of_state(scope, owner, key)
        case Fields(state, prefix):
            return scope.maybe_missing(state.read(f"{prefix}{key}"), Nothing.ABSENT)
        case Groups(ConditionalList(items), keys) if isinstance(key, str):
            matches = (compare(scope, "==", k, Const(key)) for k in keys)
            pairs = zip(items, matches, strict=True)
            return ConditionalList(
                tuple((build.all_of([t, m]), i) for (t, i), m in pairs)
            )
        case Instant() | Span():
            return _of_time(scope, owner, key)
        case Formula():
            return _of_formula(scope, owner, key)
    raise Untranslatable


def _of_time(scope: Scope, owner: Instant | Span, key: Any) -> Symbol:
    try:
        return datetimes.attribute(owner, key)
    except Untranslatable:
        if isinstance(owner, Span):
            raise
    return dates.attribute(scope, owner, key)


def _of_element(scope: Scope, element: Formula, key: Any) -> Symbol:
    """Return a field of a policy's variable, which in a response is a constant."""
    if key in ("id", "entity_id"):
        return element
    if key not in (*fields.REGISTRY_FIELDS, fields.VALUE, fields.UNIT):
        return _of_state(scope, StateOf(element), key)
    if not isinstance(element, Const):
        return Field(element, key)
    if key == fields.VALUE:
        return optional(build.apply("number", scope.state(StateOf(element))))
    listed = scope.fixed_inventory().element(str(element.value))
    if listed is None or key not in listed.fields:
        raise Untranslatable
    return lift(listed.fields[key])


def _of_state(scope: Scope, state: StateOf, key: Any) -> Symbol:
    entity_id = state.entity.value if isinstance(state.entity, Const) else None
    match key:
        case "state":
            return scope.state(state)
        case "entity_id":
            return state.entity
        case "attributes":
            return Fields(state, fields.ATTRIBUTE)
        case "name":
            return Field(state.entity, fields.NAME)
        case "last_changed":
            return Instant(scope.last_changed(state))
        case "context" if not scope.policy:
            known = {"user_id": state.read(USER), "parent_id": state.read(PARENT)}
            return PartialObject(
                {k: optional(v) for k, v in known.items()}, lower(state)
            )
        case "last_updated" | "last_reported":
            return Instant(state.read(key))
        case "domain" | "object_id" if isinstance(entity_id, str):
            return Const(entity_id.split(".")[key == "object_id"])
    if not scope.policy and isinstance(key, str) and key not in _OF_A_STATE:
        return UNDEFINED
    raise Untranslatable


def _has_keys(scope: Scope, reading: Field, key: Any) -> bool:
    """Return whether a key of a field can be read as a field of its own.

    The solver can treat any field as a variable, but the monitor knows only whole ones.
    """
    if scope.policy or not reading.name.startswith(fields.ATTRIBUTE):
        return reading.name.startswith(_PAYLOAD)
    return isinstance(key, str) and not hasattr(datetime, key)


def _of_formula(scope: Scope, owner: Formula, key: Any) -> Symbol:
    reading = unpinned(owner)
    if isinstance(reading, Field) and _has_keys(scope, reading, key):
        moment = owner.moment if isinstance(owner, Pinned) else None
        state = StateOf(reading.element, moment)
        return member(scope, Fields(state, f"{reading.name}."), key)
    if isinstance(key, int) and not is_opaque(owner):
        item = build.apply("item", owner, Const(key))
        return item if scope.policy else optional(item, UNDEFINED)
    if isinstance(owner, Const) and not hasattr(owner.value, str(key)):
        return UNDEFINED
    raise Untranslatable


def first_of(items: Sequence[tuple[Formula, Symbol]]) -> Symbol:
    """Return the first of some items that is present."""
    result: Symbol = UNDEFINED
    for test, item in reversed(items):
        result = choose(test, item, result)
    return result


def slice_of(owner: Symbol, *bounds: Symbol) -> Symbol:
    """Return `owner[start:stop:step]`."""
    start, stop, step = map(constant, bounds)
    if not all(isinstance(bound, int | None) for bound in (start, stop, step)):
        return UNKNOWN
    if isinstance(owner, tuple) and step != 0:
        items: tuple[Symbol, ...] = owner[start:stop:step]
        return items
    if isinstance(owner, Formula) and not is_opaque(owner) and step is None:
        end = Const(2**31 if stop is None else stop)
        return lift(build.apply("slice", owner, Const(start or 0), end))
    raise Untranslatable


def call_method(
    scope: Scope, name: str, owner: Symbol, *arguments: Symbol, **named: Symbol
) -> Symbol:
    """Return `owner.name(arguments)`."""
    match owner, name, arguments:
        case Nothing(), _, _:
            return UNKNOWN
        case Instant() | Span() as moment, _, _:
            return _call_on_time(scope, moment, name, *arguments, **named)
        case _ if named or is_opaque(owner):
            raise Untranslatable
        case PartialObject(known, _), "as_dict", () if "event_type" in known:
            return owner
        case tuple() | Const(), "get", _:
            return UNKNOWN
        case _, "get", (key, *fallback):
            return _get(scope, owner, key, (*fallback, NONE)[0])
        case Mapping() as mapping, "keys", ():
            return tuple(map(lift, mapping))
        case Mapping() as mapping, "values", ():
            return tuple(mapping.values())
        case Mapping() as mapping, "items", ():
            return tuple((lift(key), value) for key, value in mapping.items())
        case tuple() as items, "index", (item,):
            values = constant(items)
            return Const(values.index(constant(item)) if item in items else None)
        case Const(str(pattern)), "format", _:
            return format_text(pattern, "{}", arguments)
        case Const(str()) as separator, "join", (tuple() as items,):
            return join(items, separator)
        case Formula() as stamp, "timestamp", () if kind_of(stamp) == "any":
            return build.apply("number", stamp)
        case Formula() as text, _, _ if name in _TEXT_METHODS:
            return text_function(name, text, *arguments)
        case Const(str(word)), _, _:
            return call_text_method(name, word, *arguments)
    raise Untranslatable


def _call_on_time(
    scope: Scope, owner: Instant | Span, name: str, *arguments: Symbol, **named: Symbol
) -> Symbol:
    try:
        return datetimes.call_method(owner, name, *arguments, **named)
    except Untranslatable:
        if isinstance(owner, Span):
            raise
    return dates.call_method(scope, owner, name, *arguments, **named)


def _get(scope: Scope, owner: Symbol, key: Symbol, fallback: Symbol) -> Symbol:
    if isinstance(owner, Mapping):
        return look_up(scope, owner, key, fallback)
    value = member(scope, owner, str(constant(key)))
    if scope.policy and isinstance(value, Formula):
        return value if fallback is NONE else optional(value, fallback)
    missing = (UNDEFINED, Nothing.ABSENT)
    return map_cases(lambda found: fallback if found in missing else found, value)


def look_up(
    scope: Scope, mapping: Mapping[Any, Symbol], key: Symbol, missing: Symbol
) -> Symbol:
    """Return a mapping's value for a key that depends on the home."""
    if scope.policy and isinstance(key, Field | Element) and _is_place(key):
        return _look_up_place(mapping, scalar(key), missing)
    result = missing
    for option, value in reversed([*mapping.items()]):
        result = choose(compare(scope, "==", key, lift(option)), value, result)
    return result


def _is_place(key: Field | Element) -> bool:
    """Return whether a key is the id of an entity, area, floor or device."""
    places = fields.AREA, fields.FLOOR, fields.DEVICE
    return isinstance(key, Element) or key.name in places


def _look_up_place(
    mapping: Mapping[Any, Symbol], key: Formula, missing: Symbol
) -> Symbol:
    """Look up an id, with one test for all those that share a value.

    That keeps a limit for each of many rooms small. With no area, it is `missing`.
    """
    result, rest = missing, [*mapping]
    while rest:
        value = mapping[rest[-1]]
        ids = tuple(each for each in rest if mapping[each] == value)
        rest = [each for each in rest if mapping[each] != value]
        is_listed = build.compare("in", key, Const(ids))
        result = choose(build.all_of([build.known(key), is_listed]), value, result)
    return result


def text_function(name: str, text: Symbol, *arguments: Symbol) -> Symbol:
    """Return the result of a function of text, such as `lower` or `split`."""
    result = build.apply(name, as_text(text), *map(scalar, arguments))
    return lift(result) if result is not UNKNOWN else result


def join(items: tuple[Symbol, ...], separator: Symbol) -> Formula:
    """Return the text of some items, with a separator between them."""
    return concatenate(*[piece for item in items for piece in (separator, item)][1:])
