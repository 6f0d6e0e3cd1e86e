"""Writes a small home and finds its faults."""

from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder

BELL = "{trigger: event, event_type: bell}"


def automation(actions="[]", key="a", triggers=BELL, more=""):
    return f"  - {{id: {key}, triggers: {triggers}, actions: {actions}, {more}}}\n"


def findings(folder, text, files=None, *, everything=False, **stores):
    home = load_folder(write_folder(folder, text, files, **stores))
    return check(home, (), solver="sat").shown(everything=everything)


def registry(*entity_ids, **more):
    entries = [
        {"entity_id": e, "id": f"{n:032x}", "platform": "demo", "unique_id": e}
        | more.get(e.partition(".")[2], {})
        for n, e in enumerate(entity_ids)
    ]
    return {"entities": entries}
