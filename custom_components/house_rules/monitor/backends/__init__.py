"""Checkers: each finds the bindings for which a plan's test is true.

The `kernel_*` modules write a plan as kernels over columns of numbers, and each
`*_engine` runs one kind: NumPy, Numba (the paper's Con-C) or CUDA (its GAIN). None of
them is imported until a policy needs it.
"""

from dataclasses import dataclass, field

from ..links import is_dense
from ..lookups import Asker
from ..plan import Plan
from .adaptive import AdaptiveChecker
from .base import Backend, Checker, Ids
from .incremental import IncrementalChecker
from .kernel_builder import Switch, Workshop, obstacle
from .reference import ReferenceChecker

__all__ = ["BACKENDS", "Backend", "Checker", "Choice", "Ids", "Switch", "Workshop"]


@dataclass(frozen=True, slots=True)
class Choice:
    """A `Backend` that the user can name."""

    #: What may take over from the Python checker.
    engines: tuple[str, ...] = ()
    #: Whether they take over even where they are slower.
    insisted: bool = False
    plain: Backend = IncrementalChecker
    workshop: Workshop = field(default_factory=Workshop)

    def __call__(self, plan: Plan, asker: Asker) -> Checker:
        """Return a checker for a plan."""
        # Where every join has an index, a change costs less than calling a kernel.
        if not (self.insisted or (self.engines and is_dense(plan))):
            return self.plain(plan, asker)
        return AdaptiveChecker(
            plan, asker, self.workshop, self.engines, insisted=self.insisted
        )

    def obstacle(self) -> str | None:
        """Return why Python will be used instead, if it will. This blocks."""
        return obstacle(self.engines[0]) if self.insisted else None


BACKENDS = {
    "auto": Choice(("numpy", "numba", "cuda")),
    "python": Choice(("numpy",)),
    "numba": Choice(("numba",), insisted=True),
    "cuda": Choice(("cuda",), insisted=True),
    "reference": Choice(plain=ReferenceChecker),
}
