"""Helpers that read an automation's YAML, in both its old and its new syntax."""

import re
from collections.abc import Container, Iterator, Mapping
from typing import Any

from homeassistant.helpers import config_validation as cv

from ..logic.formula import Const
from ..model.configuration import Yaml
from ..model.yaml_nodes import descendants
from ..model.yaml_values import as_list, is_enabled, is_template
from .conditions.translate_conditions import translate_condition
from .effects.action_effects import is_inert
from .jinja.scope import Scope
from .jinja.templates import translate_test

#: The one action that sets no entity, and yet can trigger an automation.
PUBLISH = "mqtt.publish"
#: An action that sets no entity until its scene is turned on.
CREATE = "scene.create"
#: Our own conditions and triggers that are about policies.
ALLOWS, POLICY_HOLDS = "house_rules.allows", "house_rules.policy_holds"
POLICY_BROKEN = "house_rules.policy_broken"
POLICY_RESTORED = "house_rules.policy_restored"
_TRIGGER_DATA = re.compile(r"\btrigger\.(?!(id|idx|platform)\b)")


def kind_of(step: Yaml) -> str | None:
    """Return which of Home Assistant's `SCRIPT_ACTION_*` kinds a step is, if any."""
    try:
        return cv.determine_script_action(dict(step))
    except ValueError:
        return None


def action_of(step: Yaml) -> Any:
    """Return the name, or the template for it, of the action that a step calls."""
    return step.get("action", step.get("service", step.get("service_template")))


def trigger_kind(trigger: Yaml) -> str:
    """Return what kind of trigger this is: its `trigger`, or the older `platform`."""
    return str(trigger.get("trigger", trigger.get("platform")))


def section(config: Yaml, name: str) -> list[Any]:
    """Return an automation's `trigger`, `condition` or `action` list."""
    return as_list(config.get(f"{name}s", config.get(name)))


def triggers_in(raw: Any) -> list[Yaml]:
    """Return a list of triggers, with nested `triggers:` lists flattened."""
    return [
        trigger
        for item in as_list(raw)
        if isinstance(item, Mapping)
        for trigger in (as_list(item["triggers"]) if "triggers" in item else [item])
        if isinstance(trigger, Mapping)
    ]


def nodes(tree: Any) -> Iterator[Any]:
    """Yield every node of some YAML that is not disabled, each mapping or list once."""
    return descendants(tree, is_enabled)


def drops_quietly(config: Yaml) -> bool:
    """Return whether an automation or script logs nothing when it drops a run."""
    return str(config.get("max_exceeded")).lower() == "silent"


def uses_trigger_data(config: Yaml) -> bool:
    """Return whether an automation's actions use what came with the trigger."""
    tree = [section(config, "action"), config.get("variables")]
    return any(is_template(n) and _TRIGGER_DATA.search(n) for n in nodes(tree))


def has_templates(tree: Any) -> bool:
    """Return whether some YAML may do different things for different variables."""
    return any(map(is_template, descendants(tree, matters)))


def conditions_of(kinds: Container[str], tree: Any) -> Iterator[Yaml]:
    """Yield the conditions of some kinds, at any depth."""
    for node in nodes(tree):
        if isinstance(node, Mapping) and str(node.get("condition")) in kinds:
            yield node


def has_allows(conditions: Any) -> bool:
    """Return whether `house_rules.allows` is among some conditions."""
    return any(conditions_of([ALLOWS], conditions))


def matters(node: Any) -> bool:
    """Return False for a step that changes nothing, such as a notification."""
    action = action_of(node) if isinstance(node, Mapping) else None
    inert = (
        isinstance(action, str) and action not in (PUBLISH, CREATE) and is_inert(action)
    )
    return not inert or is_template(action)


def trigger_ids(conditions: Any) -> tuple[str, ...]:
    """Return the ids that the `trigger` conditions among some conditions test for."""
    return tuple(
        str(name)
        for node in conditions_of(["trigger"], conditions)
        for name in as_list(node.get("id"))
    )


def has_constant(conditions: Any, scope: Scope, value: bool) -> bool:
    """Return whether some conditions hold a constant template, such as `{{ false }}`.

    That is how a variable or a blueprint's input turns part of an automation on or off.
    One of our own conditions that no policy affects counts for either `value`.
    """
    asked = conditions_of((ALLOWS, POLICY_HOLDS), conditions)
    return any(isinstance(translate_condition(c, scope), Const) for c in asked) or any(
        translate_test(node, scope) is Const(value)
        for node in nodes(conditions)
        if is_template(node) and "trigger" not in node
    )
