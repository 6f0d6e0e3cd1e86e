"""The states that an entity can have, by its domain."""

from ..analysis.rules import Domain
from ..logic.functions import number
from .inventory import Entity

_ON_OFF = (
    *("automation", "binary_sensor", "calendar", "fan", "humidifier", "input_boolean"),
    *("light", "remote", "schedule", "script", "siren", "switch", "update"),
)

STATES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_ON_OFF, ("on", "off")),
    **dict.fromkeys(("cover", "valve"), ("open", "closed", "opening", "closing")),
    "alarm_control_panel": (
        *("disarmed", "armed_home", "armed_away", "armed_night", "armed_vacation"),
        *("armed_custom_bypass", "pending", "arming", "disarming", "triggered"),
    ),
    "climate": ("off", "heat", "cool", "heat_cool", "auto", "dry", "fan_only"),
    "lawn_mower": ("mowing", "docked", "idle", "paused", "returning", "error"),
    "lock": ("locked", "unlocked", "locking", "unlocking", "open", "opening", "jammed"),
    "media_player": ("off", "on", "idle", "playing", "paused", "standby", "buffering"),
    "sun": ("above_horizon", "below_horizon"),
    "timer": ("idle", "active", "paused"),
    "vacuum": ("docked", "cleaning", "idle", "paused", "returning", "error"),
}
_WHOLE = {"counter", "zone"}
_NUMERIC = {*_WHOLE, "input_number", "number"}


def domain_of(entity: Entity) -> Domain:
    """Return the states that an entity can have, listed only if all are known."""
    capabilities = entity.capabilities
    if entity.domain == "input_select" and capabilities.get("options"):
        return Domain(states=tuple(map(str, capabilities["options"])))
    if entity.domain in ("counter", "input_number"):
        return Domain(
            numeric=True,
            whole=entity.domain in _WHOLE,
            minimum=number(capabilities.get("min", capabilities.get("minimum"))),
            maximum=number(capabilities.get("max", capabilities.get("maximum"))),
        )
    measures = entity.domain == "sensor" and bool(capabilities.get("state_class"))
    numeric = measures or entity.domain in _NUMERIC
    whole = entity.domain in _WHOLE
    return Domain(states=STATES.get(entity.domain), numeric=numeric, whole=whole)
