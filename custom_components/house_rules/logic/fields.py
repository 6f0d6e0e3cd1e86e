"""The fields of the elements that a home supplies: entities and areas.

An entity's id is its entity id and an area's is its area id, so they never clash.
A field that an element lacks is unknown.
"""

#: The states by which an entity says that it has no value.
NO_VALUE = ("unavailable", "unknown")

#: The state; unknown for an entity with no value, once its grace is over.
STATE = "state"
#: Exactly what `states(...)` returns, at once: `unknown` for a missing entity.
RAW_STATE = "raw_state"
#: `STATE` as a number. A temperature is in Home Assistant's unit.
VALUE = "value"
UNIT = "unit"
#: With an attribute's name appended. Lists are tuples and datetimes are timestamps.
ATTRIBUTE = "attributes."

#: Timestamps. A dropout that ends within its grace does not move `LAST_CHANGED`.
LAST_CHANGED = "last_changed"
RAW_LAST_CHANGED = "raw_last_changed"
LAST_UPDATED = "last_updated"
LAST_REPORTED = "last_reported"
STAMPS = frozenset({LAST_CHANGED, RAW_LAST_CHANGED, LAST_UPDATED, LAST_REPORTED})

NAME = "name"
AREA = "area"
FLOOR = "floor"
DEVICE = "device"
LABELS = "labels"

#: The fields that come from the registries, which no automation changes.
REGISTRY_FIELDS = frozenset({NAME, AREA, FLOOR, DEVICE, LABELS})
