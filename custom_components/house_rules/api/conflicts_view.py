"""The commands of the Conflicts tab: findings, gaps, Ignore and sandbox trials."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import asdict

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.translation import async_get_translations

from ..analysis.report.findings import Finding, Report, Trial
from ..analysis.rules import Gap
from ..const import DOMAIN
from ..logic.policy import Policy
from ..model.configuration import Routine
from ..model.pacing import paced
from ..runtime.conflicts.conflict_repairs import editor_of, name_of
from ..runtime.runtime_data import RuntimeData
from ..sandbox.confirm import can_replay
from ..sandbox.time_labels import with_short_times
from .element_names import named
from .ws_command import PAGED, Json, command, page

FINDINGS_A_PAGE = 20
GAPS_A_PAGE = 20
_GROUPS = ("open", "possible", "ignored")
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
    describe = await async_describer(hass, runtime, runtime.policies)
    report = conflicts.report
    groups: dict[str, list[Finding]] = {group: [] for group in _GROUPS}
    async for finding in paced(report.findings if report else ()):
        ids = (*finding.automations, *finding.policies, *finding.entities)
        text = " ".join((finding.summary, finding.kind, *ids)).casefold()
        if all(word in text for word in words):
            group = "open" if finding.shown_by_default else "possible"
            group = "ignored" if conflicts.is_ignored(finding) else group
            groups[group].append(finding)
    shown = groups[message["group"]]
    return {
        "analysed": report is not None,
        "failed": conflicts.has_failed,
        "complete": conflicts.is_complete,
        "undecided": report.coverage.undecided if report else 0,
        "counts": {group: len(members) for group, members in groups.items()},
        "findings": page(shown, message["offset"], FINDINGS_A_PAGE, describe),
    }


@command("coverage", PAGED)
async def coverage(_hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return how many automations were understood, and a page of the gaps."""
    conflicts = runtime.conflicts
    covered = (conflicts.report or Report()).coverage
    automations = conflicts.automations

    def describe(gap: Gap) -> Json:
        return {
            "cause": gap.cause,
            "where": gap.location and str(gap.location),
            "automation": gap.automation and _automation(gap.automation, automations),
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


async def async_describer(
    hass: HomeAssistant, runtime: RuntimeData, policies: Mapping[str, Policy]
) -> Callable[[Finding], Json]:
    """Return a function that gives a finding's JSON, with names in place of ids."""
    watcher, automations = runtime.watcher, runtime.conflicts.automations
    texts = await async_get_translations(hass, "en", "selector", [DOMAIN])

    def describe(finding: Finding) -> Json:
        return finding.as_dict() | {
            "title": texts[f"component.{DOMAIN}.selector.kind.options.{finding.kind}"],
            "automations": [_automation(k, automations) for k in finding.automations],
            "entities": [named(watcher, entity) for entity in finding.entities],
            "policies": [
                {"id": key, "name": policies[key].name if key in policies else key}
                for key in finding.policies
            ],
            "can_confirm": can_replay(finding),
            "trial": finding.trial and _trial(finding.trial),
        }

    return describe


def _automation(key: str, automations: Mapping[str, Routine]) -> Json:
    url = editor_of(automations[key]) if key in automations else None
    return {"id": key, "name": name_of(key, automations), "url": url}


def _trial(trial: Trial) -> Json:
    entries = with_short_times([(entry.time, entry.text) for entry in trial.timeline])
    timeline = [{"time": time, "text": text} for time, text in entries]
    return asdict(trial) | {"timeline": timeline}
