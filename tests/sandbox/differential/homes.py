"""Small random homes, in which automations have few entities to meet on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

type Yaml = dict[str, Any]

LUX, LEVEL, MODE = "sensor.lux", "input_number.level", "input_select.mode"
MOTION, LOCK = "binary_sensor.motion", "lock.door"
_ON_OFF = ("off", "on")
#: The states that automations name and set.
STATES = {
    MOTION: _ON_OFF,
    LUX: ("5", "15", "25"),
    "light.lamp": _ON_OFF,
    "switch.fan": _ON_OFF,
    "input_boolean.flag": _ON_OFF,
    LOCK: ("locked", "unlocked"),
    MODE: ("home", "away", "night"),
    LEVEL: ("1.0", "2.0", "3.0"),
}
_THRESHOLDS = {LUX: (10, 20), LEVEL: (1, 2, 3)}
_HELPERS: Yaml = {
    "input_boolean": {"flag": {}},
    "input_select": {"mode": {"options": [*STATES[MODE]]}},
    "input_number": {"level": {"min": 1, "max": 3}},
}
MORNING, EVENING = "06:00:00", "22:00:00"
#: The seconds of a trigger's `for`, and of a delay.
HOLD, DELAY = 3, 5


@dataclass(frozen=True, slots=True)
class Fact:
    """That an entity has a state, or is above a number."""

    entity: str
    state: str | None = None
    above: int | None = None

    def holds(self, states: Mapping[str, str]) -> bool:
        """Return whether it is definitely so."""
        state = states[self.entity]
        if self.above is None:
            return state == self.state
        return state[0].isdigit() and float(state) > self.above


@dataclass(frozen=True, slots=True)
class Home:
    """A `configuration.yaml`, and by policy, the facts that together break it."""

    yaml: Yaml
    policies: dict[str, tuple[Fact, ...]]


def generate(seed: int) -> Home:
    """Return a home of two to four automations over three or four entities."""
    return _Author(Random(seed)).home()


class _Author:
    def __init__(self, random: Random) -> None:
        self._random, self._pick = random, random.choice
        sensor = self._pick([MOTION, MOTION, LUX])
        settable = [entity for entity in STATES if entity not in (MOTION, LUX)]
        self._settable = random.sample(settable, self._pick([2, 2, 2, 3]))
        self._entities = [sensor, *self._settable]
        self._keys = "abcd"[: self._pick([2, 2, 3, 3, 3, 3, 4])]
        self._scripts: Yaml = {}
        self._scenes: list[Yaml] = []
        #: The triggers so far. Automations that share one are apt to race.
        self._triggers: list[Yaml] = []
        self._ids: list[str] = []

    def home(self) -> Home:
        automations = [self._automation(key) for key in self._keys]
        policies = {f"p{n}": self._facts() for n in range(self._pick([0, 1, 1, 2]))}
        written = [{"id": key, **self._policy(f)} for key, f in policies.items()]
        domains = {entity.partition(".")[0] for entity in self._entities}
        yaml = {domain: _HELPERS[domain] for domain in _HELPERS if domain in domains}
        yaml |= {"automation": automations, "script": self._scripts}
        yaml |= {
            "scene": self._scenes,
            "house_rules": written and {"policies": written},
        }
        return Home({key: part for key, part in yaml.items() if part}, policies)

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _one_of(self, *weighted: tuple[float, Callable[[], Yaml]]) -> Yaml:
        weights, makers = zip(*weighted, strict=True)
        made: Yaml = self._random.choices(makers, weights)[0]()
        return made

    def _some(self, make: Callable[[], Yaml], *counts: int) -> list[Yaml]:
        return [make() for _ in range(self._pick(counts))]

    def _automation(self, key: str) -> Yaml:
        triggers = self._some(self._trigger, 1, 1, 1, 2)
        self._ids = [f"t{n}" for n in range(len(triggers))] if triggers[1:] else []
        for trigger, name in zip(triggers, self._ids, strict=False):
            trigger["id"] = name
        return {
            "id": key,
            "alias": key,
            "mode": self._pick(["single", "single", "restart", "queued", "parallel"]),
            "triggers": triggers,
            "conditions": self._some(self._condition, 0, 0, 0, 1, 1, 2),
            "actions": self._sequence(),
        }

    def _trigger(self) -> Yaml:
        trigger = self._one_of(
            (12, self._entity_trigger),
            (1.5, lambda: {"trigger": "event", "event_type": "bell"}),
            (1, lambda: {"trigger": "time", "at": self._pick([MORNING, EVENING])}),
            (2 * bool(self._triggers), lambda: self._pick(self._triggers)),
        )
        self._triggers.append(trigger)
        return {**trigger}

    def _entity_trigger(self) -> Yaml:
        entity = self._pick(self._entities)
        hold = {"for": {"seconds": HOLD}} if self._chance(0.07) else {}
        if entity in _THRESHOLDS and self._chance(0.85):
            return {"trigger": "numeric_state", **self._range(entity), **hold}
        one, other = self._random.sample(STATES[entity], 2)
        alike = [e for e in self._entities if STATES[e] == STATES[entity]]
        filters = self._one_of(
            (8, lambda: {"to": one}),
            (1, lambda: {"from": one}),
            (1, lambda: {"from": one, "to": other}),
            (1, lambda: {"not_to": one}),
            (0.5, lambda: {"to": None}),
            (1, dict),
        )
        watched = alike if alike[1:] and self._chance(0.25) else entity
        return {"trigger": "state", "entity_id": watched, **filters, **hold}

    def _range(self, entity: str) -> Yaml:
        low, high = sorted(self._random.sample(_THRESHOLDS[entity], 2))
        return {"entity_id": entity} | self._one_of(
            (3, lambda: {"above": self._pick(_THRESHOLDS[entity][:2])}),
            (3, lambda: {"below": self._pick(_THRESHOLDS[entity][-2:])}),
            (1, lambda: {"above": low, "below": high}),
        )

    def _condition(self) -> Yaml:
        def joined(word: str, count: int) -> Yaml:
            return {"condition": word, "conditions": self._some(self._test, count)}

        return self._one_of(
            (8, self._test), (1, lambda: joined("or", 2)), (1, lambda: joined("not", 1))
        )

    def _test(self) -> Yaml:
        entity = self._pick(self._entities)
        return self._one_of(
            (6, lambda: self._state_test(entity)),
            (2, lambda: {"condition": "template", "value_template": self._ask(entity)}),
            (1, lambda: {"condition": "time", **self._window()}),
            (len(self._ids), lambda: {"condition": "trigger", "id": self._id()}),
        )

    def _id(self) -> str:
        return "typo" if self._chance(0.05) else self._pick(self._ids)

    def _state_test(self, entity: str) -> Yaml:
        if entity in _THRESHOLDS:
            return {"condition": "numeric_state", **self._range(entity)}
        states = self._random.sample(STATES[entity], 2)
        state = states if entity == MODE and self._chance(0.3) else states[0]
        return {"condition": "state", "entity_id": entity, "state": state}

    def _ask(self, entity: str) -> str:
        if entity in _THRESHOLDS:
            relation = self._pick(["<", "<=", ">", ">="])
            limit = self._pick(_THRESHOLDS[entity])
            return f"{{{{ states('{entity}') | float(0) {relation} {limit} }}}}"
        form = self._pick(
            ["is_state('{}', '{}')", "not is_state('{}', '{}')", "states('{}') != '{}'"]
        )
        return "{{ " + form.format(entity, self._pick(STATES[entity])) + " }}"

    def _window(self) -> Yaml:
        one, other = self._random.sample([MORNING, EVENING], 2)
        both = {"after": one, "before": other}
        return self._pick([both, both, {"after": one}, {"before": one}])

    def _sequence(self) -> list[Yaml]:
        steps = self._some(self._step, 1, 1, 2)
        if self._chance(0.15):
            steps += [{"delay": {"seconds": DELAY}}, self._step()]
        if self._chance(0.08):
            steps.insert(-1, self._condition())
        return steps

    def _step(self) -> Yaml:
        return self._one_of(
            (14, self._command),
            (1.5, self._if),
            (1.5, self._choose),
            (1, self._script),
            (1, self._scene),
            (0.8, lambda: {"event": "bell"}),
            (0.8, self._switch),
        )

    def _block(self) -> list[Yaml]:
        pause = [{"delay": {"seconds": DELAY}}] if self._chance(0.08) else []
        return [*pause, *self._some(self._command, 1, 1, 1, 2)]

    def _if(self) -> Yaml:
        step = {"if": [self._condition()], "then": self._block()}
        return step | ({"else": self._block()} if self._chance(0.5) else {})

    def _choose(self) -> Yaml:
        options = self._some(
            lambda: {"conditions": [self._condition()], "sequence": self._block()}, 1, 2
        )
        default = {"default": self._block()} if self._chance(0.4) else {}
        return {"choose": options, **default}

    def _script(self) -> Yaml:
        name, ids, self._ids = f"s{len(self._scripts)}", self._ids, []
        steps = [self._if()] if self._chance(0.3) else self._block()
        self._scripts[name], self._ids = {"sequence": steps}, ids
        if self._chance(0.3):
            return _call("script.turn_on", f"script.{name}")
        return {"action": f"script.{name}"}

    def _scene(self) -> Yaml:
        name = f"scene{len(self._scenes)}"
        entities = self._random.sample(self._settable, 2)
        states = {entity: self._pick(STATES[entity]) for entity in entities}
        self._scenes.append({"name": name, "entities": states})
        return _call("scene.turn_on", f"scene.{name}")

    def _switch(self) -> Yaml:
        action = f"automation.turn_{self._pick(_ON_OFF)}"
        return _call(action, f"automation.{self._pick(self._keys)}")

    def _command(self) -> Yaml:
        entity = self._pick(self._settable)
        domain, state = entity.partition(".")[0], self._pick(STATES[entity])
        if entity == LOCK:
            return _call(f"lock.{state.removesuffix('ed')}", entity)
        if entity == MODE:
            return _call(f"{domain}.select_option", entity, option=state)
        if entity == LEVEL:
            return _call(f"{domain}.set_value", entity, value=float(state))
        verb = "toggle" if self._chance(0.12) else f"turn_{state}"
        return _call(f"{domain}.{verb}", entity)

    def _facts(self) -> tuple[Fact, ...]:
        among = self._settable if self._chance(0.6) else self._entities
        count = min(self._pick([2, 2, 2, 3]), len(among))
        return tuple(
            Fact(entity, above=self._pick(_THRESHOLDS[entity][:2]))
            if entity in _THRESHOLDS
            else Fact(entity, self._pick(STATES[entity]))
            for entity in self._random.sample(among, count)
        )

    def _policy(self, facts: tuple[Fact, ...]) -> Yaml:
        first, *rest = tests = [
            f"is_state('{fact.entity}', '{fact.state}')"
            if fact.above is None
            else f"states('{fact.entity}') | float > {fact.above}"
            for fact in facts
        ]
        return self._pick(
            [
                {"never": " and ".join(tests)},
                {"when": first, "never": rest},
                {"when": rest, "always": f"not ({first})"},
            ]
        )


def _call(action: str, entity: str, **data: Any) -> Yaml:
    step: Yaml = {"action": action, "target": {"entity_id": entity}}
    return step | ({"data": data} if data else {})
