"""Selects the automations that a scenario needs, and so the edits that can affect it.

An automation that waits for none of a case's stimuli never runs, so it is left out.
That makes a large home quick. It is also the test selection of Legunsen, Marinov and
Roşu, *Evolution-Aware Monitoring-Oriented Programming*: a scenario need not run again
while everything that its stimuli select is unchanged.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from hashlib import sha256
from typing import Any

from ..analysis.iteration import reachable
from ..loaders.folder.entity_mentions import mentions
from ..logic.policy import Policy
from ..model.configuration import Configuration
from ..model.inventory import Entity, Inventory
from ..model.yaml_nodes import leaves
from ..sandbox.missing_entities import with_missing_entities
from . import trigger_dependencies as deps
from .scenario import Case
from .trigger_dependencies import AT_START, EVERYTHING, ROUTINES, with_members

_NEVER_RAN = {"last_triggered": None, "current": 0}


def known_stimuli(case: Case) -> set[str]:
    """Return the stimuli that a case is sure to produce."""
    stimuli = {*AT_START, *case.entities, *deps.minutes(case.time, case.length)}
    for act in case.acts:
        if act.kind == "action":
            stimuli |= deps.call_stimuli(act.subject, act.data)
        elif act.kind == "restart":
            stimuli |= deps.AT_RESTART
        else:
            prefix = "trigger " if act.kind == "trigger" else ""
            stimuli.add(prefix + act.subject)
    return stimuli


class AutomationSelection:
    """A selector of the automations and scripts in a home that stimuli can start."""

    def __init__(self, home: Configuration, policies: Sequence[Policy]) -> None:
        self._home = home = with_missing_entities(home)
        members_of = home.inventory.members
        self._monitored = {e for p in policies for e in p.elements(members_of)}

        #: By stimulus, those likely to follow. A routine's id stands for its run.
        self._successors: dict[str, set[str]] = defaultdict(set)
        for each in home.automations:
            self._successors[each.entity_id] |= deps.likely_stimuli(each.config, home)
            for trigger in deps.triggers_of(each.config):
                for stimulus in deps.waits_for(*trigger, home):
                    self._successors[stimulus].add(each.entity_id)
        for key, config in home.scripts.items():
            self._successors[key] |= deps.likely_stimuli(config, home)
        for key, states in home.scenes.items():
            self._successors[key] |= with_members(states, home)
        for key, members in home.groups.items():
            for member in members:
                self._successors[member].add(key)
            inside = with_members(members, home)
            self._successors[key] |= {e for e in inside if e.startswith(ROUTINES)}

        # An omitted routine keeps its entity, with the state that it would have.
        idle = dict.fromkeys(home.scripts, "off")
        idle |= {a.entity_id: "on" if a.enabled else "off" for a in home.automations}
        self._idle_entities = {
            key: replace(entity, capabilities={"state": idle[key], **_NEVER_RAN})
            for key, entity in home.inventory.entities.items()
            if key in idle
        }

    def select(self, stimuli: Collection[str]) -> frozenset[str]:
        """Return the automations and scripts that some stimuli are likely to start.

        This is only a guess, which saves replaying a case for each one that turns up.
        """
        if EVERYTHING in (reached := self._reach(stimuli)):
            return frozenset(self._idle_entities)
        return frozenset(reached & self._idle_entities.keys())

    def _reach(self, stimuli: Collection[str]) -> set[str]:
        return {*reachable(stimuli, lambda each: self._successors.get(each, ()))}

    def part(self, selected: Collection[str]) -> Configuration:
        """Return the home with all its entities, but only the selected routines."""
        home = self._home.with_routines(selected)
        absent = {k: v for k, v in self._idle_entities.items() if k not in selected}
        entities = {**home.inventory.entities, **absent}
        return replace(home, inventory=replace(home.inventory, entities=entities))

    def fingerprint(self, stimuli: Collection[str], case: Case, *more: object) -> str:
        """Return a digest of everything that can affect cases with these stimuli."""
        part = self.part(selected := self.select(stimuli))
        # A policy's templates need no braces.
        formulas = [f"{{{{ {leaf} }}}}" for _, leaf in leaves([*part.house_rules])]
        texts = [part.routines, formulas, _templates_in(case)]
        near = {*selected, *self._reach(stimuli), *mentions(texts), *self._monitored}
        sees_all = deps.uses_unnamed_entities(texts)

        def some[T](
            items: Mapping[str, T], inert: Callable[[str], bool]
        ) -> dict[str, T]:
            kept = (k for k in sorted(items) if sees_all or k in near or not inert(k))
            return {key: items[key] for key in kept}

        def is_inert(key: str) -> bool:
            """Return whether only its id can select an entity."""
            bare = Entity(id=key, name=key)
            return key in self._idle_entities or entities[key] == bare

        entities = part.inventory.entities
        inventory = replace(part.inventory, entities=some(entities, is_inert))
        rest = replace(
            part,
            folder="",
            inventory=Inventory(),
            unanimous_groups=frozenset(),
            automations=tuple(replace(a, location=None) for a in part.automations),
            scenes=some(part.scenes, lambda _: True),
            present={},
            unloaded=(),
        )
        # The `repr` of a set differs from one process to the next.
        with_sets = json.dumps([inventory, part.unanimous_groups], default=_as_json)
        text = repr((with_sets, rest, case, more))
        return sha256(text.encode()).hexdigest()


def _templates_in(case: Case) -> list[Any]:
    parts = [act.data for act in case.acts] + [check.data for check in case.checks]
    return [*parts, *(model.options for model in case.models), *case.observed]


def _as_json(data: object) -> object:
    if is_dataclass(data):
        return [getattr(data, each.name) for each in fields(data)]
    return sorted(data) if isinstance(data, set | frozenset) else repr(data)
