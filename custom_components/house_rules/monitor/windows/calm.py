"""Keeps the readings that change nothing but a statistic, and so need no check."""

from collections.abc import Collection, Iterable, Sequence

from ...logic.fields import UNIT, VALUE
from ...logic.formula import Const, Formula
from ..backends import Checker
from ..blindness import reads
from ..episode_tracker import EpisodeTracker
from ..store import Record, Store
from .histories import TraceHistory
from .signals import LARGEST


class CalmReadings:
    """A short cut for a policy whose windows are all statistics of a sensor's value.

    Most such readings are far from any limit, or come while the window is filling.
    They leave every answer as it is, so also the violations and what is unreadable.
    """

    def __init__(
        self,
        histories: Sequence[TraceHistory],
        formulas: Iterable[Formula],
        tracker: EpisodeTracker,
        checker: Checker,
        store: Store,
    ) -> None:
        """`formulas` are the policy's, with lookups in place of the windows."""
        self._histories, self._tracker, self._checker = histories, tracker, checker
        self._records, scope = store.records, dict(tracker.policy.variables)
        self._has_one_variable = len(scope) == 1
        #: The fields that are read outside the windows, and from which elements.
        self._others: list[tuple[Collection[object], str]] = [
            ({source.value} if isinstance(source, Const) else store.sets[source], field)
            for formula in formulas
            for source, _, field in reads(formula, scope)
        ]

    def keep(self, elements: Collection[str], before: Record, now: float) -> bool:
        """Keep one element's new reading if it is calm, and return whether it was."""
        (element,) = ids = tuple(elements)
        # The report follows the values behind a violation.
        for violations in (self._tracker.open, self._checker.matches):
            if violations and (not self._has_one_variable or ids in violations):
                return False
        record = self._records[element]
        for members, field in self._others:
            if element in members and before.get(field) != record.get(field):
                return False
        value, unit = record.get(VALUE), record.get(UNIT)
        if not (isinstance(value, float) and -LARGEST < value < LARGEST):
            return False
        for each in self._histories:
            if not each.record_if_calm(ids, now, value, unit):
                return False
        return True
