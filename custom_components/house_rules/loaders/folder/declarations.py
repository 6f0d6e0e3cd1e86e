"""The helpers, groups, scenes and other entities that a configuration creates."""

from collections.abc import Iterator
from typing import Any

from homeassistant.const import Platform
from homeassistant.core import valid_entity_id
from homeassistant.util import slugify

from ...logic.functions import boolean
from ...model.configuration import Yaml
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list, split_ids
from .entity_collector import EntityCollector
from .sections import Sections
from .storage_reader import StorageReader
from .yaml_files import Missing

PLATFORMS = frozenset(platform.value for platform in Platform)

#: For each domain of helpers, the keys that give its limits and its initial value.
HELPERS: dict[str, tuple[str, ...]] = {
    "counter": ("minimum", "maximum", "step", "initial", "restore"),
    "input_boolean": ("initial",),
    "input_button": (),
    "input_datetime": ("has_date", "has_time", "initial"),
    "input_number": ("min", "max", "step", "initial"),
    "input_select": ("options", "initial"),
    "input_text": ("initial", "mode"),
    "schedule": (),
    "timer": ("duration", "restore"),
}
#: Integrations that are configured as `integration: {domain: [entity, ...]}`.
MULTI_DOMAIN = ("template", "mqtt", "command_line", "rest", "knx")

#: Where older platforms list their entities by object id.
LEGACY_KEYS = ("sensors", "switches", "lights", "covers", "fans", "panels", "vacuums")


def declare_helpers(
    sections: Sections, storage: StorageReader, collector: EntityCollector
) -> None:
    """Add the helpers from YAML and those made in the user interface."""
    for domain, keys in HELPERS.items():
        in_yaml = sections.named(domain)
        for key, written in (storage.records(domain, "items") | in_yaml).items():
            helper = as_mapping(written)
            limits = {k: helper[k] for k in keys if _is_given(helper.get(k))}
            if "options" in limits:
                limits["options"] = [str(o) for o in as_list(limits["options"])]
            collector.declare(
                domain,
                domain,
                name=helper.get("name") or key.replace("_", " "),
                unique_id=key,
                object_id=key if key in in_yaml else None,
                written=helper,
                capabilities=limits,
            )


def _is_given(value: Any) -> bool:
    return value is not None and not isinstance(value, Missing)


def declare_zones_and_people(sections: Sections, collector: EntityCollector) -> None:
    """Add the zones and people from YAML."""
    for domain in ("zone", "person"):
        for item in map(as_mapping, sections.items(domain, shown=False)):
            if isinstance(name := item.get("name"), str):
                collector.declare(domain, domain, name=name, unique_id=item.get("id"))


def declare_platform_entities(sections: Sections, collector: EntityCollector) -> None:
    """Add the entities of YAML platforms, which may be in no registry."""
    for domain, integration, object_id, item in _platform_entities(sections):
        name = item.get("name") or item.get("friendly_name") or object_id
        default = str(item.get("default_entity_id", "")).partition(".")[2]
        if not isinstance(name, str) or "{" in name:
            continue
        slug = slugify(default or object_id or name)
        # Platforms derive unique ids in their own ways, so those cannot be matched.
        listed = "unique_id" in item or collector.is_registered(f"{domain}.{slug}")
        if not (collector.has_registry and listed):
            collector.declare(
                domain,
                integration,
                name=name,
                object_id=slug,
                written=item,
                capabilities=_presets(item)
                if integration == "generic_thermostat"
                else None,
            )


def _presets(thermostat: Yaml) -> Yaml:
    """Return a generic thermostat's presets: those that it has a temperature for."""
    names = ("away", "comfort", "eco", "home", "sleep", "activity")
    return {"preset_modes": ["none", *(n for n in names if f"{n}_temp" in thermostat)]}


def _platform_entities(
    sections: Sections,
) -> Iterator[tuple[str, str, str | None, Yaml]]:
    for domain in sorted(PLATFORMS - {"scene"}):
        for item in map(as_mapping, sections.items(domain, shown=False)):
            if (platform := str(item.get("platform"))) != "group":
                yield domain, platform, None, item
                for key in LEGACY_KEYS:
                    for object_id, entity in as_mapping(item.get(key)).items():
                        yield domain, platform, str(object_id), as_mapping(entity)
    for integration in MULTI_DOMAIN:
        for block in map(as_mapping, sections.items(integration, shown=False)):
            for domain in sorted(PLATFORMS.intersection(block)):
                for entity in as_list(block[domain]):
                    yield domain, integration, None, as_mapping(entity)


def read_groups(
    sections: Sections, storage: StorageReader, collector: EntityCollector
) -> tuple[dict[str, tuple[str, ...]], frozenset[str]]:
    """Return the members of every kind of group, and the groups with `all: true`."""
    groups: dict[str, Yaml] = {}
    for key, group in sections.named("group").items():
        written = group if isinstance(group, dict) else {"entities": group}
        name = written.get("name", key)
        entity_id = collector.declare("group", "group", name=name, object_id=key)
        groups[entity_id] = written
    for domain, unique_id, group in _platform_groups(sections, storage):
        name = group.get("name", f"{domain} group")
        entity_id = collector.declare(
            domain, "group", name=name, unique_id=unique_id, written=group
        )
        groups[entity_id] = group
    members = {
        entity_id: _members(group, collector)
        for entity_id, group in groups.items()
        if not collector.is_disabled(entity_id)
    }
    return members, frozenset(e for e in members if boolean(groups[e].get("all")))


def _members(group: Yaml, collector: EntityCollector) -> tuple[str, ...]:
    named = (collector.resolve(m.lower()) for m in split_ids(group.get("entities")))
    return tuple(filter(valid_entity_id, named))


def _platform_groups(
    sections: Sections, storage: StorageReader
) -> Iterator[tuple[str, Any, Yaml]]:
    for domain in sorted(PLATFORMS - {"notify"}):
        for item in map(as_mapping, sections.items(domain, shown=False)):
            if item.get("platform") == "group":
                yield domain, item.get("unique_id"), item
    for entry_id, entry in storage.config_entries("group").items():
        options = as_mapping(entry.get("options"))
        if not entry.get("disabled_by"):
            yield options.get("group_type", "group"), entry_id, options


def read_scenes(
    sections: Sections, collector: EntityCollector
) -> dict[str, dict[str, Yaml]]:
    """Return what each of Home Assistant's own scenes sets."""
    scenes = {}
    for item in map(as_mapping, sections.items("scene")):
        if item.get("platform", "homeassistant") != "homeassistant":
            continue
        for scene in map(as_mapping, as_list(item.get("states", item))):
            if "name" not in scene:
                continue
            entity_id = collector.declare(
                "scene", "homeassistant", name=scene["name"], unique_id=scene.get("id")
            )
            if not collector.is_disabled(entity_id):
                scenes[entity_id] = {
                    str(member).lower(): _scene_state(state)
                    for member, state in as_mapping(scene.get("entities")).items()
                }
    return scenes


def _scene_state(written: Any) -> Yaml:
    target = dict(written) if isinstance(written, dict) else {"state": written}
    if isinstance(state := target.get("state"), bool):
        target["state"] = "on" if state else "off"
    return target
