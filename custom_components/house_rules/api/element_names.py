"""Entities and areas as the panel shows them."""

from collections.abc import Collection
from heapq import nsmallest

from ..model.inventory import Entity
from ..runtime.monitoring.watcher import Watcher
from .ws_command import Json

MOST_NAMED = 30


def named(watcher: Watcher, element_id: str) -> Json:
    """Return an element's id and name, and the name of its area."""
    element = watcher.element(element_id)
    area = isinstance(element, Entity) and watcher.element(element.area or "")
    return {
        "id": element_id,
        "name": element.name if element else element_id,
        "area": area.name if area else None,
    }


def sample(watcher: Watcher, element_ids: Collection[str]) -> Json:
    """Return how many elements there are, and the first few."""
    first = nsmallest(MOST_NAMED, element_ids)
    return {"total": len(element_ids), "items": [named(watcher, e) for e in first]}
