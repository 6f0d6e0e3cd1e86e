"""Which automations a scenario needs, and so which edits can affect it.

An automation that hears none of a case's news never runs, so it can be left off the
stage. That makes a large home quick, and is the test selection of Legunsen, Marinov
and Roşu, *Evolution-Aware Monitoring-Oriented Programming*: a scenario need not run
again while all that its news brings on stage is as it was.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from hashlib import sha256
from typing import Any

from ..analysis.graph import reachable
from ..loaders.folder.entity_mentions import mentions
from ..logic.policy import Policy
from ..model.configuration import Configuration
from ..model.inventory import Entity, Inventory
from ..model.yaml_nodes import leaves
from ..sandbox.missing_entities import furnished
from .scenario import Case
from .trigger_dependencies import (
    EVERYTHING,
    OPENING,
    ROUTINES,
    likely_news,
    minutes,
    news_of_call,
    roams,
    triggers_of,
    waits_for,
    with_members,
)

_NEVER_RAN = {"last_triggered": None, "current": 0}


def foreseen(case: Case) -> set[str]:
    """Return the news that a case is sure to have."""
    news = {*OPENING, *case.entities, *minutes(case.time, case.length)}
    for act in case.acts:
        if act.kind == "action":
            news |= news_of_call(act.subject, act.data)
        else:
            news.add(f"trigger {act.subject}" if act.kind == "trigger" else act.subject)
    return news


class AutomationSelection:
    """Cuts one home down, for any news."""

    def __init__(self, home: Configuration, policies: Sequence[Policy]) -> None:
        self._home = home = furnished(home)
        self._policed = {
            e for p in policies for e in p.elements(home.inventory.members)
        }

        #: What is likely to follow some news. A routine's id is the news of its run.
        self._sequels: dict[str, set[str]] = defaultdict(set)
        for each in home.automations:
            self._sequels[each.entity_id] |= {*likely_news(each.config, home)}
            for trigger in triggers_of(each.config):
                for news in waits_for(*trigger, home):
                    self._sequels[news].add(each.entity_id)
        for key, config in home.scripts.items():
            self._sequels[key] |= {*likely_news(config, home)}
        for key, states in home.scenes.items():
            self._sequels[key] |= with_members(states, home)
        for key, members in home.groups.items():
            for member in members:
                self._sequels[member].add(key)
            inside = with_members(members, home)
            self._sequels[key] |= {e for e in inside if e.startswith(ROUTINES)}

        # One that is left out keeps an entity, with the state that it would have.
        idle = dict.fromkeys(home.scripts, "off")
        idle |= {a.entity_id: "on" if a.enabled else "off" for a in home.automations}
        self._understudies = {
            key: replace(entity, capabilities={"state": idle[key], **_NEVER_RAN})
            for key, entity in home.inventory.entities.items()
            if key in idle
        }

    def cast(self, news: Collection[str]) -> frozenset[str]:
        """Return the automations and scripts that some news is likely to lead to.

        Looking ahead only saves playing a case again with each one that turns up.
        """
        if EVERYTHING in (reached := self._reach(news)):
            return frozenset(self._understudies)
        return frozenset(reached & self._understudies.keys())

    def _reach(self, news: Collection[str]) -> set[str]:
        return {*reachable(news, lambda each: self._sequels.get(each, ()))}

    def part(self, cast: Collection[str]) -> Configuration:
        """Return the home with all its entities, and only some routines."""
        home = self._home.with_routines(cast)
        absent = {k: v for k, v in self._understudies.items() if k not in cast}
        entities = {**home.inventory.entities, **absent}
        return replace(home, inventory=replace(home.inventory, entities=entities))

    def fingerprint(self, news: Collection[str], case: Case, *more: object) -> str:
        """Return a digest of all that can decide how cases with some news go."""
        part = self.part(cast := self.cast(news))
        # A policy's templates need no braces.
        formulas = [f"{{{{ {leaf} }}}}" for _, leaf in leaves([*part.house_rules])]
        texts = [part.routines, formulas, _templates_in(case)]
        near = {*cast, *self._reach(news), *mentions(texts), *self._policed}
        sees_all = roams(texts)

        def some[T](
            items: Mapping[str, T], inert: Callable[[str], bool]
        ) -> dict[str, T]:
            kept = (k for k in sorted(items) if sees_all or k in near or not inert(k))
            return {key: items[key] for key in kept}

        def is_inert(key: str) -> bool:
            """Return whether only its id can select an entity."""
            return key in self._understudies or entities[key] == Entity(
                id=key, name=key
            )

        entities = part.inventory.entities
        inventory = replace(part.inventory, entities=some(entities, is_inert))
        rest = replace(
            part,
            folder="",
            inventory=Inventory(),
            unanimous_groups=frozenset(),
            automations=tuple(replace(a, location=None) for a in part.automations),
            scenes=some(part.scenes, lambda _: True),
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
