"""The most general fix: some YAML nodes take the place of one."""

from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, eq=False)
class NodeEdit:
    """An edit that puts some nodes in the place of one, which is found by identity."""

    #: A mapping or list of the user's YAML. Text and numbers have no identity.
    old: object
    #: None to delete it, one to replace it, or several, such as `old` and a new step.
    new: tuple[Any, ...]
    #: What to do, as it follows "In the automation, ".
    advice: str
    #: What the user pastes, if that is not all of `new`.
    shown: Any = None


type Remedy = tuple[NodeEdit | tuple[str, str], ...]
"""Edits to make together. A pair is a misspelt state or id, and its correction."""


def replacing(old: object, new: object, advice: str) -> NodeEdit:
    """Return the edit that replaces an item of a list, such as a step."""
    return NodeEdit(old, (new,), advice, [new])


def deleting(old: object, advice: str) -> NodeEdit:
    """Return the edit that deletes a mapping or list."""
    return NodeEdit(old, (), advice)


def adding(beside: object, new: object, advice: str, *, before: bool) -> NodeEdit:
    """Return the edit that adds a trigger, condition or step beside another."""
    return NodeEdit(beside, (new, beside) if before else (beside, new), advice, [new])


def setting(
    old: Mapping[str, Any],
    values: Mapping[str, Any],
    advice: str,
    without: Container[str] = (),
) -> NodeEdit:
    """Return the edit that sets some keys of a mapping, and deletes others."""
    new = {key: value for key, value in {**old, **values}.items() if key not in without}
    return NodeEdit(old, (new,), advice, dict(values) or new)


def renaming(old: Mapping[str, Any], key: str, name: str) -> NodeEdit:
    """Return the edit that gives one key of a mapping another name."""
    new = {name if each == key else each: value for each, value in old.items()}
    return NodeEdit(old, (new,), f"change `{key}` to `{name}`", {name: old[key]})
