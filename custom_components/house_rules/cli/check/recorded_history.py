"""`house-rules check --history`: weighs the findings against a recorded history."""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ...analysis.report.findings import Report
from ...history.evidence.last_values import with_last_values
from ...history.evidence.survey import Survey
from ...history.evidence.verdicts import with_evidence
from ...history.sources.rows import History
from ...model.configuration import Configuration
from ...model.errors import ConfigError
from ..history_file import check_span, opened
from ..progress import in_progress
from ..read_policies import zone_of

#: How much of a history's end is looked at, in seconds.
LOOK_BACK = 366 * 86400


@contextmanager
def recorded(
    configuration: Configuration, arguments: argparse.Namespace
) -> Iterator[tuple[Configuration, Callable[[Report], Report]]]:
    """Yield the home with its helpers' last values, and what weighs a report."""
    zone = zone_of(configuration)
    with opened(arguments, zone) as history:
        if not history.runs:
            raise ConfigError(f"Nothing was recorded in '{arguments.history}'")
        check_span(
            history.runs[0].start, history.runs[-1].end, zone, "Correct the date"
        )
        weigh = partial(_weighed, configuration, history)
        yield with_last_values(configuration, history), weigh


def _weighed(home: Configuration, history: History, report: Report) -> Report:
    situations = {f.id: f.situation for f in report.findings if f.situation}
    zone = zone_of(home)
    survey = Survey({*situations.values()}, history, home.site, zone, LOOK_BACK)
    with in_progress("Looking in the history") as show:
        for share in survey.steps():
            show(share)
    found = survey.result()
    evidence = {key: found[situation] for key, situation in situations.items()}
    return with_evidence(report, evidence, zone, time.time())
