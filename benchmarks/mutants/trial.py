"""Decides by experiment whether a mutant is faulty."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from random import Random
from random import seed as seed_templates
from typing import Any

from custom_components.house_rules.loaders.folder.entity_mentions import mentions
from custom_components.house_rules.model.configuration import Automation, Configuration

from .mutations import Mutant, edited, eligible
from .scenarios import PLAYABLE, Author, Scenario
from .stage import CHOICES, REAL, RESULTS, Run, Stage
from .trees import Tree, action, mappings, part, plain, platform

SCENARIOS = 40
CONTROL_SCENARIOS = 400
MOST_PARTNERS = 3
ENDLESS = 20

type Take = tuple[Scenario, int]
"""A scenario, and whether the partner is attached second (1) or first (-1)."""
type Sighting = tuple[str, str | None, str]
"""The kind of a fault, its entity and its scenario."""
type Effect = tuple[str, Any]
"""An entity, and something that stands for the state that it is given."""


@dataclass(frozen=True, slots=True)
class Fault:
    """What two automations were seen to do."""

    kind: str
    automations: tuple[str, str]
    entity: str | None
    #: How to see it again.
    scenario: str


class Trial:
    """Tries the mutants of one home."""

    def __init__(self, home: Configuration, simulation: Stage) -> None:
        self._home, self._simulation = home, simulation
        self._others = [(a, *self._reach(a)) for a in eligible(home)]

    async def fault(self, mutant: Mutant, seed: int) -> Fault | None:
        """Return a fault that the mutant shows, and that its control never does."""
        random = Random(f"{seed}/{mutant.name}")
        seed_templates(random.random())  # Their `random` filter uses the global one.
        suspect = mutant.automations[0]
        before = {a.key: a for a in edited(self._home, mutant.control).automations}
        for partner in self._partners(mutant, random):
            cast = {"suspect": plain(suspect.config), "partner": plain(partner.config)}
            if suspect.key in before:
                cast["control"] = plain(before[suspect.key].config)
            if await self._simulation.load(cast) != cast.keys():
                continue
            if seen := await self._rehearse(cast, random):
                kind, entity, scenario = seen
                return Fault(kind, (suspect.key, partner.key), entity, scenario)
        return None

    async def _rehearse(self, cast: dict[str, Tree], random: Random) -> Sighting | None:
        pair = [cast["suspect"], cast["partner"]]
        triggers = [t for a in pair for t in _playable_triggers(a)]
        author = Author(self._simulation.hass, self._home, pair, random)

        def takes(count: int) -> list[Take]:
            return [
                (author.scenario(random.choice(triggers)), random.choice((1, -1)))
                for _ in range(count if triggers else 0)
            ]

        tried = takes(SCENARIOS)
        seen = await self._first_fault("suspect", tried)
        if not seen or "control" not in cast:
            return seen
        # The pair may have clashed all along, only more rarely.
        more = tried + takes(CONTROL_SCENARIOS)
        return None if await self._first_fault("control", more) else seen

    async def _first_fault(self, role: str, takes: list[Take]) -> Sighting | None:
        for scenario, order in takes:
            runs = await self._simulation.play(scenario, [role, "partner"][::order])
            if fault := next(misbehaviour(runs), None):
                return *fault, repr(scenario)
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
        members = {m for cause in causes for m in self._simulation.members(cause)}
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
                if target.partition(".")[0] not in REAL and target != name:
                    members = self._simulation.members(target)
                    if result or verb in CHOICES:
                        yield from ((m, result or str(step)) for m in members)


def _contested(ours: set[Effect], theirs: set[Effect]) -> set[str]:
    return {a for a, one in ours for b, other in theirs if a == b and one != other}


def misbehaviour(runs: list[Run]) -> Iterator[tuple[str, str | None]]:
    """Yield the kind of each fault in some runs, and its entity."""
    by_context = {run.context.id: run for run in runs}
    self_triggers = Counter(
        (run.automation, int(run.started))
        for run in runs
        if run.context.parent_id in by_context
    )
    if (
        len({name for (name, _), count in self_triggers.items() if count >= ENDLESS})
        > 1
    ):
        yield "loop", None
        return
    for first, second in permutations([run for run in runs if run.writes][:10], 2):
        if first.automation == second.automation:
            continue
        if int(first.started) != int(second.started):
            continue
        cause = second.context.parent_id
        for entity_id, state in first.writes.items():
            if second.writes.get(entity_id, state) == state:
                continue
            if cause == first.context.parent_id and cause not in by_context:
                yield "race", entity_id
            reacts = cause == first.context.id and entity_id in second.source.split()
            # Resetting a helper is how one is made into a push button.
            if reacts and not entity_id.startswith("input_"):
                yield "override", entity_id


def _playable_triggers(automation: Tree) -> list[Tree]:
    return [t for t in part(automation, "trigger") if platform(t) in PLAYABLE]
