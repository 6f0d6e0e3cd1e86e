"""Finds the scripts that set nothing and take no time, such as those that notify.

A call of one is as good as its inert actions, so its branches need not be followed.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ...model.configuration import Yaml
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list, is_enabled, is_template
from .. import automation_syntax as syntax

_BLOCKS = ("choose", "if", "parallel", "sequence", "repeat")
_HARMLESS = ("condition", "variables", "set_conversation_response")


def inert_actions(
    scripts: Mapping[str, Yaml], entity_id: str
) -> tuple[str, ...] | None:
    """Return the actions that a script may call, or None unless that is all it does."""
    found: dict[str, None] = {}
    reached = [entity_id]
    for script in reached:  # It grows as calls are found.
        if script not in scripts:
            return None
        for step in _steps(scripts[script].get("sequence")):
            kind, action = syntax.kind_of(step), str(syntax.action_of(step))
            if kind == "call_service" and action.startswith("script."):
                reached += [action] * (action not in reached)
            elif kind == "call_service" and not syntax.matters(step):
                found[action] = None
            elif not _is_quiet(kind, step):
                return None
    return tuple(found)


def _is_quiet(kind: str | None, step: Yaml) -> bool:
    if is_template(step.get("enabled")):
        return False
    if kind == "repeat":
        return not as_mapping(step["repeat"]).keys() & {"while", "until"}
    if kind == "stop":
        return "response_variable" not in step
    return kind in (*_BLOCKS, *_HARMLESS)


def _steps(sequence: Any) -> Iterator[Yaml]:
    """Yield the enabled steps of a sequence, at any depth."""
    for raw in filter(is_enabled, as_list(sequence)):
        if isinstance(raw, list):
            yield from _steps(raw)
            continue
        yield (step := as_mapping(raw))
        holders = [step, step.get("repeat"), *as_list(step.get("choose"))]
        for holder in map(as_mapping, holders):
            for key in ("sequence", "then", "else", "default", "parallel"):
                yield from _steps(holder.get(key))
