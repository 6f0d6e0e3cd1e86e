"""One repair for each conflict, or one for many that arrive together."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from urllib.parse import quote

from homeassistant.core import callback
from homeassistant.helpers.issue_registry import IssueSeverity

from ...analysis.report.findings import Finding, Trial
from ...const import PANEL_URL
from ...model.configuration import Routine
from ...model.formatting import moment
from ...model.known_findings import KnownFindings
from ...model.pacing import paced
from ...sandbox.confirm import can_replay
from ...sandbox.time_labels import with_short_times
from .. import markdown
from ..repairs.issue_manager import Issue, IssueManager

MOST_NEW_REPAIRS = 10
SUMMARY = "conflict_summary"
CONFLICTS_URL = f"{PANEL_URL}/conflicts"
_LONGEST_TITLE = 80
#: The kinds that gain entities as they are seen live, and lose them at a restart.
_SEEN_LIVE = ("fight", "manual_override")


def issue_id(finding: Finding) -> str:
    """Return the id of a finding's own repair."""
    return f"conflict_{finding.id}"


def finding_id(own_repair: str) -> str:
    """Return the id of the finding that has a repair."""
    return own_repair.removeprefix("conflict_")


class ConflictRepairs:
    """The repairs for findings: one each, or one summary when many arrive at once."""

    def __init__(self, issues: IssueManager) -> None:
        self._issues = issues
        #: How many new repairs the analysis that is under way has raised.
        self._early = 0

    @callback
    def async_review_ignores(self, findings: Sequence[Finding]) -> None:
        """Show an ignored finding again while it has a subject that is new."""
        store = self._issues.store
        subjects = {issue_id(finding): finding.subjects for finding in findings}
        for finding in findings:
            # An Ignore that was stored without its subjects is for the present ones.
            key = issue_id(finding)
            if key in store.ignored and finding.kind not in _SEEN_LIVE:
                store.accepted.setdefault(key, set(finding.subjects))
        self._issues.async_limit_ignores(subjects)

    async def async_add(
        self, findings: Iterable[Finding], automations: Mapping[str, Routine]
    ) -> None:
        """Raise repairs for an unfinished analysis's findings, and clear none.

        If there are many, they wait for `async_show` to summarise them.
        """
        issues = self._issues
        unlisted = (f for f in findings if f.id not in issues.store.summarised)
        worthy = [finding for finding in unlisted if finding.deserves_repair]
        new = {f.id for f in worthy if not issues.is_known(issue_id(f))}
        has_room = self._early + len(new) <= MOST_NEW_REPAIRS
        self._early += len(new) if has_room else 0
        async for finding in paced(worthy):
            if has_room or finding.id not in new:
                issues.async_set(issue_id(finding), _issue(finding, automations))

    async def async_show(
        self, findings: Iterable[Finding], automations: Mapping[str, Routine]
    ) -> None:
        """Replace the conflict repairs with those for these findings."""
        store = self._issues.store
        worthy = {
            finding.id: finding for finding in findings if finding.deserves_repair
        }
        heeded = (k for k, f in worthy.items() if issue_id(f) not in store.ignored)
        summarised = store.summarised.intersection(heeded)
        if SUMMARY in store.ignored:  # That Ignore, too, covers only what it saw.
            heard = KnownFindings(store.announced)
            summarised = {k for k in summarised if heard.covers(k, worthy[k].subjects)}
        new = {
            key
            for key, finding in worthy.items()
            if key not in summarised and not self._issues.is_known(issue_id(finding))
        }
        room, self._early = MOST_NEW_REPAIRS - self._early, 0
        if len(new) > room:
            summarised |= new
            self._issues.async_forget_ignore(SUMMARY)
        elif SUMMARY not in store.ignored and len(summarised | new) <= room:
            summarised = set()
        store.summarised = summarised
        store.async_changed()

        issues = {
            issue_id(finding): _issue(finding, automations)
            async for key, finding in paced(worthy.items())
            if key not in summarised
        }
        if listed := [finding for key, finding in worthy.items() if key in summarised]:
            findings_text = listing(listed, automations)
            placeholders = {"count": str(len(listed)), "findings": findings_text}
            issues[SUMMARY] = Issue("conflict_summary", placeholders)
        self._issues.async_replace("conflict_", issues)


def listing(findings: Sequence[Finding], automations: Mapping[str, Routine]) -> str:
    """Return Markdown with a line for each finding, and links to its automations."""
    lines = (
        f"{markdown.text(finding.summary)} ({', '.join(_links(finding, automations))})"
        for finding in findings
    )
    return markdown.bullets(lines, of=findings)


def trial_markdown(trial: Trial) -> str:
    """Return Markdown with a trial's verdict and its timeline."""
    entries = with_short_times([(entry.time, entry.text) for entry in trial.timeline])
    lines = "\n".join(f"- `{time}` {markdown.text(text)}" for time, text in entries)
    return f"{markdown.text(trial.verdict)}\n\n{lines}".rstrip()


def _issue(finding: Finding, automations: Mapping[str, Routine]) -> Issue:
    names = [name_of(k, automations) for k in finding.automations] or finding.policies
    title = ", ".join(finding.entities if finding.kind == "no_effect" else names)
    if len(title) > _LONGEST_TITLE:
        title = f"{title[: _LONGEST_TITLE - 1]}…"
    critical = finding.severity == "critical"
    placeholders = {
        "names": title,
        "details": "\n\n".join(_details(finding, automations)),
        "fixes": "\n\n".join(_fixes(finding, automations)),
    }
    return Issue(
        f"conflict_{finding.kind}",
        placeholders,
        IssueSeverity.ERROR if critical else IssueSeverity.WARNING,
        fixable=can_replay(finding),
    )


def _details(finding: Finding, automations: Mapping[str, Routine]) -> Iterator[str]:
    yield markdown.text(finding.summary)
    if finding.history:
        yield markdown.text(finding.history)
    elif finding.last_seen:
        times = "once" if finding.seen == 1 else f"{finding.seen} times"
        last = moment(datetime.fromisoformat(finding.last_seen).timestamp())
        yield f"This has been seen to happen {times}, last at {last}."
    if finding.trial:
        yield "**In the sandbox**"
        yield trial_markdown(finding.trial)
    elif lines := [line for line in finding.witness.lines if line != finding.summary]:
        yield "**For example**"
        yield "\n".join(
            f"{n}. {markdown.text(line)}" for n, line in enumerate(lines, 1)
        )
    yield "**Where**"
    places = [*_links(finding, automations), *map(markdown.text, _files(finding))]
    yield markdown.bullets(places, of=places)


def _fixes(finding: Finding, automations: Mapping[str, Routine]) -> Iterator[str]:
    if finding.fixes:
        yield (
            "**A fix**" if len(finding.fixes) == 1 else "**Any one of these fixes it**"
        )
    for fix in finding.fixes:
        yield markdown.text(fix.description)
        for revision in fix.revisions:
            step, versions = markdown.text(revision.description), revision.versions
            is_new = versions.before is None
            yield step if is_new else f"{_link(versions.key, automations)}: {step}"
            if revision.yaml:
                yield markdown.code(revision.yaml, "yaml")
    if finding.fixes:
        yield f"[The panel]({CONFLICTS_URL}) shows the difference, and may apply it."
    if finding.advice and not finding.fixes:
        yield "**What to do**"
        yield markdown.text(finding.advice)


def _files(finding: Finding) -> Iterator[str]:
    for file, places in groupby(sorted({*finding.locations}), key=attrgetter("file")):
        lines = [str(place.line) for place in places]
        yield f"{file}, line{'s' * (len(lines) > 1)} {', '.join(lines)}"


def editor_of(routine: Routine) -> str | None:
    """Return where an automation or script is edited, or else shown, if anywhere."""
    if routine.domain == "intent_script":
        return None
    if routine.domain == "script":
        return f"/config/script/show/{routine.entity_id}"
    if (own_id := routine.config.get("id")) is None:
        return f"/config/automation/show/{routine.entity_id}"
    return f"/config/automation/edit/{quote(str(own_id), safe='')}"


def name_of(key: str, automations: Mapping[str, Routine]) -> str:
    """Return what the user calls an automation or script."""
    return automations[key].name if key in automations else key


def _links(finding: Finding, automations: Mapping[str, Routine]) -> Iterator[str]:
    yield from (_link(key, automations) for key in finding.automations)
    yield from () if finding.automations else map(markdown.text, finding.policies)


def _link(key: str, automations: Mapping[str, Routine]) -> str:
    name = markdown.text(name_of(key, automations))
    url = key in automations and editor_of(automations[key])
    return f"[{name}]({url})" if url else name
