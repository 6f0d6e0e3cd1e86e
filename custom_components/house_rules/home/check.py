"""Conflict analysis of a whole configuration: once, or again after each edit."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..analysis.analyse import analyse
from ..analysis.findings import Coverage, Finding, Report
from ..analysis.fixes import with_fixes
from ..analysis.memo import NO_MEMO, LastingMemo, Memo
from ..analysis.priorities import NO_PRIORITIES, Priorities
from ..analysis.rules import Gap
from ..analysis.solver import Cancelled, Solver, SolverMissing, SolverName
from ..logic.policy import Location, Policy
from .anchors import Anchors
from .configuration import Configuration
from .rules.automations import Rulebase
from .rules.edits import Editor
from .watched import WatchedHouse, WatchedLibrary

__all__ = ["Cancelled", "Checker", "SolverMissing", "check"]


def check(
    configuration: Configuration,
    policies: Sequence[Policy],
    *,
    solver: SolverName = "auto",
    priorities: Priorities = NO_PRIORITIES,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Return every finding, with locations relative to the configuration folder.

    It asks `cancelled` often, and raises `Cancelled` once that is true.
    """
    report = _report(configuration, policies, solver, priorities, NO_MEMO, cancelled)
    return _published(report, lambda place: place.relative_to(configuration.folder))


class Checker:
    """Gives the reports that `check` would, but redoes only what an edit can affect."""

    def __init__(self, solver: SolverName = "auto") -> None:
        self.memo = LastingMemo()
        self._solver: SolverName = solver
        self._anchors = Anchors()
        self._complete = False

    def check(
        self,
        configuration: Configuration,
        policies: Sequence[Policy],
        priorities: Priorities = NO_PRIORITIES,
    ) -> Report:
        """Return the report for the home as it is now."""
        anchors, folder = self._anchors, configuration.folder
        if self._complete != configuration.inventory.complete:  # Nothing watches that.
            self._complete, self.memo = not self._complete, LastingMemo()
        self.memo.next_round()
        anchored = anchors.attach(configuration, policies)
        return _published(
            _report(*anchored, self._solver, priorities, self.memo),
            lambda anchor: anchors.place(anchor).relative_to(folder),
            lambda yaml: anchors.placed_in(yaml, folder),
        )


def _report(
    configuration: Configuration,
    policies: Sequence[Policy],
    solver: SolverName,
    priorities: Priorities,
    memo: Memo,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    house = WatchedHouse(configuration, memo)
    chosen = Solver(solver, house.domain, cancelled=cancelled)
    base = Rulebase(house, cancelled, WatchedLibrary(house, memo), memo)
    study = analyse(house, base.running, policies, chosen)
    editor = Editor(house, base.automations, base.remake)
    findings = tuple(with_fixes(study, editor, priorities))

    unloaded = [Gap(u.cause, u.location, u.automation) for u in configuration.unloaded]
    coverage = Coverage(
        automations=len(base.rules) + sum(bool(gap.automation) for gap in unloaded),
        fully_modelled=sum(not rule.gaps for rule in base.rules),
        gaps=(*unloaded, *(g for rule in base.rules for g in rule.gaps), *study.gaps),
    )
    return Report(findings=findings, coverage=coverage, solver=chosen.name)


def _published(
    report: Report,
    place: Callable[[Location], Location],
    placed_in: Callable[[str], str] = str,
) -> Report:
    """Return a report with the user's locations, and without stand-ins for entities."""

    def published(finding: Finding) -> Finding:
        fixes = (
            replace(
                f, location=f.location and place(f.location), yaml=placed_in(f.yaml)
            )
            for f in finding.fixes
        )
        return replace(
            finding,
            entities=tuple(entity for entity in finding.entities if "(" not in entity),
            locations=tuple(dict.fromkeys(map(place, finding.locations))),
            fixes=tuple(fixes),
        )

    gaps = (
        replace(gap, location=gap.location and place(gap.location))
        for gap in report.coverage.gaps
    )
    return replace(
        report,
        findings=tuple(map(published, report.findings)),
        coverage=replace(report.coverage, gaps=tuple(dict.fromkeys(gaps))),
    )
