"""The top-level keys of a configuration and of its packages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...const import DOMAIN
from ...logic.policy import Location
from ...model.errors import ConfigError
from ...model.repeated_keys import RepeatedKey
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list
from .yaml_files import YamlReader


class Sections:
    """The blocks of YAML for each domain, from `configuration.yaml` and packages."""

    def __init__(self, files: YamlReader) -> None:
        self._files = files
        self._blocks: defaultdict[str, list[Any]] = defaultdict(list)

        path = files.folder / "configuration.yaml"
        main = files.read(path)
        if not isinstance(main, dict | None):
            cause = "The configuration must be a mapping of integrations"
            raise ConfigError(cause, at=Location(str(path), 1))
        main = as_mapping(main)
        packages = as_mapping(as_mapping(main.get("homeassistant")).get("packages"))
        for source in (main, *packages.values()):
            for key, block in as_mapping(source).items():
                # `automation old:` is `automation:` with a label.
                self._blocks[domain := str(key).partition(" ")[0]].append(block)
                if domain == DOMAIN and isinstance(key, RepeatedKey):
                    self._blocks[domain].append(key)  # The block that it overwrote.

    @property
    def domains(self) -> list[str]:
        """The domains that are configured."""
        return [*self._blocks]

    def blocks(self, domain: str, *, shown: bool = True) -> list[Any]:
        """Return a domain's blocks with their secrets filled in."""
        blocks = self._blocks.get(domain, ())
        return [self._files.reveal(block, shown=shown) for block in blocks]

    def items(self, domain: str, *, shown: bool = True) -> Iterator[Any]:
        """Yield the items of a domain that is configured as a list."""
        for block in self.blocks(domain, shown=shown):
            yield from filter(None, as_list(block))

    def named(self, domain: str) -> dict[str, Any]:
        """Return the items of a domain that is configured as a mapping."""
        items: dict[str, Any] = {}
        for block in self.items(domain):
            for name, item in as_mapping(block).items():
                items.setdefault(str(name), item)
        return items
