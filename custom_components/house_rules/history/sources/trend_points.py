"""Turns the headers of a trend log's columns into entities."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from homeassistant.const import Platform
from homeassistant.core import valid_entity_id
from homeassistant.util import slugify

from .trend_units import unit_of

#: A name and what may be its unit: in brackets, after a comma, or with a sign.
_SUFFIXED = re.compile(
    r"(?P<name>.*?\S)"
    r"(?: ?[(\[](?P<inside>[^(\[]{0,30})[)\]]|(?:, | ?(?=[°%]))(?P<after>\S{1,30}))"
)


@dataclass(frozen=True, slots=True)
class Point:
    """A column of readings, and the entity that it stands for."""

    column: int
    entity_id: str
    #: What the header calls it, unless that is its entity id.
    name: str | None
    unit: str | None
    #: Whether another column would have had the same id.
    is_ambiguous: bool = False


def points_of(headers: Mapping[int, str], units: Mapping[int, str]) -> list[Point]:
    """Return the point of each column, given its header and any cell for its unit."""
    parts = {column: _split(header) for column, header in headers.items()}
    stems = Counter(slugify(name) for name, _ in parts.values())
    points = []
    for column, (stem, suffix) in parts.items():
        # In "Pump (A)" beside "Pump (B)", the letter is no unit.
        is_shared = stems[slugify(stem)] > 1
        is_letter = len(suffix) == 1 and suffix.isalpha()
        unit = None if is_shared and is_letter else unit_of(suffix)
        name = stem if unit and not is_shared else headers[column]
        if written := units.get(column, "").strip("()[]- "):
            unit = unit_of(written) or written
        if entity_id := _as_entity_id(name):
            points.append(Point(column, entity_id, None, unit))
        else:
            points.append(Point(column, f"sensor.{slugify(name)}", name, unit))
    return _numbered(points)


def _split(header: str) -> tuple[str, str]:
    if parts := _SUFFIXED.fullmatch(header):
        return parts["name"], parts["inside"] or parts["after"] or ""
    return header, ""


def _as_entity_id(name: str) -> str | None:
    """Return the id that a name is. `Sensor.Hall` is one, but `AHU1.SAT` is not."""
    if name.lower().partition(".")[0] in Platform:
        name = name.lower()
    return name if valid_entity_id(name) else None


def _numbered(points: list[Point]) -> list[Point]:
    """Add `_2`, `_3` and so on to repeated ids, as Home Assistant does."""
    counts = Counter(point.entity_id for point in points)
    numbers, result = Counter[str](), []
    for point in points:
        wanted = entity_id = point.entity_id
        numbers[wanted] += 1
        if numbers[wanted] > 1:
            while (entity_id := f"{wanted}_{numbers[wanted]}") in counts:
                numbers[wanted] += 1
        is_ambiguous = counts[wanted] > 1
        result.append(replace(point, entity_id=entity_id, is_ambiguous=is_ambiguous))
    return result
