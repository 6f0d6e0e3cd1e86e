"""Finds texts that sort between others, for comparisons such as `'13:00' < state`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence

from ...logic.functions import number

_TIME = re.compile(r"(\d\d):(\d\d)(:\d\d)?")
_NUMERALS = [str(n * scale) for scale in (1, 10, 100, 1000, -1) for n in range(10)]


def texts_around(
    marks: Sequence[str], cuts: Sequence[float], admits: Callable[[str], bool]
) -> list[str]:
    """Return a text from each gap between some sorted texts, and from either end.

    Numerals also differ by where their value is among some sorted `cuts`.
    """
    found: dict[tuple[int, int | None], str] = {}
    taken = set(marks)
    for text in _neighbours(marks, cuts):
        if text not in taken and admits(text):
            n = number(text)
            among = None if n is None else bisect_left(cuts, n) + bisect_right(cuts, n)
            found.setdefault((bisect_left(marks, text), among), text)
    return [*found.values()]


def _neighbours(marks: Sequence[str], cuts: Sequence[float]) -> Iterator[str]:
    """Yield texts that are close to some marks, the most natural first."""
    for mark in marks:
        if time := _TIME.fullmatch(mark):
            for step in (1, -1):
                hour, minute = divmod((int(time[1]) * 60 + int(time[2]) + step), 60)
                yield f"{hour % 24:02}:{minute:02}{time[3] or ''}"
    numerals = [mark for mark in marks if number(mark) is not None]
    if numerals or cuts:
        yield from (f"{cut + step:g}" for cut in cuts for step in (1, -1, 0.5, 0))
        yield from _NUMERALS
        yield from (mark + more for more in (".5", "1", "0", "00") for mark in numerals)
    for mark in filter(None, marks):
        for step in (1, -1):
            if (last := chr(max(0, ord(mark[-1]) + step) % 0x110000)).isalnum():
                yield mark[:-1] + last
    yield ""
    # The last of these is the very next text, so no gap is missed.
    yield from (mark + more for more in ("a", " ", "\0") for mark in marks)
