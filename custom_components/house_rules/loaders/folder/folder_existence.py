"""Works out which names a configuration folder lists in full."""

from collections.abc import Iterator

from ...model.errors import locate
from ...model.existence import Existence, Sort
from ...model.yaml_nodes import as_mapping, descendants, leaves
from ...model.yaml_values import is_template
from .blueprint_instances import COMPONENTS
from .declarations import HELPERS, PLATFORMS
from .entity_mentions import DOMAINS
from .sections import Sections
from .storage_reader import StorageReader
from .yaml_files import YamlReader

_REGISTRIES: dict[Sort, str] = {
    "device": "core.device_registry",
    "area": "core.area_registry",
    "floor": "core.floor_registry",
    "label": "core.label_registry",
}
#: Their entities come from code, or from files that are not read.
_NEVER_LISTED = frozenset({"alert", "device_tracker", "geo_location", "plant", "tts"})
#: The domains in which programs, such as AppDaemon, commonly just set a state.
_SET_BY_PROGRAMS = frozenset({"binary_sensor", "sensor", "switch"})
_PROGRAMS = ("appdaemon", "node-red", "pyscript", "python_scripts")
#: The integrations whose entities the loader declares, if their names are plain.
_DECLARED = frozenset({"command_line", "group", "mqtt", "rest", "template"})


def read_existence(
    files: YamlReader, sections: Sections, storage: StorageReader
) -> Existence:
    """Return what a folder can tell. It tells little if one of its files is absent."""
    # A new installation includes a folder of themes, and has none.
    looks = [
        sections.blocks(domain, shown=False) for domain in ("frontend", "lovelace")
    ]
    harmless = {locate(node) for node in descendants(looks)}
    absent = [
        f.cause for f in files.missing if f.is_file and f.location not in harmless
    ]
    is_whole = not absent
    listed: dict[Sort, frozenset[str]] = {
        sort: frozenset()
        for sort, store in _REGISTRIES.items()
        if storage.data(store) is not None
    }
    scripts = sections.named("script")
    if is_whole and storage.entities:
        registered = {entity_id.partition(".")[0] for entity_id in storage.entities}
        listed["entity"] = frozenset(
            {*_NEVER_LISTED, *_unregistered(files, sections)} | (registered - DOMAINS)
        )
    deleted = storage.records("core.entity_registry", "deleted_entities", "entity_id")
    return Existence(
        actions=frozenset(f"script.{name}" for name in scripts),
        disabled={
            entity_id: str(entry.get("id"))
            for entity_id, entry in storage.entities.items()
            if entry.get("disabled_by")
        },
        deleted=frozenset(deleted),
        listed=listed,
        absent_files=tuple(absent),
        declared=frozenset(
            domain
            for domain in (*HELPERS, "script")
            if is_whole and sections.named(domain)
        ),
    )


def _unregistered(files: YamlReader, sections: Sections) -> Iterator[str]:
    """Yield the domains that may have entities with no unique id, and no known name."""
    if any((files.folder / name).is_dir() for name in _PROGRAMS):
        yield from _SET_BY_PROGRAMS
    for key in sections.domains:
        if key in PLATFORMS:
            items = map(as_mapping, sections.items(key, shown=False))
            known = (*_DECLARED, "homeassistant")
            if any(
                item.get("platform", "homeassistant") not in known
                and "unique_id" not in item
                for item in items
            ):
                yield key
        elif key in _DECLARED:
            for path, leaf in leaves(sections.blocks(key, shown=False)):
                if path[-1:] in [("name",), ("use_blueprint",)] and (
                    is_template(leaf) or path[-1] != "name"
                ):
                    yield from PLATFORMS.intersection(path) or PLATFORMS
        elif not (COMPONENTS / key).is_dir():
            yield from _SET_BY_PROGRAMS if key != "house_rules" else ()
        elif any(sections.blocks(key, shown=False)) and key != "homeassistant":
            own = (file.stem for file in (COMPONENTS / key).iterdir())
            yield from PLATFORMS.intersection(own)
