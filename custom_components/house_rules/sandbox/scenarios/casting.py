"""Which automations a scenario needs, and so which edits can affect it.

An automation that hears none of a case's news never runs, so it can be left off the
stage. That makes a large home quick, and is the test selection of Legunsen, Marinov
and Roşu, *Evolution-Aware Monitoring-Oriented Programming*: a scenario need not run
again while all that its news brings on stage is as it was.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from hashlib import sha256
from typing import Any

from ...home.configuration import Configuration
from ...home.inventory import Entity
from ...logic.policy import Policy
from ..excerpt import Index
from ..props import furnished
from .hearing import (
    EVERYTHING,
    OPENING,
    ROUTINES,
    minutes,
    news_of_call,
    roams,
    triggers_of,
    waits_for,
)
from .scenario import Case


def foreseen(case: Case) -> set[str]:
    """Return the news that a case is sure to have."""
    news = {*OPENING, *case.entities, *minutes(case.time, case.length)}
    for act in case.acts:
        if act.kind == "action":
            news |= news_of_call(act.subject, act.data)
        else:
            news.add(f"trigger {act.subject}" if act.kind == "trigger" else act.subject)
    return news


class Casting:
    """Cuts one home down, for any news."""

    def __init__(self, home: Configuration, policies: Sequence[Policy]) -> None:
        self._home = home = furnished(home)
        self._index = Index(home)
        self._ears = [
            (
                each.key,
                {n for t in triggers_of(each.config) for n in waits_for(*t, home)},
            )
            for each in home.automations
        ]
        sets = {over for policy in policies for over in policy.sets}
        self._policed = {e for over in sets for e in home.inventory.members(over)}
        self._policed.update(*(policy.named_elements for policy in policies))
        # One that is left out keeps an entity, with the state that it would have.
        idle = dict.fromkeys(home.scripts, False)
        idle |= {each.entity_id: each.enabled for each in home.automations}
        self._understudies = {
            key: replace(entity, capabilities={"state": ("off", "on")[idle[key]]})
            for key, entity in home.inventory.entities.items()
            if key in idle
        }

    def cast(self, news: Collection[str]) -> frozenset[str]:
        """Return the automations that hear some news, and the routines they name."""
        if EVERYTHING in news:
            return frozenset(self._understudies)
        part = self._excerpt(news)
        return frozenset({*part.scripts, *(a.entity_id for a in part.automations)})

    def _excerpt(self, news: Collection[str]) -> Configuration:
        keys = {key for key, ears in self._ears if not ears.isdisjoint(news)}
        return self._index.excerpt(keys, news)

    def part(self, cast: Collection[str]) -> Configuration:
        """Return the home with all its entities, and only some routines."""
        home = self._home
        absent = {k: v for k, v in self._understudies.items() if k not in cast}
        entities = {**home.inventory.entities, **absent}
        return replace(
            home,
            inventory=replace(home.inventory, entities=entities),
            automations=tuple(a for a in home.automations if a.entity_id in cast),
            scripts={key: home.scripts[key] for key in home.scripts if key in cast},
        )

    def fingerprint(self, news: Collection[str], case: Case, *more: object) -> str:
        """Return a digest of all that can decide how cases with some news go."""
        part = self.part(cast := self.cast(news))
        routines = [[a.config for a in part.automations], [*part.scripts.values()]]
        sees_all = roams([*routines, [*part.house_rules], _templates_in(case)]) or any(
            "{{" not in str(leaf) and roams(f"{{{{ {leaf} }}}}")
            for leaf in _flat(part.house_rules)
        )

        def matters(entity: Entity) -> bool:
            # What is only named elsewhere is in no area, so no target can select it.
            is_inert = entity.id.startswith(ROUTINES) or entity == Entity(
                id=entity.id, name=entity.id
            )
            is_near = any(entity.id in ids for ids in (cast, news, self._policed))
            return sees_all or is_near or not is_inert

        entities = {k: v for k, v in part.inventory.entities.items() if matters(v)}
        seen = replace(
            part,
            folder="",
            inventory=replace(part.inventory, entities=dict(sorted(entities.items()))),
            automations=tuple(replace(a, location=None) for a in part.automations),
            scenes=part.scenes if sees_all else self._excerpt(news).scenes,
            unloaded=(),
        )
        return sha256(repr([*_flat((seen, case, *more))]).encode()).hexdigest()


def _templates_in(case: Case) -> list[Any]:
    parts = [act.data for act in case.acts] + [check.data for check in case.checks]
    return [*parts, *(model.options for model in case.models), *case.observed]


def _flat(data: Any) -> list[Any]:
    """Return data as a list that is the same in every process, and has no lines."""
    parts: Any
    if is_dataclass(data):
        parts = [getattr(data, each.name) for each in fields(data) if each.repr]
    elif isinstance(data, Mapping):
        parts = [part for pair in data.items() for part in pair]
    elif isinstance(data, set | frozenset):
        parts = sorted(data)
    elif isinstance(data, list | tuple):
        parts = data
    else:
        return [data]
    return [type(data).__name__, len(parts), *(x for p in parts for x in _flat(p))]
