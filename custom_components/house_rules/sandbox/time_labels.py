"""Formats the times of a timeline as short labels."""

from collections.abc import Sequence
from datetime import datetime


def with_short_times(entries: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Shorten the ISO time of each (time, text) pair. Add weekdays if days differ."""
    times = [datetime.fromisoformat(time) for time, _ in entries]
    days = "%a " if len({time.date() for time in times}) > 1 else ""
    return [
        (f"{time:{days}%H:%M:%S}.{time.microsecond // 100_000}", text)
        for time, (_, text) in zip(times, entries, strict=True)
    ]
