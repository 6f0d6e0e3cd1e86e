"""Finds the entities that a configuration names."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.yaml_nodes import leaves
from .declarations import HELPERS, PLATFORMS

DOMAINS = (
    PLATFORMS
    | HELPERS.keys()
    | {"alert", "automation", "group", "person", "plant", "script", "sun", "zone"}
)

#: Keys whose values look like entity ids and are not: `action: light.turn_on`.
NOT_ENTITIES = frozenset(
    {"action", "service", "service_template", "trigger", "condition", "platform"}
    | {"notify", "event", "event_type", "path", "alias", "description", "id"}
)
COMMON_ACTIONS = frozenset({"turn_on", "turn_off", "toggle"})

_ID = r"([a-z_]+\.[a-z0-9](?:\w*[a-z0-9])?)"
LISTED = re.compile(rf"(?:^|,)\s*{_ID}\s*(?=,|$)", re.IGNORECASE | re.ASCII)
QUOTED = re.compile(rf"""['"]{_ID}['"](?!\s*[~+])""", re.ASCII)
READ = re.compile(rf"""\bstates\.{_ID}\b|\(\s*['"]{_ID}['"]\s*[,)]""", re.ASCII)


def mentions(tree: Any) -> Iterator[str]:
    """Yield the entity ids in YAML, as values, as keys and inside templates."""
    for path, leaf in leaves(tree):
        if not isinstance(leaf, str) or "." not in leaf:
            continue
        found = [dotted or called for dotted, called in READ.findall(leaf)]
        if not path or path[-1] not in NOT_ENTITIES:
            found += LISTED.findall(leaf) + QUOTED.findall(leaf)
        for entity_id in map(str.lower, found):
            domain, _, name = entity_id.partition(".")
            if domain in DOMAINS and name not in COMMON_ACTIONS:
                yield entity_id
