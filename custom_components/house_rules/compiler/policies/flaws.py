"""Mistakes that leave a policy running, since they have no bearing on when it fires."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateSyntaxError

from ...logic.policy import Location
from ...model.errors import ConfigError, locate
from ...model.yaml_values import is_enabled, is_template
from ..jinja import Scope
from ..jinja.vocabulary import check_rendered_names

#: The variables that a script has of its own.
_OF_A_SCRIPT = ("context", "repeat", "wait")
#: The keys of a step that are never rendered, or are so with more variables.
_UNCHECKED = ("alias", "note", "wait_for_trigger", "value_template")


@dataclass(frozen=True, slots=True)
class Flaw:
    """Such a mistake, in a form that can be reported again and again."""

    cause: str
    location: Location | None
    suggestion: str | None = None

    def mistake(self) -> ConfigError:
        """Return the mistake that this is."""
        mistake = ConfigError(self.cause, at=self.location, suggestion=self.suggestion)
        mistake.blinds = False
        return mistake


def unknown_names(policy: Mapping[str, Any], scope: Scope) -> Iterator[Flaw]:
    """Yield the misspelt names in a policy's message and responses.

    `scope` has the variables of its `forall`, and no others.
    """
    for key, value in policy.items():
        if key == "message":
            yield from _in_templates(value, scope, key, locate(key))
        elif key in ("on_violation", "on_restore"):
            own = dict.fromkeys([*_OF_A_SCRIPT, *_variables_set_by(value)])
            yield from _in_templates(value, scope.with_variables(own), key, locate(key))


def _variables_set_by(steps: Any) -> Iterator[str]:
    if isinstance(steps, Mapping):
        if isinstance(variables := steps.get("variables"), Mapping):
            yield from map(str, variables)
        if name := steps.get("response_variable"):
            yield str(name)
        steps = [*steps.values()]
    for step in steps if isinstance(steps, list) else ():
        yield from _variables_set_by(step)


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
