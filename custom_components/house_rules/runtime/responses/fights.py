"""Detects a response that keeps undoing another response or an automation."""

from collections.abc import Iterable, Sequence
from typing import get_args

from ...analysis.report.findings import Finding
from ...bridge.attribution.actors import Actor, Turn
from ...bridge.attribution.commands import CommandTracker
from ...const import DOMAIN
from ...logic.policy import Policy, Severity
from .response import Key, Response

#: The times that a response may lead back to itself through responses alone.
MOST_ROUNDS = 3
_LONGEST_HISTORY = 60
#: Seconds in which a sensor shows what a command has done.
_SENSOR_LAG = 10.0


def strength(policy: Policy, key: Key) -> tuple[int, bool]:
    """Return what decides a fight: severity, and then `on_violation` comes first."""
    return get_args(Severity.__value__).index(policy.severity), key == "on_violation"


def turns(
    policy: Policy, response: Response, causes: Sequence[Actor]
) -> tuple[Turn, ...]:
    """Return the chain of responses that alone caused this one, ending with it."""
    earlier: tuple[Turn, ...] = ()
    if causes and all(actor.kind == "policy" for actor in causes):
        earlier = max((actor.turns for actor in causes), key=len)
    key = response.key
    own = Turn(response.subject, key, policy.name, strength(policy, key))
    return (*earlier, own)[-_LONGEST_HISTORY:]


def winners(history: Sequence[Turn]) -> list[Turn]:
    """Return the last round of a fight, if the last response must give way in it."""
    *earlier, own = history
    repeats = [n for n, turn in enumerate(earlier) if turn == own]
    if len(repeats) < MOST_ROUNDS:
        return []
    last_round = earlier[repeats[-1] + 1 :] or [own]
    return last_round if all(own.strength <= t.strength for t in last_round) else []


def suspects(
    policy: Policy, began: float, entity_ids: Iterable[str], commands: CommandTracker
) -> list[Actor]:
    """Return the responses that undid this policy's, just before it broke again.

    A sensor, such as a power meter, may be all that shows what they did.
    """
    return [
        last.actor
        for entity_id in entity_ids
        for last in commands.latest_of(entity_id)
        if last.undone and 0 <= began - last.time <= _SENSOR_LAG
        if last.actor and last.actor.turns and last.actor.id != policy.id
    ]


def provoker(fight: Finding, commands: CommandTracker) -> Turn | None:
    """Return the response that sets off the automation that keeps undoing it.

    An automation that has its own reasons to break a policy again is no opponent.
    """
    for last in commands.latest_of(entity_id := fight.entities[0]):
        actor, undone = last.actor, last.undone
        if not (actor and undone and undone.actor and undone.actor.turns):
            continue
        if actor.kind == "automation" and (
            actor.cause == undone.context
            or actor.source_entity == entity_id
            or DOMAIN in actor.source
        ):
            return undone.actor.turns[-1]
    return None
