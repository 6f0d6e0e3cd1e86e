"""Finds the smallest part of a routine that has all of some changes, and names it.

Home Assistant's editor shows each trigger, condition and action as YAML of its own, so
such a part can be pasted over whatever else is around it.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from ..compiler import automation_syntax as syntax
from ..model.part_roles import SLOTS, Role
from ..model.yaml_values import as_list, is_template

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
#: The keys that need no mention, since a part has its children under no other.
_OBVIOUS = ("conditions", "sequence", "choose", "parallel", "wait_for_trigger")


class ChangedPart(NamedTuple):
    """A part of a routine, before and after a change. One of those may be None."""

    #: What to do, with no full stop.
    instruction: str
    old: Any
    new: Any


def changed_part(old: Any, new: Any, noun: str) -> ChangedPart:
    """Return what differs in two versions of an "automation" or a "script"."""
    whole = ChangedPart(f"Replace the whole {noun} with this", old, new)
    return _within(old, new, "routine", "") or whole


def _within(old: Any, new: Any, role: Role, name: str) -> ChangedPart | None:
    """Return the part inside another that has all its changes, if there is one."""
    keys = _differing(old, new)
    if keys == ["repeat"] and role == "step":
        return _within(old.get("repeat"), new.get("repeat"), role, name)
    if len(keys) != 1 or (inner := SLOTS[role].get(key := keys[0])) is None:
        return None
    olds, news = ([*map(_in_full, as_list(each.get(key)))] for each in (old, new))
    start = _alike(olds, news)
    end = _alike(olds[start:][::-1], news[start:][::-1])
    under = "" if key in _OBVIOUS else f" under “{key}”"
    around = f"{under} in {name}" if name else ""

    def named(index: int) -> str:
        return _name(olds, index, inner) + around

    match olds[start : len(olds) - end], news[start : len(news) - end]:
        case [dict() as was], [dict() as now]:
            own = ChangedPart(f"Replace {named(start)} with this", was, now)
            smaller = _within(was, now, inner, named(start))
            return smaller or (None if inner == "option" else own)
        case [dict() as was], []:
            return ChangedPart(f"Delete {named(start)}", was, None)
        case [], [dict() as now] if inner != "option":
            side = "after" if start else "before"
            place = f" {side} {named(max(start - 1, 0))}" if olds else around
            return ChangedPart(f"Add this {_noun(inner)}{place}", None, now)
    return None


def _in_full(item: Any) -> Any:
    """Return a condition that is only a template as the mapping that it stands for."""
    return (
        {"condition": "template", "value_template": item} if is_template(item) else item
    )


def _differing(old: Any, new: Any) -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    return [key for key in old | new if not _is_same(old.get(key), new.get(key))]


def _is_same(old: object, new: object) -> bool:
    """Unlike `==`, this tells 1 from True, and heeds the order of variables."""
    return repr(old) == repr(new)


def _alike(olds: Sequence[Any], news: Sequence[Any]) -> int:
    """Return how many items at the start of two lists are the same."""
    return len([*takewhile(bool, map(_is_same, olds, news, strict=False))])


def _noun(role: Role) -> str:
    return "action" if role == "step" else role


def _name(items: Sequence[Any], index: int, role: Role) -> str:
    """Return words such as "the second action (light.turn_on)"."""
    noun, ordinals = _noun(role), _ORDINALS.split()
    if not items[1:]:
        name = f"the {noun}"
    elif index < len(ordinals):
        name = f"the {ordinals[index]} {noun}"
    else:
        name = f"{noun} {index + 1}"
    label = isinstance(items[index], dict) and _label(items[index], role)
    return f"{name} ({label})" if label else name


def _label(node: dict[str, Any], role: Role) -> str | None:
    if alias := node.get("alias"):
        return f"“{alias}”"
    if role == "step":
        label = syntax.action_of(node) or syntax.kind_of(node)
    else:
        label = node.get(role, node.get("platform"))
    return label if isinstance(label, str) and not is_template(label) else None
