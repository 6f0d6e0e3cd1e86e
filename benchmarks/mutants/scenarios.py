"""Generates random situations in which some automations are likely to run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from homeassistant.core import HomeAssistant
from homeassistant.helpers.sun import get_astral_event_date

from custom_components.house_rules.loaders.folder.entity_mentions import mentions
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.yaml_nodes import as_mapping
from custom_components.house_rules.model.yaml_values import as_list

from .trees import Tree, entity_ids, mappings, part, platform, seconds

type Field = tuple[str, str | None]
"""An entity, and one of its attributes or else its state."""

#: The triggers that a scenario can bring about.
PLAYABLE = (
    "state",
    "numeric_state",
    "template",
    "time",
    "time_pattern",
    "sun",
    "event",
)

ON_OFF = ("binary_sensor", "switch", "light", "fan", "input_boolean", "schedule")
STATES: dict[str, list[Any]] = {domain: ["on", "off"] for domain in ON_OFF} | {
    "cover": ["open", "closed", "opening", "closing"],
    "lock": ["locked", "unlocked"],
    "sun": ["above_horizon", "below_horizon"],
    "timer": ["idle", "active"],
}
#: Where there may be more states than these: a zone's name, say.
SOME_STATES: dict[str, list[Any]] = {
    "person": ["home", "not_home"],
    "device_tracker": ["home", "not_home"],
    "group": ["on", "off"],
    "media_player": ["playing", "off"],
    "climate": ["heat", "off"],
    "alarm_control_panel": ["disarmed", "armed_away"],
    "input_datetime": ["07:00:00"],
}
IS_STATE = re.compile(
    r"""(?:is_state|states)\(\s*['"](\w+\.\w+)['"]\s*(?:,|\)\s*==)\s*['"]([^'"]*)['"]"""
)
MONDAY = datetime(2026, 6, 1, tzinfo=UTC)
LONGEST_WAIT = 2 * 3600


@dataclass(kw_only=True, slots=True)
class Scenario:
    """A random test input: initial states, at most one change or event, and a wait."""

    moment: datetime
    start: dict[Field, Any]
    change: tuple[Field, Any] | None = None
    event: tuple[str, Tree] | None = None
    wait: float = 2


@dataclass(slots=True)
class ScenarioGenerator:
    """A generator of random scenarios, from the constants in some automations."""

    hass: HomeAssistant
    home: Configuration
    automations: list[Tree]
    random: Random
    #: Values that satisfy the conditions of branches, then those of whole automations.
    _satisfying: list[list[tuple[Field, Any]]] = field(init=False)
    _values: defaultdict[Field, list[Any]] = field(init=False)

    def __post_init__(self) -> None:
        named = sorted(set(mentions(self.automations)))
        scripts = [self.home.scripts[e] for e in named if e in self.home.scripts]
        inner = [scripts, [part(a, "action") for a in self.automations]]
        outer = [part(a, "condition") for a in self.automations]
        self._satisfying = [
            list(self._possible_values(tree)) for tree in (inner, outer)
        ]
        self._values = defaultdict(lambda: [0, 100])
        for entity_id in sorted({*named, *mentions(scripts)}):
            self._values[entity_id, None] = list(self._usual(entity_id))
        for where, value in self._possible_values([self.automations, scripts]):
            self._values[where].append(value)

    def scenario(self, trigger: Tree) -> Scenario:
        """Return a scenario in which a trigger probably fires."""
        random = self.random
        start = {where: random.choice(values) for where, values in self._values.items()}
        probability = random.choice((0.6, 0.95))
        for values in self._satisfying:
            shuffled = random.sample(values, len(values))
            start.update(pair for pair in shuffled if random.random() < probability)
        day = MONDAY + timedelta(days=random.randrange(7))
        scenario = Scenario(moment=day + timedelta(seconds=self._time()), start=start)
        scenario.wait += min(seconds(trigger.get("for")) or 0, LONGEST_WAIT)
        match platform(trigger):
            case "time":
                edge = seconds(random.choice(as_list(trigger.get("at")))) or 7 * 3600
                scenario.moment = day + timedelta(seconds=edge - 1)
            case "time_pattern":
                scenario.moment = scenario.moment.replace(minute=59, second=59)
            case "sun":
                offset = timedelta(seconds=(seconds(trigger.get("offset")) or 0) - 1)
                sun = get_astral_event_date(self.hass, trigger["event"], day.date())
                scenario.moment = (sun or day) + offset
            case "event":
                event_type = random.choice(as_list(trigger["event_type"]))
                scenario.event = event_type, as_mapping(trigger.get("event_data"))
            case _:
                self._change(trigger, scenario)
        return scenario

    def _change(self, trigger: Tree, scenario: Scenario) -> None:
        watched = entity_ids(trigger) or sorted(mentions(trigger))
        if not watched:
            return
        where = self.random.choice(watched), trigger.get("attribute")
        wanted = [v for w, v in self._possible_values(trigger) if w == where]
        new = self.random.choice(wanted or self._values[where])
        before = as_list(trigger.get("from")) or self._values[where]
        if others := [v for v in before if v != new and self._can_be(where, v)]:
            scenario.start[where] = self.random.choice(others)
            scenario.change = where, new

    def _time(self) -> float:
        """Return a time of day, often just inside a window."""
        edges = [
            edge + inwards
            for node in mappings(self.automations)
            for key, inwards in (("after", 600), ("before", -3600))
            if (edge := seconds(node.get(key))) is not None
        ]
        return self.random.choice([self.random.randrange(86400), *edges])

    def _usual(self, entity_id: str) -> list[Any]:
        domain = entity_id.partition(".")[0]
        return self._all_states(entity_id) or SOME_STATES.get(domain, ["0", "100"])

    def _all_states(self, entity_id: str) -> list[Any] | None:
        entity = self.home.inventory.entities.get(entity_id)
        options = entity.capabilities.get("options") if entity else None
        # A group has the states of its members.
        like, *_ = self.home.groups.get(entity_id) or [entity_id]
        return options or STATES.get(like.partition(".")[0])

    def _can_be(self, where: Field, value: Any) -> bool:
        entity_id, attribute = where
        states = None if attribute else self._all_states(entity_id)
        return not states or value in (*states, "unavailable", "unknown")

    def _possible_values(self, tree: Any) -> Iterator[tuple[Field, Any]]:
        return (pair for pair in _satisfying(tree) if self._can_be(*pair))


def _satisfying(tree: Any) -> Iterator[tuple[Field, Any]]:
    """Yield values that would satisfy the triggers and conditions in a tree."""
    for node in mappings(tree):
        kind, values = node.get("condition") or platform(node), []
        if kind == "state":
            values = as_list(node.get("state", node.get("to")))
        elif kind == "numeric_state":
            above, below = seconds(node.get("above")), seconds(node.get("below"))
            values = [above + 0.5] if above is not None else []
            values += [below - 0.5] if below is not None else []
        for entity_id in entity_ids(node):
            yield from (((entity_id, node.get("attribute")), v) for v in values)
        for entity_id, state in IS_STATE.findall(" ".join(map(_text, node.values()))):
            yield (entity_id, None), state


def _text(value: Any) -> str:
    return " ".join(item for item in as_list(value) if isinstance(item, str))
