"""The command of the History tab: a period's episodes, summed up for each policy."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from operator import attrgetter

import probatio as vol
from homeassistant.core import HomeAssistant

from ..history.replay.result import ReplayedEpisode, ReplayResult, Summary
from ..logic.formula import TRUE
from ..logic.policy import Policy
from ..model.formatting import iso
from ..model.pacing import paced
from ..model.rooms import rooms_to_add
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.episode_log import public
from .element_names import named
from .ws_command import PAGED, Json, command, page

DAY = 86_400
DAYS = vol.All(vol.Coerce(float), vol.Range(0, 3660, min_included=False))
POLICIES_A_PAGE = 10
#: Episodes that are closer than one part in this many of a timeline are drawn as one.
RESOLUTION = 300
_MOST_LATEST = 20


@command("history", PAGED | {vol.Required("days"): DAYS}, for_chosen_users=True)
async def episodes(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a page of policies, those that were broken for longest first."""
    end = time.time()
    watcher, start = runtime.watcher, end - message["days"] * DAY
    log = runtime.announcer.log.everything([*runtime.violations.everything()])
    entries = [e async for e in paced(log) if (e["end"] or end) >= start]
    history = await hass.async_add_executor_job(
        _summed_up, entries, runtime.policies, (start, end), message["offset"]
    )
    for policy in history["policies"]["items"]:
        is_watched = policy["policy"] in runtime.policies
        policy["unchecked"] = (
            is_watched and runtime.status(policy["policy"]) == "unchecked"
        )
        for offender in policy["worst_offenders"]:
            elements = offender["binding"].values()
            offender["names"] = [named(watcher, each)["name"] for each in elements]
            offender["rooms"] = rooms_to_add(elements, watcher.element)
    return history


def spans(
    stretches: Iterable[tuple[float, float]], start: float, end: float
) -> list[Json]:
    """Return what to draw for some episodes, which are in order of their starts."""
    gap = (end - start) / RESOLUTION
    merged: list[tuple[float, float, int]] = []
    for began, ended in stretches:
        if merged and began <= merged[-1][1] + gap:
            first, last, count = merged[-1]
            merged[-1] = first, max(last, ended), count + 1
        else:
            merged.append((began, ended, 1))
    return [{"start": iso(a), "end": iso(b), "episodes": n} for a, b, n in merged]


def _summed_up(
    entries: list[Json],
    policies: Mapping[str, Policy],
    period: tuple[float, float],
    offset: int,
) -> Json:
    """Sum up as a replay would. A policy that has gone still has its history."""
    start, end = period
    by_policy: dict[str, list[Json]] = {key: [] for key in policies}
    for entry in sorted(entries, key=lambda entry: entry["start"]):
        by_policy.setdefault(entry["policy"], []).append(entry)
    known = [policies.get(k) or Policy(id=k, name=k, holds=TRUE) for k in by_policy]
    cut = [
        ReplayedEpisode(
            policy, e["binding"], max(e["start"], start), e["end"], e["reason"]
        )
        for policy in known
        for e in by_policy[policy.id]
    ]
    replay = ReplayResult(name=str, policies=known, watched=[period], episodes=cut)
    summaries = sorted(replay.summaries(), key=attrgetter("seconds"), reverse=True)
    describe = partial(_policy, by_policy, period)
    return {
        "start": iso(start),
        "end": iso(end),
        "policies": page(summaries, offset, POLICIES_A_PAGE, describe),
    }


def _policy(
    entries: Mapping[str, list[Json]], period: tuple[float, float], summary: Summary
) -> Json:
    policy = summary.policy
    stretches = ((each.start, each.end or period[1]) for each in summary.episodes)
    return {
        "policy": policy.id,
        "name": policy.name,
        "severity": policy.severity,
        "episodes": len(summary.episodes),
        "seconds_in_violation": summary.seconds,
        "spans": spans(stretches, *period),
        "worst_offenders": [
            {"binding": binding, "episodes": count, "seconds_in_violation": seconds}
            for binding, count, seconds in summary.offenders
        ],
        "latest": [public(each) for each in entries[policy.id][-_MOST_LATEST:][::-1]],
    }
