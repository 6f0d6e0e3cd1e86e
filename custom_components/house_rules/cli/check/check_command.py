"""`house-rules check`: conflict analysis of a configuration folder."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ...analysis.report.findings import Report
from ...model.configuration import Configuration
from ...model.errors import ConfigError
from ...model.redaction import Redactor
from ..arguments import Subparsers, add_command, add_dates
from ..exit_status import ExitStatus
from ..progress import in_progress
from ..terminal import counted
from .baseline import Baseline, check_replaceable, write_baseline
from .findings_text import describe, tally
from .sarif import sarif

EXAMPLES = """\
examples:
  house-rules check /config                  what is certainly wrong
  house-rules check /config --all            and what may be
  house-rules check /config --confirm        and see each fault happen
  house-rules check /config --history FILE   and how often each has happened
  house-rules check /config --format json    for scripts
  house-rules check . --write-baseline known.json
  house-rules check . --baseline known.json  only what is new since then

exit status: 0 nothing found, 1 something found, 2 bad input,
  3 nothing found, but an included file is absent"""


def add_to(commands: Subparsers) -> None:
    """Add this command and its arguments."""
    summary = "find automations that break a policy or fight each other"
    parser = add_command(commands, "check", summary, EXAMPLES, "sarif")
    parser.add_argument(
        "--all",
        action="store_true",
        help="also show possible findings, risks and every gap in coverage",
    )
    parser.add_argument(
        "--confirm",
        action="store_true",
        help="replay each finding on a throwaway Home Assistant, to see it happen",
    )
    parser.add_argument(
        "--history",
        type=Path,
        metavar="FILE",
        help="weigh the findings against the recorder's SQLite database, or a CSV from "
        "the history panel",
    )
    add_dates(parser)
    parser.add_argument(
        "--solver", choices=("z3", "sat"), help="default: z3 if installed, else sat"
    )
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="leave out the findings that are in this file",
    )
    parser.add_argument(
        "--write-baseline",
        type=Path,
        metavar="FILE",
        help="accept the present findings, and write them to this file",
    )
    parser.set_defaults(run=run)


def run(configuration: Configuration, arguments: argparse.Namespace) -> ExitStatus:
    """Analyse the folder and print the report."""
    if not arguments.history:
        return _run(configuration, arguments, lambda report: report)
    from .recorded_history import recorded

    with recorded(configuration, arguments) as (home, with_evidence):
        return _run(home, arguments, with_evidence)


def _run(
    configuration: Configuration,
    arguments: argparse.Namespace,
    with_evidence: Callable[[Report], Report],
) -> ExitStatus:
    from ...analysis.kinds import ON_REQUEST
    from ...analysis.solver import SolverMissing
    from ...check.configuration_checker import check
    from ..read_policies import read_policy_config

    baseline = arguments.baseline and Baseline.read(arguments.baseline)
    if arguments.write_baseline:
        check_replaceable(arguments.write_baseline)
    policy_config = read_policy_config(configuration)
    # What is in the baseline has to be searched for, to tell whether it has gone.
    everything = arguments.all or bool(baseline and baseline.kinds & {*ON_REQUEST})
    everything |= bool(arguments.history)  # It may show that a risk is real.
    scope = counted(len(configuration.automations), "automation")
    so_far = ""

    def count(report: Report) -> None:
        nonlocal so_far
        wanted = policy_config.ignores.filter(report, configuration)
        so_far = tally(wanted.shown(everything=arguments.all))

    try:
        with in_progress(f"Analysing {scope}", lambda: so_far):
            report = check(
                configuration,
                policy_config.policies,
                solver=arguments.solver or "auto",
                priorities=policy_config.priorities,
                everything=everything,
                progress=count,
            )
    except SolverMissing:
        raise ConfigError(f"The solver '{arguments.solver}' is not installed") from None
    wanted = with_evidence(policy_config.ignores.filter(report, configuration))
    extra = {}
    if arguments.confirm:
        from .confirmation import confirmed

        wanted, extra["sandbox"] = confirmed(
            wanted, configuration, policy_config.policies, everything=arguments.all
        )

    redactor = Redactor(configuration.secrets)
    result = redactor.report(wanted.as_dict(everything=arguments.all) | extra)
    result["not_shown"] = {
        "ignored": len(report.findings) - len(wanted.findings),
        "on_request": len(wanted.findings) - len(result["findings"]),
    }
    result["absent_files"] = [*configuration.existence.absent_files]
    found = result["findings"]
    if baseline:
        compared = (each | {"baseline_state": baseline.state(each)} for each in found)
        result["findings"] = [f for f in compared if f["baseline_state"] != "unchanged"]
        result["baseline"] = {
            "known": len(found) - len(result["findings"]),
            "gone": len(baseline.ids - {finding.id for finding in report.findings}),
        }
    if path := arguments.write_baseline:
        write_baseline(path, found)

    if arguments.format == "text":
        print(describe(result, every_gap=arguments.all))
    else:
        folder = Path(configuration.folder)
        data = sarif(result, folder) if arguments.format == "sarif" else result
        print(json.dumps(data, indent=2, default=str))
    if path:
        print(f"Wrote {counted(len(found), 'finding')} to {path}.", file=sys.stderr)
        return ExitStatus.NOTHING_FOUND
    if result["findings"]:
        return ExitStatus.FOUND
    return ExitStatus.INCOMPLETE if result["absent_files"] else ExitStatus.NOTHING_FOUND
