"""Conflict analysis of a whole configuration: once, or again after each edit."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..analysis.analyse import analyse
from ..analysis.fixes.verify import with_fixes
from ..analysis.memo import NO_MEMO, IncrementalMemo, Memo
from ..analysis.priorities import NO_PRIORITIES, Priorities
from ..analysis.report.findings import Coverage, Finding, Report
from ..analysis.rules import Command, Gap, Rule
from ..analysis.solver import Solver, SolverName
from ..compiler.automations import CompiledAutomations
from ..compiler.effects.analysis_home import AnalysisHome
from ..compiler.response_automations import with_responses
from ..logic.policy import Location, Policy
from ..model.configuration import Configuration
from .stable_locations import StableLocations
from .tracked_inputs import TrackedDefinitions, TrackedHome, TrackedSolver
from .yaml_editor import YamlEditor


def check(
    configuration: Configuration,
    policies: Sequence[Policy],
    *,
    solver: SolverName = "auto",
    priorities: Priorities = NO_PRIORITIES,
) -> Report:
    """Return every finding, with locations relative to the configuration folder."""
    home = AnalysisHome(with_responses(configuration, policies))
    compiled = CompiledAutomations(home, policies)
    chosen = Solver(solver, home.domain)
    report = _report(home, compiled, policies, chosen, priorities, NO_MEMO)
    return _published(report, lambda place: place.relative_to(configuration.folder))


class ConfigurationChecker:
    """An incremental `check`: the same reports, redoing only what an edit affects."""

    def __init__(self, solver: SolverName = "auto") -> None:
        self.memo = IncrementalMemo()
        self._solver: SolverName = solver
        self._locations = StableLocations()
        self._complete = False

    def check(
        self,
        configuration: Configuration,
        policies: Sequence[Policy],
        priorities: Priorities = NO_PRIORITIES,
    ) -> Report:
        """Return the report for the home as it is now."""
        locations, folder = self._locations, configuration.folder
        # The memo does not track this flag, so a change of it starts afresh.
        if self._complete != configuration.inventory.complete:
            self._complete, self.memo = not self._complete, IncrementalMemo()
        (memo := self.memo).next_round()
        configuration = with_responses(configuration, policies)
        configuration, policies = locations.stabilise(configuration, policies)
        home = TrackedHome(configuration, memo)
        compiled = CompiledAutomations(
            home, policies, TrackedDefinitions(home, memo), memo
        )
        solver = TrackedSolver(self._solver, home.domain)
        return _published(
            _report(home, compiled, policies, solver, priorities, memo),
            lambda stable: locations.resolve(stable).relative_to(folder),
            lambda yaml: locations.resolve_in(yaml, folder),
        )


def _report(
    home: AnalysisHome,
    compiled: CompiledAutomations,
    policies: Sequence[Policy],
    solver: Solver,
    priorities: Priorities,
    memo: Memo,
) -> Report:
    analysis = analyse(home, compiled.running, policies, solver, memo)
    editor = YamlEditor(home, compiled.automations, compiled.recompile)
    findings = tuple(with_fixes(analysis, editor, priorities))

    left_out = home.configuration.unloaded
    unloaded = [Gap(each.cause, each.location, each.automation) for each in left_out]
    automations = [rule for rule in compiled.rules if not rule.is_response]
    coverage = Coverage(
        automations=len(automations) + sum(bool(gap.automation) for gap in unloaded),
        fully_modelled=sum(not rule.gaps for rule in automations),
        gaps=(
            *unloaded,
            *(g for rule in compiled.rules for g in rule.gaps),
            *analysis.gaps,
        ),
    )
    analysis.close()
    limits = _limits(home, compiled.running)
    return Report(
        findings=findings, coverage=coverage, solver=solver.name, limits=limits
    )


def _limits(home: AnalysisHome, rules: Sequence[Rule]) -> dict[str, str | None]:
    """Return the helpers' values that were used, except those that automations set."""
    steps = (step for rule in rules for path in rule.starts for step in path.steps)
    written = {w.entity for s in steps if isinstance(s, Command) for w in s.writes}
    return {k: value for k, value in home.values_used.items() if k not in written}


def _published(
    report: Report,
    resolve: Callable[[Location], Location],
    in_text: Callable[[str], str] = str,
) -> Report:
    """Return a report with real locations, and without placeholder entity ids."""

    def published(finding: Finding) -> Finding:
        fixes = (
            replace(
                f, location=f.location and resolve(f.location), yaml=in_text(f.yaml)
            )
            for f in finding.fixes
        )
        return replace(
            finding,
            entities=tuple(entity for entity in finding.entities if "(" not in entity),
            locations=tuple(dict.fromkeys(map(resolve, finding.locations))),
            fixes=tuple(fixes),
        )

    gaps = (
        replace(gap, location=gap.location and resolve(gap.location))
        for gap in report.coverage.gaps
    )
    return replace(
        report,
        findings=tuple(map(published, report.findings)),
        coverage=replace(report.coverage, gaps=tuple(dict.fromkeys(gaps))),
    )
