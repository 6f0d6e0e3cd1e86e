"""The files that hold scenarios, in Home Assistant's dialect of YAML."""

import logging
from pathlib import Path
from typing import Any

from ..loaders.folder.yaml_files import SECRETS_FILE, Files
from ..logic.policy import Location
from ..model.errors import ConfigError
from ..model.repeated_keys import mapping_nodes

#: It warns of a key that overrides one from `<<`, as it does of a true repeat.
_LOADER_LOG = logging.getLogger("annotatedyaml")


def scenario_files(path: Path) -> list[Path]:
    """Return a file, or a folder's. A name that begins with `_` is for includes."""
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
    """Return a file's YAML or raise a `ConfigError`. Add the `secrets` that it uses."""
    files, level = Files(home), _LOADER_LOG.level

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
    """YAML would keep only the second `expect`, and the first would never fail."""
    for mapping in mapping_nodes(file):
        keys = set()
        for key, _ in mapping.value:
            if str(key.value) in keys:
                place = Location(str(file), key.start_mark.line + 1)
                raise ConfigError(f"'{key.value}' is here twice", at=place)
            keys.add(str(key.value))
