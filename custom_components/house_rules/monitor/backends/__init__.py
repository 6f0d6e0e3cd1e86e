"""Checkers: each finds the bindings for which a plan's test is true.

The `kernel_*` modules write a plan as kernels over columns of numbers. Each `*_engine`
runs one kind: NumPy, Numba (Con-C in the GEAS paper) or CUDA (GAIN). None of them is
imported until a policy needs it.
"""

from dataclasses import dataclass, field

from ..links import unlinked
from ..lookups import LookupSource
from ..plan import Plan
from .adaptive import AdaptiveChecker
from .base import Backend, Checker, Ids
from .incremental import IncrementalChecker
from .kernel_builder import CheckerSwitch, KernelBuilder, obstacle
from .reference import ReferenceChecker

__all__ = [
    "BACKENDS",
    "Backend",
    "BackendChoice",
    "Checker",
    "CheckerSwitch",
    "Ids",
    "KernelBuilder",
]


@dataclass(frozen=True, slots=True)
class BackendChoice:
    """A `Backend` that the user can name."""

    #: The engines that may take over from the Python checker.
    engines: tuple[str, ...] = ()
    #: Whether they take every plan that lacks an index, even if they are slower.
    insisted: bool = False
    plain: Backend = IncrementalChecker
    kernel_builder: KernelBuilder = field(default_factory=KernelBuilder)

    def __call__(self, plan: Plan, lookups: LookupSource) -> Checker:
        """Return a checker for a plan."""
        # Where every join has an equality, a change costs less than calling a kernel.
        if not (self.engines and (loops := unlinked(plan))):
            return self.plain(plan, lookups)
        insisted = self.insisted and not all(loop.bands for loop in loops)
        return AdaptiveChecker(
            plan, lookups, self.kernel_builder, self.engines, insisted=insisted
        )

    def obstacle(self) -> str | None:
        """Return why the chosen engine cannot run here, if it cannot. This blocks."""
        return obstacle(self.engines[0]) if self.insisted else None


BACKENDS = {
    "auto": BackendChoice(("numpy", "numba", "cuda")),
    "python": BackendChoice(("numpy",)),
    "numba": BackendChoice(("numba",), insisted=True),
    "cuda": BackendChoice(("cuda",), insisted=True),
    "reference": BackendChoice(plain=ReferenceChecker),
}
