"""A report's sentences and tables, for the terminal, the page and the panel."""

from collections.abc import Callable, Sequence

from .model import Dimension, Json
from .wording import percent, span, worst

NO_AREA, NO_FLOOR = "No area", "No floor"
_LABELS: dict[Dimension, Callable[[Json], str]] = {
    "floor": lambda row: row["floor_name"] or NO_FLOOR,
    "area": lambda row: row["area_name"] or NO_AREA,
    "day": lambda row: row["day"],
}


def _time(key: str) -> Callable[[Json], str]:
    return lambda row: span(row[key]) if row[key] else ""


def _acknowledged(row: Json) -> str:
    if not row["acknowledged"]:
        return ""
    count, wait = row["acknowledged"], span(row["median_seconds_to_acknowledge"])
    return f"{count:,}, median {wait}" if count > 1 else f"1, after {wait}"


_COLUMNS: dict[str, Callable[[Json], str]] = {
    "Applied": _time("seconds_applicable"),
    "In violation": _time("seconds_in_violation"),
    "Share": lambda row: percent(row["share_in_violation"]),
    "Unchecked": _time("seconds_unchecked"),
    "Snoozed": _time("seconds_snoozed"),
    "Episodes": lambda row: f"{row['episodes']:,}" if row["episodes"] else "",
    "Worst": lambda row: worst(row["worst"]),
    "Acknowledged": _acknowledged,
}


def table(rows: Sequence[Json], *by: Dimension) -> list[list[str]]:
    """Return a heading and a line for each row, without the columns that are empty."""
    columns = [
        *([name.capitalize(), *map(_LABELS[name], rows)] for name in by),
        *([title, *map(cell, rows)] for title, cell in _COLUMNS.items()),
    ]
    filled = (column for column in columns if any(column[1:]))
    return [[*line] for line in zip(*filled, strict=True)]


def facts(summary: Json) -> list[tuple[str, str]]:
    """Return a policy's figures that are not empty, each with its title."""
    found = ((title, cell(summary)) for title, cell in _COLUMNS.items())
    return [(title, text) for title, text in found if text and title != "Share"]


def is_notably_unchecked(row: Json) -> bool:
    """Return whether more was unchecked than a restart or two would explain."""
    checked = row["seconds_applicable"] + row["seconds_not_applicable"]
    return bool(row["seconds_unchecked"] > 0.02 * checked)


def share_of(summary: Json) -> str:
    """Return what a policy's share is of, as in "the time while Hall is on"."""
    is_partial = summary["seconds_unchecked"] >= 1 or summary["gaps"]
    text = "the checked time" if is_partial else "the time"
    if applies := summary["applies_while"]:
        text += f" while {applies}"
    places = summary["places"]
    return f"{text}, over {places:,} places" if places > 1 else text


def verdict(summary: Json) -> tuple[str, str]:
    """Return `broken`, `kept` or `unchecked`, and a sentence that says so."""
    share = summary["share_in_violation"]
    is_partial = is_notably_unchecked(summary) or bool(summary["gaps"])
    if share or summary["episodes"]:
        return "broken", f"Broken for {percent(share or 0)} of {share_of(summary)}"
    if share is not None:
        tone = "unchecked" if is_partial else "kept"
        return tone, f"Kept for all of {share_of(summary)}"
    if not summary["seconds_not_applicable"]:
        return "unchecked", "Not checked in this period"
    return "unchecked", f"Did not apply{' while it was checked' * is_partial}"


def acknowledgers(summary: Json) -> str:
    """Return who acknowledged how many episodes, and how soon as a rule."""
    return "; ".join(
        f"{each['by'] or 'Unknown'}: {_acknowledged(each)}"
        for each in summary["acknowledged_by"]
    )


def answers(episode: Json) -> str:
    """Return who acknowledged and snoozed an episode."""
    said = []
    if (wait := episode["seconds_to_acknowledge"]) is not None:
        by = f" by {episode['acknowledged_by']}" * bool(episode["acknowledged_by"])
        said.append(f"Acknowledged{by} after {span(wait)}.")
    if snoozers := episode["snoozed_by"]:
        names = ", ".join(dict.fromkeys(filter(None, snoozers)))
        said.append(f"Snoozed by {names}." if names else "Snoozed.")
    return " ".join(said)


def subject(episode: Json) -> str:
    """Return what an episode was about, and where."""
    names, area = ", ".join(episode["names"]), episode["area_name"]
    if not area or area in episode["names"]:
        return names
    return f"{names} ({area})" if names else str(area)
