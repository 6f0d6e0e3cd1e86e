"""The commands that try a typed policy. Nothing is stored, announced or acted on."""

import asyncio
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import probatio as vol
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError

from ..analysis.report.findings import Finding, Report
from ..compiler.policies.ignores import Ignores
from ..compiler.policies.policy_config import PolicyConfig
from ..config import YAML_BLOCKS
from ..loaders.live.internals import UnsupportedVersion
from ..loaders.live.live_configuration import async_read_configuration
from ..loaders.secrets.known_secrets import known_secrets
from ..logic.policy import Policy
from ..model.errors import ConfigError
from ..model.inventory import Inventory
from ..monitor.episodes import Episode
from ..monitor.reconfiguration import Unwatchable
from ..monitor.watch_state import WatchState
from ..runtime.conflicts.analysis_worker import AnalysisRequest, AnalysisWorker
from ..runtime.conflicts.conflict_manager import TIME_LIMIT
from ..runtime.monitoring.backfill import async_fill_past
from ..runtime.monitoring.driver import Listeners
from ..runtime.monitoring.policy_status import faults_of, reasons_unchecked
from ..runtime.monitoring.reconfigurer import as_mistake
from ..runtime.monitoring.recorder_replay import is_recording
from ..runtime.monitoring.watcher import Watcher
from ..runtime.repairs.missing_names import async_missing
from ..runtime.replay_action import async_replay
from ..runtime.responses.plans import async_plan
from ..runtime.runtime_data import RuntimeData
from ..runtime.violations.episode_wording import EpisodeWording
from ..worker.worker_process import WorkerEnded, WorkerFailed, WorkerProcess
from .conflicts_view import FINDINGS_A_PAGE, async_describer
from .element_names import sample
from .history_view import DAYS, spans
from .typed_yaml import is_typed, line_of, parse_typed, whole_block
from .ws_command import Json, command, page

#: Seconds after which checking a draft against the present is given up.
CHECK_LIMIT = 30
#: How many of those it may wait for the recorder.
_PAST_LIMIT = 20
_MOST_VIOLATIONS = 10
_MOST_DRAWN = 1_000
_DRAFT = {vol.Required("yaml"): str}


@command("draft/read", _DRAFT)
async def read(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a draft's mistakes, its unknown ids, its sets' members and its block."""
    policy_config, inventory = await async_parse(hass, runtime, message)
    watcher = runtime.watcher

    def look_up() -> dict[Hashable, list[str]]:
        sets = dict.fromkeys(s for each in policy_config.policies for s in each.sets)
        named = {e for each in policy_config.policies for e in each.named_elements}
        members = {over: inventory.members(over) for over in sets}
        return members | ({"Named entities": [*named]} if named else {})

    missing = await async_missing(hass, policy_config, inventory)
    members = await hass.async_add_executor_job(look_up)
    mistakes = [*policy_config.mistakes]
    for policy in policy_config.policies:
        try:
            await async_plan(hass, policy)
        except ConfigError as mistake:
            mistakes.append(mistake)
    block = None
    if policy_config.policies and not mistakes:
        block = await hass.async_add_executor_job(
            whole_block, message["yaml"], policy_config.policies[0].id
        )
    return {
        "block": block,
        "policies": [policy.id for policy in policy_config.policies],
        "mistakes": [_mistake(hass, each) for each in mistakes],
        "warnings": [_mistake(hass, each) for each in missing],
        "sets": [
            {"name": str(over), "optional": getattr(over, "optional", False)}
            | sample(watcher, ids)
            for over, ids in members.items()
        ],
    }


@command("draft/check", _DRAFT, only_latest=True)
async def check(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return what breaks each policy now, without waiting for its `for`."""
    policy_config, inventory = await async_parse(hass, runtime, message, whole=True)
    missing = await async_missing(hass, policy_config, inventory)
    empty = await hass.async_add_executor_job(policy_config.empty_sets, inventory)
    faults = faults_of(policy_config, missing, empty)
    episodes: dict[int, Episode] = {}
    failures: list[ConfigError] = []
    listeners = Listeners(
        episode=lambda episode: episodes.update({episode.serial: episode}),
        failure=lambda policy, error: failures.append(as_mistake(policy, error)),
    )
    watcher = Watcher(hass, listeners)
    wording = EpisodeWording(hass, watcher.element)
    at_once = [replace(policy, delay=0.0) for policy in policy_config.policies]
    try:
        async with asyncio.timeout(CHECK_LIMIT):
            await watcher.async_start()
            await watcher.async_follow(
                at_once, policy_config.tuning, lambda _id: WatchState()
            )
            await _async_give_past(hass, watcher, policy_config, at_once)
            while watcher.has_news:  # noqa: ASYNC110  # Each turn passes some on.
                await asyncio.sleep(0)
            reasons = {
                p.id: faults[p.id] or reasons_unchecked(watcher, p.id, wording.name)
                for p in at_once
            }
    except Unwatchable as failure:
        failures.append(as_mistake(failure.policy, failure.__cause__))
    except TimeoutError:
        raise HomeAssistantError(f"This took more than {CHECK_LIMIT} s") from None
    finally:
        watcher.async_stop()
    if failures:
        raise HomeAssistantError(failures[0].explanation)
    hide = known_secrets(hass).error
    still_open = [episode for episode in episodes.values() if episode.end is None]
    return {
        "policies": [
            {
                "name": policy.name,
                "for": policy.delay,
                "violations": page(
                    [each for each in still_open if each.policy.id == policy.id],
                    0,
                    _MOST_VIOLATIONS,
                    wording.message,
                ),
                "unchecked_because": [*map(hide, reasons[policy.id])],
                "blind_to": sample(watcher, watcher.blind_to(policy.id)),
            }
            for policy in policy_config.policies
        ]
    }


@command("draft/replay", _DRAFT | {vol.Required("days"): DAYS}, only_latest=True)
async def replay(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return a replay of the last days, with each policy's timeline."""
    policy_config, _ = await async_parse(hass, runtime, message, whole=True)
    asked = {"duration": timedelta(days=message["days"]), "limit": _MOST_DRAWN}
    result = await async_replay(hass, runtime, asked, policy_config)
    episodes, end = result.pop("episodes"), result["end"]
    if result["episodes_omitted"]:
        result["start"] = episodes[0]["start"]
    for policy in result["policies"] if end else ():
        stretches = (
            (_timestamp(each["start"]), _timestamp(each["end"] or end))
            for each in episodes
            if each["policy"] == policy["policy"]
        )
        policy["unchecked"] = policy["policy"] in (g["policy"] for g in result["gaps"])
        policy["spans"] = spans(stretches, _timestamp(result["start"]), _timestamp(end))
    return result


@command("draft/analyse", _DRAFT, only_latest=True)
async def analyse(hass: HomeAssistant, runtime: RuntimeData, message: Json) -> Json:
    """Return the findings that a draft would bring, beside the policies that run."""
    policy_config, inventory = await async_parse(hass, runtime, message, whole=True)
    typed = {policy.id: policy for policy in policy_config.policies}
    policies, priorities = runtime.policies | typed, runtime.policy_config.priorities
    # A separate process leaves the caches of the running analysis intact.
    worker: WorkerProcess[AnalysisRequest, Report] = WorkerProcess(AnalysisWorker)
    try:
        async with asyncio.timeout(TIME_LIMIT):
            home = await async_read_configuration(hass, inventory, ())
            request = AnalysisRequest(
                home, (*policies.values(),), priorities, Ignores()
            )
            report = await worker.async_ask(request.payload())
    except (WorkerEnded, WorkerFailed, UnsupportedVersion, TimeoutError) as error:
        cause = str(error) or "It took too long"
        raise HomeAssistantError(f"The analysis did not finish. {cause}") from error
    finally:
        await worker.async_end()
    own = [_in_real_files(f) for f in report.findings if typed.keys() & {*f.policies}]
    own.sort(key=lambda finding: finding.certainty == "possible")
    describe = await async_describer(hass, runtime, policies)
    return {
        "findings": page(own, 0, FINDINGS_A_PAGE, describe),
        "automations": report.coverage.automations,
        "fully_modelled": report.coverage.fully_modelled,
        "gaps": [
            gap.cause
            for gap in report.coverage.gaps
            if gap.location and is_typed(gap.location.file)
        ],
    }


async def async_parse(
    hass: HomeAssistant, runtime: RuntimeData, message: Json, *, whole: bool = False
) -> tuple[PolicyConfig, Inventory]:
    """Read a draft. If it has to be `whole`, refuse one that has a mistake."""
    inventory = runtime.watcher.inventory()
    degrees = hass.config.units.temperature_unit
    policy_config = await hass.async_add_executor_job(
        parse_typed, message["yaml"], hass.data[YAML_BLOCKS], inventory, degrees
    )
    if whole and (policy_config.mistakes or not policy_config.policies):
        causes = (mistake.explanation for mistake in policy_config.mistakes)
        raise HomeAssistantError(next(causes, "There is no policy to try"))
    return policy_config, inventory


async def _async_give_past(
    hass: HomeAssistant,
    watcher: Watcher,
    policy_config: PolicyConfig,
    policies: Iterable[Policy],
) -> None:
    """Fill a draft's windows from the recorder. Those left empty are unchecked."""
    looking_back = tuple(policy for policy in policies if policy.lookback)
    if looking_back and is_recording(hass):
        with suppress(TimeoutError, HomeAssistantError):
            async with asyncio.timeout(_PAST_LIMIT):
                wanted = replace(policy_config, policies=looking_back)
                await async_fill_past(hass, watcher, wanted)


def _mistake(hass: HomeAssistant, mistake: ConfigError) -> Json:
    text = known_secrets(hass).error(mistake.explanation)
    return {"line": line_of(mistake), "text": text}


def _in_real_files(finding: Finding) -> Finding:
    in_files = (place for place in finding.locations if not is_typed(place.file))
    return replace(finding, locations=tuple(in_files))


def _timestamp(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()
