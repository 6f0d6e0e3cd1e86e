"""A stage as one case sees it: with its variables, and with what concerns it."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from math import inf
from typing import Any

from homeassistant.exceptions import TemplateError
from homeassistant.helpers.template import Template

from ..analysis.report.findings import Entry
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

STORY_LINES = 12


class CaseContext:
    """A `physics.World`, which can also tell what has happened."""

    def __init__(
        self, simulation: SimulatedHome, case: Case, policies: Sequence[Policy]
    ) -> None:
        self.simulation, self.case, self.policies = simulation, case, policies
        self.narrator = Narrator(simulation.home, policies)
        self.named = case.entities
        self._template = cache(lambda source: Template(source, simulation.hass))
        self._concerning: list[TimelineEntry] = []
        self._ours: set[int] = set()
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
                return plain(self._template(leaf).async_render(known, strict=True))
            except TemplateError as error:
                raise ConfigError(f"{shown(leaf)} fails: {error}".rstrip(".")) from None

        return replace_leaves(tree, rendered)

    @property
    def moments(self) -> list[TimelineEntry]:
        """Those that come of the case, or that are about an entity that it names.

        The rest of the home goes on with its own schedules, which are no concern.
        """
        everything = self.simulation.timeline.moments
        for index in range(self._seen, len(everything)):
            moment = everything[index]
            if moment.kind == "outside" or moment.cause in self._ours:
                self._ours.add(index)
            is_named = moment.subject in self.named and moment.subject != "sun.sun"
            if index in self._ours or is_named or moment.kind == "broken":
                self._concerning.append(moment)
        self._seen = len(everything)
        return self._concerning

    def story(self, until: float = inf) -> tuple[Entry, ...]:
        """Return the last things that happened, up to some time or to now."""
        timeline = self.simulation.timeline
        latest = (
            entry
            for moment in reversed(self.moments)
            if moment.seconds <= until and not moment.subject.startswith("script.")
            for entry in self.narrator.entries(timeline, [moment])
        )
        return tuple(reversed([*islice(latest, STORY_LINES)]))
