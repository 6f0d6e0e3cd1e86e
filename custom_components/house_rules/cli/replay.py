"""`house-rules replay`: when would the policies have been broken?"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

from .redaction import Redactor
from .status import Status

EXAMPLES = """\
examples:
  house-rules replay /config /config/home-assistant_v2.db    all that is recorded
  house-rules replay /config history.csv --all               and list every episode
  house-rules replay /config history.csv --start 2026-01-05 --end "2026-01-06 08:00"
  house-rules replay /config history.csv --format json       for scripts

exit status: 0 never broken, 1 broken, 2 bad input"""


def add_to(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    """Add this command and its arguments."""
    parser = commands.add_parser(
        "replay",
        help="find when the policies would have been broken in a history",
        description="Find when the policies would have been broken in a history.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="DIR", help="holds configuration.yaml")
    parser.add_argument(
        "history",
        metavar="HISTORY",
        type=Path,
        help="the recorder's SQLite database, or a CSV from the history panel",
    )
    for edge in ("start", "end"):
        parser.add_argument(
            f"--{edge}",
            metavar="TIME",
            help=f"in the home's time zone unless it names one; default: the {edge} "
            "of the history",
        )
    parser.add_argument(
        "--dates",
        choices=("dmy", "mdy"),
        help="how to read 01/02/2026, if no other date in the file settles it",
    )
    parser.add_argument("--all", action="store_true", help="list every episode")
    parser.add_argument(
        "--backend",
        choices=("auto", "reference", "python", "numba", "cuda"),
        help="default: the configuration's, else auto",
    )
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="default: text"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> Status:
    """Replay the history and print the episodes."""
    from ..home.folder import load_folder
    from .replay_files import replay_files, zone_of
    from .replay_text import describe

    configuration = load_folder(arguments.folder)
    zone, redactor = zone_of(configuration), Redactor(configuration.secrets)
    with redactor.guarding():
        replay = replay_files(configuration, zone, arguments)
    if replay is None:
        return Status.BAD_INPUT
    name = replay.name
    replay = replace(
        replay,
        name=lambda element_id: redactor.text(name(element_id)),
        gaps=redactor.report(replay.gaps),
    )
    if arguments.format == "json":
        print(json.dumps(replay.as_dict(), indent=2))
    else:
        print(describe(replay, zone, every=arguments.all))
    return Status.FOUND if replay.episodes else Status.NOTHING_FOUND
