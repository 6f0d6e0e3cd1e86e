"""What the oracle knows of a home's text: where things are, and not what they mean."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from custom_components.house_rules.model.configuration import Configuration, Yaml
from custom_components.house_rules.model.errors import locate

from .homes import STATES

#: Two things besides entities that a trial can depend on.
CLOCK, ORDER = "clock", "order"
#: The event that is put before each step, so that a timeline shows which were taken.
MARK = "step"
_TO_STATE = "{{ trigger.to_state.state if 'to_state' in trigger }}"
_BLOCKS = ("then", "else", "sequence", "default")
_NAME = re.compile(r"\w+\.\w+")


@dataclass(frozen=True, slots=True)
class Part:
    """A branch, or the steps that follow a condition."""

    #: Where a finding would point.
    line: int
    #: The line of its first step.
    first: int
    #: The line of the step that leads to it.
    gate: int
    #: Whether `docs/contributing.md` takes it as meant if this never runs.
    spare: bool


class Outline:
    """A home with its steps marked, and what each of them mentions."""

    def __init__(self, home: Configuration) -> None:
        self._scenes = home.scenes
        self._scripts = home.scripts
        self.keys = [automation.key for automation in home.automations]
        self._names = {*STATES, *(f"automation.{key}" for key in self.keys)}
        everything = [a.config for a in home.automations], home.scripts
        #: All that is named anywhere, and `CLOCK` if the time is.
        self.named = self._mentions([everything, home.house_rules])
        #: The automations that listen to each entity, event or time.
        self.listeners: dict[str, list[str]] = defaultdict(list)
        #: What an automation's conditions look at, and by its line, what a step does.
        self.reads: dict[str | int, set[str]] = defaultdict(set)
        self.parts: dict[str, list[Part]] = {key: [] for key in self.keys}
        #: By automation, what it tests after a delay.
        self.rechecks: dict[str, set[str]] = {key: set() for key in self.keys}
        self.triggers = {a.key: len(a.config["triggers"]) for a in home.automations}
        self.sets = {
            a.key: self._mentions(a.config["actions"]) for a in home.automations
        }
        for automation in home.automations:
            self._listen(automation.key, automation.config)
            self._survey(automation.key, automation.config["actions"], [])
            if automation.config["mode"] == "queued":
                self._queue(automation.key, automation.config["actions"])
        self.marked = replace(
            home,
            automations=tuple(
                replace(a, config={**a.config, "actions": self._mark_first(a.config)})
                for a in home.automations
            ),
            scripts={key: self._mark(script) for key, script in home.scripts.items()},
        )

    def _mentions(self, tree: Any) -> set[str]:
        text = json.dumps(tree)
        found = {*_NAME.findall(text)}
        inner = [self._scripts[name] for name in found & self._scripts.keys()]
        found.update(*(self._scenes[name] for name in found & self._scenes.keys()))
        found.update(*map(self._mentions, inner))
        return found & self._names | ({CLOCK} if '"time"' in text else set())

    def _listen(self, key: str, config: Yaml) -> None:
        self.reads[key] = self._mentions(config["conditions"])
        for source in sorted({s for t in config["triggers"] for s in _sources(t)}):
            self.listeners[source].append(key)

    def _survey(self, key: str, steps: Sequence[Yaml], earlier: list[Yaml]) -> None:
        for index, step in enumerate(steps):
            before = [*earlier, *steps[:index]]
            tested = self._mentions(_tests(self._script(step) or step))
            if self._has_delay(before):
                self.rechecks[key] |= tested
            # A step may check that a device obeyed, which these always do.
            devices = {e for e in tested if not e.startswith("input_")}
            checks = bool(devices & self._mentions([*self._commands(before)]))
            if _is_halt(step, key) and (rest := steps[index + 1 :]):
                line = _line(step)
                self.parts[key].append(Part(line, _line(rest[0]), line, spare=False))
            for at, block, spare in _branches(step, steps[index + 1 :]):
                part = Part(_line(at), _line(block[0]), _line(step), spare or checks)
                self.parts[key].append(part)
                if "condition" not in step:
                    self._survey(key, block, before)

    def _queue(self, key: str, steps: Sequence[Yaml]) -> None:
        """Excuse what a run tests after waiting its turn, which takes more events."""
        if self._has_delay(steps):
            self.parts[key] = [replace(part, spare=True) for part in self.parts[key]]

    def _script(self, step: Yaml) -> Yaml | None:
        """Return the first step of the script that a step calls."""
        name = step.get("target", {}).get("entity_id", step.get("action"))
        return self._scripts[name]["sequence"][0] if name in self._scripts else None

    def _has_delay(self, steps: Sequence[Yaml]) -> bool:
        called = [self._scripts.get(step.get("action", "")) for step in steps]
        return '"delay"' in json.dumps([steps, called])

    def _commands(self, steps: Sequence[Yaml]) -> Iterator[Yaml]:
        for step in steps:
            yield from [step] if "action" in step else ()
            for _, block, _ in _branches(step, ()):
                yield from self._commands(block)

    def _mark_first(self, config: Yaml) -> list[Yaml]:
        first, *rest = self._mark_steps(config["actions"])
        if config["triggers"][1:]:
            first["event_data"]["trigger"] = "{{ trigger.idx }}"
        if self._scenes:
            first["event_data"]["saw"] = _TO_STATE
        return [first, *rest]

    def _mark_steps(self, steps: Sequence[Yaml]) -> list[Any]:
        marked: list[Yaml] = []
        for step in steps:
            line = _line(step)
            toggles = step.get("action", "").endswith("toggle")
            self.reads[line] = self._mentions(step if toggles else _tests(step))
            marked += [{"event": MARK, "event_data": {"line": line}}, self._mark(step)]
        return marked

    def _mark(self, node: Yaml) -> Yaml:
        blocks = {key: self._mark_steps(node[key]) for key in _BLOCKS if key in node}
        options = (
            {"choose": [*map(self._mark, node["choose"])]} if "choose" in node else {}
        )
        return {**node, **blocks, **options}


def _line(node: Yaml) -> int:
    location = locate(node)
    assert location
    return location.line


def _is_halt(step: Yaml, key: str) -> bool:
    own = {"entity_id": f"automation.{key}"}
    return step.get("action") == "automation.turn_off" and step["target"] == own


def _sources(trigger: Yaml) -> list[str]:
    found = trigger.get("entity_id") or trigger.get("event_type") or trigger["at"]
    return [str(found)] if isinstance(found, str) else [*map(str, found)]


def _tests(step: Yaml) -> list[Any]:
    options = [option["conditions"] for option in step.get("choose", ())]
    return [step] if "condition" in step else [*step.get("if", ()), *options]


def _branches(
    step: Yaml, rest: Sequence[Yaml]
) -> Iterator[tuple[Yaml, Sequence[Yaml], bool]]:
    """Yield where each branch of a step is, its steps, and if it is a safety net."""
    options = step.get("choose", ())
    yield from ((option, option["sequence"], False) for option in options)
    yield from ((step, step[key], len(options) > 1) for key in _BLOCKS if key in step)
    if "condition" in step and rest:
        yield step, rest, False
