"""Works out which stimuli can trigger an automation. When in doubt, any can.

A stimulus is a string: the id of an entity that changed, an event type, an action, a
minute (`22:30`), or a kind of trigger that a scenario fires (`trigger webhook`).
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from homeassistant.util import dt as dt_util

from ..analysis.iteration import reachable
from ..compiler.automation_syntax import section, trigger_kind
from ..model.configuration import Configuration, Yaml
from ..model.yaml_nodes import leaves, mappings
from ..model.yaml_values import as_list, is_template, resolve_entity, split_ids

#: Every case has this stimulus, so a trigger that waits for it is never left out.
ALWAYS = "always"
#: The stimulus of an action that targets automations or scripts by area, label, etc.
EVERYTHING = "everything"
#: The stimuli of every case. Most occur during start-up, before recording begins.
AT_START = frozenset(
    {ALWAYS, "*", "call_service", "component_loaded", "service_registered"}
    | {"entity_registry_updated", "state_changed", "scene_reloaded", "sun.sun"}
)
#: The stimuli of a restart. `homeassistant_started` also stands for the shutdown.
AT_RESTART = frozenset(
    {"homeassistant_stop", "homeassistant_final_write", "homeassistant_close"}
    | {"homeassistant_start", "homeassistant_started", "core_config_updated"}
)
ROUTINES = ("automation.", "script.")

_FROM_OUTSIDE = frozenset(
    {"calendar", "conversation", "device", "geo_location", "homeassistant", "mqtt"}
    | {"persistent_notification", "tag", "webhook"}
)
_ALSO = {"homeassistant": "homeassistant_started", "mqtt": "mqtt.publish"}
_ID = r"[a-z_]+\.[a-z0-9_]+"
_NAMED_READ = re.compile(
    rf"\b(?:states|is_state|state_attr|is_state_attr|has_value)"
    rf"\(\s*['\"]({_ID})['\"]\s*[,)]|\bstates\.({_ID})\b"
)
_ANY_READ = re.compile(
    r"(?<![.\w])(states|is_state\w*|state_\w+|has_value|expand|closest|distance"
    r"|import|\w+_entities|entity_name)\b"
)
_STARTS_ROUTINES = re.compile(
    r"(automation|script|homeassistant)\.(turn_on|turn_off|toggle|trigger)"
)
_CLOCK = re.compile(r"\b(now|utcnow|today_at|relative_time|time_since|time_until)\b")


def triggers_of(config: Yaml) -> Iterator[tuple[str, Yaml]]:
    """Yield the kind and the YAML of each of an automation's triggers."""
    for trigger in section(config, "trigger"):
        if isinstance(trigger, dict) and "triggers" in trigger:
            yield from triggers_of(trigger)
        elif isinstance(trigger, dict):
            yield trigger_kind(trigger), trigger


def waits_for(kind: str, trigger: Yaml, home: Configuration) -> set[str]:
    """Return the stimuli of which a trigger needs at least one in order to fire."""
    stimuli = set()
    if kind in _FROM_OUTSIDE:
        stimuli = {f"trigger {kind}", _ALSO.get(kind, f"trigger {kind}")}
    match kind, trigger:
        case "state" | "numeric_state" | "zone" | "device", {"entity_id": names}:
            stimuli |= _entities(names, home)
        case "event", {"event_type": types} if not any(
            map(is_template, as_list(types))
        ):
            stimuli = {*map(str, as_list(types))}
        case "time", {"at": times}:
            clocks = (dt_util.parse_time(str(each)) for each in as_list(times))
            stimuli = {f"{clock:%H:%M}" if clock else ALWAYS for clock in clocks}
        case "template", {"value_template": str(source)}:
            if not uses_unnamed_entities(source) and not _CLOCK.search(source):
                read = ["".join(groups) for groups in _NAMED_READ.findall(source)]
                stimuli = _entities(read, home)
        case _, {"target": {"entity_id": names, **others}} if not others:
            # These look inside a group, which need not change when a member does.
            if (found := _entities(names, home)).isdisjoint(home.groups):
                stimuli = found
    return stimuli or {ALWAYS}


def _entities(names: Any, home: Configuration) -> set[str]:
    found = (resolve_entity(name, home.inventory) for name in split_ids(names))
    # Automations and scripts get their first states while others are listening.
    return {e if e and not e.startswith(ROUTINES) else ALWAYS for e in found}


def uses_unnamed_entities(tree: Any) -> bool:
    """Return whether YAML may read or set entities that it does not name."""
    for path, leaf in leaves(tree):
        if is_template(leaf) and _ANY_READ.search(_NAMED_READ.sub("", leaf)):
            return True
        if "entity_id" in path and str(leaf).lower() == "all":
            return True
    return False


def minutes(start: datetime, seconds: float) -> set[str]:
    """Return the stimulus of each minute in a span of time."""
    count, utc = min(int(seconds // 60) + 2, 2 * 1440), start.astimezone(UTC)
    times = (utc + timedelta(minutes=n) for n in range(count))
    return {f"{time.astimezone(start.tzinfo):%H:%M}" for time in times}


def likely_stimuli(config: Yaml, home: Configuration) -> set[str]:
    """Return the stimuli that an automation's or script's steps name in any branch."""
    names: list[str] = []
    for step in mappings([*map(config.get, ("actions", "action", "sequence"))]):
        if step.keys().isdisjoint(("condition", "trigger", "platform")):
            for key in ("action", "service", "event", "scene", "entity_id"):
                names += split_ids(step.get(key))
    return with_members(names, home)


def with_members(names: Iterable[str], home: Configuration) -> set[str]:
    """Return some names, with the members of any groups among them, recursively."""
    return {*reachable(names, lambda name: home.groups.get(name, ()))}


def call_stimuli(action: str, data: Yaml) -> set[str]:
    """Return the stimuli of a call: its action and the entities that it targets."""
    targets = {name.lower() for name in split_ids(data.get("entity_id"))}
    is_vague = "all" in targets or any(
        f"{key}_id" in data for key in ("area", "device", "floor", "label")
    )
    if _STARTS_ROUTINES.fullmatch(action) and is_vague:
        targets.add(EVERYTHING)
    return {action, *targets}
