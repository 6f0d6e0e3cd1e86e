"""The regular expression filters and tests, for fast patterns.

Text that depends on the home can only be tested, and only for plain words.
"""

import re
from collections.abc import Callable
from string import ascii_letters, digits
from typing import Any

from ...logic import build
from ...logic.formula import FALSE, UNKNOWN, Const, Formula
from .operators import as_text
from .scalar_functions import Function
from .scope import Scope
from .symbols import (
    EMPTY,
    NONE,
    UNDEFINED,
    ZERO,
    Nothing,
    Symbol,
    Untranslatable,
    constant,
    is_constant,
    lift,
)
from .value_kinds import is_opaque

_LONGEST_TEXT = 100
#: A repeated group or a back-reference, either of which can take for ever.
_SLOW = re.compile(r"\)[*+{]|\\\d|\(\?P=")
#: One group of alternatives, with what comes before and after it.
_GROUP = re.compile(r"([^()|\\]*)\((?:\?:)?([^()]*)\)([^()|*+?{]*)")
#: A class of letters and digits, each of its ranges being within one of the two.
_CLASS = re.compile(r"\[(?:[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9a-zA-Z])+\]")
#: A pattern that is a plain word, perhaps with an anchor or `.*` at either end.
_WORD = re.compile(
    r"(?P<start>\^)?(?P<before>\.\*)?(?P<word>(?:[^][\\.^$*+?{}()|]|\\\W)*)"
    r"(?P<after>\.\*)?(?P<end>\$)?"
)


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
    text = "" if value is UNDEFINED else str(constant(value))
    if len(text) > _LONGEST_TEXT:
        raise Untranslatable
    return text


def _with_pattern(run: Callable[[re.Pattern[str], str], Any]) -> Function:
    def function(
        _: Scope, value: Symbol, find: Symbol = EMPTY, ignorecase: Symbol = FALSE
    ) -> Symbol:
        return lift(run(_compile(find, ignorecase), _short_text(value)))

    return function


def _findall_index(
    _: Scope,
    value: Symbol,
    find: Symbol = EMPTY,
    index: Symbol = ZERO,
    ignorecase: Symbol = FALSE,
) -> Symbol:
    try:
        return lift(
            _compile(find, ignorecase).findall(_short_text(value))[constant(index)]
        )
    except IndexError:
        return UNKNOWN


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


def _test(*, anchored: bool) -> Function:
    """Return `match`, which is anchored at the start, or `search`."""
    find_in = re.Pattern.match if anchored else re.Pattern.search
    of_constant = _with_pattern(lambda pattern, text: bool(find_in(pattern, text)))

    def test(
        scope: Scope, value: Symbol, find: Symbol = EMPTY, ignorecase: Symbol = FALSE
    ) -> Symbol:
        if value is Nothing.ABSENT:
            one, other = (test(scope, v, find, ignorecase) for v in (NONE, UNDEFINED))
            if one is not other:
                raise Untranslatable
            return one
        if is_constant(value) or not isinstance(value, Formula):
            return of_constant(scope, value, find, ignorecase)
        if scope.policy or is_opaque(value):
            raise Untranslatable
        pattern, text = str(constant(find)), as_text(value)
        if constant(ignorecase):
            if not pattern.isascii() or re.search(r"\\\w", pattern):
                raise Untranslatable
            pattern, text = pattern.lower(), build.apply("lower", text)
        if group := _GROUP.fullmatch(_CLASS.sub(_as_group, pattern)):
            options = [group[1] + each + group[3] for each in group[2].split("|")]
        else:
            options = pattern.split("|")
        return build.any_of(_has_word(text, each, anchored) for each in options)

    return test


def _as_group(characters: re.Match[str]) -> str:
    """Return a class such as `[1-3]` as the group `(1|2|3)`, unless it is large."""
    try:
        members = re.findall(characters[0], digits + ascii_letters)
    except re.PatternError as error:
        raise Untranslatable from error
    if len(members) > len(digits):
        raise Untranslatable
    return f"({'|'.join(members)})"


def _has_word(text: Formula, pattern: str, anchored: bool) -> Formula:
    if not (parts := _WORD.fullmatch(pattern)):
        raise Untranslatable
    word = Const(re.sub(r"\\(.)", r"\1", parts["word"]))
    starts = (anchored or parts["start"]) and not parts["before"]
    ends = parts["end"] and not parts["after"]
    if starts and ends:
        return build.compare("==", text, word)
    if starts or ends:
        return build.apply("startswith" if starts else "endswith", text, word)
    return build.compare("in", word, text)


TESTS = {"match": _test(anchored=True), "search": _test(anchored=False)}

FILTERS: dict[str, Function] = {
    **{f"regex_{name}": test for name, test in TESTS.items()},
    "regex_findall": _with_pattern(re.Pattern.findall),
    "regex_findall_index": _findall_index,
    "regex_replace": _replace,
}
