"""A policy's variables, in the form that its Jinja templates are given them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from homeassistant.util import dt as dt_util

from ..logic import fields
from ..model.entity_record import EntityRecord
from ..monitor.store import Record

_PLAIN_FIELDS = (fields.STATE, fields.VALUE, fields.UNIT, *fields.REGISTRY_FIELDS)
_TIMESTAMPS = (fields.LAST_CHANGED, fields.LAST_UPDATED, fields.LAST_REPORTED)


class BoundVariable(str):  # noqa: SLOT000
    """A template variable: an entity's or area's id, with its fields as attributes."""

    def __new__(cls, element_id: str, record: Record) -> Self:
        """Copy the fields of a record, as they are now."""
        self = super().__new__(cls, element_id)
        values: dict[str, Any] = {name: record.get(name) for name in _PLAIN_FIELDS}
        values |= {name: _local_time(record.get(name)) for name in _TIMESTAMPS}
        if isinstance(value := values[fields.VALUE], float) and value.is_integer():
            values[fields.VALUE] = int(value)  # A message should say 15%, not 15.0%.
        if isinstance(record, EntityRecord):
            values["entity_id"] = element_id
            values["attributes"] = record.attributes
            values["domain"] = record.entity.domain
            values[fields.STATE] = values[fields.STATE] or record.get(fields.RAW_STATE)
        else:
            values["id"] = element_id
        vars(self).update(values)
        return self


def _local_time(timestamp: object) -> datetime | None:
    if isinstance(timestamp, int | float):
        return dt_util.as_local(dt_util.utc_from_timestamp(timestamp))
    return None


def variables_of(
    binding: Mapping[str, str], records: Mapping[str, Record]
) -> dict[str, BoundVariable]:
    """Return the template variables for a binding of names to elements."""
    return {
        name: BoundVariable(element, records[element])
        for name, element in binding.items()
    }
