"""The `house-rules` command.

Each command is a module with `add_to(commands)`. It imports Home Assistant only
once it runs, so that `--help` answers at once.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from ..home.garbage import collect_seldom
from ..home.mistakes import Mistake
from . import check, replay, test
from .status import Status

COMMANDS = (check, replay, test)

EPILOG = """\
examples:
  house-rules check /config
  house-rules replay /config history.csv
  house-rules test /config scenarios.yaml
  house-rules check --help

exit status: 0 nothing found, 1 something found, 2 bad input"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="house-rules",
        description="Check a Home Assistant configuration folder, without changing it.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_to(commands)
    arguments = parser.parse_args(argv)
    collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale may lack a name's letters.
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except Mistake as mistake:
        print(f"house-rules: {mistake}", file=sys.stderr)
        return Status.BAD_INPUT
    except BrokenPipeError:
        # Python would otherwise flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.BROKEN_PIPE
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    return status
