"""Finds the options that are written and have no effect."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from ....analysis.node_edits import renaming, setting
from ....compiler import automation_syntax as syntax
from ....model.errors import ConfigError
from ....model.repeated_keys import RepeatedKey
from ....model.yaml_nodes import as_mapping
from ....model.yaml_values import parse_duration
from ...yaml_changes import is_in_blueprint
from ..outline import Outline
from ..slip import Slip

#: The keys whose loss changes nothing that a run does.
_LABELS = ("alias", "description", "id", "icon", "metadata", "name", "note")


def idle_offsets(outline: Outline) -> Iterator[Slip]:
    """Yield the offsets of sun conditions that lack the side that they belong to."""
    for condition in outline.conditions:
        if condition.kind != "sun" or is_in_blueprint(condition.node):
            continue
        node = as_mapping(condition.node.get("options")) or condition.node
        for side, other in (("before", "after"), ("after", "before")):
            key, counterpart = f"{side}_offset", f"{other}_offset"
            if side in node or not _is_some_time(node.get(key)):
                continue
            is_spare = counterpart in node
            deleted = setting(node, {}, f"delete `{key}`, which leaves this", [key])
            yield Slip(
                kind="bad_action",
                signature=f"idle {key}",
                problem=f"a sun condition has no `{side}`, so its `{key}` does nothing",
                at=(node[key], node),
                advice=f"Add `{side}`, or make it `{counterpart}`.",
                edits=(deleted if is_spare else renaming(node, key, counterpart),),
                on_request=is_spare,
            )


def _is_some_time(written: object) -> bool:
    with suppress(ConfigError):
        return written is not None and parse_duration(written) != 0
    return False


def repeated_keys(outline: Outline) -> Iterator[Slip]:
    """Yield the keys that are written twice in one mapping."""
    for node in syntax.nodes(outline.config):
        for key in node if isinstance(node, Mapping) else ():
            if isinstance(key, RepeatedKey) and key not in _LABELS:
                yield Slip(
                    kind="bad_action",
                    signature=f"twice {key}",
                    problem=f"`{key}` is written twice, and YAML drops the first",
                    at=(key,),
                    advice="Join the two, begin a new item with `-`, or delete one.",
                )
