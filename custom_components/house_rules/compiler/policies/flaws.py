"""Finds mistakes that do not affect when a policy fires, and so leave it running."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateSyntaxError

from ...logic.formula import STATISTICS
from ...logic.policy import Location
from ...model.errors import ConfigError, locate
from ...model.yaml_nodes import mappings
from ...model.yaml_values import is_enabled, is_template
from ..jinja.scope import Scope
from ..jinja.vocabulary import check_rendered_names

#: The variables that a script has of its own.
_SCRIPT_VARIABLES = ("context", "repeat", "wait")
_RESPONSES = ("on_violation", "on_restore")
#: The keys of a step that are never rendered, or are rendered with more variables.
_UNCHECKED = ("alias", "note", "wait_for_trigger", "value_template")


@dataclass(frozen=True, slots=True)
class Flaw:
    """A mistake that leaves its policy running, such as a typo in its message."""

    cause: str
    location: Location | None
    suggestion: str | None = None

    def mistake(self) -> ConfigError:
        """Return a new `ConfigError` for it."""
        mistake = ConfigError(self.cause, at=self.location, suggestion=self.suggestion)
        mistake.blinds = False
        return mistake


def unknown_names(policy: Mapping[str, Any], scope: Scope) -> Iterator[Flaw]:
    """Yield the misspelt names in a policy's message and responses.

    `scope` has its `variables` and those of its `forall`, and no others.
    """
    formulas = [value for key, value in policy.items() if key not in _RESPONSES]
    has_window = any(STATISTICS & part.keys() for part in mappings(formulas))
    if has_window and "measured" not in scope.variables:
        scope = scope.with_variables({"measured": None})
    for key, value in policy.items():
        if key == "message":
            yield from _in_templates(value, scope, key, locate(key))
        elif key in _RESPONSES:
            own = dict.fromkeys([*_SCRIPT_VARIABLES, *_variables_set_by(value)])
            yield from _in_templates(value, scope.with_variables(own), key, locate(key))


def _variables_set_by(steps: Any) -> Iterator[str]:
    for step in mappings(steps):
        if isinstance(variables := step.get("variables"), Mapping):
            yield from map(str, variables)
        if name := step.get("response_variable"):
            yield str(name)


def _in_templates(
    tree: Any, scope: Scope, key: str, place: Location | None
) -> Iterator[Flaw]:
    if isinstance(tree, Mapping) and is_enabled(tree):
        tree = [value for name, value in tree.items() if name not in _UNCHECKED]
    if isinstance(tree, list):
        for item in tree:
            yield from _in_templates(item, scope, key, place)
    elif is_template(tree):
        try:
            check_rendered_names(tree, scope)
        except ConfigError as mistake:
            cause = f"{mistake.cause}, in '{key}'"
            yield Flaw(cause, locate(tree, place), mistake.suggestion)
        except TemplateSyntaxError, RecursionError, ValueError:
            pass  # Home Assistant rejects the response for that.
