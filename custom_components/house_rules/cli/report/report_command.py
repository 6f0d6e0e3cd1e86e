"""`house-rules report`: says for how long each policy applied, and was broken."""

import argparse
import io
import json
import sys
from pathlib import Path

from ...model.configuration import Configuration
from ...model.errors import ConfigError
from ..arguments import Subparsers, add_command, add_dates, add_period
from ..exit_status import ExitStatus

EXAMPLES = """\
examples:
  house-rules report /config --start 2026-01-01 --end 2026-04-01   what was watched
  house-rules report /config history.csv --by day                  a replayed history
  house-rules report /config --floor ground --format html > report.html
  house-rules report /config --by episode --format csv > episodes.csv

exit status: 0 never broken, 1 broken, 2 bad input"""


def add_to(commands: Subparsers) -> None:
    """Add this command and its arguments."""
    summary = "say for how long each policy applied, was broken or went unchecked"
    parser = add_command(commands, "report", summary, EXAMPLES, "csv", "html")
    parser.add_argument(
        "history",
        metavar="HISTORY",
        type=Path,
        nargs="?",
        help="a history to replay; default: the totals that Home Assistant has kept",
    )
    add_period(parser)
    add_dates(parser)
    for name in ("policy", "area", "floor"):
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="NAME",
            help=f"only this {name}, by its id or name; may be repeated",
        )
    parser.add_argument(
        "--by",
        action="append",
        choices=("policy", "floor", "area", "day", "episode"),
        help="the lines of the text or CSV; may be repeated; default: area, and day",
    )
    parser.add_argument("--all", action="store_true", help="show every episode")
    parser.set_defaults(run=run, backend=None)


def run(configuration: Configuration, arguments: argparse.Namespace) -> ExitStatus:
    """Make the report and print it."""
    from ...report import page, spreadsheet
    from ...report.model import Dimension
    from .inputs import report_of
    from .report_text import describe

    asked = [*dict.fromkeys(arguments.by or ())]
    by = [name for name in asked if name not in ("policy", "episode")]
    if "episode" in asked and by:
        raise ConfigError(f"--by episode cannot go with --by {by[0]}")
    report = report_of(configuration, arguments)
    if arguments.format != "text" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    match arguments.format:
        case "json":
            print(json.dumps(report.as_dict(), indent=2))
        case "html":
            print(page.as_html(report, every=arguments.all))
        case "csv" if "episode" in asked:
            sys.stdout.write(spreadsheet.episodes_as_csv(report))
        case "csv":
            lines: list[Dimension] = by if asked else ["area", "day"]
            sys.stdout.write(spreadsheet.figures_as_csv(report, lines))
        case _:
            every = arguments.all or "episode" in asked
            print(describe(report, by if asked else None, every=every))
    is_broken = any(
        row["episodes"] or row["seconds_in_violation"]
        for policy in report.reported
        for row in report.rows(policy)
    )
    return ExitStatus.FOUND if is_broken else ExitStatus.NOTHING_FOUND
