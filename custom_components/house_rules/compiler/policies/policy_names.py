"""Finds the policy that an automation or an action means, by id, name or sensor."""

from collections.abc import Collection

from ...const import DOMAIN
from ...logic.policy import Policy
from ...model.errors import closest
from ...model.inventory import Entity

_UNIQUE_ID = "policy_"
_SENSOR = f"binary_sensor.{DOMAIN}_"


def policy_unique_id(policy_id: str) -> str:
    """Return the unique id of a policy's sensor, and of its switch."""
    return _UNIQUE_ID + policy_id


def policy_behind(platform: str | None, unique_id: object) -> str | None:
    """Return the id of the policy that an entry of the entity registry belongs to."""
    is_one = platform == DOMAIN and str(unique_id).startswith(_UNIQUE_ID)
    return str(unique_id).removeprefix(_UNIQUE_ID) if is_one else None


def id_of(written: str, policies: Collection[Policy], entity: Entity | None) -> str:
    """Return the id of the one policy with a name or sensor, or else what was written.

    `entity` is the one with that id, if any. It knows the policy of a renamed sensor.
    """
    if entity and entity.policy:
        return entity.policy
    if written.startswith(_SENSOR):
        return written.removeprefix(_SENSOR)
    if any(policy.id == written for policy in policies):
        return written
    named = [p.id for p in policies if p.name.casefold() == written.casefold()]
    return named[0] if len(named) == 1 else written


def likely_id(written: str, policies: Collection[Policy]) -> str | None:
    """Return the id of the policy that a misspelt id or name probably stands for."""
    ids = {word: p.id for p in policies for word in (p.name.lower(), p.id)}
    return ids.get(closest(written, ids) or "")
