"""Makes the report that a command line asks for, from a history or from `.storage`."""

import argparse
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, tzinfo
from math import inf
from pathlib import Path
from typing import Any

from ...history.replay.result import ReplayedEpisode
from ...history.sources.time_parser import TimeParser
from ...loaders.folder.storage_reader import StorageReader
from ...model.configuration import Configuration
from ...model.errors import ConfigError, closest
from ...model.redaction import Redactor
from ...report import stored
from ...report.episodes import ReportedEpisode, StoredAnswer, snoozes
from ...report.model import Report, Selection
from ...report.totals import DailyTotals, whole_days
from ..history_file import check_span
from ..read_policies import read_policy_config, zone_of
from ..replay.inputs import period_of, replay_files

_ADVICE = "Correct --start or --end"


def report_of(configuration: Configuration, arguments: argparse.Namespace) -> Report:
    """Return the report of the period, policies and places that are asked for."""
    zone, storage = zone_of(configuration), StorageReader(Path(configuration.folder))
    period = period_of(arguments, TimeParser(zone, arguments.dates))
    logged = _logged(storage)
    if arguments.history:
        report = _replayed(configuration, arguments, zone, period, logged)
    else:
        report = _watched(configuration, storage, zone, period, logged)
    inventory = report.inventory
    areas = {key: area.name for key, area in inventory.areas.items()}
    selection = Selection(
        _ids(arguments.policy, {p.id: p.name for p in report.reported}, "policy"),
        _ids(arguments.area, areas, "area"),
        _ids(arguments.floor, inventory.floors, "floor"),
    )
    return replace(
        report, selection=selection, hide=Redactor(configuration.secrets).text
    )


def _ids(written: list[str], names: Mapping[str, str], kind: str) -> list[str]:
    ids = {name.casefold(): key for key, name in names.items()} | {k: k for k in names}
    for each in written:
        if each not in ids and each.casefold() not in ids:
            cause = f"There is no {kind} '{each}'"
            raise ConfigError(cause, suggestion=closest(each, list(names)))
    return [ids.get(each) or ids[each.casefold()] for each in written]


def _part(storage: StorageReader, store: str, key: str, empty: Any) -> Any:
    """Return a part of one of House Rules' own stores, which may be absent."""
    data = storage.data(store)
    found = data.get(key, empty) if isinstance(data, dict) else empty
    if storage.unreadable or type(found) is not type(empty):
        raise ConfigError(f"'.storage/{store}' cannot be read")
    return found


def _logged(storage: StorageReader) -> list[ReportedEpisode]:
    """Return the episodes that Home Assistant has stored, ended or still open."""
    ended = _part(storage, "house_rules.log", "episodes", [])
    still_open = _part(storage, "house_rules.episodes", "open", [])
    try:
        entries = [*({"end": None, "reason": None} | e for e in still_open), *ended]
        found = map(ReportedEpisode.from_log, entries)
        return [
            *{(e.policy_id, e.start, *e.binding.values()): e for e in found}.values()
        ]
    except LookupError, TypeError, ValueError, AttributeError:
        raise ConfigError("The episodes in '.storage' cannot be read") from None


def _watched(
    configuration: Configuration,
    storage: StorageReader,
    zone: tzinfo,
    period: tuple[float, float],
    logged: list[ReportedEpisode],
) -> Report:
    packed = _part(storage, stored.RECENT_STORE, "days", {})
    packed |= _part(storage, stored.PAST_STORE, "days", {})
    if not packed:
        raise ConfigError(
            f"House Rules has kept no totals in '{configuration.folder}'. "
            "Give a history to replay, such as home-assistant_v2.db"
        )
    start, end = period
    if start == -inf:
        start = TimeParser(zone, None).timestamp(min(packed))
    saved = (
        _part(storage, stored.RECENT_STORE, "time", 0.0)
        or datetime.now(zone).timestamp()
    )
    if start >= saved:
        raise ConfigError("Nothing was recorded in that time")
    first, last, start, end = whole_days(start, end, saved, zone)
    check_span(start, end, zone, _ADVICE)
    return Report(
        start=start,
        end=end,
        zone=zone,
        policies=read_policy_config(configuration).policies,
        inventory=configuration.inventory,
        days=stored.unpacked(packed, first, last),
        episodes=logged,
    )


def _replayed(
    configuration: Configuration,
    arguments: argparse.Namespace,
    zone: tzinfo,
    period: tuple[float, float],
    logged: list[ReportedEpisode],
) -> Report:
    replayer = replay_files(configuration, zone, arguments, with_readings=True)
    replay, measurements = replayer.episodes_found(), replayer.measurements()
    if not replay.watched:
        raise ConfigError("The history is empty")
    start = period[0] if period[0] > -inf else replay.start
    end = period[1] if period[1] < inf else measurements.end
    check_span(start, end, zone, _ADVICE)
    answered = defaultdict[tuple[str, ...], list[ReportedEpisode]](list)
    for each in logged:
        if each.answers:
            answered[each.policy_id, *each.binding.values()].append(each)

    def answers(episode: ReplayedEpisode) -> list[StoredAnswer]:
        """Return the answers that the same violation got while it was watched."""
        same = answered.get((episode.policy.id, *episode.binding.values()), ())
        during = (e for e in same if e.overlaps(episode.start, episode.end or inf))
        return [answer for each in during for answer in each.answers]

    totals = DailyTotals(zone)
    episodes: list[ReportedEpisode] = []
    for policy, own, *_ in replay.summaries():
        traces = measurements.add_up(totals, policy, own, lambda e: snoozes(answers(e)))
        episodes += (
            ReportedEpisode(
                policy.id, e.binding, e.start, e.end, e.reason, t, answers(e)
            )
            for e, t in zip(own, traces, strict=True)
        )
    return Report(
        start=start,
        end=end,
        zone=zone,
        policies=replay.policies,
        inventory=measurements.inventory,
        days=totals.days,
        episodes=episodes,
        gaps=replay.gaps,
    )
