"""Fires a witness's outside events. `SOURCES` has a row for each kind of source."""

import json
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any

from homeassistant.helpers import target

from ...analysis.report.findings import WitnessEvent
from ...model.configuration import Yaml
from ...model.yaml_values import as_list, lift_options, parse_duration
from ..simulated_home import SimulatedHome

type Fire = Callable[[SimulatedHome, str, dict[str, Any]], object]
"""Fires an event, given the part of its source after the colon, and its data."""


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn dotted keys into nested mappings: `{"a.b": 1}` into `{"a": {"b": 1}}`."""
    tree: dict[str, Any] = {}
    for path, value in sorted(flat.items()):
        *outer, last = path.split(".")
        branch = tree
        for key in outer:
            if not isinstance(branch.get(key), dict):
                branch[key] = {}
            branch = branch[key]
        if value is not None:
            branch[last] = [*value] if isinstance(value, tuple) else value
    return tree


def _event(simulation: SimulatedHome, name: str, data: dict[str, Any]) -> None:
    user = data.pop("@user_id", None)
    simulation.fire(name, data, user)
    if name == "tag_scanned":

        def scanned(trigger: Yaml) -> bool:
            keys = {"tag_id", "device_id"} & trigger.keys()
            return all(str(data.get(k)) in map(str, as_list(trigger[k])) for k in keys)

        _trigger(simulation, "tag", scanned, {"event": {"data": data}})


def _core(simulation: SimulatedHome, name: str, _data: dict[str, Any]) -> None:
    if name == "start":
        simulation.fire_started()
    else:
        _trigger(simulation, "homeassistant", bool, {"event": name})


def _mqtt(simulation: SimulatedHome, pattern: str, data: dict[str, Any]) -> None:
    topic = data.get("topic") or pattern.replace("+", "any").replace("#", "any")
    simulation.publish(topic, data.get("json", data.get("text", "")))


def _device(simulation: SimulatedHome, device_id: str, data: dict[str, Any]) -> None:
    press = json.loads(data.get("kind", "{}")) | {"device_id": device_id}
    variables = {
        "event": {"data": data.get("data", {})},
        "payload": data.get("text"),
        "payload_json": data.get("json"),
    }

    def is_pressed(trigger: Yaml) -> bool:
        return all(str(trigger.get(k)) == str(v) for k, v in press.items())

    _trigger(simulation, "device", is_pressed, variables)


def _webhook(simulation: SimulatedHome, digest: str, data: dict[str, Any]) -> None:
    def is_called(trigger: Yaml) -> bool:
        name = str(trigger.get("webhook_id"))
        return sha256(name.encode()).hexdigest().startswith(digest)

    _trigger(simulation, "webhook", is_called, {"query": {}, **data})


def _sentence(simulation: SimulatedHome, text: str, data: dict[str, Any]) -> None:
    def is_said(trigger: Yaml) -> bool:
        return text in as_list(trigger.get("command"))

    variables = {"sentence": text, "slots": {}, **data}
    _trigger(simulation, "conversation", is_said, variables)


def _calendar(simulation: SimulatedHome, name: str, data: dict[str, Any]) -> None:
    entity_id, _, when = name.partition(":")
    edge = "start" if when.startswith("start") else "end"
    shifted = float(when.removeprefix(edge)) != 0

    def is_due(trigger: Yaml) -> bool:
        ends = trigger["trigger"].endswith("ended") or trigger.get("event") == "end"
        offset = bool(parse_duration(trigger.get("offset", 0)))
        selection = target.TargetSelection(dict(trigger.get("target", trigger)))
        found = target.async_extract_referenced_entity_ids(simulation.hass, selection)
        watched = found.referenced | found.indirectly_referenced
        return entity_id in watched and (ends, offset) == (edge == "end", shifted)

    _trigger(simulation, "calendar", is_due, {"event": edge, "calendar_event": data})


def _trigger(
    simulation: SimulatedHome,
    platform: str,
    fires: Callable[[Yaml], bool],
    variables: Yaml,
) -> None:
    def match(trigger: Yaml) -> Yaml | None:
        its_own = trigger["trigger"].partition(".")[0] == platform
        return variables if its_own and fires(lift_options(trigger)) else None

    simulation.trigger(platform, match)


#: By the part of a source before the colon. Entities and the clock need no row.
SOURCES: dict[str, Fire] = {
    "calendar": _calendar,
    "device": _device,
    "event": _event,
    "homeassistant": _core,
    "mqtt": _mqtt,
    "sentence": _sentence,
    "webhook": _webhook,
}


def fire_event(simulation: SimulatedHome, event: WitnessEvent) -> None:
    """Fire an event, if its source is one of the `SOURCES`."""
    kind, colon, name = (event.source or "").partition(":")
    if colon and kind in SOURCES:
        SOURCES[kind](simulation, name, nested(event.data))
