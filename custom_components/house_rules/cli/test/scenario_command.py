"""`house-rules test`: checks that the home does what its scenarios say."""

import argparse
import json
from pathlib import Path

from ...model.configuration import Configuration
from ..arguments import Subparsers, add_command
from ..exit_status import ExitStatus

EXAMPLES = """\
examples:
  house-rules test /config /config/scenarios                 every scenario in a folder
  house-rules test /config hall.yaml --only night            those with this in the name
  house-rules test /config /config/scenarios --changed       those an edit can affect
  house-rules test /config /config/scenarios --format junit  for a CI server

exit status: 0 all passed, 1 something failed, 2 bad input"""


def add_to(commands: Subparsers) -> None:
    """Add this command and its arguments."""
    summary = "play scenarios on the automations, in a sandbox"
    parser = add_command(commands, "test", summary, EXAMPLES, "junit")
    parser.add_argument(
        "scenarios", metavar="SCENARIOS", type=Path, help="a YAML file, or a folder"
    )
    parser.add_argument(
        "--changed",
        action="store_true",
        help="skip the scenarios that passed, and that no edit since can affect",
    )
    parser.add_argument(
        "--only", metavar="TEXT", help="run the scenarios with this in their names"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="decides which follow-up cases are generated; default: 0",
    )
    parser.add_argument(
        "--cache",
        type=Path,
        metavar="FOLDER",
        help="where to remember what passed; default: ~/.cache/house-rules",
    )
    parser.set_defaults(run=run)


def run(configuration: Configuration, arguments: argparse.Namespace) -> ExitStatus:
    """Run the scenarios and print their results."""
    from .junit import junit
    from .results_text import describe
    from .session import session

    report = session(configuration, arguments)
    writers = {"text": describe, "junit": junit}
    write = writers.get(arguments.format, lambda data: json.dumps(data, indent=2))
    print(write(report))
    failures = [f for scenario in report["scenarios"] for f in scenario["failures"]]
    if any(failure["kind"] == "mistake" for failure in failures):
        return ExitStatus.BAD_INPUT
    return ExitStatus.FOUND if failures else ExitStatus.NOTHING_FOUND
