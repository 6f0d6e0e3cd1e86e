"""Decides by experiment whether a mutant is faulty."""

import json
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from random import Random
from typing import Any

from custom_components.house_rules.loaders.folder.entity_mentions import mentions
from custom_components.house_rules.model.configuration import (
    Automation,
    Configuration,
    Site,
)
from custom_components.house_rules.sandbox.excerpt import ReferenceIndex
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from custom_components.house_rules.sandbox.simulated_home import REJECTED

from .mutations import Mutant, edited, eligible
from .player import CHOICES, RESULTS, ROUTINES, Run, new_simulation, play
from .scenarios import PLAYABLE, Scenario, ScenarioGenerator
from .trees import Tree, action, mappings, part, plain, platform

SCENARIOS = 40
CONTROL_SCENARIOS = 400
MOST_PARTNERS = 3
ENDLESS = 20
SITE = Site(latitude=45, longitude=0)

type Attempt = tuple[Scenario, int]
"""A scenario, and whether the partner is attached second (1) or first (-1)."""
type Observation = tuple[str, str | None, str]
"""The kind of a fault, its entity and its scenario."""
type Effect = tuple[str, Any]
"""An entity, and something that stands for the state that it is given."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A race, override or loop that two automations showed in the sandbox."""

    kind: str
    automations: tuple[str, str]
    entity: str | None
    #: How to see it again.
    scenario: str


class MutantTester:
    """A tester that runs one home's mutants in the sandbox, to see which are faulty."""

    def __init__(self, home: Configuration, sandbox: Sandbox) -> None:
        self._home, self._sandbox = home, sandbox
        self._others = [(a, *self._reach(a)) for a in eligible(home)]

    async def fault(self, mutant: Mutant, seed: int) -> Fault | None:
        """Return a fault that the mutant shows, and that its control never does."""
        random = Random(f"{seed}/{mutant.name}")
        suspect = mutant.automations[0]
        before = {a.key: a for a in edited(self._home, mutant.control).automations}
        for partner in self._partners(mutant, random):
            roles = {"suspect": suspect, "partner": partner}
            if suspect.key in before:
                roles["control"] = before[suspect.key]
            automations = tuple(_in_role(*pair) for pair in roles.items())
            home = replace(self._home, automations=automations, site=SITE)
            if seen := await self._sandbox.run(
                _experiment, ReferenceIndex(home).excerpt(roles), random.random()
            ):
                kind, entity, scenario = seen
                return Fault(kind, (suspect.key, partner.key), entity, scenario)
        return None

    def _partners(self, mutant: Mutant, random: Random) -> list[Automation]:
        """Return automations that could clash with the mutant, by what they name."""
        suspect, *changed = mutant.automations
        if changed:
            return changed
        if mutant.operator == "flipped_copy":
            return [a for a, *_ in self._others if f"{a.key} copy" == suspect.key]
        causes, effects = self._reach(suspect)
        partners = [
            other
            for other, its_causes, its_effects in self._others
            if other.key != suspect.key
            and (shared := _contested(effects, its_effects))
            and (causes & its_causes or shared & (causes | its_causes))
        ]
        return random.sample(partners, min(len(partners), MOST_PARTNERS))

    def _reach(self, automation: Automation) -> tuple[set[str], set[Effect]]:
        """Return roughly what triggers an automation, and what it may do."""
        config = plain(automation.config)
        causes: set[str] = set()
        for trigger in _playable_triggers(config):
            keys = ("at", "event", "offset", "event_type", "event_data")
            timed = json.dumps([trigger.get(key) for key in keys], sort_keys=True)
            causes |= set(mentions(trigger)) or {timed}
        members = {m for cause in causes for m in self._members(cause)}
        return members, set(self._effects(part(config, "action"), frozenset()))

    def _effects(self, steps: Any, entered: frozenset[str]) -> Iterator[Effect]:
        for step in mappings(steps):
            if not (name := action(step) or step.get("scene")):
                continue
            result = RESULTS.get(verb := name.partition(".")[2])
            for target in {name, *mentions(step)} - entered:
                if script := self._home.scripts.get(target):
                    yield from self._effects(script, entered | {target})
                for entity_id, state in self._home.scenes.get(target, {}).items():
                    yield entity_id, state.get("state")
                if target.partition(".")[0] not in ROUTINES and target != name:
                    members = self._members(target)
                    if result or verb in CHOICES:
                        yield from ((m, result or str(step)) for m in members)

    def _members(self, entity_id: str) -> Iterator[str]:
        """Yield the devices in a group and its subgroups, or else the entity itself."""
        for member in self._home.groups.get(entity_id, ()):
            yield from self._members(member) if member != entity_id else ()
        if entity_id not in self._home.groups:
            yield entity_id


def _in_role(role: str, automation: Automation) -> Automation:
    """Return an automation that is switched off, and named after its role."""
    config = plain(automation.config) | {"id": role, "alias": role}
    return replace(
        automation,
        key=role,
        entity_id=f"automation.{role}",
        config=config,
        enabled=False,
    )


async def _experiment(home: Configuration, seed: float) -> Observation | None:
    """Return a fault of the suspect and its partner. This runs in the sandbox."""
    random, configs = Random(seed), {a.key: plain(a.config) for a in home.automations}
    pair = [configs["suspect"], configs["partner"]]
    triggers = [t for a in pair for t in _playable_triggers(a)]
    async with new_simulation(home) as simulation:
        if not triggers or any(
            REJECTED in simulation.timeline.gaps.get(key, ()) for key in configs
        ):
            return None
        generator = ScenarioGenerator(simulation.hass, home, pair, random)
        attempts = [
            (generator.scenario(random.choice(triggers)), random.choice((1, -1)))
            for _ in range(SCENARIOS + CONTROL_SCENARIOS)
        ]
    seen = await _first_fault(home, "suspect", attempts[:SCENARIOS])
    # The pair may have clashed all along, only more rarely.
    if seen and "control" in configs and await _first_fault(home, "control", attempts):
        return None
    return seen


async def _first_fault(
    home: Configuration, role: str, attempts: list[Attempt]
) -> Observation | None:
    waiting = deque(attempts)
    while waiting:  # A simulation halts at a loop, so the rest need a new one.
        async with new_simulation(home) as simulation:
            while waiting and not simulation.timeline.halted:
                scenario, order = waiting.popleft()
                runs = await play(simulation, scenario, [role, "partner"][::order])
                if fault := next(misbehaviour(runs), None):
                    return *fault, repr(scenario)
    return None


def _contested(ours: set[Effect], theirs: set[Effect]) -> set[str]:
    return {a for a, one in ours for b, other in theirs if a == b and one != other}


def misbehaviour(runs: list[Run]) -> Iterator[tuple[str, str | None]]:
    """Yield the kind of each fault in some runs, and its entity."""
    chained = Counter((run.automation, int(run.started)) for run in runs if run.parent)
    if len({name for (name, _), count in chained.items() if count >= ENDLESS}) > 1:
        yield "loop", None
        return
    for first, second in permutations([run for run in runs if run.writes][:10], 2):
        if first.automation == second.automation:
            continue
        if int(first.started) != int(second.started):
            continue
        for entity_id, state in first.writes.items():
            if second.writes.get(entity_id, state) == state:
                continue
            if first.cause == second.cause and not first.parent:
                yield "race", entity_id
            reacts = second.parent is first and entity_id in second.source.split()
            # Resetting a helper is how one is made into a push button.
            if reacts and not entity_id.startswith("input_"):
                yield "override", entity_id


def _playable_triggers(automation: Tree) -> list[Tree]:
    return [t for t in part(automation, "trigger") if platform(t) in PLAYABLE]
