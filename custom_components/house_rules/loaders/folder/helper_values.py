"""The values with which a folder's helpers that can set a limit would start."""

from collections.abc import Iterator

from homeassistant.util import dt as dt_util

from ...logic.fields import NO_VALUE
from ...logic.functions import boolean, number
from ...model.configuration import can_set_limit
from ...model.inventory import Entity, Inventory
from .storage_reader import StorageReader


def helper_values(
    inventory: Inventory, storage: StorageReader
) -> Iterator[tuple[str, str]]:
    """Yield the `initial` state of each, or else the one that it would restore."""
    for entity in inventory.entities.values():
        if can_set_limit(entity.id):
            saved = storage.last_states.get(entity.id, {}).get("state")
            state = _initial(entity) or saved
            if isinstance(state, str) and state not in NO_VALUE:
                yield entity.id, state


def _initial(entity: Entity) -> str | None:
    """Return a helper's `initial`, spelt as its state would be."""
    settings = entity.capabilities
    initial = settings.get("initial")
    if entity.domain != "input_datetime":
        value = number(initial)
        return None if value is None else str(float(value))
    if not boolean(settings.get("has_date")):
        time = dt_util.parse_time(str(initial))
        return None if time is None else f"{time:%H:%M:%S}"
    try:
        moment = dt_util.parse_datetime(str(initial))
    except ValueError:
        return None
    if moment is None or moment.tzinfo:
        return None
    has_time = boolean(settings.get("has_time"))
    return f"{moment:%Y-%m-%d %H:%M:%S}" if has_time else f"{moment:%Y-%m-%d}"
