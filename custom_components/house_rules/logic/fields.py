"""The fields of the elements that a home supplies: entities and areas.

An entity's id is its entity id and an area's is its area id, so they never clash.
A field that an element lacks is unknown.
"""

#: The states by which an entity says that it has no value.
NO_VALUE = ("unavailable", "unknown")

#: The state. It is unknown once an entity has had no value for its grace period.
STATE = "state"
#: Exactly what `states(...)` returns, with no grace: `unknown` for a missing entity.
RAW_STATE = "raw_state"
#: `STATE` as a number. A temperature is in Home Assistant's unit.
VALUE = "value"
UNIT = "unit"
#: The prefix of an attribute's name. Lists are tuples and datetimes are timestamps.
ATTRIBUTE = "attributes."

#: The prefix of measurements. A missing measurement is a dropout, whereas any other
#: attribute may simply not apply, such as the brightness of a light that is off.
MEASUREMENT = f"{ATTRIBUTE}current_"
#: The states in which an entity is expected to lack some attributes.
INACTIVE = ("off", "idle", "standby")

#: Timestamps. A dropout or a restart does not move them if the same value comes back.
LAST_CHANGED = "last_changed"
#: `LAST_CHANGED`, but during a dropout the time at which that began.
RAW_LAST_CHANGED = "raw_last_changed"
LAST_UPDATED = "last_updated"
LAST_REPORTED = "last_reported"
STAMPS = frozenset({LAST_CHANGED, RAW_LAST_CHANGED, LAST_UPDATED, LAST_REPORTED})
#: Timestamps up to this time were set by Home Assistant's start. The real ones are
#: earlier, but not known.
UNDATED = "undated"

NAME = "name"
AREA = "area"
FLOOR = "floor"
DEVICE = "device"
LABELS = "labels"

#: The fields that come from the registries, which no automation changes.
REGISTRY_FIELDS = frozenset({NAME, AREA, FLOOR, DEVICE, LABELS})
