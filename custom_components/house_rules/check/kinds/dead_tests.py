"""Finds state triggers and conditions that wait for a value which never comes."""

from collections.abc import Iterator
from typing import Any

from homeassistant.helpers.config_validation import INPUT_ENTITY_ID

from ...analysis.node_edits import NodeEdit, setting
from ...analysis.report.wording import listed
from ...compiler.jinja.static_types import Type
from ...logic.functions import boolean, number
from ...model.configuration import Yaml
from ...model.domain_states import STATES
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import as_list, is_template, split_ids
from .home import Home
from .never_ends.impossible_states import blocks_a_wait
from .outline import Outline, Part
from .slip import Slip
from .wrong_states import WrongState, wrong_state

_KEYS = ("state", "to", "from", "not_to", "not_from")
#: By domain, the attribute that a limit is probably meant for.
_LEVELS = {
    **dict.fromkeys(("cover", "valve"), "current_position"),
    "climate": "current_temperature",
    "fan": "percentage",
    "light": "brightness",
    "sun": "elevation",
}
_TYPES = {bool: Type.TEST, int: Type.NUMBER, float: Type.NUMBER}


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield the states that an entity never has, and attributes of another type."""
    for part in (*outline.triggers, *outline.conditions):
        is_test = part.kind in ("state", "numeric_state")
        if not (is_test and (ids := split_ids(part.node.get("entity_id")))):
            continue
        if part.kind == "numeric_state":
            yield from _of_number(part, ids, home)
            continue
        for key in filter(part.node.__contains__, _KEYS):
            if "attribute" in part.node:
                yield from _of_attribute(part, key, ids, home)
            else:
                slips = _of_state(part, key, ids, home)
                yield from (s for s in slips if not blocks_a_wait(part, outline, home))


def _of_state(part: Part, key: str, ids: list[str], home: Home) -> Iterator[Slip]:
    """Yield the wrong states. One that stands beside the right one does no harm."""
    values = as_list(part.node[key])
    for value in filter(_is_plain_text, values):
        first, *others = (wrong_state(entity, value, home.inventory) for entity in ids)
        if not (first and all(others)) or first.meant in values:
            continue
        yield Slip(
            kind="dead_rule",
            signature=f"{ids[0]} {value}",
            problem=f"a {part.role} tests for an impossible state: {first.problem}",
            at=(part.node,),
            advice=f"Write a state that it can have, or delete that {part.role}.",
            edits=tuple(_corrections(part, key, value, first)),
            entities=tuple(ids),
            cause=(*ids, value),
            on_request=not first.meant and _is_spare(part, key),
        )


def _corrections(
    part: Part, key: str, value: str, wrong: WrongState
) -> Iterator[NodeEdit]:
    written = part.node[key]
    if meant := [wrong.meant] if wrong.meant else wrong.sorts:
        right = [
            s for each in as_list(written) for s in (meant if each is value else [each])
        ]
        new = right if isinstance(written, list) or right[1:] else right[0]
        yield setting(part.node, {key: new}, f"change {value} to {listed(meant)}")
    elif wrong.attribute:
        added = {"attribute": wrong.attribute}
        yield setting(part.node, added, f"add this to the {part.role}")


def _is_spare(part: Part, key: str) -> bool:
    """Return whether a state is only one of several that will do."""
    if len(as_list(part.node[key])) > 1 or key.startswith("not_"):
        return True
    is_either = part.role == "trigger" or (
        part.parent and part.parent.kind in ("or", "not")
    )
    return bool(is_either) and any(
        other is not part
        and as_mapping(other.node).get("entity_id") == part.node["entity_id"]
        for other in part.siblings
    )


def _of_number(part: Part, ids: list[str], home: Home) -> Iterator[Slip]:
    """Yield a limit for a state that is a word, such as a cover's."""
    domains = {entity.partition(".")[0] for entity in ids}
    if (
        part.node.keys() & {"attribute", "value_template"}
        or not domains <= STATES.keys()
    ):
        return
    level = _LEVELS.get(domains.pop()) if len(domains) == 1 else None
    who = listed(map(home.inventory.name, ids))
    edit = setting(part.node, {"attribute": level}, f"add this to the {part.role}")
    yield Slip(
        kind="dead_rule",
        signature=f"{ids[0]} as a number",
        problem=f"a {part.role} can never match: the state of {who} is a word, "
        "and is never above or below a number",
        at=(part.node,),
        advice="Name the `attribute` that has the number.",
        edits=(edit,) if level else (),
        entities=tuple(ids),
    )


def _of_attribute(part: Part, key: str, ids: list[str], home: Home) -> Iterator[Slip]:
    name, values = str(part.node["attribute"]), as_list(part.node[key])
    actual, *others = {home.attribute_type((entity, name)) for entity in ids}
    given = {Type.TEXT if _is_plain_text(v) else _TYPES.get(type(v)) for v in values}
    if others or not actual or len(given) != 1 or given & {actual, None}:
        return
    if {actual, *given} == {Type.NUMBER, Type.TEST} or key.startswith("not_"):
        return
    who = listed(map(home.inventory.name, ids))
    yield Slip(
        kind="dead_rule",
        signature=f"{ids[0]} {name}",
        problem=f"a {part.role} can never match: the attribute `{name}` of {who} is "
        f"{actual}, which never equals {given.pop()}",
        at=(part.node,),
        advice=f"Compare it with {actual}, or use a template.",
        edits=_retyped(part.node, key, actual),
        entities=tuple(ids),
    )


def _retyped(node: Yaml, key: str, wanted: Type) -> tuple[NodeEdit, ...]:
    value = node[key]
    if node["attribute"] == "persons" and type(value) is int:
        advice = "test the zone's state, which counts the people in it"
        new = {
            k: str(v) if k in _KEYS else v for k, v in node.items() if k != "attribute"
        }
        return (NodeEdit(node, (new,), advice, [new]),)
    amount = number(value)
    right = {
        Type.TEXT: None if isinstance(value, bool | list) else str(value),
        Type.NUMBER: int(amount) if amount is not None and amount % 1 == 0 else amount,
        Type.TEST: boolean(value),
    }.get(wanted)
    return (
        () if right is None else (setting(node, {key: right}, f"write it as {wanted}"),)
    )


def _is_plain_text(value: Any) -> bool:
    is_text = isinstance(value, str) and not is_template(value)
    return is_text and not INPUT_ENTITY_ID.match(value)
