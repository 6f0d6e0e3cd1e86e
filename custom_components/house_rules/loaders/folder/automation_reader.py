"""Reads the automations and scripts of a configuration folder."""

from typing import Any

from homeassistant.util import slugify

from ...logic.functions import boolean
from ...model.configuration import Automation, LoadFailure, Routine, Yaml
from ...model.errors import ConfigError, Refusal, locate
from ...model.yaml_nodes import as_mapping, leaves, mappings, replace_leaves
from .blueprint_instances import SYNONYMS, Blueprints
from .entity_collector import EntityCollector
from .sections import Sections
from .storage_reader import StorageReader
from .yaml_files import Missing, YamlReader

#: Under these keys, a missing secret or file only makes one value unknown.
FREE_FORM = frozenset(
    {"data", "data_template", "event_data", "variables", "webhook_id", "topic"}
    | {"code", "description", "message", "tag_id", "title"}
)
#: Under these keys of a trigger, a secret is an id. What matters is what it equals.
_IDENTIFIERS = ("event_data", "payload", "tag_id", "topic", "webhook_id")


class AutomationReader:
    """A reader of a folder's automations and scripts. It lists those it leaves out."""

    def __init__(
        self,
        files: YamlReader,
        sections: Sections,
        storage: StorageReader,
        collector: EntityCollector,
    ) -> None:
        self._files = files
        self._sections = sections
        self._storage = storage
        self._collector = collector
        self.left_out: list[LoadFailure] = []

    def automations(self) -> tuple[Automation, ...]:
        """Return the automations in the order in which they would be attached."""
        blueprints = Blueprints(self._files, "automation")
        written = self._sections.items("automation")
        items = [item for item in written if not isinstance(item, Missing)]
        read = (self._automation(i, item, blueprints) for i, item in enumerate(items))
        return tuple(filter(None, read))

    def scripts(self) -> dict[str, Yaml]:
        """Return the scripts by entity id."""
        blueprints = Blueprints(self._files, "script")
        scripts = {}
        for key, written in self._sections.named("script").items():
            name = as_mapping(written).get("alias", key)
            entity_id = self._collector.declare(
                "script", "script", name=name, unique_id=key, object_id=key
            )
            try:
                _require_slug(key)
                if not self._collector.is_disabled(entity_id):
                    scripts[entity_id] = self._complete(written, blueprints, "sequence")
            except Refusal as mistake:
                script = Routine(
                    key=entity_id,
                    entity_id=entity_id,
                    config=as_mapping(written),
                    location=locate(written),
                )
                self.left_out.append(LoadFailure.of(script, mistake.cause))
            except ConfigError as mistake:
                cause = f"{entity_id} is left out. {mistake.cause}"
                self.left_out.append(
                    LoadFailure(cause, locate(mistake.location, written))
                )
        return scripts

    def intent_scripts(self) -> dict[str, Yaml]:
        """Return the intent scripts, by `intent_script.` and their names."""
        return {
            f"intent_script.{name}": config
            for name, config in self._sections.named("intent_script").items()
            if isinstance(config, dict) and not self._lacks_something(config)
        }

    def _automation(
        self, position: int, written: Any, blueprints: Blueprints
    ) -> Automation | None:
        config: Yaml = as_mapping(written)
        mistake = None
        try:
            config = self._complete(written, blueprints, "triggers", "actions")
        except ConfigError as error:
            mistake = error
        entity_id = self._collector.declare(
            "automation",
            "automation",
            name=config.get("alias") or f"automation {position}",
            unique_id=config.get("id"),
        )
        key = str(config.get("id") or config.get("alias") or entity_id)
        location = locate(written)
        automation = Automation(
            key=key,
            entity_id=entity_id,
            config=config,
            location=location,
            enabled=self._is_enabled(entity_id, config),
        )
        if isinstance(mistake, Refusal):
            self.left_out.append(LoadFailure.of(automation, mistake.cause))
        elif mistake:
            self.left_out.append(LoadFailure(mistake.cause, location, key))
        return None if mistake else automation

    def _complete(self, written: Any, blueprints: Blueprints, *required: str) -> Yaml:
        if not isinstance(written, dict):
            raise ConfigError("This should be a mapping")
        config = blueprints.fill_in(written)
        if self._files.missing:
            config = _with_named_secrets(config)
        if self._lacks_something(config):
            raise ConfigError("It depends on a secret or a file that is missing")
        for key in required:
            if not any(SYNONYMS.get(present, present) == key for present in config):
                raise Refusal(f"It has no '{key}'")
        return config

    def _lacks_something(self, config: Yaml) -> bool:
        return bool(self._files.missing) and any(
            isinstance(leaf, Missing) and FREE_FORM.isdisjoint(path)
            for path, leaf in leaves(config)
        )

    def _is_enabled(self, entity_id: str, config: Yaml) -> bool:
        if self._collector.is_disabled(entity_id):
            return False
        if "initial_state" in config:
            return boolean(config["initial_state"]) is not False
        return self._storage.last_states.get(entity_id, {}).get("state") != "off"


def _require_slug(key: str) -> None:
    if key != slugify(key):
        raise Refusal(f"Its key '{key}' should be written '{slugify(key)}'")


def _with_named_secrets(config: Yaml) -> Yaml:
    """Return a copy whose triggers have a text of its own for each missing secret."""

    def named(leaf: Any) -> Any:
        return f"({leaf.cause})" if isinstance(leaf, Missing) else leaf

    if not any(isinstance(leaf, Missing) for _, leaf in leaves(config)):
        return config
    copy: Yaml = replace_leaves(config, lambda leaf: leaf)
    for node in mappings(copy):
        if isinstance(node, dict) and node.keys() & {"trigger", "platform"}:
            for key in node.keys() & _IDENTIFIERS:
                node[key] = replace_leaves(node[key], named)
    return copy
