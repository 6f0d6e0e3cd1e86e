"""Opens the history file that the command line names, and replays a folder on it."""

import argparse
import sys
from dataclasses import replace
from datetime import tzinfo
from math import inf

from ...compiler.policies.policy_config import PolicyConfig
from ...history.replay.recorded_entities import as_recorded
from ...history.replay.replayer import Replayer
from ...history.sources.rows import History
from ...history.sources.time_parser import TimeParser
from ...loaders.folder.folder_configuration import load_folder
from ...model.configuration import Configuration
from ...model.errors import ConfigError
from ...monitor.backends import BACKENDS
from ..history_file import check_span, opened
from ..progress import in_progress
from ..read_policies import read_policy_config
from ..terminal import local_time


def replay_files(
    configuration: Configuration,
    zone: tzinfo,
    arguments: argparse.Namespace,
    *,
    with_readings: bool = False,
) -> Replayer:
    """Return a replayer that has run the folder's policies through the history."""
    start, end = period_of(arguments, TimeParser(zone, arguments.dates))
    with opened(arguments, zone) as history:
        if runs := history.runs:
            span = max(runs[0].start, start), min(runs[-1].end, end)
            check_span(*span, zone, "Correct the date, or give --start and --end")
        configuration = _with_entities_of(history, configuration)
        policy_config = read_policy_config(configuration)
        if not policy_config.policies:
            cause = f"There are no policies to replay in '{arguments.folder}'"
            raise ConfigError(cause)
        policy_config = _with_backend(arguments.backend, policy_config)
        replayer = Replayer(
            configuration,
            policy_config,
            history,
            zone,
            start,
            end,
            with_readings=with_readings,
        )
        with in_progress("Replaying") as show:
            for share in replayer.steps():
                show(share)
    if (runs := history.runs) and not replayer.watched:
        first, last = local_time(runs[0].start, zone), local_time(runs[-1].end, zone)
        cause = "Nothing was recorded in that time"
        raise ConfigError(f"{cause}. The history is from {first} to {last}")
    return replayer


def period_of(arguments: argparse.Namespace, times: TimeParser) -> tuple[float, float]:
    """Return `--start` and `--end`. One that is not given is infinite."""
    start = times.timestamp(arguments.start) if arguments.start else -inf
    end = times.timestamp(arguments.end) if arguments.end else inf
    if start >= end:
        raise ConfigError("--start must be before --end")
    return start, end


def _with_entities_of(history: History, configuration: Configuration) -> Configuration:
    if not configuration.inventory.entities.keys() >= {*history.entities}:
        # So that `customize` applies to the entities that only the history names.
        configuration = load_folder(configuration.folder, also_known=history.entities)
    inventory = as_recorded(configuration.inventory, history, history.entities)
    return replace(configuration, inventory=inventory)


def _with_backend(name: str | None, policy_config: PolicyConfig) -> PolicyConfig:
    name = name or policy_config.tuning.backend
    if obstacle := BACKENDS[name].obstacle():
        warning = f"The backend '{name}' cannot run here, so Python is used"
        print(f"warning: {warning}: {obstacle}", file=sys.stderr)
        name = "python"
    return replace(policy_config, tuning=replace(policy_config.tuning, backend=name))
