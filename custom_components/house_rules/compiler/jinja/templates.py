"""Translates a whole template into a formula, read as a test or as a value."""

import re
from ast import literal_eval
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, Literal

from jinja2 import TemplateSyntaxError, nodes

from ...logic import build, fields
from ...logic.formula import FALSE, UNKNOWN, Apply, Const, Field, Formula, Opaque
from ...logic.functions import boolean, parsed
from ...model.errors import ConfigError, locate
from ...model.yaml_values import is_template
from .interpreter import TemplateTooLarge
from .operators import as_text, truth
from .scope import Scope
from .statements import Renderer
from .symbols import (
    UNDEFINED,
    ClockText,
    ConditionalSymbol,
    Instant,
    Nothing,
    PartialObject,
    Symbol,
    Untranslatable,
    lift,
    lower,
    scalar,
)
from .unlike_types import check_types
from .unparser import MAX_SOURCE
from .value_kinds import kind_of
from .vocabulary import ENVIRONMENT, check_names

type ResultKind = Literal["test", "value"]
#: Turns what a template writes into its result.
type Reader = Callable[[Symbol], Symbol]


def translate_test(source: str, scope: Scope, *, lenient: bool = False) -> Formula:
    """Return whether a template is true. In a policy it may be a bare expression.

    A condition passes only on the word "true". A trigger or a wait is `lenient`: it
    also takes "on", "yes" and any number but zero.
    """
    read = _in_policy if scope.policy else _leniently if lenient else _in_automation
    return lower(_translate(source, scope, "test", read))


def translate_value(source: Any, scope: Scope) -> Formula:
    """Return the value of a template, or of YAML that may have templates in it.

    Text that depends on the home stays text, even if it looks like a number. In a
    policy a string is always an expression.
    """
    if scope.policy and isinstance(source, str):
        return lower(_translate(source, scope, "value", _as_result))
    return lower(_data(source, scope, _as_result))


def translate_data(raw: Any, scope: Scope) -> Symbol:
    """Return YAML with its templates rendered, as a variable holds it."""
    return _data(raw, scope, _as_variable)


def _data(raw: Any, scope: Scope, read: Reader) -> Symbol:
    if is_template(raw):
        return _translate(raw, scope, "value", read)
    if isinstance(raw, Mapping):
        return {key: _data(value, scope, read) for key, value in raw.items()}
    if isinstance(raw, list | tuple):
        return tuple(_data(item, scope, read) for item in raw)
    return lift(raw)


@lru_cache(maxsize=2048)
def parse(source: str) -> nodes.Template | None:
    """Return a template's tree; None if it is too long or too deep to read."""
    if len(source) <= MAX_SOURCE * 5:
        with suppress(RecursionError, ValueError):
            return ENVIRONMENT.parse(source)
    return None


@lru_cache(maxsize=4096)
def _words(source: str) -> tuple[str, ...]:
    return tuple(sorted({*re.findall(r"\w+", source)}))


def variables_in(source: str, scope: Scope) -> dict[str, Symbol]:
    """Return every variable that some source may use."""
    known = scope.variables
    return {word: lift(known[word]) for word in _words(source) if word in known}


def _translate(written: str, scope: Scope, kind: ResultKind, read: Reader) -> Symbol:
    """Translate a template, through a cache: a script may be called many times."""
    source, known = str(written).strip(), scope.variables
    if scope.policy:
        source = source if is_template(source) else f"{{{{ {source} }}}}"
        source = scope.definitions.before(source)
    if "random" in _words(source):
        scope = replace(scope, place=f"{locate(written)} {written}")
    used = ((word, _frozen(known[word])) for word in _words(source) if word in known)
    key = (source, scope.place, scope.limited, read, *used)
    try:
        result = scope.translated.get(key)
    except TypeError:  # Some other kind of symbol holds a mapping.
        return _interpret(written, source, scope, kind, read)
    if result is None:
        result = scope.translated[key] = _interpret(written, source, scope, kind, read)
    return result


def _frozen(value: Any) -> Hashable:
    """Return a variable's value in a form that has a hash."""
    match value:
        case Formula():
            return value
        case PartialObject(known, rest):
            return rest, _frozen(known)
        case ConditionalSymbol(test, then, otherwise):
            return ConditionalSymbol, test, _frozen(then), _frozen(otherwise)
        case dict():
            return dict, *((key, _frozen(item)) for key, item in value.items())
        case list() | tuple():
            return tuple(map(_frozen, value))
    return id(type(value)), value  # Since 1, 1.0 and True are equal.


def _interpret(
    written: str, source: str, scope: Scope, kind: ResultKind, read: Reader
) -> Symbol:
    try:
        tree = parse(source)
        with suppress(Untranslatable, TemplateTooLarge, RecursionError):
            if tree is not None:
                if scope.policy:
                    check_names(tree, scope)
                    check_types(tree, scope)
                return _render(tree, scope, kind, read)
    except TemplateSyntaxError as error:
        cause = f"This is not valid Jinja: {str(error.message).rstrip('.')}"
        raise ConfigError(cause, at=written) from error
    except ConfigError as error:
        error.location = error.location or locate(written)
        raise
    return _as_opaque(source, scope, kind)


def _render(
    tree: nodes.Template, scope: Scope, kind: ResultKind, read: Reader
) -> Symbol:
    renderer = Renderer(scope)
    match tree.body:
        case [*before, nodes.Output(nodes=[nodes.And() | nodes.Or() as node])] if (
            scope.policy
            and kind == "test"
            and all(isinstance(each, nodes.Assign) for each in before)
        ):
            renderer.render(nodes.Template(before), read)
            return renderer.test(node)
    return renderer.render(tree, read)


def _as_opaque(source: str, scope: Scope, kind: ResultKind) -> Formula:
    """Return a whole template as one opaque node, with its variables as inputs."""
    used = variables_in(source, scope)
    return Opaque(kind, source, tuple(used), tuple(map(lower, used.values())))


def _as_test(value: Formula) -> Formula | None:
    """Return a value as a test, if it is one already or is opaque; else None."""
    if isinstance(value, Opaque) and value.kind == "value":
        return Opaque("test", value.source, value.names, value.inputs)
    return value if kind_of(value) == "test" else None


def _in_automation(output: Symbol, *, lenient: bool = False) -> Formula:
    if isinstance(output, Nothing | tuple | Mapping):
        return FALSE
    value = scalar(output)
    if (test := _as_test(value)) is not None:
        return test
    if kind_of(value) == "number":
        never = build.if_else(build.known(value), FALSE, UNKNOWN)
        return truth(value) if lenient else never
    text = as_text(value)
    if lenient:
        return build.default(build.apply("boolean", build.apply("parsed", text)), FALSE)
    word = build.apply("lower", build.apply("strip", text))
    return build.compare("==", word, Const("true"))


_leniently = partial(_in_automation, lenient=True)


def _in_policy(output: Symbol) -> Formula:
    if not isinstance(output, Formula):
        return truth(output)
    if (test := _as_test(output)) is not None:
        return test
    if isinstance(output, Const) and isinstance(output.value, str):
        return Const(boolean(output.value) if output.value else False)
    if isinstance(output, Field) and output.name == fields.STATE:
        return build.apply("boolean", output)
    return truth(output)


def _as_result(output: Symbol) -> Symbol:
    """Read output as Home Assistant does: text that is a literal becomes its value."""
    match output:
        case Const(str(text)):
            return _literal(text.strip())
        case Apply("parsed", (text,)):
            return text
        case ClockText() | Instant(kind="date"):
            return as_text(output)
    return Const("") if output is UNDEFINED else output


def _as_variable(output: Symbol) -> Symbol:
    if isinstance(output, ClockText) and ":" in output.format:
        return output
    result = _as_result(output)
    if isinstance(result, Const) or not isinstance(result, Formula):
        return result
    return build.apply("parsed", result) if kind_of(result) == "text" else result


def _literal(text: str) -> Symbol:
    if text == "None" or text.startswith(("[", "{", "(")):
        with suppress(ValueError, TypeError, SyntaxError, MemoryError):
            if isinstance(value := literal_eval(text), list | tuple | dict | None):
                return lift(value)
    return Const(parsed(text))
