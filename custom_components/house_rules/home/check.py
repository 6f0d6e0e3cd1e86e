"""Conflict analysis of a whole configuration."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..analysis.analyse import analyse
from ..analysis.findings import Coverage, Finding, Report
from ..analysis.fixes import with_fixes
from ..analysis.priorities import NO_PRIORITIES, Priorities
from ..analysis.rules import Gap
from ..analysis.solver import Cancelled, Solver, SolverMissing, SolverName
from ..logic.policy import Location, Policy
from .configuration import Configuration
from .house import House
from .rules.automations import Rulebase
from .rules.edits import Editor

__all__ = ["Cancelled", "SolverMissing", "check"]


def check(
    configuration: Configuration,
    policies: Sequence[Policy],
    *,
    solver: SolverName = "auto",
    priorities: Priorities = NO_PRIORITIES,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Return every finding, with locations relative to the configuration folder.

    It blocks, so Home Assistant runs it in an executor. It asks `cancelled` often,
    and raises `Cancelled` once that is true.
    """
    house = House(configuration)
    chosen = Solver(solver, house.domain, cancelled=cancelled)
    base = Rulebase(house, cancelled)
    study = analyse(house, base.running, policies, chosen)
    editor = Editor(house, base.automations, base.remake)
    findings = with_fixes(study, editor, priorities)

    unloaded = [Gap(u.cause, u.location, u.automation) for u in configuration.unloaded]
    gaps = [*unloaded, *(gap for rule in base.rules for gap in rule.gaps), *study.gaps]
    folder = configuration.folder
    return Report(
        findings=tuple(_published(finding, folder) for finding in findings),
        coverage=Coverage(
            automations=len(base.rules) + sum(bool(gap.automation) for gap in unloaded),
            fully_modelled=sum(not rule.gaps for rule in base.rules),
            gaps=tuple(
                replace(gap, location=_relative(gap.location, folder))
                for gap in dict.fromkeys(gaps)
            ),
        ),
        solver=chosen.name,
    )


def _relative(location: Location | None, folder: str) -> Location | None:
    return location and location.relative_to(folder)


def _published(finding: Finding, folder: str) -> Finding:
    """Return a finding with short paths, and without stand-ins for entities."""
    return replace(
        finding,
        entities=tuple(entity for entity in finding.entities if "(" not in entity),
        locations=tuple(place.relative_to(folder) for place in finding.locations),
        fixes=tuple(
            replace(fix, location=_relative(fix.location, folder))
            for fix in finding.fixes
        ),
    )
