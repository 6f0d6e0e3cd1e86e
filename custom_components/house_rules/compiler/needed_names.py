"""Finds the variables on which the effects of an automation or script may depend.

Most variables only word a message. Leaving those out saves much of the compiling.
"""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

from ..model.yaml_nodes import as_mapping, descendants
from ..model.yaml_values import is_template
from . import automation_syntax as syntax

type Needs = Callable[[str], Container[str] | None]
"""Gives the names that the script of an action needs; None for any other action."""

_NAME = re.compile(r"[^\W\d]\w*")


def needed_names(
    tree: Any, variables: Any, needs: Needs = lambda _: None
) -> frozenset[str]:
    """Return the names that some conditions and steps read, directly or not.

    `variables` are those that are set before them. It errs towards too many names.
    """
    definitions = [*as_mapping(variables).items()]
    #: What is read whole.
    passed: list[Any] = []

    def is_read(node: Any) -> bool:
        if not isinstance(node, Mapping):
            return True
        if action := syntax.action_of(node):
            wanted, data = needs(str(action)), node.get("data")
            if wanted is not None and isinstance(data, Mapping):
                passed.extend(value for key, value in data.items() if key in wanted)
                passed.extend(value for key, value in node.items() if key != "data")
            elif syntax.matters(node):
                passed.append(node)
            return False
        if "variables" in node and syntax.kind_of(node) == "variables":
            definitions.extend(as_mapping(node["variables"]).items())
            return False
        if "event" in node or "wait_for_trigger" in node:
            passed.append(node)  # Its data may look like a step.
            return False
        return True

    found = {*_names(descendants(tree, is_read))}
    found.update(_names(descendants(passed)))
    while used := [raw for name, raw in definitions if name in found]:
        definitions = [each for each in definitions if each[0] not in found]
        found.update(_names(descendants(used)))
    return frozenset(found)


def _names(nodes: Iterator[Any]) -> Iterator[str]:
    for node in nodes:
        if is_template(node):
            yield from _NAME.findall(node)
        elif isinstance(node, str):
            yield str(node)  # As in `condition: trigger` and `response_variable`.
