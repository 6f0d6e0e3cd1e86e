"""The regular expression filters and tests, for constant text and fast patterns."""

import re
from collections.abc import Callable
from typing import Any

from ...logic.formula import FALSE
from .scalar_functions import Function
from .scope import Scope
from .symbols import EMPTY, Symbol, Untranslatable, constant, lift

_LONGEST_TEXT = 100
#: A repeated group or a back-reference, either of which can take for ever.
_SLOW = re.compile(r"\)[*+{]|\\\d|\(\?P=")


def _compile(find: Symbol, ignorecase: Symbol) -> re.Pattern[str]:
    pattern = str(constant(find))
    repeats, options = (sum(map(pattern.count, marks)) for marks in ("*+{", "?|"))
    if repeats > 2 or options > 8 or _SLOW.search(pattern):
        raise Untranslatable
    try:
        return re.compile(pattern, re.IGNORECASE if constant(ignorecase) else 0)
    except re.PatternError as error:
        raise Untranslatable from error


def _short_text(value: Symbol) -> str:
    text = str(constant(value))
    if len(text) > _LONGEST_TEXT:
        raise Untranslatable
    return text


def _with_pattern(run: Callable[[re.Pattern[str], str], Any]) -> Function:
    def function(
        _: Scope, value: Symbol, find: Symbol = EMPTY, ignorecase: Symbol = FALSE
    ) -> Symbol:
        return lift(run(_compile(find, ignorecase), _short_text(value)))

    return function


def _replace(
    _: Scope,
    value: Symbol,
    find: Symbol = EMPTY,
    replace: Symbol = EMPTY,
    ignorecase: Symbol = FALSE,
) -> Symbol:
    try:
        pattern = _compile(find, ignorecase)
        return lift(pattern.sub(_short_text(replace), _short_text(value)))
    except (re.PatternError, IndexError) as error:
        raise Untranslatable from error


TESTS: dict[str, Function] = {
    "match": _with_pattern(lambda pattern, text: bool(pattern.match(text))),
    "search": _with_pattern(lambda pattern, text: bool(pattern.search(text))),
}

FILTERS: dict[str, Function] = {
    **{f"regex_{name}": test for name, test in TESTS.items()},
    "regex_findall": _with_pattern(re.Pattern.findall),
    "regex_replace": _replace,
}
