"""How the home is taken to behave during the waits of a run that breaks a policy."""

from ...logic.formula import Formula
from ..rules import Wait
from .context import AnalysisContext
from .hours import is_fixed_delay, roughly_later
from .runs import EnvironmentModel, SymbolicRun
from .state import MOVING, State


class StableEnvironment(EnvironmentModel):
    """An environment in which a wait changes only what the run reads afterwards."""

    def __init__(self, analysis: AnalysisContext, *, steady: bool = False) -> None:
        """With `steady`, not even that changes if the run has set it."""
        self._analysis, self._steady = analysis, steady

    def wait(self, run: SymbolicRun, index: int, wait: Wait, guard: Formula) -> State:
        """Return the state after a wait."""
        rest = run.path.start.steps[index + 1 :]
        guards = (step.guard for step in rest)
        changing: set[Formula] = {*self._analysis.reread(rest, wait.until, *guards)}
        state = super().wait(run, index, wait, guard)
        if index >= run.path.through and wait.is_delay:  # It comes after the breach.
            state = roughly_later(run.state, wait.seconds or 0, guard)
        elif index < run.path.through and not is_fixed_delay(wait):
            changing |= MOVING
        if self._steady:
            changing -= {*filter(run.writers, self._analysis.writes[run.path.start])}
        return state.forget(f"{run.label} {index}", changing.__contains__, guard)
