"""Translates steps that call an action, scene, script or device, or fire an event."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from ...analysis.rules import FIRED, Command, Signal, Write, payload, unpinned
from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, Compare, Const, Field, Formula, Opaque
from ...logic.polarity import conjuncts
from ...model.configuration import Yaml
from ...model.errors import locate
from ...model.yaml_values import EXCLUDE, TARGET_KEYS, is_template
from .. import automation_syntax as syntax
from ..conditions.translate_conditions import translate_condition
from ..context.shared_definitions import SharedDefinitions
from ..context.targets import Selection, placeholder_id
from ..context.variable_values import cases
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
from .step_collector import UNSET, Frame, StepCollector

type Walk = Callable[[Any, Frame, Formula], None]
"""Adds the steps of a sequence, in a frame and under a guard."""

#: The `trigger` variable of an automation that `automation.trigger` runs.
NO_TRIGGER = {"platform": None}

_SCRIPT_ACTIONS = ("turn_on", "turn_off", "toggle", "reload")
_HALTS = ("automation.turn_off", "homeassistant.turn_off")
_STARTS = ("homeassistant.turn_on", "script.turn_on", "script.toggle", "scene.turn_on")


@dataclass(frozen=True, slots=True)
class _CallSite:
    """A calling step, with the frame that it runs in and its guard."""

    step: Yaml
    frame: Frame
    guard: Formula

    @property
    def origin(self) -> object:
        return self.frame.origin or self.step

    def given(self, test: Formula) -> _CallSite:
        return replace(self, guard=build.all_of([self.guard, test]))


class CallTranslator:
    """A translator of one run's calls into commands, and its events into signals."""

    def __init__(
        self,
        definitions: SharedDefinitions,
        collector: StepCollector,
        walk: Walk,
        trigger: Formula,
    ) -> None:
        self._definitions, self._collector, self._walk = definitions, collector, walk
        self._home = definitions.home
        #: The states that the trigger leaves possible for its entity.
        self._triggering = {
            test.left: value if isinstance(value, tuple) else (value,)
            for test in conjuncts(trigger)
            if isinstance(test, Compare)
            and test.relation in ("==", "in")
            and isinstance(test.right, Const)
            for value in [test.right.value]
        }

    def call(self, kind: str, step: Yaml, frame: Frame, guard: Formula) -> None:
        """Add a step that calls an action, a scene or a device, or fires an event."""
        site = _CallSite(step, frame, guard)
        if kind == "scene":
            self._scene(str(step["scene"]), site)
        elif kind == "event":
            data = {**step.get("event_data", {}), **step.get("event_data_template", {})}
            source = f"event:{step['event']}"
            self._signal(source, translate_data(data, frame.scope), site)
        elif kind == "device":
            self._device(site)
        else:
            self._action(site)
        if name := step.get("response_variable"):
            frame.assign(str(name), self._response(str(name), step), guard)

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

    def _device(self, site: _CallSite) -> None:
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
            self._unknown(f"{domain}.device", cause, site)

    def _action(self, site: _CallSite) -> None:
        written = syntax.action_of(site.step)
        try:
            names = self._cases(translate_data(written, site.frame.scope))
        except Untranslatable:
            prefix = str(written).strip().partition("{")[0]
            data = site.step.get("data")
            notifies = isinstance(data, Mapping) and "message" in data and not prefix
            inert = "." in prefix and action_effects.is_inert(prefix)
            if not (notifies or inert):
                self._unknown(prefix, "The name of an action is computed", site)
            return
        for test, name in names:
            action, here = str(name).strip().lower(), site.given(test)
            domain, dot, _ = action.partition(".")
            if not dot:
                continue  # Home Assistant refuses it.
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
                    self._unknown(action, f"The target of {action} is computed", here)

    def _arguments(
        self, action: str, site: _CallSite
    ) -> list[tuple[Formula, Yaml, Yaml]]:
        """Return the targets that a step can have, each with its test and data."""
        step, found = site.step, []
        parts = [step.get(key) or {} for key in ("data", "data_template", "target")]
        parts += [{key: step[key] for key in ("entity_id",) if key in step}]
        values = [translate_data(part, site.frame.scope) for part in parts]
        for test, merged in self._merged(values):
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
                for inner, plain in self._cases(target)
            ]
        return found

    def _merged(self, parts: Sequence[Any]) -> Iterator[tuple[Formula, Yaml]]:
        for index, part in enumerate(parts):
            if isinstance(part, symbols.ConditionalSymbol):
                fails = build.negate(part.test)
                for test, side in ((part.test, part.then), (fails, part.otherwise)):
                    chosen = [*parts[:index], side, *parts[index + 1 :]]
                    for inner, merged in self._merged(chosen):
                        yield build.all_of([self._collector.test(test), inner]), merged
                return
            if not isinstance(part, Mapping):
                raise Untranslatable
        yield TRUE, {key: value for part in parts for key, value in part.items()}

    def _cases(self, symbol: Any) -> list[tuple[Formula, Any]]:
        return [
            (self._collector.test(t), value) for t, value in cases(symbol, self._states)
        ]

    def _states(self, leaf: Formula) -> Sequence[str] | None:
        field = unpinned(leaf)
        if not isinstance(field, Field) or field.name != fields.RAW_STATE:
            return None
        listed = self._home.domain(field).states
        if listed is None and getattr(leaf, "moment", None) == FIRED:
            return [*map(str, self._triggering.get(field, ()))]
        return listed

    def _resolved(
        self, action: str, selected: Selection, data: Any, site: _CallSite
    ) -> None:
        domain, _, name = action.partition(".")
        if domain == "script" and name not in _SCRIPT_ACTIONS:
            self._script(action, data, site, wait=True)
        elif action == syntax.PUBLISH:
            text = as_text(lower(data.get("payload", Const(""))))
            topic = str(constant(data.get("topic", Const(""))))
            sent = {**mqtt_topics.address(topic), "text": text}
            self._signal(mqtt_topics.source_of(topic), sent, site)
        elif action == "scene.apply":
            states = dict(constant(data.get("entities", {})))
            wanted = {
                e: s if isinstance(s, Mapping) else {"state": s}
                for e, s in states.items()
            }
            self._add(action, self._definitions.set_states(wanted), site)
        elif selected.unknown_excluded:
            self._unless_excluded(action, selected, data, site)
        else:
            self._on_entities(action, selected, data, site)

    def _unless_excluded(
        self, action: str, selected: Selection, data: Any, site: _CallSite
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
        self, action: str, selected: Selection, data: Any, site: _CallSite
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
                self._script(entity_id, data.get("variables", {}), site, wait=False)
            elif action == "automation.trigger":
                self._automation(entity_id, data, site)
            elif "script" in (own, domain):
                continue  # Stopping a script sets nothing that automations fight over.
            elif (found := self._definitions.writes(action, entity_id, values)) is None:
                self._unknown(action, f"What {action} does is not known", site)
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

    def _scene(self, entity_id: str, site: _CallSite) -> None:
        if entity_id in self._home.configuration.scenes:
            self._add("scene.turn_on", self._definitions.scene(entity_id), site)
        else:
            self._unknown("scene.turn_on", f"What {entity_id} sets is not known", site)

    def _script(
        self, entity_id: str, data: Any, site: _CallSite, *, wait: bool
    ) -> None:
        config = self._home.configuration.scripts.get(entity_id)
        if config is None or not isinstance(data, Mapping):
            self._unknown(entity_id, f"What {entity_id} does is not known", site)
            return
        with nullcontext() if wait else self._collector.thread():
            if frame := self._frame(entity_id, config, data, site):
                self._walk(config.get("sequence"), frame, site.guard)
                if wait:
                    site.frame.waited = build.all_of([site.frame.waited, frame.waited])

    def _automation(self, entity_id: str, data: Any, site: _CallSite) -> None:
        if (config := self._definitions.automations.get(entity_id)) is None:
            self._unknown(entity_id, f"What {entity_id} does is not known", site)
        elif frame := self._frame(entity_id, config, {"trigger": NO_TRIGGER}, site):
            test: Formula = TRUE
            if data.get("skip_condition") is FALSE:
                conditions = syntax.section(config, "condition")
                test = self._collector.test(
                    translate_condition(conditions, frame.scope)
                )
            actions = syntax.section(config, "action")
            self._walk(actions, frame, site.given(test).guard)

    def _frame(
        self, entity_id: str, config: Yaml, data: Yaml, site: _CallSite
    ) -> Frame | None:
        """Return a frame for a script or automation, unless it is running already."""
        if entity_id in site.frame.scripts:
            self._unknown(entity_id, f"{entity_id} calls itself", site)
            return None
        given = {**self._collector.value(data), "this": StateOf(Const(entity_id))}
        scope = self._definitions.scope.with_variables(UNSET | given)
        for name, raw in dict(config.get("variables") or {}).items():
            if name not in given:
                value = self._collector.value(translate_data(raw, scope))
                scope = scope.with_variables({name: value})
        return Frame(scope, (*site.frame.scripts, entity_id), site.origin)

    def _signal(self, source: str, data: Any, site: _CallSite) -> None:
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
        site: _CallSite,
        *,
        modelled: bool = True,
        halts: Iterable[str] = (),
    ) -> None:
        command = Command(
            guard=site.guard,
            action=action,
            writes=tuple(writes),
            modelled=modelled,
            origin=site.origin,
            halts=tuple(halts),
            location=locate(site.step),
        )
        self._collector.add(command)

    def _unknown(self, action: str, cause: str, site: _CallSite) -> None:
        self._collector.gap(cause, site.step)
        self._add(action, (), site, modelled=False)


def _flattened(data: Yaml, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield f"{prefix}{key}", TRUE
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
