"""Says which room something is in, since many rooms have a "Window" and a "Heater"."""

import re
from collections.abc import Callable, Collection, Iterable

from .inventory import Element, Entity

type Lookup = Callable[[str], Element | None]


def rooms_of(element_ids: Iterable[str], element: Lookup) -> list[str]:
    """Return the names of the areas that some elements are, or are in."""
    found = filter(None, map(element, element_ids))
    ids = (each.area if isinstance(each, Entity) else each.id for each in found)
    areas = map(element, filter(None, dict.fromkeys(ids)))
    return [area.name for area in areas if area]


def unnamed_rooms(text: str, element_ids: Iterable[str], element: Lookup) -> list[str]:
    """Return the rooms of some elements, other than those that a text names."""
    words = _words(text)
    rooms = rooms_of(element_ids, element)
    return [room for room in rooms if _words(room) not in words]


def rooms_to_add(element_ids: Collection[str], element: Lookup) -> list[str]:
    """Return the rooms of some elements, other than those in the elements' names."""
    names = ", ".join(each.name for each in map(element, element_ids) if each)
    return unnamed_rooms(names, element_ids, element)


def with_room(name: str, element_id: str, element: Lookup) -> str:
    """Return an element's name, followed by its room unless the name has that."""
    rooms = unnamed_rooms(name, [element_id], element)
    return f"{name} ({rooms[0]})" if rooms else name


def _words(text: str) -> str:
    """Return a text in a form in which only whole words match, in any case."""
    words = re.findall(r"[^\W_]+|[^\s_]", text.casefold())
    return f" {' '.join(words)} "
