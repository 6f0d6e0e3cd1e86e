"""`house-rules replay`: when would the policies have been broken?"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..home.mistakes import Mistake
from .redaction import Redactor
from .status import Status

EXAMPLES = """\
examples:
  house-rules replay /config history.csv                  a summary for each policy
  house-rules replay /config history.csv --all            and every episode
  house-rules replay /config history.csv --format json    for scripts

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
        "history", metavar="HISTORY", type=Path, help="a CSV from the history panel"
    )
    parser.add_argument("--all", action="store_true", help="list every episode")
    parser.add_argument(
        "--backend",
        choices=("auto", "python", "reference"),
        help="default: the configuration's, else auto",
    )
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="default: text"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> Status:
    """Replay the history and print the episodes."""
    from ..home.folder import load_folder
    from ..home.history import CsvHistory
    from ..home.replay import replay
    from .replay_text import describe
    from .rulebook import read_rulebook

    history = CsvHistory(arguments.history)
    configuration = load_folder(arguments.folder, also_known=history.entities)
    if (rulebook := read_rulebook(configuration)) is None:
        return Status.BAD_INPUT
    if not rulebook.policies:
        raise Mistake(f"There are no policies to replay in '{arguments.folder}'")
    if arguments.backend:
        tuning = replace(rulebook.tuning, backend=arguments.backend)
        rulebook = replace(rulebook, tuning=tuning)
    redactor = Redactor(configuration.secrets)
    try:
        zone = ZoneInfo(name := configuration.site.time_zone)
    except ZoneInfoNotFoundError, ValueError:
        raise Mistake(redactor.text(f"'{name}' is not a time zone")) from None

    result = replay(configuration, rulebook, history, zone)
    result.gaps = redactor.report(result.gaps)
    if arguments.format == "json":
        print(json.dumps(result.as_dict(), indent=2))
    else:
        names = configuration.inventory.name
        print(describe(result, rulebook.policies, names, zone, every=arguments.all))
    return Status.FOUND if result.episodes else Status.NOTHING_FOUND
