"""What a kind may know of the home around a routine."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

from ...analysis.memo import Memo
from ...compiler.effects.analysis_home import AnalysisHome
from ...compiler.jinja.static_types import Type
from ...model.attribute_types import FIXED, AttributeType
from ...model.configuration import Routine
from .known_names import KnownNames
from .outline import Outline

type Gatherer[K, V] = Callable[[Outline], Iterable[tuple[K, V]]]
"""A module's function that reads keys and values from one routine, and nothing else."""


class Home:
    """The rest of the home. The memo watches all that is read through this."""

    def __init__(
        self, facts: AnalysisHome, routines: Sequence[Routine], memo: Memo
    ) -> None:
        self.facts = facts
        self.inventory = facts.configuration.inventory
        #: Every automation, script and intent script, enabled or not, by its key.
        self.routines: Mapping[str, Routine] = memo.view(
            "routines", {routine.key: routine for routine in routines}
        )
        #: Gives the type of an entity's attribute, if it is known.
        self.attribute_type = memo.watch(
            "attribute type",
            partial(_attribute_type, facts.configuration.attribute_types),
        )
        #: What is known of a name that the home does not have.
        self.absence = memo.watch("absence", KnownNames(facts.configuration).absence)
        #: Has the values that come from `!secret`, no part of which may be quoted.
        self.secrets: Container[str] = memo.view("secrets", facts.configuration.secrets)
        self._all, self._memo = routines, memo
        self._outlines: dict[int, Outline] = {}
        index = cache(self._index)
        self._gathered: Callable[[tuple[Any, Hashable]], tuple[Any, ...]] = memo.watch(
            "gathered", lambda asked: tuple(index(asked[0]).get(asked[1], ()))
        )

    def outline(self, routine: Routine) -> Outline:
        """Return the outline of a routine, such as that of a script that is called."""
        if id(routine) not in self._outlines:
            self._outlines[id(routine)] = Outline(routine)
        return self._outlines[id(routine)]

    def gathered[K: Hashable, V](self, gather: Gatherer[K, V], key: K) -> tuple[V, ...]:
        """Return the values that all the routines have for a key.

        The values are compared with `==`, to tell whether an edit has changed them.
        """
        return self._gathered((gather, key))

    def _index(self, gather: Gatherer[Any, Any]) -> Mapping[Any, list[Any]]:
        def read(routine: Routine) -> list[tuple[Any, Any]]:
            return [*gather(self.outline(routine))]

        index = defaultdict(list)
        for each in self._all:
            for key, value in self._memo.once((gather, each), partial(read, each)):
                index[key].append(value)
        return index


def _attribute_type(
    live: Mapping[str, Mapping[str, AttributeType]], attribute: tuple[str, str]
) -> Type | None:
    entity, name = attribute
    kind = live.get(entity, {}).get(name) or FIXED.get((entity.partition(".")[0], name))
    return Type[kind] if kind else None
