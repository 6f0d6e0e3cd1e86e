"""Parses the sets of entities or areas that a policy's variables range over."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Any

from homeassistant.const import Platform
from homeassistant.core import valid_entity_id
from homeassistant.helpers import config_validation as cv

from ...const import DOMAIN
from ...logic.functions import number
from ...logic.policy import Location
from ...model.errors import ConfigError, closest, locate
from ...model.inventory import Area, Entity
from ...model.repeated_keys import refuse_repeats
from . import validation
from .references import Kind, Reference
from .typed_values import refuse_curly_quotes
from .validation import Validator, amount, ids, one_or_more, validated, within

#: For each key of a set, the values by which an element can match it.
_ENTITY_KEYS: dict[str, Callable[[Entity], Iterable[str | None]]] = {
    "entity_id": lambda entity: (entity.id,),
    "domain": lambda entity: (entity.domain,),
    "device_class": lambda entity: (entity.device_class,),
    "area": lambda entity: (entity.area,),
    "floor": lambda entity: (entity.floor,),
    "label": lambda entity: entity.labels | entity.inherited_labels,
    "integration": lambda entity: (entity.integration,),
    "category": lambda entity: (entity.category,),
}
_AREA_KEYS: dict[str, Callable[[Area], Iterable[str | None]]] = {
    "area": lambda area: (area.id,),
    "floor": lambda area: (area.floor,),
    "label": lambda area: area.labels,
}
_REFERENCES: dict[str, Kind] = {
    "entity_id": "entity",
    "area": "area",
    "floor": "floor",
    "label": "label",
}
#: The keys whose values are never in capitals, and are not the user's own names.
_LOWER_CASE = ("entity_id", "domain", "device_class", "integration", "category")
#: In an entity id, it stands for any characters.
WILDCARD = "*"
_DEEPEST = 10
_MOST_PARTS = 2000


@dataclass(frozen=True, kw_only=True)
class SetDefinition:
    """A set of entities or areas, defined by keys to match and sets to exclude."""

    of_areas: bool = False
    keys: tuple[tuple[str, frozenset[str]], ...] = ()
    #: A temperature that must be within a member's range, if it reports one.
    settable_to: float | None = None
    excluded: frozenset[SetDefinition] = frozenset()

    name: str | None = field(default=None, compare=False)
    #: What belongs in it, in words, for when a starter finds it empty.
    hint: str | None = field(default=None, compare=False)
    #: Whether it is fine for it to be empty.
    optional: bool = field(default=False, compare=False)
    location: Location | None = field(default=None, compare=False)
    references: tuple[Reference, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        if self.hint:
            return f"{self.name} ({self.hint})"
        keys = (f"{key}: {' or '.join(sorted(values))}" for key, values in self.keys)
        return self.name or ", ".join(["areas"] * self.of_areas + [*keys]) or "entities"

    @property
    def domains(self) -> frozenset[str]:
        """The domains that its members can have; none if they can have any."""
        keys = dict(self.keys)
        named = (entity_id.partition(".")[0] for entity_id in keys.get("entity_id", ()))
        domains = keys.get("domain") or frozenset(named)
        return frozenset() if any(WILDCARD in each for each in domains) else domains

    def without(self, others: Collection[SetDefinition]) -> SetDefinition:
        """Return this set less the members of some others."""
        named = (reference for other in others for reference in other.references)
        return replace(
            self,
            excluded=self.excluded.union(others),
            references=(*self.references, *named),
        )

    def contains(self, element: Entity | Area) -> bool:
        """Return whether an entity or area is a member."""
        if isinstance(element, Area) != self.of_areas:
            return False
        read: Mapping[str, Any] = _AREA_KEYS if self.of_areas else _ENTITY_KEYS
        for key, values in self.keys:
            if values.isdisjoint(read[key](element)) and not (
                key == "entity_id" and _fits_a_pattern(element.id, values)
            ):
                return False
        if self.settable_to is not None and not _can_be_set(element, self.settable_to):
            return False
        if _is_ours(element) and not self._names(element.id):
            return False
        return not (self.excluded and any(o.contains(element) for o in self.excluded))

    def _names(self, entity_id: str) -> bool:
        keys = dict(self.keys)
        return "integration" in keys or entity_id in keys.get("entity_id", ())


def _fits_a_pattern(entity_id: str, written: frozenset[str]) -> bool:
    return any(fnmatchcase(entity_id, pattern) for pattern in _patterns(written))


@lru_cache(maxsize=1024)
def _patterns(written: frozenset[str]) -> tuple[str, ...]:
    return tuple(each for each in written if WILDCARD in each)


def _can_be_set(element: Entity | Area, degrees: float) -> bool:
    limits = element.capabilities if isinstance(element, Entity) else {}
    least, most = (number(limits.get(key)) for key in ("min_temp", "max_temp"))
    return least is None or most is None or least <= degrees <= most


def _is_ours(element: Entity | Area) -> bool:
    if isinstance(element, Area):
        return False
    if element.integration is None:  # known only from a history
        return element.id.partition(".")[2].startswith(f"{DOMAIN}_")
    return element.integration == DOMAIN


class SetParser:
    """A parser of sets, which knows the named ones of the `sets:` block."""

    def __init__(self, named: Mapping[str, Any]) -> None:
        self._named = named
        #: Each name's own YAML node, which has the location of the definition.
        self._keys = {name: name for name in named}
        self._parts = 0

    def with_sets(self, more: Mapping[str, Any]) -> SetParser:
        """Return a parser with more named sets, which override any of the same name."""
        return SetParser({**self._named, **more})

    def parse(self, raw: Any, *, of_areas: bool = False) -> SetDefinition:
        """Return the set for a name, a mapping, or one or more entity ids."""
        self._parts = 0
        return self._parse(raw, (), of_areas=of_areas)

    def _parse(
        self, raw: Any, path: tuple[Any, ...], *, of_areas: bool
    ) -> SetDefinition:
        if isinstance(raw, SetDefinition):
            return raw
        if len(path) > _DEEPEST:
            raise ConfigError("This set excludes itself, or nests too deeply", at=raw)
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise ConfigError(
                f"This set is made of more than {_MOST_PARTS:,} others", at=raw
            )
        if isinstance(raw, str) and raw in self._named:
            with within(self._named[raw], self._keys[raw], raw):
                refuse_repeats(self._keys[raw], self._named[raw])
                found = self._parse(self._named[raw], (*path, raw), of_areas=False)
            return replace(found, name=str(raw))
        if isinstance(raw, str) and not of_areas and "." not in raw:
            cause = f"There is no set called '{raw}'"
            if not (similar := closest(raw, self._named)) and raw in Platform:
                cause += f". For every {raw}, write `domain: {raw}` beneath the name"
            raise ConfigError(cause, at=raw, suggestion=similar)
        if isinstance(raw, str | list):
            written = {"area" if of_areas else "entity_id": raw}
            with within(raw):
                return self._from_keys(written, path, of_areas=of_areas)
        if isinstance(raw, Mapping) and "areas" in raw:
            keys = {"areas": validation.as_written}
            inner = validated(raw, "a set of areas", keys)["areas"]
            with within(raw):
                return self._parse(inner or {}, (*path, None), of_areas=True)
        return self._from_keys(raw, path, of_areas=of_areas)

    def _from_keys(
        self, raw: Any, path: tuple[Any, ...], *, of_areas: bool
    ) -> SetDefinition:
        def excluded(item: Any) -> SetDefinition:
            return self._parse(item, (*path, None), of_areas=of_areas)

        others: dict[str, Validator] = {
            "exclude": one_or_more(excluded),
            "optional": cv.boolean,
            **({} if of_areas else {"settable_to": amount}),
        }
        keys = {
            key: partial(_values, key)
            for key in (_AREA_KEYS if of_areas else _ENTITY_KEYS)
        }
        what = "a set of areas" if of_areas else "a set"
        values = validated(raw, what, keys | others)
        return SetDefinition(
            of_areas=of_areas,
            keys=tuple(
                (k, frozenset(map(str, values[k]))) for k in keys if k in values
            ),
            settable_to=values.get("settable_to"),
            optional=values.get("optional", False),
            location=locate(raw, *raw.values()),
            references=tuple(_references(values, raw)),
        ).without(values.get("exclude", ()))


def _values(key: str, raw: Any) -> list[str]:
    values = []
    for written in ids(raw):
        refuse_curly_quotes(written)
        value = written.lower() if key in _LOWER_CASE else written
        if key == "entity_id" and not valid_entity_id(value.replace(WILDCARD, "x")):
            raise ConfigError(f"'{written}' is not an entity id", at=written)
        values.append(written if value == written else value)  # Keeps its location.
    return values


def _references(values: Mapping[str, list[str]], raw: Any) -> Iterator[Reference]:
    for key, kind in _REFERENCES.items():
        for item in values.get(key, ()):
            if kind != "entity" or WILDCARD not in item:
                yield Reference(kind, str(item), locate(item, raw))
