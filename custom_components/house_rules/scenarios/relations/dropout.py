"""The `dropout` relation: the same outcome after a sensor is briefly unavailable."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple, Self

from homeassistant.helpers import config_validation as cv
from probatio import Invalid

from ...analysis.report.wording import duration
from ...compiler.policies.validation import ids
from ...model.errors import ConfigError
from ...model.inventory import Inventory
from ..scenario import Act, Case, ScenarioStep
from .change import DRAWS

#: An outage keeps this far from the steps on either side, in seconds.
_MARGIN = 1


class Outage(NamedTuple):
    """A period in which an entity is unavailable, from `at` seconds after the start."""

    entity_id: str
    at: float
    seconds: float


@dataclass(frozen=True, slots=True)
class Dropout:
    """A change to a case that makes an entity unavailable between two steps."""

    entity_ids: tuple[str, ...]
    longest: float

    @classmethod
    def parse(
        cls, raw: Any, case: Case, _inventory: Inventory, longest: float = 30
    ) -> Self:
        """Accept one or more entities."""
        if not (entity_ids := tuple(map(cv.entity_id, ids(raw)))):
            raise Invalid("expected an entity")
        self = cls(entity_ids, longest)
        if not self._gaps(case, case.length):
            raise ConfigError(
                "There is no time between the steps for anything to drop out"
            )
        return self

    def _gaps(self, case: Case, ended: float) -> list[tuple[float, float]]:
        """Return the periods between acts. The last extends past the settling."""
        acts = [(s.at, s.what) for s in case.steps if isinstance(s.what, Act)]
        more = 0 if case.settle_within is None else self.longest + 2 * _MARGIN
        firsts = [0, *(at + act.seconds for at, act in acts)]
        lasts = [*(at for at, _ in acts), max(case.length, round(ended)) + more]
        ends = zip(firsts, lasts, strict=True)
        return [(a + _MARGIN, b - _MARGIN) for a, b in ends if b - a > 2 * _MARGIN]

    def points(self, case: Case, ended: float, random: Random) -> Iterator[Outage]:
        """Yield outages at both ends of each gap, latest first, then random ones."""
        gaps = self._gaps(case, ended)
        for (first, last), entity_id in product(reversed(gaps), self.entity_ids):
            seconds = min(self.longest, last - first)
            yield Outage(entity_id, last - seconds, seconds)
            yield Outage(entity_id, first, seconds)
        for _ in range(DRAWS):
            first, last = random.choice(gaps)
            seconds = min(self.longest, last - first)
            at = first + int(random.uniform(0, last - seconds - first))
            yield Outage(random.choice(self.entity_ids), at, seconds)

    def smaller(self, point: Outage) -> Iterator[Outage]:
        """Shorten the outage."""
        lengths = dict.fromkeys((1, point.seconds // 2))
        return (point._replace(seconds=s) for s in lengths if 0 < s < point.seconds)

    def apply(self, case: Case, point: Outage) -> Case:
        """Return the case with an outage."""
        back = point.at + point.seconds
        steps = (
            *case.steps,
            ScenarioStep(point.at, Act("drop", point.entity_id), case.location),
            ScenarioStep(back, Act("return", point.entity_id), case.location),
        )
        in_order = tuple(sorted(steps, key=attrgetter("at")))
        return replace(case, steps=in_order, length=max(case.length, back))

    def describe(self, _case: Case, point: Outage) -> tuple[str, str]:
        """Say when the outage is."""
        when = f"for {duration(point.seconds)}, {duration(point.at)} after the start"
        return "as written", f"with {point.entity_id} unavailable {when}"
