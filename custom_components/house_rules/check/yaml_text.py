"""Writes YAML for the user to paste."""

import re
from typing import Any

import yaml

from ..model.credentials import without_short_credentials
from ..model.yaml_nodes import plain
from ..model.yaml_values import is_template

#: Text that the editor's parser may take for a number or a truth value, though
#: PyYAML does not. It reads `06:00:00` as 21600.
_AMBIGUOUS = re.compile(r"[-+]?\.?\d[\w.:+-]*|[yYnN]")


class _Dumper(yaml.SafeDumper):
    """A writer of YAML in which text stays text, and templates look as typed."""

    def represent_scalar(
        self, tag: str, value: Any, style: str | None = None
    ) -> yaml.ScalarNode:
        if is_template(value):
            style = "|" if "\n" in value else "'" if '"' in value else '"'
        elif tag == self.DEFAULT_SCALAR_TAG and _AMBIGUOUS.fullmatch(value):
            style = "'"
        return super().represent_scalar(tag, value, style)


def as_text(node: object) -> str:
    """Return some YAML as the user would paste it."""
    shown = without_short_credentials(plain(node))
    return yaml.dump(
        shown, None, _Dumper, sort_keys=False, allow_unicode=True, width=200
    )
