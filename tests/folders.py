"""Builds configuration folders for tests."""

import json
from pathlib import Path
from textwrap import dedent


def write_folder(folder: Path, configuration: str, files=None, **stores) -> Path:
    """Write a folder. The store `core_config` goes in `.storage/core.config`."""
    contents = {"configuration.yaml": configuration, **(files or {})}
    for name, data in stores.items():
        store = name.replace("core_", "core.")
        contents[f".storage/{store}"] = json.dumps({"version": 1, "data": data})
    for name, text in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
    return folder


def automation(key: str, more: str = "") -> str:
    """Return a valid automation as one line of YAML."""
    trigger = "{trigger: state, entity_id: binary_sensor.motion}"
    action = "{action: light.turn_on, entity_id: light.hall}"
    return f"{{id: {key}, triggers: [{trigger}], actions: [{action}], {more}}}"
