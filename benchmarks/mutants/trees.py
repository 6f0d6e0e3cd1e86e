"""Reads an automation's YAML, in the old syntax or the new, without the compiler."""

import json
import re
from collections.abc import Iterator
from typing import Any

from custom_components.house_rules.model.yaml_values import as_list

type Tree = dict[str, Any]


def plain(tree: Any) -> Any:
    """Return a copy made of built-in types, in which no part appears twice."""
    return json.loads(json.dumps(tree, default=str))


def part(automation: Tree, name: str) -> list[Any]:
    """Return an automation's `trigger`, `condition` or `action` list."""
    return as_list(automation.get(name + "s", automation.get(name)))


def mappings(tree: Any) -> Iterator[Tree]:
    """Yield every mapping in a tree, outermost first."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from mappings(child)


def platform(trigger: Tree) -> Any:
    """Return what kind a trigger is."""
    return trigger.get("trigger", trigger.get("platform"))


def action(step: Tree) -> str | None:
    """Return the action that a step performs, unless a template decides that."""
    name = step.get("action", step.get("service"))
    return name if isinstance(name, str) and re.fullmatch(r"\w+\.\w+", name) else None


def entity_ids(node: Tree) -> list[str]:
    """Return the entities that a trigger, a condition or a call's data lists."""
    listed = ",".join(map(str, as_list(node.get("entity_id"))))
    ids = (entity_id.strip().lower() for entity_id in listed.split(","))
    return [entity_id for entity_id in ids if re.fullmatch(r"\w+\.\w+", entity_id)]


def seconds(written: Any) -> float | None:
    """Return a duration, or a time of day, unless it is an entity or a template."""
    try:
        if isinstance(written, dict):
            units = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
            return sum(float(written.get(unit, 0)) * units[unit] for unit in units)
        if ":" not in (text := str(written)):
            return float(text)
        sign = -1 if text.startswith("-") else 1
        numbers = map(float, text.lstrip("+-").split(":"))
        return sign * sum(n * s for n, s in zip(numbers, (3600, 60, 1), strict=False))
    except ValueError:
        return None
