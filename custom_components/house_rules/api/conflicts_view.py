"""The commands of the Conflicts tab: findings, gaps, Ignore, trials and fixes."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.translation import async_get_translations

from ..analysis.report.findings import Finding, Fix, Report, Trial
from ..analysis.report.revisions import Revision
from ..analysis.rules import Gap
from ..const import DOMAIN
from ..logic.policy import Policy
from ..model.configuration import Routine
from ..model.formatting import iso
from ..model.pacing import paced
from ..runtime.conflicts.conflict_repairs import editor_of, name_of
from ..runtime.fixes.applied_fixes import fix_id
from ..runtime.fixes.planning import Planner, own_id_of
from ..runtime.runtime_data import RuntimeData
from ..sandbox.confirm import can_replay
from ..sandbox.time_labels import with_short_times
from .element_names import named
from .ws_command import PAGED, Json, command, page

FINDINGS_A_PAGE = 20
GAPS_A_PAGE = 20
_GROUPS = ("open", "possible", "ignored")
_NEW = {"name": "New automation", "url": "/config/automation/edit/new"}
_GONE = "That conflict is no longer there"


@command(
    "conflicts",
    PAGED
    | {
        vol.Optional("group", default="open"): vol.In(_GROUPS),
        vol.Optional("search", default=""): str,
    },
)
async def findings(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a page of one group of findings, and each group's size."""
    conflicts, words = runtime.conflicts, message["search"].casefold().split()
    titles, automations = await _async_titles(hass), conflicts.automations

    def matches(finding: Finding) -> bool:
        """Look only at what the finding's card shows."""
        texts = (
            titles[finding.kind],
            finding.summary,
            *(name_of(key, automations) for key in finding.automations),
            *(named(runtime.watcher, entity)["name"] for entity in finding.entities),
            *(_policy(key, runtime.policies)["name"] for key in finding.policies),
        )
        text = " ".join(texts).casefold()
        return all(word in text for word in words)

    report = conflicts.report
    groups: dict[str, list[Finding]] = {group: [] for group in _GROUPS}
    async for finding in paced(report.findings if report else ()):
        if not words or matches(finding):
            group = "open" if finding.shown_by_default else "possible"
            group = "ignored" if conflicts.is_ignored(finding) else group
            groups[group].append(finding)
    shown = groups[message["group"]]
    has_fixes = any(finding.fixes for finding in shown)
    planner = await runtime.fixes.async_planner() if has_fixes else None
    describe = await async_describer(hass, runtime, runtime.policies, planner)
    return {
        "analysed": report is not None,
        "failed": conflicts.has_failed,
        "complete": conflicts.is_complete,
        "undecided": report.coverage.undecided if report else 0,
        "counts": {group: len(members) for group, members in groups.items()},
        "findings": page(shown, message["offset"], FINDINGS_A_PAGE, describe),
        "applied": [
            {"id": key, "description": fix.description, "time": iso(fix.time)}
            for key, fix in reversed(runtime.fixes.latest.items())
        ],
    }


@command("coverage", PAGED)
async def coverage(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return how many automations were understood, and a page of the gaps."""
    conflicts = runtime.conflicts
    covered = (conflicts.report or Report()).coverage
    automations = conflicts.automations

    def describe(gap: Gap) -> Json:
        return {
            "cause": gap.cause,
            "where": gap.location and str(gap.location),
            "automation": gap.automation
            and _automation(hass, gap.automation, automations),
        }

    return {
        "automations": covered.automations,
        "fully_modelled": covered.fully_modelled,
        "gaps": page(covered.gaps, message["offset"], GAPS_A_PAGE, describe),
    }


@command("ignore", {vol.Required("finding"): str, vol.Required("ignore"): bool})
async def ignore(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Ignore a finding as its repair would, or undo that."""
    conflicts = runtime.conflicts
    for finding in (conflicts.report or Report()).findings:
        if finding.id == message["finding"]:
            await asyncio.shield(conflicts.async_ignore(finding, message["ignore"]))
            return {}
    raise HomeAssistantError(_GONE)


@command("confirm", {vol.Required("finding"): str})
async def confirm(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a finding's sandbox trial, which goes on if the panel is closed."""
    trials = runtime.conflicts.trials
    finding = await asyncio.shield(trials.async_confirm(message["finding"]))
    if finding is None or finding.trial is None:
        raise HomeAssistantError(_GONE)
    return _trial(finding.trial)


@command("apply_fix", {vol.Required("fix"): str})
async def apply(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Save a fix. That goes on if the panel is closed."""
    await asyncio.shield(runtime.fixes.async_apply(message["fix"]))
    return {}


@command("undo_fix", {vol.Required("fix"): str})
async def undo(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Put back what a fix replaced."""
    await asyncio.shield(runtime.fixes.async_undo(message["fix"]))
    return {}


async def async_describer(
    hass: HomeAssistant,
    runtime: RuntimeData,
    policies: Mapping[str, Policy],
    planner: Planner | None = None,
) -> Callable[[Finding], Json]:
    """Return a function that gives a finding's JSON, with names in place of ids.

    With a planner, it also says what keeps each fix from being applied.
    """
    watcher, automations = runtime.watcher, runtime.conflicts.automations
    titles = await _async_titles(hass)

    def describe_revision(revision: Revision) -> Json:
        versions = revision.versions
        is_new = versions.before is None
        return {
            "automation": _NEW
            if is_new
            else _automation(hass, versions.key, automations),
            "description": revision.description,
            "replaced": revision.replaced,
            "yaml": revision.yaml,
        }

    def describe_fix(fix: Fix) -> Json:
        return {
            "id": fix_id(fix),
            "description": fix.description,
            "revisions": [*map(describe_revision, fix.revisions)],
            "obstacle": planner and planner.obstacle(fix),
        }

    def describe(finding: Finding) -> Json:
        return finding.as_dict() | {
            "title": titles[finding.kind],
            "automations": [
                _automation(hass, k, automations) for k in finding.automations
            ],
            "entities": [named(watcher, entity) for entity in finding.entities],
            "policies": [_policy(key, policies) for key in finding.policies],
            "fixes": [*map(describe_fix, finding.fixes)],
            "can_confirm": can_replay(finding),
            "trial": finding.trial and _trial(finding.trial),
        }

    return describe


async def _async_titles(hass: HomeAssistant) -> dict[str, str]:
    """Return the title of each kind of finding."""
    texts = await async_get_translations(hass, "en", "selector", [DOMAIN])
    prefix = f"component.{DOMAIN}.selector.kind.options."
    return {key.removeprefix(prefix): text for key, text in texts.items()}


def _policy(key: str, policies: Mapping[str, Policy]) -> Json:
    return {"id": key, "name": policies[key].name if key in policies else key}


def _automation(
    hass: HomeAssistant, key: str, automations: Mapping[str, Routine]
) -> Json:
    routine = automations.get(key)
    url = routine and editor_of(routine)
    if routine and routine.domain == "script" and (own_id := own_id_of(hass, routine)):
        url = f"/config/script/edit/{own_id}"
    return {"id": key, "name": name_of(key, automations), "url": url}


def _trial(trial: Trial) -> Json:
    entries = with_short_times([(entry.time, entry.text) for entry in trial.timeline])
    timeline = [{"time": time, "text": text} for time, text in entries]
    return asdict(trial) | {"timeline": timeline}
