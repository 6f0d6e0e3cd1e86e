"""Formats a report as text."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ...logic.policy import Policy
from ...report import tables
from ...report.model import Dimension, Report
from ...report.wording import span, worst
from ..terminal import local_time, paragraph, styled

_COLOURS: dict[str, Literal["red", "green", "yellow"]] = {
    "broken": "red",
    "kept": "green",
    "unchecked": "yellow",
}
_DIMENSIONS: tuple[Dimension, ...] = ("floor", "area", "day")


def describe(report: Report, by: Sequence[Dimension] | None, *, every: bool) -> str:
    """Return each policy's figures: `by` some dimensions, or else by each in turn."""
    start, end = (local_time(time, report.zone) for time in (report.start, report.end))
    heading = f"From {start} to {end}, {report.zone} time\n{report.selected_places}"
    sections = ["\n".join(_section(report, p, by, every)) for p in report.reported]
    nothing = ["No policy has anything to report here."]
    return "\n\n".join([heading.strip(), *(sections or nothing)])


def _section(
    report: Report, policy: Policy, by: Sequence[Dimension] | None, every: bool
) -> Iterator[str]:
    summary = report.summary(policy)
    tone, verdict = tables.verdict(summary)
    yield f"{styled(summary['name'], 'bold')}: {styled(verdict, _COLOURS[tone])}"
    facts = (f"{title.lower()} {text}" for title, text in tables.facts(summary))
    yield paragraph(", ".join(facts).replace("applied", "Applied", 1), "  ")
    if names := tables.acknowledgers(summary):
        yield paragraph(f"Acknowledged by {names}", "  ")
    for gap in summary["gaps"]:
        yield styled(paragraph(f"{gap}.", "  ! "), "yellow")
    for dimensions in [[each] for each in _DIMENSIONS] if by is None else [by]:
        rows = report.rows(policy, *dimensions)
        if len(rows) > 1 or by:
            yield ""
            yield from _aligned(tables.table(rows, *dimensions), len(dimensions))
    if every and (listed := report.listed(policy)):
        yield ""
        for episode in listed:
            shown = report.episode(episode)
            length = span(shown["seconds"]) + " (still open)" * (episode.end is None)
            parts = (
                *(local_time(episode.start, report.zone), f"for {length}"),
                *(tables.subject(shown), worst(shown["worst"]), tables.answers(shown)),
            )
            yield f"  {'  '.join(filter(None, parts))}"


def _aligned(lines: list[list[str]], labels: int) -> Iterator[str]:
    """Yield a table's lines, with the first columns to the left and the rest right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (
            cell.ljust(width) if column < labels else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        text = f"  {'  '.join(cells)}".rstrip()
        yield text if number else styled(text, "dim")
