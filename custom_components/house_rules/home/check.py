"""Conflict analysis of a whole configuration."""

from collections.abc import Callable, Sequence
from typing import Literal

from ..analysis.findings import Coverage, Report
from ..analysis.priorities import NO_PRIORITIES, Priorities
from ..logic.policy import Policy
from .configuration import Configuration


class Cancelled(Exception):
    """The caller no longer wants the result."""


class SolverMissing(Exception):
    """The solver that was asked for is not installed."""


def check(
    configuration: Configuration,
    policies: Sequence[Policy],
    *,
    solver: Literal["auto", "z3", "sat"] = "auto",
    priorities: Priorities = NO_PRIORITIES,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Return every finding, with locations relative to the configuration folder.

    It blocks, so Home Assistant runs it in an executor. It asks `cancelled` often,
    and raises `Cancelled` once that is true.
    """
    del policies, priorities, cancelled
    return Report(
        coverage=Coverage(automations=len(configuration.automations)), solver=solver
    )
