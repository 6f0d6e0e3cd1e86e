"""Builds Markdown, escaping the user's own text."""

import re
from collections.abc import Collection, Iterable
from itertools import islice

from ..const import NAME, PANEL_URL

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~#&]|^[-+=]|(?<=:)/|(?<=www)\.")
_NUMBERING = re.compile(r"^(\d+)([.)])(?= |$)")
_MOST_LINES = 20


def text(plain: object) -> str:
    """Return text on one line, with nothing in it that Markdown would act on."""
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(str(plain).split()))
    return _NUMBERING.sub(r"\1\\\2", escaped)


def code(source: str, language: str) -> str:
    """Return a block of code."""
    longest = max(map(len, re.findall("`+", source)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{source.rstrip()}\n{fence}"


def with_panel_link(body: str, view: str = "now") -> str:
    """Return some Markdown, followed by a link to a view of the panel."""
    return f"{body}\n\n[Open {NAME}]({PANEL_URL}/{view})"


def bullets(lines: Iterable[str], of: Collection[object]) -> str:
    """Return a list of the first lines. The length of `of` says how many there are."""
    shown = [f"- {line}" for line in islice(lines, _MOST_LINES)]
    if len(of) > len(shown):
        shown.append(f"- and {len(of) - len(shown)} more")
    return "\n".join(shown)
