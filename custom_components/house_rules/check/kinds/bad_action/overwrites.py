"""Finds a value that is set, and at once replaced by the next step or by a script."""

import re
from collections.abc import Iterator, Sequence

from ....analysis.node_edits import NodeEdit, deleting, setting
from ....model.yaml_nodes import as_mapping, descendants
from ....model.yaml_values import is_template
from ..action_calls import Call, calls_in, entity_ids
from ..home import Home
from ..outline import Outline
from ..slip import Slip

#: The actions that set one value, and its key. Text and switches are left out, which
#: people clear or pulse on purpose.
_SETTERS = {
    "number.set_value": "value",
    "input_number.set_value": "value",
    "counter.set_value": "value",
    "input_select.select_option": "option",
    "climate.set_temperature": "temperature",
}
_ONE_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*(?:\|[^{}]*)?\}\}")


def overwrites(calls: Sequence[Call], home: Home) -> Iterator[Slip]:
    """Yield the calls whose value does not last until the step after next."""
    by_step = {call.step: call for call in calls}
    for call in calls:
        if call.data.get(_SETTERS.get(call.action, "")) is None or not call.entities:
            continue
        steps = [] if call.step.slot == "parallel" else call.step.siblings
        following = steps[steps.index(call.step) + 1 :] if steps else []
        if following and (after := by_step.get(following[0])):
            for second, script in _begun_by(after, home):
                if _replaces(second, call) and not any(
                    home.gathered(_watched, entity) for entity in call.entities
                ):
                    yield _slip(call, after, second, script)


def _begun_by(call: Call, home: Home) -> Iterator[tuple[Call, str | None]]:
    """Yield a call, or the calls with which its script begins, with that's title."""
    if call.domain != "script":
        yield call, None
    elif script := home.routines.get(call.action):
        outline = home.outline(script)
        by_step = {each.step: each for each in calls_in(outline)}
        for step in outline.root.under("sequence"):
            if not (inner := by_step.get(step)) or inner.action not in _SETTERS:
                return
            if _mentions([outline.config.get("variables")], inner):
                return
            yield inner, script.title


def _replaces(second: Call, first: Call) -> bool:
    key = _SETTERS[first.action]
    return (
        second.action == first.action
        and first.data.keys() == {"entity_id", key} == second.data.keys()
        and not any("enabled" in call.step.node for call in (first, second))
        and not any(map(is_template, descendants(first.data["entity_id"])))
        and {*first.entities} <= {*second.entities}
        and second.data[key] != first.data[key]
        and not _mentions(second.data[key], first)
    )


def _mentions(tree: object, call: Call) -> bool:
    """Return whether some template may read an entity that a call sets."""
    templates = filter(is_template, descendants(tree))
    return any(entity in text for text in templates for entity in call.entities)


def _watched(outline: Outline) -> Iterator[tuple[str, bool]]:
    """Yield the entities whose every change a trigger sees, however brief."""
    for trigger in outline.triggers:
        yield from (
            (e.lower(), True) for e in entity_ids(trigger.node.get("entity_id"))
        )


def _slip(first: Call, after: Call, second: Call, script: str | None) -> Slip:
    entity, key = first.entities[0], _SETTERS[first.action]
    written = second.data[key]
    variable = _ONE_VARIABLE.fullmatch(str(written).strip()) if script else None
    edits: tuple[NodeEdit, ...] = (deleting(first.step.node, "delete the first step"),)
    if variable and variable[1] not in after.data:
        data = {**as_mapping(after.step.node.get("data")), variable[1]: first.data[key]}
        edits += (setting(after.step.node, {"data": data}, "pass the value like this"),)
    is_passed = (
        script and is_template(written) and first.data[key] in after.data.values()
    )
    return Slip(
        kind="bad_action",
        signature=f"replaced {entity}",
        problem=f"{script or 'the next step'} at once replaces what {entity} is set to",
        at=(first.step.node,),
        advice="Decide which value is meant, or correct the entity of one step.",
        edits=(edits,) if script else (),
        entities=(entity,),
        # Some devices take a value only if it differs from the one before.
        on_request=bool(is_passed) or (not script and not entity.startswith("input_")),
    )
