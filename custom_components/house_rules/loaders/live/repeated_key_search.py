"""Finds repeated keys in loaded YAML. Home Assistant itself only logs them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ...const import DOMAIN
from ...logic.policy import Location
from ...model.errors import locate
from ...model.repeated_keys import RepeatedKey, mapping_nodes, repeats_in
from ...model.yaml_nodes import leaves, replace_leaves
from ..folder.yaml_files import SECRETS_FILE


def with_repeats_marked(blocks: Sequence[Any]) -> tuple[Any, ...]:
    """Return `house_rules:` blocks with each repeated key made a `RepeatedKey`.

    This reads their files. A repeated `house_rules:` key becomes a block of its own.
    """
    nodes = [*blocks, *(leaf for _, leaf in leaves([*blocks]))]
    files = {Path(place.file) for place in map(locate, nodes) if place}
    repeats = {
        (str(key), locate(key)): key
        for file in sorted(files)
        if file.name != SECRETS_FILE
        for key in _repeated_in(file)
    }
    if not repeats:
        return tuple(blocks)
    marked = replace_leaves(
        [*blocks], lambda leaf: repeats.get((str(leaf), locate(leaf)), leaf)
    )
    lost = (key for key in repeats.values() if key.partition(" ")[0] == DOMAIN)
    return *marked, *lost


def _repeated_in(file: Path) -> Iterator[RepeatedKey]:
    # A file that cannot be read has just been changed. The next reload will say how.
    with suppress(OSError, yaml.YAMLError):
        for mapping in mapping_nodes(file):
            for key, again in repeats_in(mapping).items():
                first = Location(str(file), key.start_mark.line + 1)
                yield RepeatedKey.at(key.value, first, again)
