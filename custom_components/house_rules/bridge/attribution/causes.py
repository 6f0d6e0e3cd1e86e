"""Finds which changes started a violation's episode, and who ended it."""

from collections.abc import Sequence

from ...logic import fields
from ...logic.formula import Held
from ...logic.policy import nodes_of
from ...monitor.episodes import Episode
from .actors import Actor
from .blame import Blame
from .commands import CommandTracker

#: Seconds by which a violation can be noticed after the change that made it.
_LAG = 2.0
_ROUNDING = 0.001


def onset(episode: Episode) -> float:
    """Return when the violation began: the episode's start less the policy's `for`."""
    return episode.start - episode.policy.delay


def causes(episode: Episode, blames: Sequence[Blame]) -> list[Blame]:
    """Return the changes that began a violation, or that came during its `for`.

    The other values were already in place. If the clock began it, there may be none.
    """
    began = onset(episode)
    just_before = (b.time for b in blames if -_ROUNDING <= began - b.time <= _LAG)
    since = max(just_before, default=began) - _ROUNDING
    held = {n.seconds for n in nodes_of([episode.policy]) if isinstance(n, Held)}
    timed = {fact.element for fact in episode.facts if fact.field in fields.STAMPS}
    return [
        blame
        for blame in blames
        if blame.time >= since
        or any(abs(began - seconds - blame.time) <= _LAG for seconds in held)
        or (blame.entity in timed and blame is blames[-1])
    ]


def restorers(
    end: float, blames: Sequence[Blame], commands: CommandTracker
) -> list[Actor]:
    """Return whose commands changed the facts of an episode as it ended."""
    setters = (commands.setter(blame.entity, blame.field) for blame in blames)
    return [
        setter.actor
        for setter in setters
        if setter and setter.actor and setter.reached
        if setter.reached.last_updated_timestamp >= end - _LAG
    ]
