"""The `house-rules` command.

Each command is a module with `add_to(commands)` and `run(configuration, arguments)`.
Home Assistant is imported only once one runs, so that `--help` answers at once.
"""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence

from ..model.redaction import Redactor
from ..worker.garbage_collection import collect_seldom
from .arguments import manifest
from .check import check_command
from .error_output import CommandAborted, reporting_errors
from .exit_status import ExitStatus
from .progress import in_progress
from .replay import replay_command
from .report import report_command
from .test import scenario_command

COMMANDS = (check_command, replay_command, report_command, scenario_command)

EPILOG = """\
examples:
  house-rules check /config
  house-rules replay /config history.csv
  house-rules report /config --format html
  house-rules test /config scenarios.yaml
  house-rules check --help

exit status: 0 nothing found, 1 something found, 2 bad input"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    parser = _parser()
    if "run" not in (arguments := parser.parse_args(argv)):
        parser.print_help(sys.stderr)
        return ExitStatus.BAD_INPUT
    collect_seldom()
    # Integrations are imported only for their schemas. What they lack does not matter.
    logging.getLogger("homeassistant.components").addHandler(logging.NullHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A locale may lack a name's letters.
    try:
        with reporting_errors(None), in_progress("Reading the configuration"):
            from ..loaders.folder.folder_configuration import load_folder
            from ..model.credentials import with_credentials

            configuration = with_credentials(load_folder(arguments.folder))
        with reporting_errors(Redactor(configuration.secrets)):
            status: int = arguments.run(configuration, arguments)
        sys.stdout.flush()
    except CommandAborted as aborted:
        return aborted.status
    except BrokenPipeError:
        # Python would otherwise flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.BROKEN_PIPE
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="house-rules",
        description="Check a Home Assistant configuration folder, without changing it.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    version = f"%(prog)s {manifest()['version']}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.add_to(commands)
    return parser
