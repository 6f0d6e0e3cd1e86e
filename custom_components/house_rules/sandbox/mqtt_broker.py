"""Matches MQTT messages to the stand-ins for `mqtt` triggers, without a network."""

import json
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.template import Template

from ..model.configuration import Yaml
from ..model.yaml_values import lift_options


def match_message(
    hass: HomeAssistant, topic: str, payload: Any, trigger: Yaml
) -> Yaml | None:
    """Return the `trigger` variable for a message, or None if it does not match."""
    options = lift_options(trigger)
    if options["trigger"] != "mqtt" or not _matches(str(options.get("topic")), topic):
        return None
    text = json.dumps(payload) if isinstance(payload, dict | list) else str(payload)
    if "payload" in options:
        reader = Template(options.get("value_template", "{{ value }}"), hass)
        read = reader.async_render_with_possible_json_value(text, None)
        if read != str(options["payload"]):
            return None
    found = {"topic": topic, "payload": text, "description": f"mqtt topic {topic}"}
    with suppress(ValueError):
        found["payload_json"] = json.loads(text)
    return found


def _matches(pattern: str, topic: str) -> bool:
    for wanted, level in zip_longest(pattern.split("/"), topic.split("/")):
        if wanted == "#":
            return True
        if level is None or wanted not in ("+", level):
            return False
    return True
