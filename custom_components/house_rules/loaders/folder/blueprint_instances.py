"""Expands `use_blueprint` into a whole automation or script."""

from pathlib import Path
from typing import Any

import homeassistant
from homeassistant.util.yaml.objects import Input

from ...model.configuration import Yaml
from ...model.errors import ConfigError, Refusal, locate
from ...model.yaml_nodes import as_mapping, marked, replace_leaves
from .yaml_files import YamlReader

COMPONENTS = Path(homeassistant.__file__).parent / "components"
#: A key written beside `use_blueprint` replaces the blueprint's, in either spelling.
SYNONYMS = {"trigger": "triggers", "condition": "conditions", "action": "actions"}


class Blueprints:
    """The blueprints of one domain, each read once."""

    def __init__(self, files: YamlReader, domain: str) -> None:
        self._files = files
        self._folder = files.folder / "blueprints" / domain
        # Home Assistant copies these in at its first start, so repositories omit them.
        self._shipped = COMPONENTS / domain / "blueprints"
        self._read: dict[str, Yaml] = {}

    def fill_in(self, config: Yaml) -> Yaml:
        """Return an automation or script with its blueprint, if any, expanded."""
        if "use_blueprint" not in config:
            return config
        use = as_mapping(config["use_blueprint"])
        name = str(use.get("path"))
        blueprint = self._blueprint(name)
        declared = _inputs(as_mapping(blueprint["blueprint"]))
        values = {key: d["default"] for key, d in declared.items() if "default" in d}
        values |= as_mapping(use.get("input"))

        def value_of(leaf: Any) -> Any:
            if not isinstance(leaf, Input):
                return leaf
            if leaf.name not in values:
                raise Refusal(f"The blueprint '{name}' needs the input '{leaf.name}'")
            return values[leaf.name]

        own = {key: value for key, value in config.items() if key != "use_blueprint"}
        replaced = {"blueprint", *(SYNONYMS.get(key, key) for key in own)}
        body = {
            k: v for k, v in blueprint.items() if SYNONYMS.get(k, k) not in replaced
        }
        filled: Yaml = marked(replace_leaves(body, value_of) | own, locate(config))
        return filled

    def _blueprint(self, name: str) -> Yaml:
        if name not in self._read:
            path = self._folder / name
            if not path.is_file() and name.startswith("homeassistant/"):
                path = self._shipped / name.removeprefix("homeassistant/")
            if not path.is_file():
                raise ConfigError(f"The blueprint '{name}' does not exist")
            contents = as_mapping(self._files.read(path))
            if "blueprint" not in contents:
                raise ConfigError(f"'{name}' is not a blueprint")
            self._read[name] = contents
        return self._read[name]


def _inputs(section: Yaml) -> dict[str, Yaml]:
    inputs: dict[str, Yaml] = {}
    for name, written in as_mapping(section.get("input")).items():
        declared = as_mapping(written)
        inputs |= _inputs(declared) if "input" in declared else {name: declared}
    return inputs
