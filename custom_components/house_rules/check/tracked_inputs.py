"""A home as translation and analysis see it, with each look at it noted by a memo."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from ..analysis.memo import LastingMemo
from ..analysis.solver import Solver
from ..analysis.solver.sorts import sort_of
from ..compiler.context.shared_definitions import SharedDefinitions
from ..compiler.context.targets import Targets
from ..compiler.effects.analysis_home import AnalysisHome
from ..logic.formula import Formula
from ..logic.polarity import conjuncts
from ..model.configuration import Configuration
from ..model.inventory import Inventory


class TrackedHome(AnalysisHome):
    """Its caches are the memo's, in front of a plain house."""

    def __init__(self, configuration: Configuration, memo: LastingMemo) -> None:
        self.plain, known = AnalysisHome(configuration), configuration.inventory
        inventory = _TrackedInventory(
            entities=memo.view("entities", known.entities),
            areas=memo.view("areas", known.areas),
            floors=memo.view("floors", known.floors),
            labels=memo.view("labels", known.labels),
            devices=memo.view("devices", known.devices),
            complete=known.complete,
            select=memo.watch("members", known.members),
        )
        super().__init__(
            replace(
                configuration,
                inventory=inventory,
                scripts=memo.view("scripts", configuration.scripts),
                scenes=memo.view("scenes", configuration.scenes),
                groups=memo.view("groups", configuration.groups),
            )
        )
        # Not methods: what the memo keeps refers to these, and must not keep a house.
        self.derived = memo.watch("derived", self.plain.derived)  # type: ignore[assignment,method-assign]
        self.domain = memo.watch("domain", self.plain.domain)  # type: ignore[assignment,method-assign]

    def members(self, over: Hashable) -> list[str]:
        """See `AnalysisHome`."""
        return self.configuration.inventory.members(over)


class TrackedDefinitions(SharedDefinitions):
    """The same for what automations have in common."""

    def __init__(self, runtime: TrackedHome, memo: LastingMemo) -> None:
        super().__init__(runtime)
        plain = SharedDefinitions(runtime.plain)
        self.targets = _TrackedTargets(runtime, plain.targets, memo)
        self.scope = replace(self.scope, translated=memo.scratch())
        self.automations = memo.view("automations", self.automations)  # type: ignore[assignment]
        self.scene = memo.watch("scene", plain.scene)  # type: ignore[assignment]


class TrackedSolver(Solver):
    """Asks for the domains of a question even if it has the answer at hand."""

    def _ask(self, formulas: Sequence[Formula]) -> Formula:
        question = super()._ask(formulas)
        for leaf in {x for p in conjuncts(question) for x in self._slicer.readings(p)}:
            sort_of(leaf, self._domains)
        return question


class _TrackedTargets(Targets):
    def __init__(
        self, runtime: AnalysisHome, plain: Targets, memo: LastingMemo
    ) -> None:
        super().__init__(runtime)
        self._index = memo.view("targets", plain._index)  # type: ignore[assignment]  # noqa: SLF001


@dataclass(frozen=True, kw_only=True, slots=True)
class _TrackedInventory(Inventory):
    select: Callable[[Hashable], list[str]]

    def members(self, over: Hashable) -> list[str]:
        return self.select(over)
