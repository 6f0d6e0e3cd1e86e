"""Tells whether an edited automation or script brings a conflict that is new."""

from collections import ChainMap
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..analysis.iteration import reachable
from ..analysis.rules import Rule
from ..compiler.actions.quiet_scripts import inert_actions
from ..compiler.automations import CompiledAutomations
from ..model.configuration import Automation, Routine
from .kinds.home import Home
from .kinds.template_error.callers import callers_of


@dataclass(frozen=True, slots=True)
class EditedRoutines:
    """A test of edits to routines, by a new analysis of the rules that they change."""

    home: Home
    compiled: CompiledAutomations
    #: The keys of the rules that are analysed.
    running: Container[str]
    conflict_free: Callable[[Sequence[Rule]], bool]

    def add_nothing(self, fixed: Routine) -> bool:
        """Return whether a routine, which may not have loaded before, is harmless."""
        rules = [*self._rules(fixed)]
        return not rules or self.conflict_free(rules)

    def _rules(self, fixed: Routine) -> Iterator[Rule]:
        """Yield an automation's new rule, or those of a script's callers."""
        if isinstance(fixed, Automation):
            yield self.compiled.recompile(fixed)
        elif fixed.domain == "script" and not self._stays_inert(fixed):
            edited = {fixed.entity_id: fixed.config}
            for key in reachable([fixed.key], self._callers):
                if key in self.running:
                    automation = self.compiled.automations[key]
                    yield self.compiled.recompile(automation, edited)

    def _callers(self, key: str) -> Sequence[str]:
        routine = self.home.routines.get(key)
        return callers_of(routine.entity_id if routine else key, self.home)

    def _stays_inert(self, script: Routine) -> bool:
        """Return whether a script, once edited, sets nothing and takes no time."""
        scripts: Any = self.home.facts.configuration.scripts
        now = ChainMap({script.entity_id: script.config}, scripts)
        return inert_actions(now, script.entity_id) is not None
