"""Conflict analysis of a whole configuration: once, or again after each edit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..analysis.analyse import analyse, look_for
from ..analysis.fixes.verify import conflict_free, find_fixes, with_fixes
from ..analysis.kinds import ON_REQUEST
from ..analysis.memo import NO_MEMO, IncrementalMemo, Memo
from ..analysis.priorities import NO_PRIORITIES, Priorities
from ..analysis.report.findings import Coverage, Finding, Fix, Report
from ..analysis.rules import Domain, Gap, element_of
from ..analysis.solver import Solver, SolverName
from ..analysis.symbolic.context import AnalysisContext
from ..compiler.automations import CompiledAutomations
from ..compiler.effects.analysis_home import AnalysisHome
from ..compiler.response_automations import with_responses
from ..logic.formula import Field
from ..logic.policy import Location, Policy
from ..model.configuration import Configuration, LoadFailure
from .edited_routines import EditedRoutines
from .kinds import search as slip_search
from .kinds.home import Home
from .kinds.not_loaded import without_rejected
from .kinds.search import SlipSearch
from .kinds.slip import Found
from .repeated_causes import without_repeats
from .repeated_ids import new_ids
from .stable_locations import StableLocations
from .tracked_inputs import TrackedDefinitions, TrackedHome, TrackedSolver
from .yaml_editor import YamlEditor

type Progress = Callable[[Report], None]
"""Is given the report so far, each time that the search has got further."""


def check(
    configuration: Configuration,
    policies: Sequence[Policy],
    *,
    solver: SolverName = "auto",
    priorities: Priorities = NO_PRIORITIES,
    everything: bool = True,
    progress: Progress = lambda _: None,
) -> Report:
    """Return the findings, with locations relative to the configuration folder.

    The kinds that are never shown by default come last, and only with `everything`.
    """
    configuration, refused = without_rejected(configuration, NO_MEMO)
    home = AnalysisHome(with_responses(configuration, policies))
    compiled = CompiledAutomations(home, policies)
    chosen = Solver(solver, home.domain)
    publish = partial(
        _published, resolve=lambda place: place.relative_to(configuration.folder)
    )
    search = _Search(home, compiled, policies, priorities, publish, refused)
    return search.run(chosen, NO_MEMO, progress, everything=everything)


class ConfigurationChecker:
    """An incremental `check`: the same reports, redoing only what an edit affects."""

    def __init__(self, solver: SolverName = "auto") -> None:
        self.memo = IncrementalMemo()
        self._solver = TrackedSolver(solver, lambda _: Domain())
        self._locations = StableLocations()
        self._complete = False
        #: The ids of the last search's findings, even those left out as repeats.
        self._found: frozenset[str] = frozenset()

    def check(
        self,
        configuration: Configuration,
        policies: Sequence[Policy],
        priorities: Priorities = NO_PRIORITIES,
        progress: Progress = lambda _: None,
    ) -> Report:
        """Return the report for the home as it is now.

        `progress` hears nothing until there is a finding that the last report lacks.
        """
        locations, folder = self._locations, configuration.folder
        # The memo does not track this flag, so a change of it starts afresh.
        if self._complete != configuration.inventory.complete:
            self._complete, self.memo = not self._complete, IncrementalMemo()
        (memo := self.memo).next_round()
        configuration = with_responses(configuration, policies)
        configuration, policies = locations.stabilise(configuration, policies)
        configuration, refused = without_rejected(configuration, memo)
        home = TrackedHome(configuration, memo)
        compiled = CompiledAutomations(
            home, policies, TrackedDefinitions(home, memo), memo
        )
        (solver := self._solver).use(home.domain)
        publish = partial(
            _published,
            resolve=lambda stable: locations.resolve(stable).relative_to(folder),
            in_text=lambda yaml: locations.resolve_in(yaml, folder),
        )
        search = _Search(
            home, compiled, policies, priorities, publish, refused, locations.resolve
        )
        search.known = self._found
        report = search.run(solver, memo, progress, everything=True)
        self._found = search.found
        return report


@dataclass(slots=True)
class _Search:
    """One search of a compiled home for findings, and then for their fixes."""

    home: AnalysisHome
    compiled: CompiledAutomations
    policies: Sequence[Policy]
    priorities: Priorities
    #: Gives a report its real locations.
    publish: Callable[[Report], Report]
    #: What does not load.
    refused: Sequence[Found]
    #: Gives the real location for a stable one.
    resolve: Callable[[Location], Location] = lambda place: place
    slips: list[Finding] = field(default_factory=list)
    #: The ids of the findings that are no news.
    known: frozenset[str] = frozenset()
    #: The ids of all that the search has found, once it has ended.
    found: frozenset[str] = frozenset()
    fixes: dict[str, list[Fix]] = field(default_factory=dict)

    def run(
        self, solver: Solver, memo: Memo, progress: Progress, *, everything: bool
    ) -> Report:
        def tell(analysis: AnalysisContext) -> None:
            if news := self._ids(analysis) - self.known:
                self.known |= news
                progress(self._report(analysis))

        home, compiled = self.home, self.compiled
        routines = home.configuration.all_routines()
        around = Home(home, routines, memo)
        slips = SlipSearch(around, routines, memo, self.resolve)
        own = [*self.refused, *slips.search(slip_search.SEARCHES)]
        self.slips = slips.findings(own, None)
        analysis = analyse(home, compiled.running, self.policies, solver, memo, tell)
        editor = YamlEditor(home, compiled.automations, compiled.recompile)
        self.fixes = find_fixes(analysis, editor, self.priorities)
        is_harmless = conflict_free(analysis, editor, self.priorities)
        edits = EditedRoutines(around, compiled, analysis.by_key, is_harmless)
        self.slips = slips.findings(own, edits.add_nothing)
        self.fixes |= new_ids(analysis.faults, home.configuration, edits.add_nothing)
        for kind in ON_REQUEST if everything else ():
            tell(analysis)
            look_for(kind, analysis, ON_REQUEST)
        if everything:
            self.slips += slips.findings(slips.search(slip_search.ON_REQUEST), None)
        report, self.found = self._report(analysis), self._ids(analysis)
        analysis.close()
        return report

    def _ids(self, analysis: AnalysisContext) -> frozenset[str]:
        found = (*self.slips, *(fault.finding for fault in analysis.faults))
        return frozenset(finding.id for finding in found)

    def _report(self, analysis: AnalysisContext) -> Report:
        found = (*with_fixes(analysis, self.fixes, self.priorities), *self.slips)
        unloaded = self.home.configuration.unloaded
        found = tuple(_given_unloaded(finding, unloaded) for finding in found)
        report = Report(
            findings=tuple(without_repeats(found, analysis.faults, self.resolve)),
            coverage=_coverage(self.home, self.compiled, analysis.gaps),
            solver=analysis.solver.name,
            limits=_limits(self.home, analysis),
        )
        return self.publish(report)


def _given_unloaded(finding: Finding, unloaded: Sequence[LoadFailure]) -> Finding:
    """Return a finding that a policy has no answer as doubted, if one may be unread."""
    for each in unloaded if finding.kind == "unenforced" and finding.is_told else ():
        if each.is_file:
            return finding.doubted("the answer may be in a file that is absent")
        if each.refused and any(
            e in str(each.refused.config) for e in finding.entities
        ):
            return finding.doubted(
                f"the answer may be {each.refused.title}, once it loads"
            )
    return finding


def _coverage(
    home: AnalysisHome, compiled: CompiledAutomations, undecided: Sequence[Gap]
) -> Coverage:
    left_out = home.configuration.unloaded
    unloaded = [Gap(each.cause, each.location, each.automation) for each in left_out]
    automations = [rule for rule in compiled.rules if not rule.is_response]
    return Coverage(
        automations=len(automations) + sum(bool(gap.automation) for gap in unloaded),
        fully_modelled=sum(not rule.gaps for rule in automations),
        gaps=(
            *unloaded,
            *(g for rule in compiled.rules for g in rule.gaps),
            *undecided,
        ),
    )


def _limits(home: AnalysisHome, analysis: AnalysisContext) -> dict[str, str | None]:
    """Return the helpers' values that were used, except those that automations set."""
    written = {*map(element_of, set[Field]().union(*analysis.writes.values()))}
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
