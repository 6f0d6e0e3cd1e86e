"""`house-rules replay`: finds when the policies would have been broken in a history."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from ...model.configuration import Configuration
from ...model.redaction import Redactor
from ..arguments import Subparsers, add_command, add_dates, add_period
from ..exit_status import ExitStatus

EXAMPLES = """\
examples:
  house-rules replay /config /config/home-assistant_v2.db    all that is recorded
  house-rules replay /config history.csv --all               and list every episode
  house-rules replay /config history.csv --start 2026-01-05 --end "2026-01-06 08:00"
  house-rules replay /config history.csv --format json       for scripts

exit status: 0 never broken, 1 broken, 2 bad input"""


def add_to(commands: Subparsers) -> None:
    """Add this command and its arguments."""
    summary = "find when the policies would have been broken in a history"
    parser = add_command(commands, "replay", summary, EXAMPLES)
    parser.add_argument(
        "history",
        metavar="HISTORY",
        type=Path,
        help="the recorder's SQLite database, a CSV from the history panel, or a "
        "trend log",
    )
    add_period(parser)
    add_dates(parser)
    parser.add_argument("--all", action="store_true", help="list every episode")
    parser.add_argument(
        "--backend",
        choices=("auto", "reference", "python", "numba", "cuda"),
        help="default: the configuration's, else auto",
    )
    parser.set_defaults(run=run)


def run(configuration: Configuration, arguments: argparse.Namespace) -> ExitStatus:
    """Replay the history and print the episodes."""
    from ..read_policies import zone_of
    from .episodes_text import describe
    from .inputs import replay_files

    zone, redactor = zone_of(configuration), Redactor(configuration.secrets)
    replay = replay_files(configuration, zone, arguments).result()
    name, rooms = replay.name, replay.rooms
    replay = replace(
        replay,
        name=lambda element_id: redactor.text(name(element_id)),
        rooms=lambda element_ids: [*map(redactor.text, rooms(element_ids))],
        gaps=redactor.report(replay.gaps),
        figures=redactor.report(replay.figures),
    )
    if arguments.format == "json":
        print(json.dumps(replay.as_dict(), indent=2))
    else:
        print(describe(replay, zone, every=arguments.all))
    return ExitStatus.FOUND if replay.episodes else ExitStatus.NOTHING_FOUND
