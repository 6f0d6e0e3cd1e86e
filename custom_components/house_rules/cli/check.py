"""`house-rules check`: conflict analysis of a configuration folder."""

import argparse
import json

from ..home.configuration import Configuration
from ..home.mistakes import Mistake
from .check_text import describe
from .redaction import Redactor
from .status import Status

EXAMPLES = """\
examples:
  house-rules check /config                  what is certainly wrong
  house-rules check /config --all            and what may be
  house-rules check /config --format json    for scripts

exit status: 0 nothing found, 1 something found, 2 bad input"""


def add_to(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    """Add this command and its arguments."""
    parser = commands.add_parser(
        "check",
        help="find automations that break a policy or fight each other",
        description="Find automations that break a policy or fight each other.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folder", metavar="DIR", help="holds configuration.yaml")
    parser.add_argument(
        "--all",
        action="store_true",
        help="also show possible findings, stale writes and every gap in coverage",
    )
    parser.add_argument(
        "--solver", choices=("z3", "sat"), help="default: z3 if installed, else sat"
    )
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="default: text"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> Status:
    """Analyse the folder and print the report."""
    from ..home.folder import load_folder

    configuration = load_folder(arguments.folder)
    redactor = Redactor(configuration.secrets)
    with redactor.guarding():
        return _report(configuration, redactor, arguments)


def _report(
    configuration: Configuration, redactor: Redactor, arguments: argparse.Namespace
) -> Status:
    from ..home.check import SolverMissing, check
    from .rulebook import read_rulebook

    if (rulebook := read_rulebook(configuration)) is None:
        return Status.BAD_INPUT
    try:
        report = check(
            configuration,
            rulebook.policies,
            solver=arguments.solver or "auto",
            priorities=rulebook.priorities,
        )
    except SolverMissing:
        raise Mistake(f"The solver '{arguments.solver}' is not installed") from None
    wanted = rulebook.ignores.filter(report, configuration)

    result = redactor.report(wanted.as_dict(everything=arguments.all))
    result["not_shown"] = {
        "ignored": len(report.findings) - len(wanted.findings),
        "on_request": len(wanted.findings) - len(result["findings"]),
    }
    if arguments.format == "json":
        print(json.dumps(result, indent=2, default=str))
    else:
        print(describe(result, every_gap=arguments.all))
    return Status.FOUND if result["findings"] else Status.NOTHING_FOUND
