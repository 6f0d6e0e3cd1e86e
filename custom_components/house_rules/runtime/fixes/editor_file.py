"""Reads a file that Home Assistant's editor saves, and says what a save would lose.

The editor writes the whole file anew from its values.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from homeassistant.config import (
    AUTOMATION_CONFIG_PATH,
    SCRIPT_CONFIG_PATH,
    YAML_CONFIG_FILE,
)
from homeassistant.exceptions import HomeAssistantError

from ...model.yaml_nodes import mappings

FILE_NAMES = {"automation": AUTOMATION_CONFIG_PATH, "script": SCRIPT_CONFIG_PATH}
#: The anchors that Home Assistant writes itself.
_GENERATED_ANCHOR = re.compile(r"id\d{3,}")
_INCLUDE = re.compile(
    r"""^automation( [^:\n]+)?:\s+!include ['"]?(\./)?automations\.yaml['"]?\s""",
    re.MULTILINE,
)


class CannotSave(HomeAssistantError):
    """Raised with the reason, for the user, why something cannot be saved safely."""


@dataclass(frozen=True, slots=True)
class EditorFile:
    """`automations.yaml` or `scripts.yaml`, as it was read."""

    domain: str
    text: str = ""
    #: A list of automations or a mapping of scripts. It is shared, so do not change it.
    data: Any = None
    #: Why the editor could not save this safely, as it follows the file's name.
    flaw: str | None = None

    @property
    def name(self) -> str:
        """Its name in the configuration folder."""
        return FILE_NAMES[self.domain]

    def entry(self, own_id: str) -> Any:
        """Return the entry with an id or None, or raise if a save is unsafe."""
        if self.flaw:
            raise CannotSave(f"{self.name} {self.flaw}.")
        if self.domain == "script":
            return self.data.get(own_id)
        found = [each for each in self.data if each.get("id") == own_id]
        if found[1:]:
            raise CannotSave(f"Two automations in {self.name} have the same id.")
        return found[0] if found else None


def read_editor_file(folder: str, domain: str) -> EditorFile:
    """Return the file of a domain. This blocks."""
    path = Path(folder, FILE_NAMES[domain])
    if path.is_symlink():
        return EditorFile(domain, flaw="is a link, which a save would replace")
    try:
        return _parsed(domain, path.read_bytes().decode())
    except OSError, ValueError, yaml.YAMLError:
        return EditorFile(domain, flaw="cannot be read")


def includes_automations(folder: str) -> bool:
    """Return whether configuration.yaml includes `automations.yaml`. This blocks."""
    try:
        text = Path(folder, YAML_CONFIG_FILE).read_text("utf-8-sig", errors="replace")
    except OSError:
        return False
    return bool(_INCLUDE.search(f"{text}\n"))


@lru_cache(maxsize=len(FILE_NAMES))
def _parsed(domain: str, text: str) -> EditorFile:
    tokens = [*yaml.scan(text, yaml.CSafeLoader)]
    if lost := _lost_syntax(text, tokens):
        return EditorFile(domain, flaw=f"has {lost}, which a save would not keep")
    data: Any = yaml.load(text, yaml.CSafeLoader) or ({} if domain == "script" else [])
    if domain == "script":
        is_expected = isinstance(data, dict)
    else:
        is_expected = isinstance(data, list) and all(isinstance(e, dict) for e in data)
    if not is_expected:
        return EditorFile(domain, flaw="is not laid out as the editor writes it")
    if Counter(map(type, tokens))[yaml.KeyToken] > sum(map(len, mappings(data))):
        return EditorFile(domain, flaw="repeats a key, and a save would keep only one")
    return EditorFile(domain, text, data)


def _lost_syntax(text: str, tokens: Sequence[yaml.Token]) -> str | None:
    """Return what a file has besides its values, if anything."""
    signs = 0
    for token in tokens:
        if isinstance(token, yaml.TagToken):
            return "".join(filter(None, token.value))
        if isinstance(token, yaml.AnchorToken):
            if not _GENERATED_ANCHOR.fullmatch(token.value):
                return "anchors"
        elif isinstance(token, yaml.ScalarToken):
            signs += token.value.count("#")
    return "comments" if text.count("#") > signs else None
