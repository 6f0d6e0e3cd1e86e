"""A question for the solver, the assumptions that join it, and its answer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...logic.build import all_of, any_of
from ...logic.formula import FALSE, TRUE, Field, Formula, walk
from ..report.findings import Finding, Kind
from ..report.situation import Situation
from ..rules import unpinned
from ..solver import Model
from ..symbolic.context import AnalysisContext
from ..symbolic.runs import SymbolicRun


@dataclass(frozen=True, slots=True)
class Assumption:
    """A fact that a witness must agree with, for its finding to be shown by default."""

    holds: Formula
    #: What the finding says if no witness agrees, as a clause.
    doubt: str
    #: What history must show for this to be dropped. By default, the fault itself.
    exception: Formula | None = None
    #: What must also hold for some disputed fields to count.
    by_field: Mapping[Field, Formula] = field(default_factory=dict)


def each_field(
    assumption: Callable[[Question, Field], Assumption | None],
) -> Callable[[Question], Iterator[Assumption]]:
    """Return a row that one of the disputed fields must pass, given the test of one."""

    def row(question: Question) -> Iterator[Assumption]:
        made = {f: a for f in question.stakes if (a := assumption(question, f))}
        if made:
            shown = next((f for f in question.fields if f in made), next(iter(made)))
            by_field = {f: each.holds for f, each in made.items()}
            yield Assumption(TRUE, made[shown].doubt, by_field=by_field)

    return row


@dataclass(frozen=True, kw_only=True, slots=True)
class Verdict:
    """A witness of a fault, and any reason not to show it by default."""

    #: Whether the fault occurs.
    claim: Formula
    #: The same, with the assumptions that the model agrees with.
    narrowed: Formula
    model: Model
    #: For each disputed field, whether the fault shows in it and matters.
    stakes: Mapping[Field, Formula]
    situation: Situation
    doubt: str | None = None

    @property
    def is_sure(self) -> bool:
        """Whether the finding would be shown by default."""
        return self.model.certain and not self.doubt

    @property
    def fields(self) -> tuple[Field, ...]:
        """The disputed fields in which the model shows the fault."""
        return _shown(self.stakes, self.model)

    def on(self, finding: Finding) -> Finding:
        """Return a finding with this situation and this doubt."""
        return replace(finding, situation=self.situation).doubted(self.doubt)


class Question:
    """Whether some runs can show a fault. Each assumption that is added narrows it."""

    def __init__(
        self,
        analysis: AnalysisContext,
        kind: Kind,
        runs: Sequence[SymbolicRun],
        happens: Formula,
        stakes: Mapping[Field, Formula] | None = None,
    ) -> None:
        """`stakes` says for each disputed field whether the fault shows in it."""
        self.analysis, self.kind, self.runs = analysis, kind, runs
        self.stakes = dict(stakes or {})
        self.claim = all_of([happens, _any_stake(self.stakes)])
        self._happens = happens
        #: A witness that agrees with the assumptions so far. None if there is no fault.
        self.model = analysis.solver.solve(self.claim)

    @property
    def narrowed(self) -> Formula:
        """The claim, with the assumptions so far."""
        return all_of([self._happens, _any_stake(self.stakes)])

    @cached_property
    def nodes(self) -> list[Formula]:
        """The parts of the claim."""
        return [*walk(self.claim)]

    @cached_property
    def readings(self) -> dict[Formula, Field]:
        """The claim's unknowns that are fields at some moment, each with its field."""
        leaves = ((node, unpinned(node)) for node in self.nodes)
        return {leaf: f for leaf, f in leaves if isinstance(f, Field)}

    @property
    def fields(self) -> tuple[Field, ...]:
        """The disputed fields in which the present witness shows the fault."""
        assert self.model
        return _shown(self.stakes, self.model)

    @property
    def outside_runs(self) -> list[SymbolicRun]:
        """The first run that each outside event starts."""
        causes = {run.cause: run for run in self.runs[::-1] if run.cause.label}
        return sorted(causes.values(), key=self.runs.index)

    def allows(self, *facts: Formula) -> bool:
        """Return whether some witness agrees with more facts."""
        return self.analysis.solver.satisfiable(self.narrowed, *facts)

    def assume(self, assumption: Assumption) -> bool:
        """Add an assumption, unless that leaves no witness. Return whether it did.

        A witness that depends on something opaque cannot replace one that does not.
        """
        assert self.model
        earlier = self._happens, self.stakes
        self._happens = all_of([self._happens, assumption.holds])
        self.stakes = {
            f: all_of([stake, assumption.by_field.get(f, TRUE)])
            for f, stake in self.stakes.items()
        }
        if self.model.value(narrowed := self.narrowed):
            return True
        model = None if narrowed is FALSE else self.analysis.solver.solve(narrowed)
        if model and model.certain >= self.model.certain:
            self.model = model
            return True
        self._happens, self.stakes = earlier
        return False


def _shown(stakes: Mapping[Field, Formula], model: Model) -> tuple[Field, ...]:
    return tuple(f for f in stakes if model.value(stakes[f])) or tuple(stakes)


def _any_stake(stakes: Mapping[Field, Formula]) -> Formula:
    return any_of(stakes.values()) if stakes else TRUE
