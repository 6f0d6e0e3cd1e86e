"""What a watch remembers that the present does not say, as another takes it over."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

from ..logic.formula import Formula
from ..logic.meaning import Binding
from .checkers import Ids
from .episodes import Episode
from .lookups import Variables


class Timer(NamedTuple):
    """A violation that has yet to last for as long as its policy's `for`."""

    binding: Binding
    #: When it will have, if that is `delay` seconds.
    due: float
    delay: float


@dataclass(frozen=True, slots=True)
class Recollection:
    """The past of one `held` or `was`."""

    body: Formula
    variables: Variables
    seconds: float
    #: For each variable, since when all is remembered of each element.
    watched: tuple[Mapping[str, float], ...]
    #: When each binding was last false, and when it was last anything but true.
    spoilt: tuple[Mapping[Ids, float], ...]


@dataclass(frozen=True, kw_only=True, slots=True)
class Estate:
    """It names no plan, so it outlasts an edit, another backend or a restart."""

    episodes: tuple[Episode, ...] = ()
    timers: tuple[Timer, ...] = ()
    windows: tuple[Recollection, ...] = ()
    #: Until this time, devices may still be connecting after a start.
    patient_until: float = -inf

    def window(self, body: Formula, variables: Variables) -> Recollection | None:
        """Return the most that is remembered of a test, whatever its sets were."""
        names = dict(variables).keys()
        return max(
            (
                w
                for w in self.windows
                if (w.body, dict(w.variables).keys()) == (body, names)
            ),
            key=lambda window: (window.variables == variables, window.seconds),
            default=None,
        )

    def renamed(self, new_ids: Mapping[str, str]) -> Estate:
        """Return this once some elements have other ids."""

        def new(ids: Iterable[str]) -> Ids:
            return tuple(new_ids.get(element, element) for element in ids)

        def rebound(binding: Binding) -> Binding:
            return dict(zip(binding, new(binding.values()), strict=True))

        episodes = (
            replace(
                each,
                binding=rebound(each.binding),
                facts=tuple(f._replace(element=new(f[:1])[0]) for f in each.facts),
            )
            for each in self.episodes
        )
        windows = (
            replace(
                each,
                watched=tuple(
                    dict(zip(new(since), since.values(), strict=True))
                    for since in each.watched
                ),
                spoilt=tuple(
                    {new(ids): time for ids, time in last.items()}
                    for last in each.spoilt
                ),
            )
            for each in self.windows
        )
        timers = (each._replace(binding=rebound(each.binding)) for each in self.timers)
        return replace(
            self, episodes=(*episodes,), timers=(*timers,), windows=(*windows,)
        )

    def shifted(self, seconds: float) -> Estate:
        """Return this as a clock that has been put forward would have it."""

        def later[Key: Hashable](times: Mapping[Key, float]) -> dict[Key, float]:
            return {key: time + seconds for key, time in times.items()}

        return Estate(
            episodes=tuple(replace(e, start=e.start + seconds) for e in self.episodes),
            timers=tuple(t._replace(due=t.due + seconds) for t in self.timers),
            windows=tuple(
                replace(
                    each,
                    watched=tuple(map(later, each.watched)),
                    spoilt=tuple(map(later, each.spoilt)),
                )
                for each in self.windows
            ),
            patient_until=self.patient_until + seconds,
        )
