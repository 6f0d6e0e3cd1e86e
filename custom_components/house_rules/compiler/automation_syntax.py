"""How automations and their steps are spelt, old and new."""

from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

from homeassistant.helpers import config_validation as cv

from ..logic import build
from ..logic.formula import Const, Formula
from ..logic.functions import boolean
from ..model.configuration import Yaml
from ..model.yaml_values import as_list, is_enabled, is_template
from .conditions.translate_conditions import translate_condition
from .effects.action_effects import is_inert
from .jinja import Scope, translate_test

#: The one action that sets no entity, and yet can trigger an automation.
PUBLISH = "mqtt.publish"
#: Our own conditions and triggers that are about policies.
ALLOWS, POLICY_HOLDS = "house_rules.allows", "house_rules.policy_holds"
POLICY_BROKEN = "house_rules.policy_broken"
POLICY_RESTORED = "house_rules.policy_restored"


def kind_of(step: Yaml) -> str | None:
    """Return which of Home Assistant's `SCRIPT_ACTION_*` kinds a step is, if any."""
    try:
        return cv.determine_script_action(dict(step))
    except ValueError:
        return None


def action_of(step: Yaml) -> Any:
    """Return the name, or the template for it, of the action that a step calls."""
    return step.get("action", step.get("service", step.get("service_template")))


def section(config: Yaml, name: str) -> list[Any]:
    """Return an automation's `trigger`, `condition` or `action` list."""
    return as_list(config.get(f"{name}s", config.get(name)))


def triggers_in(raw: Any) -> list[Yaml]:
    """Return a list of triggers, with any lists inside it opened up."""
    return [
        trigger
        for item in as_list(raw)
        if isinstance(item, Mapping)
        for trigger in (as_list(item["triggers"]) if "triggers" in item else [item])
        if isinstance(trigger, Mapping)
    ]


def enabled(raw: Yaml, scope: Scope) -> Formula:
    """Return whether a trigger or step is enabled, which a template may decide."""
    written = raw.get("enabled", True)
    if is_template(written):
        return build.definitely(translate_test(written, scope, lenient=True))
    return Const(boolean(written) is not False)


def nodes(tree: Any, wanted: Callable[[Any], bool] = is_enabled) -> Iterator[Any]:
    """Yield what is in some YAML and is not disabled, each mapping or list once."""
    seen, stack = set(), [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, str) or not isinstance(node, (Mapping, list, tuple)):
            yield node
        elif id(node) not in seen and wanted(node):
            seen.add(id(node))
            yield node
            stack.extend(
                reversed([*node.values()] if isinstance(node, Mapping) else node)
            )


def reads_trigger(tree: Any) -> bool:
    """Return whether some YAML may do different things for different triggers."""
    return any(
        node == "trigger" or (is_template(node) and "trigger" in node)
        for node in nodes(tree, _matters)
        if isinstance(node, str)
    )


def has_templates(tree: Any) -> bool:
    """Return whether some YAML may do different things for different variables."""
    return any(map(is_template, nodes(tree, _matters)))


def conditions_of(kinds: Container[str], tree: Any) -> Iterator[Yaml]:
    """Yield the conditions of some kinds, at any depth."""
    for node in nodes(tree):
        if isinstance(node, Mapping) and str(node.get("condition")) in kinds:
            yield node


def _matters(node: Any) -> bool:
    """Return whether some YAML is anything but a notification or the like."""
    action = action_of(node) if isinstance(node, Mapping) else None
    inert = isinstance(action, str) and action != PUBLISH and is_inert(action)
    return not inert or is_template(action)


def trigger_ids(conditions: Any) -> tuple[str, ...]:
    """Return the ids that some conditions ask for."""
    return tuple(
        str(name)
        for node in nodes(conditions)
        if isinstance(node, Mapping) and node.get("condition") == "trigger"
        for name in as_list(node.get("id"))
    )


def has_switch(conditions: Any, scope: Scope, position: bool) -> bool:
    """Return whether a template among some conditions is a constant: `{{ false }}`.

    That is how a variable or a blueprint's input chooses what an automation does.
    A question that no policy bears on, as yet, is a switch in either position.
    """
    asked = conditions_of((ALLOWS, POLICY_HOLDS), conditions)
    return any(isinstance(translate_condition(c, scope), Const) for c in asked) or any(
        translate_test(node, scope) is Const(position)
        for node in nodes(conditions)
        if is_template(node) and "trigger" not in node
    )
