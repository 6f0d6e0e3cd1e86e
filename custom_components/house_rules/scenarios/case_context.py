"""What the parts that play one case share."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from math import inf
from typing import Any

from homeassistant.exceptions import TemplateError
from homeassistant.helpers.template import Template

from ..analysis.report.findings import TrialEntry
from ..compiler.policies.validation import shown
from ..logic.policy import Policy
from ..model.errors import ConfigError
from ..model.yaml_nodes import replace_leaves
from ..model.yaml_values import is_template
from ..sandbox.narration import Narrator
from ..sandbox.simulated_home import SimulatedHome
from ..sandbox.timeline import TimelineEntry
from ..sandbox.timeline_recorder import plain
from .scenario import Case, Fields

RECENT_LINES = 12


class CaseContext:
    """One case with its simulation, its policies and its part of the timeline."""

    def __init__(
        self, simulation: SimulatedHome, case: Case, policies: Sequence[Policy]
    ) -> None:
        self.simulation, self.case, self.policies = simulation, case, policies
        self.narrator = Narrator(simulation.home, policies)
        self.named = case.entities
        self._template = cache(Template)
        self._relevant: list[TimelineEntry] = []
        self._caused: set[int] = set()
        self._seen = 0

    def get(self, entity_id: str) -> Fields:
        """Return an entity's `state` and attributes."""
        return self.simulation.get(entity_id)

    def render(self, tree: Any, **variables: Any) -> Any:
        """Return YAML with its templates rendered, or raise a `ConfigError`."""

        def rendered(leaf: Any) -> Any:
            if not is_template(leaf):
                return leaf
            try:
                known = {**self.case.variables, **variables}
                template = self._template(leaf, self.simulation.hass)
                return plain(template.async_render(known, strict=True))
            except TemplateError as error:
                raise ConfigError(f"{shown(leaf)} fails: {error}".rstrip(".")) from None

        return replace_leaves(tree, rendered)

    @property
    def entries(self) -> list[TimelineEntry]:
        """The timeline entries that the case caused, or that concern its entities.

        This leaves out what the rest of the home does on its own schedules.
        """
        everything = self.simulation.timeline.entries
        for index in range(self._seen, len(everything)):
            entry = everything[index]
            if entry.kind == "outside" or entry.cause in self._caused:
                self._caused.add(index)
            is_named = entry.subject in self.named and entry.subject != "sun.sun"
            if index in self._caused or is_named or entry.kind == "broken":
                self._relevant.append(entry)
        self._seen = len(everything)
        return self._relevant

    def recent_lines(self, until: float = inf) -> tuple[TrialEntry, ...]:
        """Describe the last few things that happened, up to some time or to now."""
        timeline = self.simulation.timeline
        latest = (
            line
            for entry in reversed(self.entries)
            if entry.seconds <= until and not entry.subject.startswith("script.")
            for line in self.narrator.lines(timeline, [entry])
        )
        return tuple(reversed([*islice(latest, RECENT_LINES)]))
