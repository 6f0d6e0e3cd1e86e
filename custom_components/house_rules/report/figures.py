"""The calendar and the plots of a report, laid out for the page and for the panel."""

from collections.abc import Sequence
from datetime import date, datetime
from itertools import groupby

from . import wording
from .model import Json
from .tables import is_notably_unchecked

#: The shares in violation from which a day is drawn darker.
_SHADES = (0.05, 0.2, 0.5)
LEGEND = (
    ("kept", "Kept"),
    ("broken0", "Broken under 5%"),
    ("broken1", "under 20%"),
    ("broken2", "under 50%"),
    ("broken3", "more"),
    ("idle", "Did not apply"),
    ("idle partial", "Unchecked"),
)


def calendar(days: Sequence[Json]) -> list[Json]:
    """Return the months of some days' figures. Each day has its `shade` and `text`."""
    months = [[*own] for _, own in groupby(days, lambda row: row["day"][:7])]
    return [
        {
            "first": own[0]["day"],
            "weekday": date.fromisoformat(own[0]["day"]).weekday(),
            "days": [*map(_day, own)],
        }
        for own in months
    ]


def _day(row: Json) -> Json:
    share, unchecked = row["share_in_violation"], row["seconds_unchecked"]
    is_partial = is_notably_unchecked(row)
    if share:
        shade = f"broken{sum(share >= each for each in _SHADES)}"
        text = f"broken for {wording.span(row['seconds_in_violation'])}"
        text += f" ({wording.percent(share)})"
    elif share is None or is_partial:
        shade, text = "idle", "no violation seen" if is_partial else "did not apply"
    else:
        shade, text = "kept", "kept"
    if unchecked >= 1:
        text += f", unchecked for {wording.span(unchecked)}"
    return {"day": row["day"], "shade": shade, "partial": is_partial, "text": text}


def plot(episode: Json) -> Json | None:
    """Return the lines of an episode's readings and limit, in a box 100 by 100."""
    if not (readings := episode["readings"]):
        return None
    known = [
        r[key] for r in readings for key in ("value", "limit") if r[key] is not None
    ]
    low, high = min(known), max(known)
    start = datetime.fromisoformat(episode["start"])

    def line(key: str) -> str:
        points = [
            (
                max((datetime.fromisoformat(each["time"]) - start).total_seconds(), 0),
                95 - 90 * (each[key] - low) / ((high - low) or 1),
            )
            for each in readings
            if each[key] is not None
        ]
        length = max([episode["seconds"], *(time for time, _ in points)]) or 1
        points += [(length, y) for _, y in points[-1:]]
        return " ".join(f"{100 * time / length:.1f},{y:.1f}" for time, y in points)

    worst = episode["worst"]
    text = f"Worst {wording.worst(worst)}"
    if worst["limit"] is not None:
        text += f", limit {wording.amount(worst['limit'], worst['unit'])}"
    return {
        "values": line("value"),
        "limit": line("limit"),
        "top": wording.amount(high, worst["unit"]),
        "bottom": wording.amount(low, worst["unit"]),
        "text": text,
    }
