"""What can set an automation off. When in doubt, anything can.

A piece of news is an entity that changed, a type of event, an action, a minute on
the clock (`22:30`), or a kind of trigger that a scenario fires (`trigger webhook`).
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from homeassistant.util import dt as dt_util

from ..analysis.graph import reachable
from ..compiler.automation_syntax import section, trigger_kind
from ..model.configuration import Configuration, Yaml
from ..model.yaml_nodes import leaves, mappings
from ..model.yaml_values import as_list, is_template, resolve_entity, split_ids

#: Every case has this news, so a trigger that waits for it is never left out.
ALWAYS = "always"
#: The news that automations or scripts were chosen by area, label or the like.
EVERYTHING = "everything"
#: The news of any case. Most of it comes as the stage opens, before it can be noted.
OPENING = frozenset(
    {ALWAYS, "*", "call_service", "component_loaded", "service_registered"}
    | {"entity_registry_updated", "state_changed", "scene_reloaded", "sun.sun"}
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
    """Yield an automation's triggers, each after its kind."""
    for trigger in section(config, "trigger"):
        if isinstance(trigger, dict) and "triggers" in trigger:
            yield from triggers_of(trigger)
        elif isinstance(trigger, dict):
            yield trigger_kind(trigger), trigger


def waits_for(kind: str, trigger: Yaml, home: Configuration) -> set[str]:
    """Return the news without which a trigger cannot fire."""
    news = set()
    if kind in _FROM_OUTSIDE:
        news = {f"trigger {kind}", _ALSO.get(kind, f"trigger {kind}")}
    match kind, trigger:
        case "state" | "numeric_state" | "zone" | "device", {"entity_id": names}:
            news |= _entities(names, home)
        case "event", {"event_type": types} if not any(
            map(is_template, as_list(types))
        ):
            news = {*map(str, as_list(types))}
        case "time", {"at": times}:
            clocks = (dt_util.parse_time(str(each)) for each in as_list(times))
            news = {f"{clock:%H:%M}" if clock else ALWAYS for clock in clocks}
        case "template", {"value_template": str(source)}:
            if not roams(source) and not _CLOCK.search(source):
                read = ["".join(groups) for groups in _NAMED_READ.findall(source)]
                news = _entities(read, home)
        case _, {"target": {"entity_id": names, **others}} if not others:
            # These look inside a group, which need not change when a member does.
            if (found := _entities(names, home)).isdisjoint(home.groups):
                news = found
    return news or {ALWAYS}


def _entities(names: Any, home: Configuration) -> set[str]:
    found = (resolve_entity(name, home.inventory) for name in split_ids(names))
    # Automations and scripts get their first states while others are listening.
    return {e if e and not e.startswith(ROUTINES) else ALWAYS for e in found}


def roams(tree: Any) -> bool:
    """Return whether YAML may read or set entities that it does not name."""
    for path, leaf in leaves(tree):
        if is_template(leaf) and _ANY_READ.search(_NAMED_READ.sub("", leaf)):
            return True
        if "entity_id" in path and str(leaf).lower() == "all":
            return True
    return False


def minutes(start: datetime, seconds: float) -> set[str]:
    """Return the news of the clock during some time."""
    count, utc = min(int(seconds // 60) + 2, 2 * 1440), start.astimezone(UTC)
    times = (utc + timedelta(minutes=n) for n in range(count))
    return {f"{time.astimezone(start.tzinfo):%H:%M}" for time in times}


def likely_news(config: Yaml, home: Configuration) -> Iterator[str]:
    """Yield the news that a routine's steps plainly make, in any of its branches."""
    for step in mappings(
        [config.get(key) for key in ("actions", "action", "sequence")]
    ):
        if "condition" not in step and "trigger" not in step and "platform" not in step:
            for key in ("action", "service", "event", "scene", "entity_id"):
                yield from with_members(split_ids(step.get(key)), home)


def with_members(names: Iterable[str], home: Configuration) -> set[str]:
    """Return some names, and all that is inside the groups among them."""
    return {*reachable(names, lambda name: home.groups.get(name, ()))}


def news_of_call(action: str, data: Yaml) -> set[str]:
    """Return an action and the entities that it is aimed at."""
    targets = {name.lower() for name in split_ids(data.get("entity_id"))}
    is_vague = "all" in targets or any(
        f"{key}_id" in data for key in ("area", "device", "floor", "label")
    )
    if _STARTS_ROUTINES.fullmatch(action) and is_vague:
        targets.add(EVERYTHING)
    return {action, *targets}
