"""The arguments and types that all the commands share."""

import argparse
import json
from pathlib import Path
from typing import Any

type Subparsers = argparse._SubParsersAction[argparse.ArgumentParser]  # noqa: SLF001
type Json = dict[str, Any]


def add_command(
    commands: Subparsers, name: str, summary: str, examples: str, *formats: str
) -> argparse.ArgumentParser:
    """Add a command that reads a folder, and writes text, JSON or other `formats`."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary.capitalize()}.",
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # A new option would break whoever has abbreviated.
    )
    parser.add_argument("folder", metavar="DIR", help="holds configuration.yaml")
    parser.add_argument(
        "--format",
        choices=("text", "json", *formats),
        default="text",
        help="default: text",
    )
    return parser


def add_period(parser: argparse.ArgumentParser) -> None:
    """Add `--start` and `--end`."""
    for edge in ("start", "end"):
        parser.add_argument(
            f"--{edge}",
            metavar="TIME",
            help=f"in the home's time zone unless it names one; default: the {edge} "
            "of the history",
        )


def add_dates(parser: argparse.ArgumentParser) -> None:
    """Add the option that says how to read a history's dates."""
    parser.add_argument(
        "--dates",
        choices=("dmy", "mdy"),
        help="how to read 01/02/2026, if no other date in the file settles it",
    )


def manifest() -> Json:
    """Return the integration's manifest, which has the version."""
    found: Json = json.loads((Path(__file__).parents[1] / "manifest.json").read_bytes())
    return found
