"""Walks the enabled triggers, conditions, steps and templates of a routine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...compiler import automation_syntax as syntax
from ...model.configuration import Routine, Yaml
from ...model.part_roles import JOINERS, SLOTS, Role
from ...model.yaml_values import as_list, is_enabled, is_template

#: Text for people, in which braces are no template.
_LABELS = frozenset({"alias", "description", "note", "fields", "id"})


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A routine, or a trigger, condition, step or option of a `choose` in it.

    A step that is a condition has that condition, with the same node, as its child.
    """

    role: Role
    #: A mapping. Only a condition may be text instead, which is a template.
    node: Any
    #: Such as `state`, `template` or `or`; of a step, one of `cv.SCRIPT_ACTION_*`.
    kind: str
    parent: Part | None
    #: The key of the parent that it is under, such as `then` or `while`.
    slot: str
    #: The mapping that has that key: the parent's node, or its `repeat`.
    holder: Yaml
    #: The enabled parts in it, in written order.
    children: list[Part]

    @property
    def ancestors(self) -> Iterator[Part]:
        """The parts that it is in, the nearest first."""
        part = self
        while part.parent:
            yield (part := part.parent)

    @property
    def is_enabled(self) -> bool:
        """Whether neither it nor a part around it is disabled."""
        return all(is_enabled(part.node) for part in (self, *self.ancestors))

    @property
    def siblings(self) -> list[Part]:
        """The parts of the list that it is in, itself included."""
        return self.parent.under(self.slot) if self.parent else [self]

    def under(self, *slots: str) -> list[Part]:
        """Return the children under some keys."""
        return [child for child in self.children if child.slot in slots]

    def walk(self) -> Iterator[Part]:
        """Yield this and every part in it, in written order."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True, slots=True, eq=False)
class TemplateUse:
    """A template, and its place."""

    text: str
    #: The innermost part that it is in.
    part: Part
    #: The keys and indexes that lead to it from the part's node.
    path: tuple[str | int, ...]
    #: The nearest mapping, and its key under which the text is, alone or in a list.
    holder: Yaml
    key: str


class Outline:
    """A routine, with its enabled parts in written order."""

    def __init__(self, routine: Routine) -> None:
        self.routine, self.config = routine, routine.config
        self.root = parts_of(routine.config)
        self.parts: Sequence[Part] = [*self.root.walk()]
        #: Those of a `wait_for_trigger` too.
        self.triggers = self._with_role("trigger")
        self.conditions = self._with_role("condition")
        self.steps = self._with_role("step")
        self.templates = [use for part in self.parts for use in _templates(part)]

    def calls(self) -> Iterator[tuple[Part, str]]:
        """Yield the steps that call an action whose name is not computed, with it."""
        for step in self.steps:
            action = step.kind == "call_service" and syntax.action_of(step.node)
            if isinstance(action, str) and not is_template(action):
                yield step, action.lower()

    def _with_role(self, role: Role) -> Sequence[Part]:
        return [part for part in self.parts if part.role == role]


def parts_of(config: Yaml, *, disabled_too: bool = False) -> Part:
    """Return a routine as a tree of parts."""

    def read(
        role: Role, node: Any, parent: Part | None, slot: str, holder: Yaml
    ) -> Part:
        part = Part(role, node, _kind(role, node), parent, slot, holder, [])
        if (role, part.kind) == ("step", "condition"):
            part.children.append(read("condition", node, part, "condition", holder))
        elif isinstance(node, Mapping):
            inner = node["repeat"] if part.kind == "repeat" else node
            for key, value in inner.items() if isinstance(inner, Mapping) else ():
                if its_role := _role_under(part, key):
                    part.children.extend(
                        read(its_role, item, part, key, inner)
                        for item in _items(its_role, value)
                        if disabled_too or is_enabled(item)
                    )
        return part

    return read("routine", config, None, "", config)


def _role_under(part: Part, key: str) -> Role | None:
    if part.role == "condition" and key == "condition":  # A list here is an `and`.
        return "condition" if isinstance(part.node[key], list) else None
    return SLOTS[part.role].get(key)


def _items(role: Role, value: Any) -> Iterator[Any]:
    for item in as_list(value):
        if isinstance(item, list):  # A branch of a `parallel`.
            yield from [{"sequence": item}] if role == "step" else ()
        elif not isinstance(item, Mapping):
            yield from [item] if role == "condition" and is_template(item) else ()
        elif role == "trigger" and "triggers" in item:
            yield from _items(role, item["triggers"])
        else:
            yield item


def _kind(role: Role, node: Any) -> str:
    match role:
        case "trigger":
            return syntax.trigger_kind(node)
        case "step":
            return syntax.kind_of(node) or ""
        case "condition":
            written = node.get("condition") if isinstance(node, Mapping) else node
            if is_template(written):
                return "template"
            if isinstance(written, str):
                return written
            return next((key for key in JOINERS if key in node), "and")
    return role


def _templates(part: Part) -> Iterator[TemplateUse]:
    def within(
        node: Any, path: tuple[str | int, ...], holder: Yaml, key: str
    ) -> Iterator[TemplateUse]:
        if isinstance(node, Mapping):
            is_own = not path or (path == ("repeat",) and part.kind == "repeat")
            for name, value in node.items():
                if not (is_own and (name in _LABELS or _role_under(part, name))):
                    yield from within(value, (*path, name), node, name)
        elif isinstance(node, list):
            for index, item in enumerate(node):
                yield from within(item, (*path, index), holder, key)
        elif is_template(node):
            yield TemplateUse(node, part, path, holder, key)

    if (part.role, part.kind) != ("step", "condition"):
        yield from within(part.node, (), part.holder, part.slot)
