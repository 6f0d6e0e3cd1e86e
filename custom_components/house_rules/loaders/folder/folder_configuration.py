"""Builds a `Configuration` from the files of a configuration folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...compiler.policies.starters import blocks_for
from ...const import CONF_STARTERS, DOMAIN
from ...logic.functions import number
from ...model.configuration import Configuration, Site, Yaml
from ...model.errors import ConfigError, locate
from ...model.yaml_nodes import as_mapping, leaves, marked
from ...model.yaml_values import as_list
from . import declarations
from .automation_reader import AutomationReader
from .custom_templates import read_custom_templates
from .entity_collector import EntityCollector
from .entity_mentions import mentions
from .folder_existence import read_existence
from .helper_values import helper_values
from .sections import Sections
from .storage_reader import StorageReader
from .stored_policies import read_stored_blocks
from .yaml_files import Missing, YamlReader

#: Entities that every installation has and that no registry lists.
BUILT_IN = ("sun.sun", "zone.home")
#: The keys of a policy that only affect how a violation is reported.
REPORTING_KEYS = frozenset({"name", "message", "notify"})


def load_folder(
    path: str | os.PathLike[str], also_known: Iterable[str] = ()
) -> Configuration:
    """Read a configuration folder. `also_known` are entities known to exist.

    What is missing from the folder is listed in `unloaded`. A folder that Home
    Assistant could not even parse raises a `ConfigError`.
    """
    folder = _configuration_folder(Path(path))
    files, storage = YamlReader(folder), StorageReader(folder)
    sections, collector = Sections(files), EntityCollector(storage)
    reader = AutomationReader(files, sections, storage, collector)

    declarations.declare_helpers(sections, storage, collector)
    declarations.declare_zones_and_people(sections, collector)
    declarations.declare_platform_entities(sections, collector)
    groups, unanimous = declarations.read_groups(sections, storage, collector)
    scenes = declarations.read_scenes(sections, collector)
    scripts = reader.scripts()
    automations = reader.automations()
    intent_scripts = reader.intent_scripts()
    house_rules = (
        *map(_complete_parts, filter(None, sections.blocks("house_rules"))),
        *read_stored_blocks(storage),
    )
    core = [as_mapping(b) for b in sections.blocks("homeassistant", shown=False)]

    collector.mention(also_known)
    if collector.has_registry:
        collector.mention([*BUILT_IN, *storage.last_states])
    else:
        named = [
            [automation.config for automation in automations],
            [scripts, scenes, [list(members) for members in groups.values()]],
            [list(house_rules), [block.get("customize") for block in core]],
            sections.blocks("template", shown=False),
        ]
        collector.mention(set(mentions(named)))
    for block in core:
        collector.customize(block)

    inventory = collector.inventory()
    return Configuration(
        folder=str(folder),
        inventory=inventory,
        site=_site(as_mapping(storage.data("core.config")), core[0] if core else {}),
        automations=automations,
        scripts=scripts,
        intent_scripts=intent_scripts,
        scenes=scenes,
        groups=groups,
        unanimous_groups=unanimous,
        custom_templates=read_custom_templates(folder),
        present=dict(helper_values(inventory, storage)),
        house_rules=(*house_rules, *blocks_for(_starters_in_options(storage))),
        unloaded=(*files.missing, *storage.unreadable, *reader.left_out),
        existence=read_existence(files, sections, storage),
        secrets=files.revealed,
    )


def _configuration_folder(path: Path) -> Path:
    if path.name == "configuration.yaml" and path.is_file():
        path = path.parent
    if not path.is_dir():
        raise ConfigError(f"'{path}' is not a folder")
    if not (path / "configuration.yaml").is_file():
        raise ConfigError(f"There is no configuration.yaml in '{path}'")
    return path.resolve()


def _starters_in_options(storage: StorageReader) -> Iterator[str]:
    for entry in storage.config_entries(DOMAIN).values():
        yield from as_list(as_mapping(entry.get("options")).get(CONF_STARTERS))


def _complete_parts(block: Any) -> Any:
    """Return a `house_rules:` block without what needs a missing secret or file."""

    def is_complete(tree: Any) -> bool:
        return not any(
            isinstance(leaf, Missing) and REPORTING_KEYS.isdisjoint(path)
            for path, leaf in leaves(tree)
        )

    def present(tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        kept = {k: v for k, v in tree.items() if not isinstance(v, Missing)}
        return marked(kept, locate(tree))

    if isinstance(block, Missing):
        return {}
    if "policies" in as_mapping(block := present(block)):
        complete = filter(is_complete, as_list(block["policies"]))
        block["policies"] = [present(policy) for policy in complete]
    notifications = leaves(as_mapping(block).get("notifications"))
    if any(isinstance(leaf, Missing) for _, leaf in notifications):
        del block["notifications"]
    if starters := as_mapping(as_mapping(block).get("starters")):
        block["starters"] = {
            k: present(v) for k, v in starters.items() if is_complete(v)
        }
    return block


def _site(stored: Yaml, written: Yaml) -> Site:
    settings = {**stored, "unit_system": stored.get("unit_system_v2")}
    settings |= {k: v for k, v in written.items() if not isinstance(v, Missing)}
    customary = settings["unit_system"] in ("us_customary", "imperial")
    return Site(
        time_zone=str(settings.get("time_zone") or "UTC"),
        latitude=number(settings.get("latitude")),
        longitude=number(settings.get("longitude")),
        elevation=number(settings.get("elevation")) or 0,
        temperature_unit="°F" if customary else "°C",
    )
