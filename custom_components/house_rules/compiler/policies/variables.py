"""Parses a policy's `variables`, and gives them to its message and its responses."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from keyword import iskeyword
from math import isfinite
from typing import Any

from jinja2 import nodes

from ...logic.functions import parsed
from ...model.errors import ConfigError
from ...model.yaml_values import is_template
from ..jinja.definitions import Definitions, names_in
from ..jinja.scope import Scope
from ..jinja.symbols import Untranslatable
from ..jinja.templates import translate_value
from ..jinja.unlike_types import check_rendered_types
from ..jinja.unparser import Unparser
from .template_checks import check_template
from .validation import shown, within

_CONSTANTS = ("true", "false", "none")
_ONE_EXPRESSION = "A variable is one expression. For a choice, write `a if test else b`"


def check_name(name: Any, scope: Scope) -> None:
    """Raise a `ConfigError` unless a new variable can have this name."""
    is_name = isinstance(name, str) and name.isidentifier()
    if not is_name or iskeyword(name) or name in _CONSTANTS:
        raise ConfigError(f"'{name}' cannot be the name of a variable")
    if name in scope.variables or name in scope.definitions.expressions:
        raise ConfigError(f"The variable '{name}' is already in use")


def with_definitions(scope: Scope, raw: Any) -> Scope:
    """Return a policy's scope with its `variables`, which may be in any order."""
    if not isinstance(raw, Mapping):
        cause = f"Give each variable its value, as in `limit: 22`, not {shown(raw)}"
        raise ConfigError(cause, at=raw)
    keys, expressions = {str(key): key for key in raw}, {}
    for key, value in raw.items():
        with within(key, raw):
            check_name(key, scope)
            others = {*scope.variables, *keys} - {key}
            expressions[str(key)] = _expression(value, others)
    reads = {k: names_in(f"{{{{ {e} }}}}") & {*keys} for k, e in expressions.items()}
    try:
        order = [*TopologicalSorter({k: sorted(reads[k]) for k in keys}).static_order()]
    except CycleError as error:
        name = error.args[1][0]
        cause = f"The variable '{name}' depends on itself"
        raise ConfigError(cause, at=keys[name]) from None
    definitions = Definitions({name: expressions[name] for name in order}, reads)
    scope = replace(scope, definitions=definitions)
    for name in order:
        with within(keys[name], raw):
            check_template(definitions.before(f"{{{{ {name} }}}}"))
            translate_value(name, scope)
    return scope


def _expression(value: Any, variables: Collection[str]) -> str:
    """Return a YAML value as a Jinja expression."""
    match value:
        case Mapping():
            items = (
                f"{_literal(key)}: {_expression(item, variables)}"
                for key, item in value.items()
            )
            return f"{{{', '.join(items)} }}"
        case list():
            return f"[{', '.join(_expression(item, variables) for item in value)}]"
        case str() if is_template(value):
            return _only_expression(check_template(value.strip()))
        case str() if type(number := parsed(value)) in (int, float):
            return _literal(number)
        case str():
            # As in a formula, the braces can be left out. Anything else is text.
            with suppress(ConfigError):
                tree = check_template(f"{{{{ {value} }}}}")
                names = (node.name for node in tree.find_all(nodes.Name))
                if tree.find(nodes.Call) or any(name in variables for name in names):
                    return _only_expression(tree)
    return _literal(value)


def _literal(value: Any) -> str:
    match value:
        case None:
            raise ConfigError("A value is missing. Put quotes around {{ }}")
        case float() if not isfinite(value):
            raise ConfigError("A number here is too large")
        case bool() | int() | float():
            return str(value)
    return repr(str(value))


def _only_expression(tree: nodes.Template) -> str:
    match tree.body:
        case [nodes.Output(nodes=parts)]:
            texts = [
                nodes.Const(part.data) if isinstance(part, nodes.TemplateData) else part
                for part in parts
            ]
            with suppress(Untranslatable):
                whole = nodes.Concat(texts) if len(texts) > 1 else texts[0]
                return Unparser(lambda _: None).operand(whole)
    raise ConfigError(_ONE_EXPRESSION)


def for_rendering(template: str, scope: Scope) -> str:
    """Return a template for Home Assistant, with the variables that it needs."""
    whole = scope.definitions.before(template)
    check_rendered_types(whole.removesuffix(template), scope)
    return whole


def for_running(steps: list[Any], scope: Scope) -> list[Any]:
    """Return a response's steps, after one that sets any variables that they need."""
    names = scope.definitions.used_by(steps)
    variables = {name: for_rendering(f"{{{{ {name} }}}}", scope) for name in names}
    return [{"variables": variables}, *steps] if variables else steps
