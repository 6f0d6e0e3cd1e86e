"""Finds the names of things that do not exist, where the home can tell.

`references` lists the names that a routine spells out.
"""

import re
from collections.abc import Iterator
from typing import Any

from ....analysis.node_edits import NodeEdit, setting
from ...yaml_changes import is_in_blueprint
from ..home import Home
from ..known_names import Absence
from ..outline import Outline
from ..slip import Slip
from .references import Reference, created, references


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield a slip for each use of a name that is absent."""
    for each in references(outline):
        # A blueprint may name what is optional, and test whether it is there.
        if is_in_blueprint(each.text) or not (
            absence := home.absence((each.sort, each.name))
        ):
            continue
        ids = (each.name, each.name.partition(".")[0])
        if each.sort != "entity" or not any(home.gathered(created, i) for i in ids):
            is_entity = each.sort == "action" and each.name in home.inventory.entities
            yield (
                _as_action(each)
                if is_entity and not each.name.startswith("script.")
                else _slip(each, absence)
            )


def _as_action(reference: Reference) -> Slip:
    """Return the slip for an entity that is called as if it were an action."""
    name, step = reference.name, reference.holder
    call = {reference.key: f"{name.partition('.')[0]}.turn_on"}
    targeted = call | {"target": {"entity_id": name}}
    return Slip(
        kind="missing_reference",
        signature=name,
        problem=f"{name} is called as an action, but it is an entity",
        at=(reference.text, step),
        advice="Call an action, with that entity as its `target`.",
        edits=tuple(
            setting(step, new, "write it like this") for new in (call, targeted)
        ),
    )


def _slip(reference: Reference, absence: Absence) -> Slip:
    sort, name, meant = reference.sort, reference.name, absence.meant
    is_script = name.startswith("script.")
    what = f"the {sort} {name}" if sort != "entity" and not is_script else name
    if "." not in name and sort in ("entity", "device"):
        what = f"the {sort} with the id {name}"
    fate = "does not exist" if absence.is_sure else "is not defined in this folder"
    advice = "Name what has taken its place, or delete what uses it."
    if absence.is_disabled:
        fate, advice = "is disabled", "Enable it, or delete what uses it."
    elif not absence.is_sure:
        advice = "Check that it exists in the running home."
    hint = f" (there is {meant})" if meant else ""
    return Slip(
        kind="missing_reference",
        signature=name,
        problem=f"{what} {fate}{hint}",
        at=(reference.text, reference.holder.get(reference.key), reference.holder),
        advice=advice,
        edits=(_renamed(reference, meant),) if meant else (),
        on_request=not absence.is_sure,
        cause=name,
    )


def _renamed(reference: Reference, meant: str) -> NodeEdit:
    pattern = re.compile(rf"(?<![\w]){re.escape(reference.name)}(?!\w)", re.IGNORECASE)

    def swapped(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: swapped(item) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(swapped, value)]
        is_named = isinstance(value, str) and pattern.search(value)
        return pattern.sub(lambda _: meant, value) if is_named else value

    holder, key = reference.holder, reference.key
    advice = f"change {reference.name} to {meant}, if that is what you mean"
    return setting(holder, {key: swapped(holder[key])}, advice)
