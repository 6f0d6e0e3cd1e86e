"""Formats the JSON report of `check` as text."""

import textwrap
from collections.abc import Iterator, Sequence
from operator import itemgetter

from ...analysis.report.findings import Finding
from ...model.known_findings import narrow_id
from ...sandbox.time_labels import with_short_times
from ..arguments import Json
from ..terminal import counted, paragraph, styled

TITLES = {
    "policy_contradiction": "Policies contradict each other",
    "violation": "An automation breaks a policy",
    "joint_violation": "Automations break a policy together",
    "unguarded": "A policy can be broken unnoticed",
    "loop": "Endless loop",
    "race": "Race",
    "override": "A change is undone at once",
    "dead_rule": "Never runs",
    "stale_write": "A newer change is undone after a wait",
    "unenforced": "Nothing keeps a policy",
    "not_loaded": "Not loaded",
    "missing_reference": "Names something that does not exist",
    "template_error": "A template cannot work",
    "bad_action": "A step cannot work",
    "never_ends": "Never ends",
    "dropped_run": "A run is lost",
    "fragile": "Upset by a restart or a dropout",
}
GAPS_SHOWN = 5


def describe(report: Json, *, every_gap: bool) -> str:
    """Return the findings, then the gaps in coverage, then the verdict."""
    gaps = report["coverage"]["gaps"]
    undecided = [gap for gap in gaps if gap["undecided"]]
    unmodelled = [gap for gap in gaps if not gap["undecided"]]
    sections = [
        *map(_finding, report["findings"]),
        _demoted(report),
        _gaps("Undecided", undecided, limit=None),
        _gaps("Not analysed", unmodelled, limit=None if every_gap else GAPS_SHOWN),
        _verdict(report, undecided=len(undecided)),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections)))


def tally(findings: Sequence[Finding]) -> str:
    """Return what has been found so far, to follow the label of a progress line."""
    return f", {counted(len(findings), 'finding')} so far" if findings else ""


def _finding(finding: Json) -> Iterator[str]:
    title = TITLES[finding["kind"]]
    if finding["certainty"] == "possible":
        title = styled(f"{title} (possibly)", "yellow")
    elif finding["on_request"]:
        title = styled(f"{title} (a risk)", "yellow")
    elif finding["certainty"] == "confirmed":
        title = styled(f"{title} (confirmed)", "red")
    else:
        title = styled(title, "red")
    if finding.get("baseline_state") == "updated":
        title += " (worse than in the baseline)"
    yield f"{title}  {styled(narrow_id(finding['id'], finding['subjects']), 'dim')}"
    yield paragraph(finding["summary"], "  ")
    if leader := finding["same_cause_as"]:
        yield styled(f"  It has the same cause as {leader}.", "dim")
    if finding["history"]:
        yield styled(paragraph(finding["history"], "  "), "bold")
    if places := sorted(finding["locations"], key=itemgetter("file", "line")):
        yield styled(paragraph(", ".join(map(_place, places)), "  "), "dim")
    if steps := [s for s in finding["witness"]["lines"] if s != finding["summary"]]:
        yield styled("\n  How it happens", "bold")
        yield from (paragraph(step, f"    {n}. ") for n, step in enumerate(steps, 1))
    if trial := finding["trial"]:
        yield styled("\n  In the sandbox", "bold")
        yield paragraph(trial["verdict"], "    ")
        for time, text in with_short_times(
            [(e["time"], e["text"]) for e in trial["timeline"]]
        ):
            yield paragraph(text, f"    {time}  ")
    for number, fix in enumerate(finding["fixes"]):
        where = f"  {_place(fix['location'])}" if fix["location"] else ""
        yield styled("\n  Or" if number else "\n  Fix", "bold") + styled(where, "dim")
        yield paragraph(fix["description"], "    ")
        if snippet := fix["yaml"].rstrip():
            yield styled(textwrap.indent(snippet, "      "), "green")
    if finding["advice"] and not finding["fixes"]:
        yield styled("\n  What to do", "bold")
        yield paragraph(finding["advice"], "    ")


def _demoted(report: Json) -> Iterator[str]:
    shown = {finding["id"] for finding in report["findings"]}
    demoted = report.get("sandbox", {}).get("demoted", ())
    if hidden := [finding for finding in demoted if finding["id"] not in shown]:
        yield styled("Did not happen in the sandbox", "bold")
        yield paragraph(
            "House Rules was certain of these, so its model has a bug. They now count "
            "as only possible, and --all shows what happened instead.",
            "  ",
        )
        yield from (paragraph(f"{f['id']}: {f['summary']}", "  - ") for f in hidden)


def _gaps(title: str, gaps: list[Json], limit: int | None) -> Iterator[str]:
    if not gaps:
        return
    yield styled(title, "bold")
    # A missing file or secret can hide any number of automations, so always show it.
    general = [gap for gap in gaps if not gap["automation"]]
    particular = [gap for gap in gaps if gap["automation"]]
    shown = general + particular[:limit]
    for gap in shown:
        where = _place(gap["location"]) if gap["location"] else gap["automation"]
        cause = gap["cause"]
        yield paragraph(f"{where}: {cause}" if where else cause, "  - ")
    if more := len(gaps) - len(shown):
        yield f"  and {more:,} more, which --all lists"


def _verdict(report: Json, undecided: int) -> Iterator[str]:
    coverage, hidden = report["coverage"], report["not_shown"]
    scope = counted(coverage["automations"], "automation")
    baseline, absent = report.get("baseline"), report["absent_files"]
    if found := len(report["findings"]):
        noun = "new finding" if baseline else "finding"
        yield styled(f"{counted(found, noun)} in {scope}.", "red")
    elif undecided:
        yield styled(f"Undecided: the solver gave up on part of {scope}.", "yellow")
    elif absent:
        yield styled(
            f"Incomplete: no finding in the {scope} that could be read.", "yellow"
        )
    else:
        yield styled(f"Nothing {'new' if baseline else 'found'} in {scope}.", "green")
    notes = [f"Fully modelled: {coverage['fully_modelled']:,}."]
    if absent:
        more = f", nor do {len(absent) - 1:,} more" if absent[1:] else ""
        notes.insert(0, f"{absent[0]}{more}.")
    if found and undecided:
        notes.append(f"Undecided: {counted(undecided, 'question')}.")
    if trials := report.get("sandbox"):
        notes.append(
            "In the sandbox: {shown} happened, {not_shown} did not, "
            "{not_tried} could not be tried.".format(**trials)
        )
    if hidden["on_request"]:
        notes.append(f"Less certain findings, shown by --all: {hidden['on_request']}.")
    if hidden["ignored"]:
        notes.append(f"Ignored: {hidden['ignored']}.")
    if baseline:
        notes.append("In the baseline: {known} hidden, {gone} gone.".format(**baseline))
    yield " ".join(notes)


def _place(location: Json) -> str:
    """Return `file:line`, which terminals and editors turn into a link."""
    return f"{location['file']}:{location['line']}"
