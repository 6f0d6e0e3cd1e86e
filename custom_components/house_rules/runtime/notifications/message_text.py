"""The lines of a message about some violations."""

from collections.abc import Collection, Iterable
from itertools import islice

from ...model.formatting import format_time
from ..violations.open_violations import Violation

MOST_LINES = 5


def line_since(violation: Violation, now: float) -> str:
    """Return a violation's line for a message that comes well after its start."""
    since = format_time(violation.episode.start, now)
    line = f"{violation.line.removesuffix('.')}, since {since}"
    return f"{line}. {violation.blame_text}" if violation.blame_text else line


def line_ended(violation: Violation, *, with_times: bool) -> str:
    """Return the line of an episode that ended before it could be told."""
    start, end = violation.episode.start, violation.episode.end or 0
    times = f"{format_time(start, end)} to {format_time(end, end)}, " * with_times
    return f"{violation.line_with_blame} ({times}now over)"


def listing(heading: str, lines: Iterable[str], total: int, more: str = "more") -> str:
    """Return a heading if there is one, the first lines, and a count of the rest."""
    shown = [*islice(lines, MOST_LINES)]
    if total > len(shown):
        shown.append(f"and {total - len(shown)} {more}")
    return "\n".join([heading, *shown] if heading else shown)


def standing(heading: str, violations: Collection[Violation], now: float) -> str:
    """Return the text of a reminder or an escalation."""
    return listing(heading, (line_since(v, now) for v in violations), len(violations))
