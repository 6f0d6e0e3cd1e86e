"""The times of a timeline, as briefly as they can be told apart."""

from collections.abc import Sequence
from datetime import datetime


def clocked(entries: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return pairs of an ISO time and a text, with the time as on a clock."""
    times = [datetime.fromisoformat(time) for time, _ in entries]
    days = "%a " if len({time.date() for time in times}) > 1 else ""
    return [
        (f"{time:{days}%H:%M:%S}.{time.microsecond // 100_000}", text)
        for time, (_, text) in zip(times, entries, strict=True)
    ]
