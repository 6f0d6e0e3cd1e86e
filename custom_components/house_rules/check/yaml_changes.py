"""Applies edits to a copy of some YAML, and writes them out for the user."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..analysis.node_edits import NodeEdit
from ..analysis.report.findings import Fix
from ..analysis.report.revisions import Revision, Versions
from ..analysis.report.wording import listed, sentence
from ..model.configuration import Routine, Yaml
from ..model.errors import locate
from ..model.yaml_nodes import descendants, marked, plain
from .changed_part import ChangedPart, changed_part
from .yaml_text import as_text


class Revised(NamedTuple):
    """A routine, some edits of it, and the YAML that results, unless it is deleted."""

    routine: Routine
    edits: Sequence[NodeEdit]
    config: Yaml | None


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


def written_fix(revised: Sequence[Revised], folder: str) -> Fix:
    """Return some edits as the user would make them."""
    made = [(each.routine, edit) for each in revised for edit in each.edits]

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
        revisions=tuple(_revision(each.routine, each.config) for each in revised),
    )


def written_addition(new: Routine) -> Fix:
    """Return the fix that adds an automation."""
    config = plain(new.config)
    revision = Revision(
        description="Create an automation, and replace its YAML with this.",
        replaced="",
        # The editor chooses an id of its own.
        yaml=as_text({key: value for key, value in config.items() if key != "id"}),
        versions=Versions(key=new.key, domain=new.domain, before=None, after=config),
    )
    return Fix(
        automation=new.key,
        description="Add this automation.",
        yaml=as_text([config]),
        revisions=(revision,),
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


def _revision(routine: Routine, config: Yaml | None) -> Revision:
    old: Any = routine.config
    new: Any = config
    if is_input := any(map(is_in_blueprint, descendants(old))):
        old, new = _changed_node(old, new)
    before, after = plain(old), plain(new)
    if is_input:
        instruction = "In the inputs of its blueprint, make this change"
        part = ChangedPart(instruction, before, after)
    elif after is None:
        part = ChangedPart(f"Delete the {routine.domain}", before, None)
    else:
        part = changed_part(before, after, routine.domain.replace("_", " "))
    return Revision(
        description=f"{part.instruction}.",
        replaced="" if part.old is None else as_text(part.old),
        yaml="" if part.new is None else as_text(part.new),
        versions=Versions(
            key=routine.key,
            domain=routine.domain,
            before=before,
            after=after,
            is_input=is_input,
        ),
    )


def _changed_node(old: Any, new: Any) -> tuple[Any, Any]:
    """Return the smallest mapping or list that differs between two trees."""
    pairs = []
    if isinstance(old, dict) and isinstance(new, dict) and [*old] == [*new]:
        pairs = [*zip(old.values(), new.values(), strict=True)]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [*zip(old, new, strict=True)]
    match [(was, now) for was, now in pairs if was is not now]:
        case [(dict() | list() as was, dict() | list() as now)]:
            return _changed_node(was, now)
    return old, new
