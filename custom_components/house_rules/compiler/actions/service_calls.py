"""Translates steps that call an action, scene, script or device, or fire an event."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ...analysis.rules import Signal, Write, payload
from ...logic import build
from ...logic.formula import FALSE, TRUE, Const, Formula, Opaque
from ...model.configuration import Yaml
from ...model.errors import locate
from ...model.yaml_nodes import as_mapping, marked
from ...model.yaml_values import EXCLUDE, TARGET_KEYS, as_list, is_template
from .. import automation_syntax as syntax
from ..context.shared_definitions import SharedDefinitions
from ..context.targets import Selection, placeholder_id
from ..effects import action_effects
from ..effects.entity_actions import EFFECTS
from ..effects.integration_actions import TARGET_IN
from ..jinja import symbols
from ..jinja.operators import as_text
from ..jinja.symbols import (
    UNDEFINED,
    StateOf,
    Untranslatable,
    choose,
    constant,
    lift,
    lower,
)
from ..jinja.templates import translate_data
from ..triggers import mqtt_topics
from .alternatives import Alternatives
from .snapshots import Snapshots, wanted_states
from .step_collector import CallSite, Frame, StepCollector
from .subroutines import Subroutines, Walk

_SCRIPT_ACTIONS = ("turn_on", "turn_off", "toggle", "reload")
_HALTS = ("automation.turn_off", "homeassistant.turn_off")
_STARTS = ("homeassistant.turn_on", "script.turn_on", "script.toggle", "scene.turn_on")
#: The actions of the Retry integration, which call the action that their data names.
_RETRIES = ("retry.action", "retry.call")


class CallTranslator:
    """A translator of one run's calls into commands, and its events into signals."""

    def __init__(
        self,
        definitions: SharedDefinitions,
        collector: StepCollector,
        walk: Walk,
        started: Formula,
    ) -> None:
        self._definitions, self._collector = definitions, collector
        self._home = definitions.home
        self._alternatives = Alternatives(self._home, collector, started)
        self._subroutines = Subroutines(definitions, collector, walk)
        self._snapshots = Snapshots(definitions, collector)

    def call(self, kind: str, step: Yaml, frame: Frame, guard: Formula) -> None:
        """Add a step that calls an action, a scene or a device, or fires an event."""
        site, assigned = CallSite(step, frame, guard), len(frame.assignments)
        if kind == "scene":
            self._scene(str(step["scene"]), site)
        elif kind == "event":
            data = {**step.get("event_data", {}), **step.get("event_data_template", {})}
            source = f"event:{step['event']}"
            self._signal(source, translate_data(data, frame.scope), site)
        elif kind == "device":
            self._device(site)
        else:
            self._action(replace(site, step=self._without_retries(step)))
        name = step.get("response_variable")
        if name and len(frame.assignments) == assigned:
            frame.assign(str(name), self._response(str(name), step), guard)

    def _without_retries(self, step: Yaml) -> Yaml:
        """Return a step of the Retry integration as the step that it tries.

        Its `on_error` may only notify, log and the like.
        """
        data = as_mapping(step.get("data"))
        tried = syntax.action_of(step) in _RETRIES and syntax.action_of(data)
        if not tried or not all(map(self._is_inert, as_list(data.get("on_error")))):
            return step
        plain: Yaml = marked({**step, "action": tried}, locate(step))
        return plain

    def _is_inert(self, step: Any) -> bool:
        action = str(syntax.action_of(as_mapping(step)))
        is_quiet_script = self._definitions.inert_actions(action) is not None
        return is_quiet_script or not syntax.matters(step)

    def _response(self, name: str, step: Yaml) -> Any:
        """Return an action's response, modelled as unknown data like an event's."""
        action = syntax.action_of(step)
        if is_template(action) or str(action).startswith("script."):
            return self._collector.unknown(name)
        source = f"response:{action} {name} {len(self._collector)}"
        owner = StateOf(Const(source), self._collector.moment)
        answer = symbols.Fields(owner, payload(source, "").name)
        if not step.get("continue_on_error"):
            return answer
        return choose(build.known(owner.read(answer.prefix)), answer, UNDEFINED)

    def _device(self, site: CallSite) -> None:
        step, inventory = site.step, self._home.configuration.inventory
        domain = str(step.get("domain"))
        if plain := action_effects.device_action(step, inventory):
            action, entity_id, data = plain
            self._resolved(action, Selection([entity_id]), lift(data), site)
        elif plain := action_effects.device_action(
            {**step, "entity_id": f"{domain}.x"}, inventory
        ):
            unknown = Selection(unknown=[f"device {step['device_id']}"])
            self._resolved(plain[0], unknown, lift(plain[2]), site)
        else:
            cause = f"A {domain} device action is not known"
            self._collector.unmodelled(f"{domain}.device", cause, site)

    def _action(self, site: CallSite) -> None:
        written = syntax.action_of(site.step)
        try:
            symbol = translate_data(written, site.frame.scope)
            names = self._alternatives.actions(symbol, site.guard)
        except Untranslatable:
            prefix = str(written).strip().partition("{")[0]
            data = site.step.get("data")
            notifies = isinstance(data, Mapping) and "message" in data and not prefix
            inert = "." in prefix and action_effects.is_inert(prefix)
            if not (notifies or inert):
                self._collector.unmodelled(
                    prefix, "The name of an action is computed", site
                )
            return
        for test, name in names:
            action, here = str(name).strip().lower(), site.given(test)
            domain, dot, _ = action.partition(".")
            if not dot:
                continue  # Home Assistant refuses it.
            if action == syntax.CREATE:
                written = site.step.get("data") or site.step.get("data_template")
                data = translate_data(written, site.frame.scope)
                self._snapshots.create(data, here.guard)
            inert = action_effects.is_inert(action) and action != syntax.PUBLISH
            if inert or action_effects.is_setting(action, site.step.get("data")):
                self._add(action, (), here)
                continue
            try:
                for inner, target, data in self._arguments(action, site):
                    selected = self._definitions.targets.select(domain, target)
                    self._resolved(action, selected, data, here.given(inner))
            except Untranslatable:
                if not action_effects.is_inert(action):
                    self._collector.unmodelled(
                        action, f"The target of {action} is computed", here
                    )

    def _arguments(
        self, action: str, site: CallSite
    ) -> list[tuple[Formula, Yaml, Yaml]]:
        """Return the targets that a step can have, each with its test and data."""
        step, found = site.step, []
        parts = [step.get(key) or {} for key in ("data", "data_template", "target")]
        parts += [{key: step[key] for key in ("entity_id",) if key in step}]
        if (needed := self._definitions.needs(action)) is not None:
            parts = [
                {k: part[k] for k in part if k in needed}
                if isinstance(part, Mapping)
                else part
                for part in parts
            ]
        values = [translate_data(part, site.frame.scope) for part in parts]
        for test, merged in self._alternatives.merged(values):
            target = {key: merged[key] for key in TARGET_KEYS if key in merged}
            if target and EXCLUDE in merged:
                target[EXCLUDE] = merged[EXCLUDE]
            if action in self._home.configuration.scripts:
                target = {}  # A script's fields may have any name.
            elif key := TARGET_IN.get(action):
                if key not in merged:
                    raise Untranslatable
                target = {"entity_id": merged[key]}
            found += [
                (build.all_of([test, inner]), plain, merged)
                for inner, plain in self._alternatives.targets(target, site.guard)
            ]
        return found

    def _resolved(
        self, action: str, selected: Selection, data: Any, site: CallSite
    ) -> None:
        domain, _, name = action.partition(".")
        if domain == "script" and name not in _SCRIPT_ACTIONS:
            response = self._subroutines.script(action, data, site, wait=True)
            variable = site.step.get("response_variable")
            is_certain = not is_template(syntax.action_of(site.step))
            if variable and is_certain and response is not None:
                site.frame.assign(str(variable), response, site.guard)
        elif action == syntax.PUBLISH:
            text = as_text(lower(data.get("payload", Const(""))))
            topic = str(constant(data.get("topic", Const(""))))
            sent = {**mqtt_topics.address(topic), "text": text}
            self._signal(mqtt_topics.source_of(topic), sent, site)
        elif action == "scene.apply":
            wanted = wanted_states(data.get("entities", {}))
            self._add(action, self._definitions.set_states(wanted), site)
        elif selected.unknown_excluded:
            self._unless_excluded(action, selected, data, site)
        else:
            self._on_entities(action, selected, data, site)

    def _unless_excluded(
        self, action: str, selected: Selection, data: Any, site: CallSite
    ) -> None:
        """Add an action for each entity, guarded by its not being excluded."""
        for unknown in selected.unknown_excluded:
            self._collector.gap(f"What is in the {unknown} is not known", site.step)
        for entity_id in dict.fromkeys(selected.entities):
            excluded = build.any_of(
                Opaque("test", f"{{# {entity_id} is in the {unknown} #}}", (), ())
                for unknown in selected.unknown_excluded
            )
            one = Selection([entity_id], everything=selected.everything)
            here = site.given(self._collector.test(build.negate(excluded)))
            self._on_entities(action, one, data, here)
        if selected.unknown:
            self._on_entities(action, Selection(unknown=selected.unknown), data, site)

    def _on_entities(
        self, action: str, selected: Selection, data: Any, site: CallSite
    ) -> None:
        domain = action.partition(".")[0]
        values = {
            key: lower(value)
            for key, value in data.items()
            if key not in (*TARGET_KEYS, EXCLUDE)
        }
        entities = [*selected.entities]
        for unknown in selected.unknown:
            self._collector.gap(f"What is in the {unknown} is not known", site.step)
            entities.append(placeholder_id(domain, unknown))
        writes: list[Write] = []
        for entity_id in dict.fromkeys(entities):
            own = entity_id.partition(".")[0]
            if own == "scene" and action in _STARTS:
                self._scene(entity_id, site)
            elif own == "script" and action in _STARTS:
                given = data.get("variables", {})
                self._subroutines.script(entity_id, given, site, wait=False)
            elif action == "automation.trigger":
                self._subroutines.automation(entity_id, data, site)
            elif "script" in (own, domain):
                continue  # Stopping a script sets nothing that automations fight over.
            elif (found := self._definitions.writes(action, entity_id, values)) is None:
                self._collector.unmodelled(
                    action, f"What {action} does is not known", site
                )
                return
            else:
                writes += [
                    *found,
                    *self._definitions.timer_length(action, entity_id, data),
                ]
        if selected.everything:
            writes = [replace(write, incidental=True) for write in writes]
        # An integration's own action that names no entity is like a shell command.
        known = bool(entities) or domain in EFFECTS
        stops = action in _HALTS and data.get("stop_actions") is not FALSE
        halts = [e for e in entities if stops and e.startswith("automation.")]
        self._add(action, dict.fromkeys(writes), site, modelled=known, halts=halts)
        if site.frame.automation in halts:
            site.frame.end(site.guard)

    def _scene(self, entity_id: str, site: CallSite) -> None:
        if entity_id in self._home.configuration.scenes:
            self._add("scene.turn_on", self._definitions.scene(entity_id), site)
        elif (writes := self._snapshots.writes(entity_id, site.guard)) is not None:
            self._add("scene.turn_on", writes, site)
        else:
            self._collector.unmodelled(
                "scene.turn_on", f"What {entity_id} sets is not known", site
            )

    def _signal(self, source: str, data: Any, site: CallSite) -> None:
        values = {key: lower(value) for key, value in _flattened(data)}
        self._collector.add(
            Signal(
                guard=site.guard, source=source, data=values, location=locate(site.step)
            )
        )

    def _add(
        self,
        action: str,
        writes: Iterable[Write],
        site: CallSite,
        *,
        modelled: bool = True,
        halts: Iterable[str] = (),
    ) -> None:
        details = {"writes": tuple(writes), "modelled": modelled, "halts": tuple(halts)}
        self._collector.add(site.command(action, **details))


def _flattened(data: Yaml, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield f"{prefix}{key}", TRUE
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
