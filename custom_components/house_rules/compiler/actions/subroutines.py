"""Follows a call of a script, or of another automation, into its steps."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula
from ...model.configuration import Yaml
from .. import automation_syntax as syntax
from ..conditions.translate_conditions import translate_condition
from ..context.shared_definitions import SharedDefinitions
from ..context.variable_values import timeless
from ..jinja.symbols import StateOf
from ..jinja.templates import translate_data
from . import variables
from .step_collector import UNSET, CallSite, Frame, StepCollector

type Walk = Callable[[Any, Frame, Formula], None]
"""Adds the steps of a sequence, in a frame and under a guard."""

#: The `trigger` variable of an automation that `automation.trigger` runs.
NO_TRIGGER = {"platform": None}


class Subroutines:
    """A translator of one run's calls of scripts and automations."""

    def __init__(
        self, definitions: SharedDefinitions, collector: StepCollector, walk: Walk
    ) -> None:
        self._definitions, self._collector, self._walk = definitions, collector, walk

    def script(self, entity_id: str, data: Any, site: CallSite, *, wait: bool) -> Any:
        """Add the steps of a script. Return its response, if it runs."""
        config = self._definitions.home.configuration.scripts.get(entity_id)
        if config is None or not isinstance(data, Mapping):
            self._collector.unmodelled(
                entity_id, f"What {entity_id} does is not known", site
            )
            return None
        if (actions := self._definitions.inert_actions(entity_id)) is not None:
            for action in actions:
                self._collector.add(site.command(action))
            return {}
        with nullcontext() if wait else self._collector.thread():
            if not (frame := self._frame(entity_id, config, data, site, wait=wait)):
                return None
            self._walk(config.get("sequence"), frame, site.guard)
        if not wait:
            return None
        site.frame.waited = build.all_of([site.frame.waited, frame.waited])
        empty = frame.scope.with_variables({"response": {}})
        after = variables.merged(self._collector, empty, frame.responses, site.guard)
        return after.lookup("response")

    def automation(self, entity_id: str, data: Any, site: CallSite) -> None:
        """Add the steps of an automation that `automation.trigger` runs."""
        given = {"trigger": NO_TRIGGER}
        if (config := self._definitions.automations.get(entity_id)) is None:
            self._collector.unmodelled(
                entity_id, f"What {entity_id} does is not known", site
            )
        elif frame := self._frame(entity_id, config, given, site, wait=True):
            test: Formula = TRUE
            if data.get("skip_condition") is FALSE:
                conditions = syntax.section(config, "condition")
                test = self._collector.test(
                    translate_condition(conditions, frame.scope)
                )
            guard = site.given(test).guard
            self._walk(syntax.section(config, "action"), frame, guard)
            if entity_id == site.frame.automation and config.get("mode") == "restart":
                # The run that made the call is cancelled while it waits.
                goes_on = build.negate(guard)
                site.frame.waited = build.all_of([site.frame.waited, goes_on])

    def _frame(
        self, entity_id: str, config: Yaml, data: Yaml, site: CallSite, *, wait: bool
    ) -> Frame | None:
        """Return a frame for a script or automation, unless it is not to be followed.

        One that starts itself is a loop. Like a repeat, it is followed round twice.
        """
        caller, mode = site.frame, config.get("mode", "single")
        if entity_id in caller.running:
            is_script = entity_id.startswith("script.")
            if mode == "single" or (is_script and wait and mode != "parallel"):
                return None  # Home Assistant refuses to start it.
            if mode == "restart" and caller.calls and caller.calls[-1][0] == entity_id:
                caller.end(site.guard)
        given = self._collector.value(data)
        call = (entity_id, given)
        earlier = [each for each in caller.calls if each[0] == entity_id]
        queues = mode == "queued" and entity_id in caller.running
        if len(earlier) > 1 or queues:
            if queues or timeless(earlier[-1]) != timeless(call):
                self._collector.unmodelled(entity_id, f"{entity_id} calls itself", site)
            return None
        given = {**given, "this": StateOf(Const(entity_id))}
        frame = Frame(
            self._definitions.scope.with_variables(UNSET | given),
            calls=(*caller.calls, call),
            running=(*(caller.running if wait else ()), entity_id),
            origin=site.origin,
            needed=self._definitions.needs(entity_id),
        )
        for name, raw in dict(config.get("variables") or {}).items():
            if name not in given and frame.needs(name):
                value = self._collector.value(translate_data(raw, frame.scope))
                frame.scope = frame.scope.with_variables({name: value})
        return frame
