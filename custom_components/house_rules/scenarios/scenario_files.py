"""Finds and reads scenario files, which are in Home Assistant's dialect of YAML."""

import logging
from pathlib import Path
from typing import Any

from ..loaders.folder.yaml_files import SECRETS_FILE, YamlReader
from ..logic.policy import Location
from ..model.errors import ConfigError
from ..model.repeated_keys import mapping_nodes

#: Silenced, since it takes a key that overrides one from `<<` for a duplicate.
_LOADER_LOG = logging.getLogger("annotatedyaml")


def scenario_files(path: Path) -> list[Path]:
    """Return a file, or the YAML files in a folder, except `_*`, which are includes."""
    if not path.exists():
        raise ConfigError(f"There is no file or folder '{path}'")
    if not (path := path.resolve()).is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix in (".yaml", ".yml")
        and file.name != SECRETS_FILE
        and not any(part[0] in "._" for part in file.relative_to(path).parts)
    )


def contents_of(file: Path, home: Path, secrets: dict[str, str]) -> Any:
    """Return a file's YAML or raise a `ConfigError`. Add its secrets to `secrets`."""
    files, level = YamlReader(home), _LOADER_LOG.level

    _LOADER_LOG.setLevel(logging.ERROR)
    try:
        contents = files.read(file)
    finally:
        _LOADER_LOG.setLevel(level)
    for missing in files.missing:
        raise ConfigError(missing.cause, at=missing.location)
    _refuse_repeats(file)
    contents = files.reveal(contents)
    secrets |= files.revealed
    return contents


def _refuse_repeats(file: Path) -> None:
    """Refuse duplicate keys: of two `expect` keys, YAML would drop the first."""
    for mapping in mapping_nodes(file):
        keys = set()
        for key, _ in mapping.value:
            if str(key.value) in keys:
                place = Location(str(file), key.start_mark.line + 1)
                raise ConfigError(f"'{key.value}' is here twice", at=place)
            keys.add(str(key.value))
