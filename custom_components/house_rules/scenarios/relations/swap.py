"""The `swap` relation: the same outcome with equivalent rooms swapped."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from random import Random
from typing import Any, Self

from homeassistant.helpers import config_validation as cv
from probatio import Invalid

from ...compiler.policies.validation import ids
from ...model.errors import ConfigError
from ...model.inventory import Inventory
from ...model.yaml_nodes import leaves, replace_leaves
from ..scenario import Case

_NAME = re.compile(r"(?:[a-z_]+\.(?<!states\.))?\w+")


@dataclass(frozen=True, slots=True)
class Swap:
    """A change to a case that exchanges two rooms, or pairs of entities."""

    #: For each swap, its description and the counterpart of each entity or area.
    swaps: tuple[tuple[str, Mapping[str, str]], ...]

    @classmethod
    def parse(cls, raw: Any, case: Case, inventory: Inventory) -> Self:
        """Accept two or more rooms, or entities that each have their counterpart."""
        if isinstance(raw, Mapping):
            pairs = {cv.entity_id(a): cv.entity_id(b) for a, b in raw.items()}
            if len({*pairs, *pairs.values()}) < 2 * len(pairs):
                raise Invalid("an entity has one counterpart")
            swaps = [(", ".join(map(" and ".join, pairs.items())), pairs)]
        else:
            rooms = sorted({*map(str, ids(raw))})
            swaps = [
                (f"{one} and {other}", _counterparts(one, other, case, inventory))
                for one, other in combinations(rooms, 2)
            ]
        self = cls(tuple((n, {**p, **{b: a for a, b in p.items()}}) for n, p in swaps))
        effective = [s for n, s in enumerate(self.swaps) if self.apply(case, n) != case]
        if not effective:
            raise ConfigError(
                "This swaps nothing that the scenario sets. Give two areas, two words "
                "in entity ids, or each entity with its counterpart"
            )
        return cls(tuple(effective))

    def points(self, _case: Case, _ended: float, random: Random) -> Iterator[int]:
        """Yield every swap."""
        return iter(random.sample(range(len(self.swaps)), len(self.swaps)))

    def smaller(self, _point: int) -> tuple[int, ...]:
        """Return nothing, since a swap cannot be made smaller."""
        return ()

    def apply(self, case: Case, point: int) -> Case:
        """Return the case with each name in the place of its counterpart."""
        _, others = self.swaps[point]

        def swapped(tree: Any) -> Any:
            return replace_leaves(tree, rename)

        def rename(leaf: Any) -> Any:
            if not isinstance(leaf, str):
                return leaf
            return _NAME.sub(lambda found: others.get(found[0], found[0]), leaf)

        whats = (
            replace(s.what, subject=swapped(s.what.subject), data=swapped(s.what.data))
            for s in case.steps
        )
        return replace(
            case,
            variables={name: swapped(value) for name, value in case.variables.items()},
            start=swapped(case.start),
            models=tuple(
                replace(m, entity_id=swapped(m.entity_id), options=swapped(m.options))
                for m in case.models
            ),
            steps=tuple(replace(step, what=next(whats)) for step in case.steps),
            observed=tuple(map(swapped, case.observed)),
        )

    def describe(self, _case: Case, point: int) -> tuple[str, str]:
        """Name the rooms."""
        return "as written", f"with {self.swaps[point][0]} swapped"


def _counterparts(
    one: str, other: str, case: Case, inventory: Inventory
) -> dict[str, str]:
    """Pair entities by a word in their ids, or as the only one of a kind per area."""
    known = {*inventory.entities, *case.entities}
    word = re.compile(rf"(?<=[._]){re.escape(one)}(?![^_])")
    renamed = {e: word.sub(lambda _: other, e) for e in sorted(known) if word.search(e)}
    pairs = {a: b for a, b in renamed.items() if b in known}
    paired = {*pairs, *pairs.values()}
    kinds: dict[Any, dict[str, list[str]]] = defaultdict(lambda: {one: [], other: []})
    for entity in inventory.entities.values():
        if entity.area in (one, other) and entity.id not in paired:
            kinds[entity.domain, entity.device_class][entity.area].append(entity.id)
    for kind in kinds.values():
        if len(kind[one]) == len(kind[other]) == 1:
            pairs[kind[one][0]] = kind[other][0]

    def is_inside(entity_id: str) -> bool:
        entity, words = inventory.entities.get(entity_id), re.escape(f"{one} {other}")
        either = words.replace(r"\ ", "|")
        in_area = entity is not None and entity.area in (one, other)
        return in_area or bool(re.search(rf"[._](?:{either})(?![^_])", entity_id))

    for entity_id in sorted(case.entities - {*pairs, *pairs.values()}):
        if is_inside(entity_id):
            raise ConfigError(
                f"{entity_id} has no clear counterpart between {one} and {other}. "
                "Give each entity its own, as in `light.one: light.other`"
            )
    targets = {leaf for act in case.acts for _, leaf in leaves(act.data)}
    is_area = {one, other} <= inventory.areas.keys() and targets & {one, other}
    return pairs | ({one: other} if is_area else {})
