"""Writes a report as one HTML page, which needs nothing else and can be printed."""

from datetime import date, datetime
from heapq import nlargest
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from ..logic.policy import Policy
from . import figures, tables
from .model import Dimension, Json, Report
from .wording import span

#: The most episodes of one policy on the page: the longest.
MOST_EPISODES = 24


def as_html(report: Report, *, every: bool = False) -> str:
    """Return the page, with the longest episodes or `every` one. This blocks."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "span": span,
        "local": lambda time: (
            f"{datetime.fromisoformat(time).astimezone(report.zone):%F %R}"
        ),
        "month": lambda day: f"{date.fromisoformat(day):%B %Y}",
    }
    source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    start, end = (
        datetime.fromtimestamp(t, report.zone) for t in (report.start, report.end)
    )
    return environment.from_string(source).render(
        period=f"{start:%F %R} to {end:%F %R}, {report.zone} time",
        legend=figures.LEGEND,
        places=report.selected_places,
        policies=[_section(report, policy, every=every) for policy in report.reported],
    )


def card(report: Report, policy: Policy) -> Json:
    """Return what the page and the panel both show of a policy."""
    summary = report.summary(policy)
    tone, sentence = tables.verdict(summary)
    dimensions: tuple[Dimension, ...] = ("floor", "area")
    groups = {by: report.rows(policy, by) for by in dimensions}
    return summary | {
        "tone": tone,
        "verdict": sentence,
        "facts": tables.facts(summary),
        "acknowledgers": tables.acknowledgers(summary),
        "months": figures.calendar(report.rows(policy, "day")),
        "tables": [
            tables.table(sorted(rows, key=lambda row: -row["seconds_in_violation"]), by)
            for by, rows in groups.items()
            if len(rows) > 1
        ],
    }


def episode_card(episode: Json) -> Json:
    """Return what the page and the panel both show of an episode."""
    return {
        **{key: episode[key] for key in ("start", "end", "seconds")},
        "subject": tables.subject(episode),
        "answers": tables.answers(episode),
        "plot": figures.plot(episode),
    }


def _section(report: Report, policy: Policy, *, every: bool) -> Json:
    listed = report.listed(policy)
    most = len(listed) if every else MOST_EPISODES
    shown = nlargest(most, listed, key=lambda e: (e.end or report.end) - e.start)
    shown.sort(key=lambda episode: episode.start)
    return card(report, policy) | {
        "days": tables.table(report.rows(policy, "day"), "day"),
        "listed": [episode_card(report.episode(each)) for each in shown],
        "omitted": len(listed) - len(shown),
    }
