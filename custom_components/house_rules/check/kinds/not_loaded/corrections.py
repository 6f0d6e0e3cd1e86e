"""Guesses what was meant where a schema refuses some YAML."""

from collections.abc import Iterator, Mapping
from typing import Any

from ....analysis.node_edits import NodeEdit, renaming, setting
from ....analysis.report.wording import clock_time
from ....model.yaml_values import DAY, is_template
from ..complaints import Complaint
from ..outline import Part

#: By role, the keys that are borrowed from another role, and their counterparts.
_COUNTERPARTS: dict[str, dict[str, str]] = {
    "trigger": {"condition": "trigger", "state": "to", "entity": "entity_id"},
    "condition": {
        **dict.fromkeys(("platform", "trigger"), "condition"),
        **dict.fromkeys(("to", "value"), "state"),
        **dict.fromkeys(("template", "value"), "value_template"),
        "entity": "entity_id",
    },
    "routine": {"sequence": "actions", "actions": "sequence", "action": "sequence"},
    "step": {"actions": "sequence", "action": "sequence", "condition": "conditions"},
}
_TIMES = ("at", "after", "before")


def corrections(part: Part, complaint: Complaint) -> Iterator[NodeEdit]:
    """Yield the edits that may answer a complaint, the likeliest first."""
    holder, key = complaint.holder, complaint.key
    if not isinstance(holder, Mapping):
        return
    counterparts = _COUNTERPARTS.get(part.role, {})
    if complaint.is_absent:
        wrong = (old for old in holder if counterparts.get(old) == key)
        yield from (renaming(holder, old, key) for old in wrong)
    elif complaint.is_extra:
        names = [*complaint.meant[:1], counterparts.get(key), "state"]
        for name in names if key == "value" else names[:-1]:
            if name and name not in holder:
                yield renaming(holder, key, name)
        yield from _moved(part, complaint)
    elif key == part.role and is_template(complaint.value):
        written = {key: "template", "value_template": complaint.value}
        yield setting(holder, written, f"write the {key} like this")
    elif key is not None:
        for value in (*complaint.meant[:1], *_as_text(key, complaint.value)):
            yield setting(holder, {key: value}, f"write `{key}` like this")
    elif (part.role, part.kind) == ("condition", "state") and "for" in holder:
        advice = "delete `for` if you can do without it, which leaves this"
        yield setting(holder, {}, advice, without=["for"])
    if key is not None and not complaint.is_absent and complaint.value is None:
        yield setting(holder, {}, f"delete the empty `{key}`", without=[key])


def _moved(part: Part, complaint: Complaint) -> Iterator[NodeEdit]:
    """Yield the edit that puts an action's stray key under `target` or `data`."""
    step, key = part.node, complaint.key
    if part.kind == "call_service" and complaint.holder is step and key != "condition":
        place = "target" if str(key).endswith("_id") else "data"
        if isinstance(present := step.get(place) or {}, Mapping):
            moved = {place: {**present, key: complaint.value}}
            yield setting(step, moved, f"move `{key}` under `{place}`", without=[key])


def _as_text(key: str, value: Any) -> Iterator[Any]:
    """Yield the text that YAML has read as something else, for want of quotes."""
    match value:
        case bool():
            yield "on" if value else "off"
        case int() if key in _TIMES and 0 < value < DAY:
            # YAML reads 7:30 and 7:30:00 as numbers to the base of 60.
            yield f"{clock_time(value if value >= 24 * 60 else value * 60)}:00"[:8]
        case int() | float():
            yield str(value)
        case list() if any(isinstance(item, bool | int | float) for item in value):
            yield [next(_as_text(key, item), item) for item in value]
