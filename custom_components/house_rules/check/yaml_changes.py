"""Applies edits to a copy of some YAML, and writes them out for the user."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from ..analysis.node_edits import NodeEdit
from ..analysis.report.findings import Fix
from ..analysis.report.wording import listed, sentence
from ..model.configuration import Routine, Yaml
from ..model.credentials import without_short_credentials
from ..model.errors import locate
from ..model.yaml_nodes import descendants, marked
from ..model.yaml_values import is_template


class _Dumper(yaml.SafeDumper):
    """A writer of YAML in which templates look as people type them."""

    def represent_scalar(
        self, tag: str, value: Any, style: str | None = None
    ) -> yaml.ScalarNode:
        if is_template(value):
            style = "|" if "\n" in value else "'" if '"' in value else '"'
        return super().represent_scalar(tag, value, style)


def is_in_blueprint(node: object) -> bool:
    """Return whether some YAML is a blueprint's, and not the user's."""
    return (place := locate(node)) is not None and "blueprints/" in place.file


def edited(config: Yaml, edits: Sequence[NodeEdit]) -> Yaml | None:
    """Return YAML with some edits made, or None if their nodes are not its own."""
    own = {id(node) for node in descendants(config) if not is_in_blueprint(node)}
    if not all(id(edit.old) in own for edit in edits):
        return None
    result: Yaml = _copies(config, {id(edit.old): edit.new for edit in edits})[0]
    return result


def written_fix(made: Sequence[tuple[Routine, NodeEdit]], folder: str) -> Fix:
    """Return some edits as the user would make them."""

    def heading(routine: Routine, edit: NodeEdit) -> str:
        place = locate(edit.old, routine.location)
        where = place.relative_to(folder) if place else routine.key
        return f"# {routine.name}, {where}\n" if made[1:] else ""

    names: dict[str, list[str]] = {}
    for routine, edit in made:
        names.setdefault(edit.advice, []).append(routine.title)
    places = [listed(who) for who in names.values()]
    advice = (
        sentence(f"also {do}" if place == last else f"in {place}, {do}")
        for do, place, last in zip(names, places, ["", *places], strict=False)
    )
    routine, edit = made[0]
    return Fix(
        automation=routine.key,
        description=" ".join(advice),
        yaml="\n".join(heading(r, e) + _pasted(e) for r, e in made if any(e.new)),
        location=locate(edit.old, routine.location),
    )


def _copies(node: Any, replacements: Mapping[int, Sequence[Any]]) -> list[Any]:
    """Return what takes a node's place. What is not touched is not copied."""
    if id(node) in replacements:
        rest = {key: new for key, new in replacements.items() if key != id(node)}
        return [copy for new in replacements[id(node)] for copy in _copies(new, rest)]
    changed: Any
    if isinstance(node, Mapping):
        changed = {
            key: copies if copies[1:] else copies[0]
            for key, value in node.items()
            if (copies := _copies(value, replacements))
        }
        before, after = [*node.values()], [*changed.values()]
    elif isinstance(node, list):
        changed = [copy for item in node for copy in _copies(item, replacements)]
        before, after = node, changed
    else:
        return [node]
    if len(before) == len(after) and all(map(operator.is_, before, after, strict=True)):
        return [node]
    return [marked(changed, locate(node))]


def _pasted(edit: NodeEdit) -> str:
    if not any(edit.new):  # All of it is deleted, or all of its keys.
        return ""
    whole = edit.new if edit.new[1:] else edit.new[0]
    return as_text(edit.shown or whole)


def as_text(node: object) -> str:
    """Return some YAML as the user would paste it."""
    shown = without_short_credentials(_plain(node))
    return yaml.dump(
        shown, None, _Dumper, sort_keys=False, allow_unicode=True, width=200
    )


def _plain(node: Any) -> Any:
    """Return YAML without the classes that remember where it was written."""
    if isinstance(node, Mapping):
        return {_plain(key): _plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [*map(_plain, node)]
    return node if type(node) in (bool, int, float, type(None)) else "".join(str(node))
