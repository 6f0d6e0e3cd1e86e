"""Finds the misspelt keys in a notification to a companion app, which ignores them."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ....analysis.node_edits import NodeEdit, renaming, setting
from ....model.yaml_nodes import as_mapping
from ....model.yaml_values import as_list, is_template
from ..action_calls import Call
from ..near_misses import near_miss
from ..slip import Slip

_LEVEL = "interruption-level"
#: The keys of the inner `data` that the Android app or the iOS app takes.
_DATA = (
    *("action_data", "actions", "alert_once", "attachment", "audio", "car_ui"),
    *("channel", "chronometer", "clickAction", "color", "command", "confirmation"),
    *("critical_text", "entity_id", "group", "icon", "icon_url", "image"),
    *("importance", "intent_action", "intent_class_name", "intent_extras"),
    *("intent_package_name", "intent_type", "intent_uri", "ledColor", "live_update"),
    *("media_command", "media_package_name", "media_stream", "notification_icon"),
    *("persistent", "presentation_options", "priority", "progress"),
    *("progress_indeterminate", "progress_max", "push", "shortcut", "sound", "sticky"),
    *("subject", "subtitle", "tag", "timeout", "tts_text", "ttl", "url"),
    *("vibrationPattern", "video", "visibility", "when", "when_relative"),
)
_PUSH = ("badge", "category", _LEVEL, "sound", "thread-id")
_SOUND = ("critical", "name", "volume")
_ATTACHMENT = ("content-type", "hide-thumbnail", "lazy", "url")
_BUTTON = (
    *("action", "action_data", "activationMode", "authenticationRequired", "behavior"),
    *("destructive", "icon", "textInputButtonTitle", "textInputPlaceholder", "title"),
    *("uri", "url"),
)


def misspelt_keys(call: Call) -> Iterator[Slip]:
    """Yield the keys that are nearly ones which the apps take, and are not beside them.

    Any other key may be one of a newer app.
    """
    if not call.action.startswith("notify.mobile_app_"):
        return
    data = as_mapping(call.data.get("data"))
    push = as_mapping(data.get("push"))
    parts: list[tuple[Any, Collection[str]]] = [
        *((data, _DATA), (push, _PUSH), (data.get("attachment"), _ATTACHMENT)),
        *((each.get("sound"), _SOUND) for each in (data, push)),
        *((button, _BUTTON) for button in as_list(data.get("actions"))),
    ]
    for holder, known in parts:
        for key in _keys(holder):
            meant = near_miss(key, known)
            # One `action` is a forgotten list, or a value for the sender's own use.
            is_unlike = meant == "actions" and not isinstance(holder[key], list)
            if meant and meant not in holder and not is_unlike:
                yield _ignored(key, f"is spelt `{meant}`", renaming(holder, key, meant))
    for key in _keys(data):
        is_plain = _LEVEL not in push and not is_template(data.get("push"))
        if is_plain and (key == _LEVEL or near_miss(key, [_LEVEL])):
            moved = {"push": {**push, _LEVEL: data[key]}}
            edit = setting(data, moved, f"replace `{key}` with this", [key])
            yield _ignored(key, f"counts only as `{_LEVEL}` under `push`", edit)


def _keys(holder: Any) -> list[str]:
    keys = holder if isinstance(holder, Mapping) else ()
    return [key for key in keys if isinstance(key, str) and not is_template(key)]


def _ignored(key: str, reason: str, edit: NodeEdit) -> Slip:
    return Slip(
        kind="bad_action",
        signature=f"notification {key}",
        problem=f"the companion app ignores a notification's `{key}`, which {reason}",
        at=(key, edit.old),
        advice="Write the key as the companion app's manual does.",
        edits=(edit,),
        cause=("notification", str(key)),
    )
