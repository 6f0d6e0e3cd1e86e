"""The top-level keys of a configuration and of its packages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...logic.policy import Location
from ..mistakes import Mistake
from .files import Files, Secret
from .nodes import as_list, as_mapping, leaves, marked, replace_leaves


class Sections:
    """What a configuration says for each domain, wherever it says it."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._blocks: defaultdict[str, list[Any]] = defaultdict(list)
        #: The names of the secrets that were handed out, by their text.
        self.revealed: dict[str, str] = {}

        path = files.folder / "configuration.yaml"
        main = files.read(path)
        if not isinstance(main, dict | None):
            cause = "The configuration must be a mapping of integrations"
            raise Mistake(cause, at=Location(str(path), 1))
        main = as_mapping(main)
        packages = as_mapping(as_mapping(main.get("homeassistant")).get("packages"))
        for source in (main, *packages.values()):
            for key, block in as_mapping(source).items():
                # `automation old:` is `automation:` with a label.
                self._blocks[str(key).partition(" ")[0]].append(block)

    @property
    def domains(self) -> list[str]:
        """The integrations that are configured."""
        return list(self._blocks)

    def blocks(self, domain: str, *, shown: bool = True) -> list[Any]:
        """Return the values of a domain's keys, with their secrets filled in.

        `shown` says that a report may quote them, so that it must be redacted.
        """
        return [self.reveal(b, shown=shown) for b in self._blocks.get(domain, ())]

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

    def reveal(self, tree: Any, *, shown: bool = True) -> Any:
        """Return a tree with the value of each secret in its place."""

        def value_of(leaf: Any) -> Any:
            if not isinstance(leaf, Secret):
                return leaf
            value = self._files.secrets[leaf]
            if shown:
                self.revealed |= {str(part): leaf.name for _, part in leaves(value)}
            return marked(value, leaf.location)

        return replace_leaves(tree, value_of) if self._files.secrets else tree
