"""Decides by experiment whether a mutant is faulty."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from random import Random
from typing import Any

from custom_components.house_rules.home.configuration import Automation, Configuration
from custom_components.house_rules.home.folder.mentions import mentions

from .mutations import Mutant, edited, eligible
from .scenarios import PLAYABLE, Author
from .stage import Run, Stage
from .trees import Tree, action, mappings, part, plain, platform

SCENARIOS = 40
MOST_PARTNERS = 4
ENDLESS = 20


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

    def __init__(self, home: Configuration, stage: Stage) -> None:
        self._home, self._stage = home, stage
        self._others = [(a, *self._reach(a)) for a in eligible(home)]

    async def fault(self, mutant: Mutant, seed: int) -> Fault | None:
        """Return a fault that the mutant shows, and that its control never does."""
        random = Random(f"{seed}/{mutant.name}")
        suspect = mutant.automations[0]
        before = {a.key: a for a in edited(self._home, mutant.control).automations}
        for partner in self._partners(mutant, random):
            cast = {"suspect": plain(suspect.config), "partner": plain(partner.config)}
            if suspect.key in before:
                cast["control"] = plain(before[suspect.key].config)
            if await self._stage.load(cast) != cast.keys():
                continue
            if seen := await self._rehearse(cast, random):
                kind, entity, scenario = seen
                return Fault(kind, (suspect.key, partner.key), entity, scenario)
        return None

    async def _rehearse(
        self, cast: dict[str, Tree], random: Random
    ) -> tuple[str, str | None, str] | None:
        pair = [cast["suspect"], cast["partner"]]
        triggers = [t for a in pair for t in _playable_triggers(a)]
        author = Author(self._stage.hass, self._home, pair, random)
        seen = None
        for _ in range(SCENARIOS if triggers else 0):
            scenario = author.scenario(random.choice(triggers))
            order = random.choice((1, -1))
            if "control" in cast:
                runs = await self._stage.play(scenario, ["control", "partner"][::order])
                if any(misbehaviour(runs)):
                    return None
            elif seen:
                break
            if not seen:
                runs = await self._stage.play(scenario, ["suspect", "partner"][::order])
                seen = next(((*f, repr(scenario)) for f in misbehaviour(runs)), None)
        return seen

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
            and (shared := effects & its_effects)
            and (causes & its_causes or shared & (causes | its_causes))
        ]
        return random.sample(partners, min(len(partners), MOST_PARTNERS))

    def _reach(self, automation: Automation) -> tuple[set[str], set[str]]:
        """Return roughly what triggers an automation, and what it may change."""
        config = plain(automation.config)
        causes: set[str] = set()
        for trigger in _playable_triggers(config):
            keys = ("at", "event", "offset", "event_type", "event_data")
            timed = json.dumps([trigger.get(key) for key in keys], sort_keys=True)
            causes |= set(mentions(trigger)) or {timed}
        effects = self._expand(_targets(part(config, "action")))
        return self._expand(causes), effects

    def _expand(self, named: set[str]) -> set[str]:
        home, found = self._home, set[str]()
        while named:
            found.add(entity_id := named.pop())
            named |= {*home.groups.get(entity_id, ()), *home.scenes.get(entity_id, ())}
            named = (named | _targets(home.scripts.get(entity_id))) - found
        return {name for name in found if not name.startswith(("script.", "scene."))}


def misbehaviour(runs: list[Run]) -> Iterator[tuple[str, str | None]]:
    """Yield the kind of each fault in some runs, and its entity."""
    by_context = {run.context.id: run for run in runs}
    echoes = Counter(
        (run.automation, int(run.started))
        for run in runs
        if run.context.parent_id in by_context
    )
    if len({name for (name, _), count in echoes.items() if count >= ENDLESS}) > 1:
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


def _targets(tree: Any) -> set[str]:
    calls = [step for step in mappings(tree) if action(step) or "scene" in step]
    scripts = {name for c in calls if (name := action(c) or "").startswith("script.")}
    return scripts | set(mentions(calls))
