"""Tells a slip of the keyboard from another word."""

import re
from collections.abc import Iterable

#: The fewest letters of a word in which one, or two, may be wrong.
_SHORT, _LONG = 4, 8


def near_miss(written: str, choices: Iterable[str]) -> str | None:
    """Return the one choice that some text is a misspelling of, unless it is a choice.

    They may differ in case, in what parts their words, and in a letter or two of one
    word. So `max_level` is no misspelling of `min_level`, nor `lamp2` of `lamp`.
    """
    if written in (known := {*choices}):
        return None
    own = _words(written)
    same = [each for each in known if "".join(_words(each)) == "".join(own)]
    near = same or [each for each in known if _differ_slightly(own, _words(each))]
    return near[0] if len(near) == 1 else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text.lower())


def _differ_slightly(ours: list[str], theirs: list[str]) -> bool:
    if len(ours) != len(theirs):
        return False
    match [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]:
        case [(a, b)] if a[0] == b[0] and a.isalpha():
            length = max(len(a), len(b))
            return _is_within(a, b, (length >= _SHORT) + (length >= _LONG))
    return False


def _is_within(a: str, b: str, edits: int) -> bool:
    """Return whether so many added, lost, wrong or swapped letters make `a` of `b`."""
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    if a == b or not edits:
        return a == b
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    rests += [(a[2:], b[2:])] * (a[:2] == b[1::-1])
    return any(_is_within(x, y, edits - 1) for x, y in rests)
