"""Finds the data that an action, or the entity that it acts on, refuses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import probatio
from homeassistant.core import SupportsResponse

from ....analysis.node_edits import NodeEdit, renaming, setting
from ....analysis.report.wording import listed, spelt
from ....logic.functions import number
from ....model.yaml_nodes import descendants
from ....model.yaml_values import TARGET_KEYS, is_template
from ..action_calls import Call
from ..action_catalogue import action_called
from ..complaints import Complaint, complaints
from ..core_stand_in import stand_in
from ..home import Home
from ..slip import Slip

_FAILS = "so the step fails"
_SUCCESSORS = {
    "kelvin": "color_temp_kelvin",
    "white_value": "white",
    "payload_template": "payload",
    "topic_template": "topic",
}
#: For each action, its key and the capability that lists what that may be.
_CHOICES = {
    "input_select.select_option": ("option", "options"),
    "select.select_option": ("option", "options"),
    "climate.set_hvac_mode": ("hvac_mode", "hvac_modes"),
    "climate.set_preset_mode": ("preset_mode", "preset_modes"),
    "climate.set_fan_mode": ("fan_mode", "fan_modes"),
    "climate.set_swing_mode": ("swing_mode", "swing_modes"),
    "humidifier.set_mode": ("mode", "available_modes"),
    "water_heater.set_operation_mode": ("operation_mode", "operation_list"),
}
#: For each action, its key and the capabilities that limit that.
_RANGES = {
    "input_number.set_value": ("value", "min", "max"),
    "number.set_value": ("value", "min", "max"),
    "counter.set_value": ("value", "minimum", "maximum"),
}


def refused_fields(call: Call) -> Iterator[Slip]:
    """Yield what the schema of a call's action says against its data."""
    if not (action := action_called(call.action)):
        return
    yield from _of_response(call, action.response)
    if action.schema is None or any(map(is_template, call.holders)):
        return
    # The target is judged elsewhere.
    data = {k: v for k, v in call.data.items() if k not in TARGET_KEYS}
    if action.needs_target or call.holders.keys() - data.keys():
        data["entity_id"] = "all"
    with stand_in(read_only=True):  # A schema's templates need it.
        said = [*complaints(action.schema, data)]
    refused = [
        (complaint, key)
        for complaint in said
        for step in (getattr(complaint.error, "path", None) or [None])[:1]
        if _is_sure(call, complaint, key := getattr(step, "schema", step))
    ]
    if refused:
        yield _refusal(call, refused)


def _is_sure(call: Call, complaint: Complaint, key: Any) -> bool:
    """Return whether a complaint about a key holds, whatever templates give."""
    if key is None:
        return not call.is_computed and not _is_computed(call.data)
    if key not in call.holders:
        return not call.is_computed and key != "entity_id"
    if complaint.is_extra and complaint.key == key:
        return True
    return key != "entity_id" and not _is_computed(call.data[key])


def _refusal(call: Call, refused: Sequence[tuple[Complaint, Any]]) -> Slip:
    complaint, key = refused[0]
    extra = listed((f"`{each.key}`" for each, _ in refused if each.is_extra), "or")
    clauses = [f"it takes no {extra}"] if extra else []
    clauses += (each.words("it") for each, _ in refused if not each.is_extra)
    problem = listed(clauses)
    return Slip(
        kind="bad_action",
        signature=f"{call.domain if complaint.is_extra else call.action} {key}",
        problem=f"{call.action} fails: {problem}",
        at=(*(k for k in call.holders.get(key, ()) if k == key), call.step.node),
        advice="Correct its data. Developer tools > Actions shows what it takes.",
        edits=tuple(_all_corrected(call, refused)),
        cause=(call.domain, key) if complaint.is_extra else None,
    )


def _all_corrected(
    call: Call, refused: Sequence[tuple[Complaint, Any]]
) -> Iterator[NodeEdit]:
    """Yield one edit with the likeliest correction of each key that is written."""
    wrong = [c for c, key in refused if c.key == key and key in call.holders]
    lacking = [c.key for c, _ in refused if c.is_absent]
    if not wrong:
        return
    written = now = call.holders[wrong[0].key]
    advice = []
    shown: dict[str, Any] = {}
    for complaint in (each for each in wrong if each.key in written):
        if edit := next(_corrections(call, complaint, now, lacking), None):
            now, shown = edit.new[0], shown | edit.shown
            advice.append(edit.advice)
    if advice:
        shown = {key: value for key, value in shown.items() if key in now}
        yield NodeEdit(written, (now,), listed(advice), shown)


def _corrections(
    call: Call, complaint: Complaint, holder: Mapping[str, Any], lacking: Sequence[str]
) -> Iterator[NodeEdit]:
    key, value = complaint.key, complaint.value
    amount = number(value)
    if complaint.is_extra:
        if key == "color_temp" and amount:
            kelvin = {"color_temp_kelvin": round(1_000_000 / amount)}
            yield setting(holder, kelvin, "replace `color_temp` with this", [key])
        has_inner = call.domain == "notify" and call.name != "send_message"
        # Any key may be meant for the inner `data`: `ttl` is no misspelling of `title`.
        alike = get_close_matches(str(key), complaint.meant, 1, 0.8 if has_inner else 0)
        names = [_SUCCESSORS.get(key), *alike, *lacking]
        names = ["entity_id"] if key in call.strays else names
        for name in () if key == "color_temp" else filter(None, names):
            if isinstance(value, bool) and name in lacking:
                text = {name: "on" if value else "off"}
                yield setting(holder, text, f"replace `{key}` with this", [key])
            elif name not in holder:
                yield renaming(holder, key, name)
        if has_inner and key not in TARGET_KEYS:
            if isinstance(inner := holder.get("data", {}), Mapping):
                moved = {"data": {**inner, key: value}}
                yield setting(
                    holder, moved, f"move `{key}` into the inner `data`", [key]
                )
        elif call.name == "turn_off" or key not in ("color_temp", *TARGET_KEYS):
            yield setting(holder, {}, f"delete `{key}` if you can do without it", [key])
        return
    values: list[object] = [*complaint.meant[:1]]
    if isinstance(value, bool):
        values = ["on" if value else "off"]
    elif isinstance(value, str) and re.fullmatch(r"\d+(, ?\d+)+", value):
        values = [[*map(int, value.split(","))]]
    elif isinstance(complaint.error, probatio.RangeInvalid) and amount:
        if key == "brightness_pct" and amount <= 255:
            yield renaming(holder, key, "brightness")
        values = [amount / 100] if key == "volume_level" else []
    yield from (setting(holder, {key: v}, f"write `{key}` like this") for v in values)


def _of_response(call: Call, response: SupportsResponse | None) -> Iterator[Slip]:
    node, key = call.step.node, "response_variable"
    if response is SupportsResponse.ONLY and key not in node:
        problem = f"{call.action} has no `{key}` for its answer"
        edit = setting(node, {key: "response"}, "add this to the step")
    elif response is SupportsResponse.NONE and key in node:
        problem = f"{call.action} gives no answer for its `{key}`"
        edit = setting(node, {}, f"delete `{key}`, which leaves this", [key])
    else:
        return
    yield Slip(
        kind="bad_action",
        signature=f"{call.action} {key}",
        problem=f"{problem}, {_FAILS}",
        at=(node,),
        advice=f"Add or delete `{key}`.",
        edits=(edit,),
    )


def values_not_offered(call: Call, home: Home) -> Iterator[Slip]:
    """Yield the options that an entity does not have, and values outside its range."""
    key, *limits = _CHOICES.get(call.action) or _RANGES.get(call.action) or [""]
    if (value := call.data.get(key)) is None or _is_computed(value):
        return
    for entity_id in call.entities:
        entity = home.inventory.entities.get(entity_id)
        if not entity or entity.domain != call.domain:
            continue
        offered = [entity.capabilities.get(name) for name in limits]
        if call.action in _RANGES:
            fault = _out_of_range(value, *map(number, offered))
        else:
            fault = _not_an_option(value, offered[0], entity_id, home)
        if fault:
            reason, meant = fault
            edit = setting(call.holders[key], {key: meant}, f"write `{key}` like this")
            yield Slip(
                kind="bad_action",
                signature=f"{entity_id} {key} {value}",
                problem=f"{entity_id} is set to {value}, but {reason}, {_FAILS}",
                at=(value, call.holders[key]),
                advice="Set a value that it offers, or change what it offers.",
                edits=() if meant is None else (edit,),
                entities=(entity_id,),
                # A device may offer other values at other times.
                on_request=call.domain in ("number", "select") and meant is None,
                cause=(entity_id, str(value)),
            )


def _out_of_range(value: Any, *limits: float | None) -> tuple[str, object] | None:
    (least, most), amount = limits, number(value)
    if amount is not None and least is not None and amount < least:
        return f"its minimum is {spelt(least)}", None
    if amount is not None and most is not None and amount > most:
        return f"its maximum is {spelt(most)}", None
    return None


def _not_an_option(
    value: Any, offered: Any, entity_id: str, home: Home
) -> tuple[str, object] | None:
    gained = home.facts.redefinitions(entity_id)
    if not offered or not isinstance(offered, list | tuple) or None in gained:
        return None
    options = [
        *map(str, offered),
        *(option for each in gained for option in each or ()),
    ]
    if str(value) in options or _is_computed(options):
        return None
    by_lower = {option.lower(): option for option in options}
    word = ("on" if value else "off") if isinstance(value, bool) else str(value).lower()
    near = get_close_matches(word, by_lower, 1, 0.75)
    return f"it offers only {listed(options)}", by_lower[near[0]] if near else None


def _is_computed(value: Any) -> bool:
    return any(map(is_template, descendants(value)))
