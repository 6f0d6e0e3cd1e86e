"""Writes a report as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from .model import Dimension, Json, Report

_FIGURES = (
    *("seconds_applicable", "seconds_in_violation", "share_in_violation"),
    *("seconds_unchecked", "seconds_snoozed", "seconds_not_applicable", "episodes"),
    *("worst_value", "worst_limit", "worst_unit"),
    *("acknowledged", "median_seconds_to_acknowledge"),
)
_EPISODES = (
    *("policy", "name", "floor_name", "area_name", "names", "start", "end", "seconds"),
    *("reason", "worst_value", "worst_limit", "worst_unit"),
    *("acknowledged_by", "seconds_to_acknowledge", "snoozed_by"),
)
#: The columns that hold the user's own text.
_TEXTS = frozenset(
    {"policy", "name", "floor_name", "area_name", "names", "worst_unit"}
    | {"acknowledged_by", "snoozed_by"}
)
_MONTHS = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
#: What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(
    r"\s*(?:[-=+@]|[\t\r]|[(.$€£]*\d[\d\s.,:/%()-]*(?:e[-+]?\d+|[ap]m?)?$|(?:true|false)\s*$"
    rf"|(?=.*\d)(?:\d+[\s./-]*)?(?:{_MONTHS})[\d\s.,/-]*$)",
    re.IGNORECASE,
)


def figures_as_csv(report: Report, by: Sequence[Dimension]) -> str:
    """Return a line for each policy and each combination of floor, area or day."""
    labels = {
        "floor_name": "floor" in by or "area" in by,
        "area_name": "area" in by,
        "day": "day" in by,
    }
    columns = ["policy", "name", *(key for key in labels if labels[key]), *_FIGURES]
    rows = (
        {"policy": policy.id, "name": report.hide(policy.name)} | row
        for policy in report.reported
        for row in report.rows(policy, *by)
    )
    return _written(columns, rows)


def episodes_as_csv(report: Report) -> str:
    """Return a line for each episode, with its times in the home's time zone."""

    def rows() -> Iterator[Json]:
        for policy in report.reported:
            for episode in report.listed(policy):
                times = {"start": episode.start, "end": episode.end}
                yield report.episode(episode) | {
                    "name": report.hide(policy.name),
                    **{
                        key: time
                        and f"{datetime.fromtimestamp(time, report.zone):%F %T}"
                        for key, time in times.items()
                    },
                }

    return _written(_EPISODES, rows())


def _written(columns: Sequence[str], rows: Iterable[Json]) -> str:
    # The byte-order mark tells Excel that this is UTF-8.
    text = io.StringIO("\ufeff")
    text.seek(1)
    # With quotes, no name is split where a spreadsheet expects another separator.
    writer = csv.writer(text, quoting=csv.QUOTE_STRINGS)
    csv.writer(text).writerow(columns)
    for row in rows:
        cells = row | {f"worst_{k}": v for k, v in (row["worst"] or {}).items()}
        writer.writerow(
            _as_text(cells.get(key)) if key in _TEXTS else cells.get(key)
            for key in columns
        )
    return text.getvalue()


def _as_text(value: str | list[str | None] | None) -> str | None:
    """Return a name with an apostrophe before it, if it would not stay text."""
    text = ", ".join(filter(None, value)) if isinstance(value, list) else value
    return f"'{text}" if text and _NOT_TEXT.match(text) else text or None
