"""The inputs of analysis, wrapped so that a memo records every read of them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..analysis.memo import IncrementalMemo
from ..analysis.solver import Solver
from ..analysis.solver.sorts import sort_of
from ..compiler.context.shared_definitions import SharedDefinitions
from ..compiler.context.targets import TargetResolver
from ..compiler.effects.analysis_home import AnalysisHome
from ..logic.formula import Formula
from ..logic.polarity import conjuncts
from ..model.configuration import Configuration
from ..model.inventory import Inventory


class TrackedHome(AnalysisHome):
    """An `AnalysisHome` whose reads are recorded, and cached, by a memo."""

    def __init__(self, configuration: Configuration, memo: IncrementalMemo) -> None:
        self.untracked, known = (
            AnalysisHome(configuration, memo),
            configuration.inventory,
        )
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
                custom_templates=memo.view("macros", configuration.custom_templates),
                groups=memo.view("groups", configuration.groups),
            )
        )
        # Not methods, or the memo's results would keep this whole object alive.
        self.derived = memo.watch("derived", self.untracked.derived)  # type: ignore[assignment,method-assign]
        self.redefinitions = memo.watch("redefined", self.untracked.redefinitions)  # type: ignore[assignment,method-assign]
        self.domain = memo.watch("domain", self.untracked.domain)  # type: ignore[assignment,method-assign]
        self.present = memo.watch("present", self.untracked.present)  # type: ignore[assignment,method-assign]
        zones = self.untracked.other_zones
        self.other_zones = partial(memo.watch("zones", lambda _: zones()), None)  # type: ignore[method-assign]
        self.values_used = self.untracked.values_used

    def members(self, over: Hashable) -> list[str]:
        """Return the ids of the members of a policy's set."""
        return self.configuration.inventory.members(over)


class TrackedDefinitions(SharedDefinitions):
    """`SharedDefinitions` whose reads are recorded by a memo."""

    def __init__(self, home: TrackedHome, memo: IncrementalMemo) -> None:
        super().__init__(home)
        untracked = SharedDefinitions(home.untracked)
        self.targets = _TrackedTargets(home, untracked.targets, memo)
        self.scope = replace(self.scope, translated=memo.scratch())
        self.automations = memo.view("automations", self.automations)  # type: ignore[assignment]
        self.scene = memo.watch("scene", untracked.scene)  # type: ignore[assignment]


class TrackedSolver(Solver):
    """A solver that reads a question's domains even when the answer is cached.

    The memo must see those reads to know that the answer depends on them.
    """

    def _ask(self, formulas: Sequence[Formula]) -> Formula:
        question = super()._ask(formulas)
        for leaf in {x for p in conjuncts(question) for x in self._slicer.readings(p)}:
            sort_of(leaf, self._domains)
        return question


class _TrackedTargets(TargetResolver):
    """A target resolver whose look-ups are recorded by a memo."""

    def __init__(
        self, home: AnalysisHome, untracked: TargetResolver, memo: IncrementalMemo
    ) -> None:
        super().__init__(home)
        self._index = memo.view("targets", untracked._index)  # type: ignore[assignment]  # noqa: SLF001


@dataclass(frozen=True, kw_only=True, slots=True)
class _TrackedInventory(Inventory):
    """An inventory whose look-ups of a set's members are recorded by a memo."""

    select: Callable[[Hashable], list[str]]

    def members(self, over: Hashable) -> list[str]:
        return self.select(over)
