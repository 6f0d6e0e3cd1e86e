"""Makes the YAML for Home Assistant's helpers from their inventory entries."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any

from homeassistant.core import State
from probatio import Invalid

from ..model.inventory import Entity

#: How long a timer runs if neither the action nor the inventory says.
TIMER_SECONDS = 60

#: By domain, the keys of a helper's YAML, each with its default.
HELPERS: dict[str, dict[str, Any]] = {
    "counter": {"minimum": None, "maximum": None, "step": 1, "initial": 0},
    "input_boolean": {},
    "input_button": {},
    "input_datetime": {"has_date": True, "has_time": True},
    "input_number": {"min": -1e9, "max": 1e9, "step": 1},
    "input_select": {"options": None},
    "input_text": {"max": 255},
    "timer": {"duration": TIMER_SECONDS},
}


def helper_config(
    entity: Entity, options: Callable[[], Collection[str]], last: State | None = None
) -> Any:
    """Return a helper's YAML. `options` is for an `input_select` that lists none.

    `last` is its state before a restart, which made-up settings must not reset.
    """
    defaults, known = HELPERS[entity.domain], entity.capabilities
    config = {key: known.get(key, default) for key, default in defaults.items()}
    match entity.domain:
        case "input_select":
            had = last.attributes.get("options") if last else None
            config["options"] = [*(config["options"] or had or ("unknown", *options()))]
        case "input_number" if "min" not in known and not last:
            config["initial"] = 0
        case "input_datetime" if known.keys() & defaults:
            config = {key: known.get(key, False) for key in defaults}
    config |= {key: known[key] for key in ("initial", "restore") if key in known}
    return {"name": entity.name, **config}


def is_accepted(domain: str, config: Any) -> bool:
    """Return whether Home Assistant accepts a helper's YAML."""
    component = import_module(f"homeassistant.components.{domain}")
    try:
        component.CONFIG_SCHEMA({domain: {"helper": config}})
    except Invalid:
        return False
    return True
