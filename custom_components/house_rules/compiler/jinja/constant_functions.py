"""Has Home Assistant's own functions work out calls whose arguments are constants.

Only those are listed that read nothing, and whose result is no larger than a small
multiple of their arguments.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from homeassistant.helpers.template import TemplateEnvironment

from ...logic.formula import Const
from .symbols import Symbol, Untranslatable, constant, lift

_ENVIRONMENT = TemplateEnvironment(None)

#: These come in no set order, which must not differ from one analysis to the next.
_UNORDERED = {"difference", "intersect", "symmetric_difference", "union"}
_NAMES = {
    *("acos", "asin", "atan", "atan2", "cos", "log", "sin", "sqrt", "tan"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "clamp", "remap", "wrap", "int"),
    *("average", "max", "median", "min", "statistical_mode"),
    *("base64_decode", "base64_encode", "md5", "sha1", "sha256", "sha512", "urlencode"),
    *("from_json", "ord", "ordinal", "slugify", "title", "trim", "truncate"),
    *("combine", "dictsort", "flatten", "items", "reverse", "sort", "unique", "zip"),
    *("float", "integer", "lower", "upper", "wordcount"),
    *_UNORDERED,
}
_TEXT_METHODS = {
    *("casefold", "count", "find", "index", "rfind", "lstrip", "rstrip", "splitlines"),
    *("isalnum", "isalpha", "isdecimal", "isdigit", "islower", "isnumeric", "isupper"),
    *("partition", "rpartition", "removeprefix", "removesuffix", "rsplit"),
}

#: The globals that are numbers.
NUMBERS = {name: lift(_ENVIRONMENT.globals[name]) for name in ("e", "pi", "tau")}


def call_function(name: str, /, *arguments: Symbol, **named: Symbol) -> Symbol:
    """Return `name(arguments)`."""
    if name not in _NAMES or name not in _ENVIRONMENT.globals:
        raise Untranslatable
    function: Any = _ENVIRONMENT.globals[name]
    return _result(name, lambda a, k: function(*a, **k), arguments, named)


def call_filter(name: str, /, *arguments: Symbol, **named: Symbol) -> Symbol:
    """Return `first argument | name(the others)`."""
    return _result(
        name, partial(_on_first, _ENVIRONMENT.call_filter, name), arguments, named
    )


def call_test(name: str, /, *arguments: Symbol, **named: Symbol) -> Symbol:
    """Return `first argument is name(the others)`."""
    return _result(
        name, partial(_on_first, _ENVIRONMENT.call_test, name), arguments, named
    )


def call_text_method(name: str, text: str, *arguments: Symbol) -> Symbol:
    """Return `text.name(arguments)`."""
    if name not in _TEXT_METHODS:
        raise Untranslatable
    try:
        return lift(getattr(text, name)(*map(constant, arguments)))
    except ValueError:
        return Const(None)


def _on_first(
    call: Callable[..., Any], name: str, arguments: list[Any], named: dict[str, Any]
) -> Any:
    return call(name, arguments[0], arguments[1:], named)


def _result(
    name: str,
    call: Callable[[list[Any], dict[str, Any]], Any],
    arguments: tuple[Symbol, ...],
    named: Mapping[str, Symbol],
) -> Symbol:
    if name not in _NAMES:
        raise Untranslatable
    plain = constant(arguments), constant(named)
    try:
        result = _plain(call(*plain))
    except Exception as error:  # Each function has its own errors for wrong arguments.
        raise Untranslatable from error
    return lift(sorted(result, key=repr) if name in _UNORDERED else result)


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case Mapping():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple() | Iterator():
            return [*map(_plain, value)]
    raise Untranslatable
