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

#: The attributes that are measurements. One that goes missing has dropped out, whereas
#: any other may simply not apply for a while, as the brightness of a light that is off.
MEASUREMENT = f"{ATTRIBUTE}current_"
#: The states in which an entity is expected to lack some attributes.
INACTIVE = ("off", "idle", "standby")

#: Timestamps. Neither a dropout nor a restart moves them, if the same value comes back.
LAST_CHANGED = "last_changed"
#: `LAST_CHANGED`, but during a dropout the time at which that began.
RAW_LAST_CHANGED = "raw_last_changed"
LAST_UPDATED = "last_updated"
LAST_REPORTED = "last_reported"
STAMPS = frozenset({LAST_CHANGED, RAW_LAST_CHANGED, LAST_UPDATED, LAST_REPORTED})
#: A timestamp up to this time dates from Home Assistant's start: the truth is earlier.
UNDATED = "undated"

NAME = "name"
AREA = "area"
FLOOR = "floor"
DEVICE = "device"
LABELS = "labels"

#: The fields that come from the registries, which no automation changes.
REGISTRY_FIELDS = frozenset({NAME, AREA, FLOOR, DEVICE, LABELS})
