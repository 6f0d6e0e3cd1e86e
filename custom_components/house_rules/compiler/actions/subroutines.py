"""Follows a call of a script, or of another automation, into its steps."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from ...analysis.rules import ScriptCall
from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula
from ...model.configuration import Yaml
from ...model.errors import locate
from ...model.yaml_nodes import as_mapping
from ...model.yaml_values import is_template
from .. import automation_syntax as syntax
from ..conditions.translate_conditions import translate_condition
from ..context.shared_definitions import SharedDefinitions
from ..context.variable_values import timeless
from ..jinja.symbols import StateOf
from ..jinja.templates import translate_data, variables_in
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
        config = self._definitions.script(entity_id)
        if config is None or not isinstance(data, Mapping):
            self._collector.unmodelled(
                entity_id, f"What {entity_id} does is not known", site
            )
            return None
        if (actions := self._definitions.inert_actions(entity_id)) is not None:
            with self._noted(entity_id, config, site, wait=wait):
                for action in actions:
                    self._collector.add(site.command(action))
            return {}
        with nullcontext() if wait else self._collector.thread():
            if not (frame := self._frame(entity_id, config, data, site, wait=wait)):
                return None
            with self._noted(entity_id, config, site, wait=wait):
                self._walk(config.get("sequence"), frame, site.guard)
        if not wait:
            return None
        site.frame.waited = build.all_of([site.frame.waited, frame.waited])
        empty = frame.scope.with_variables({"response": {}})
        after = variables.merged(self._collector, empty, frame.responses, site.guard)
        return after.lookup("response")

    @contextmanager
    def _noted(
        self, entity_id: str, config: Yaml, site: CallSite, *, wait: bool
    ) -> Iterator[None]:
        """Note a call of a script, with the steps that are added for it."""
        collector = self._collector
        length, time = len(collector), collector.time
        yield
        call = ScriptCall(
            script=entity_id,
            mode=str(config.get("mode", "single")),
            guard=site.guard,
            steps=collector.since(length),
            arguments=_arguments(site),
            time=time,
            is_blocking=wait,
            drops_quietly=syntax.drops_quietly(config),
            location=locate(site.step),
        )
        collector.calls.append(call)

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


def _arguments(site: CallSite) -> object:
    """Return the data of a call as it is written, with the variables that it uses."""
    data = as_mapping(site.step.get("data") or site.step.get("data_template"))
    given = as_mapping(data.get("variables", data))
    written = {key: given[key] for key in given if key != "entity_id"}
    return written, [
        variables_in(node, site.frame.scope)
        for node in syntax.nodes(written)
        if is_template(node)
    ]
