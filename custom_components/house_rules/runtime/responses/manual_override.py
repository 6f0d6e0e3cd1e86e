"""Finds the entities that a response must leave alone, because a person set them."""

from collections.abc import Iterator

from homeassistant.core import HomeAssistant

from ...bridge.attribution.blame import Blame
from ...bridge.attribution.causes import causes, onset
from ...bridge.attribution.commands import CommandTracker
from ...bridge.predicted_writes import PredictedWrite, async_targets, is_understood
from ...logic.policy import Policy
from ...monitor.episodes import Episode
from .calls import Call
from .response import Response


def set_by_people(
    episode: Episode, blames: list[Blame], commands: CommandTracker
) -> Iterator[str]:
    """Yield the entities that a person set to start an episode."""
    for blame in causes(episode, blames):
        actor, command = blame.actor, commands.latest(blame.entity, blame.field)
        # What is blamed on nobody may be a device on its way, as a person has asked.
        if not actor and command and command.time >= onset(episode) - commands.patience:
            actor = command.actor
        if actor and actor.person:
            yield blame.entity


def overruled(
    hass: HomeAssistant,
    commands: CommandTracker,
    policy: Policy,
    response: Response,
    call: Call,
) -> list[str]:
    """Return the targets of a call on which it would undo what a person has done."""

    def overrules(setting: PredictedWrite) -> bool:
        last = commands.latest(setting.entity, setting.field)
        if last and last.actor and last.actor.person and last.time >= response.start:
            return not last.setting.accepts(setting.value)
        state = hass.states.get(setting.entity)
        is_needless = state is not None and setting.is_met_by(state)
        return setting.entity in response.set_by_people and not is_needless

    yields = policy.severity != "critical" and not policy.responses.overrule_people
    if not (yields and is_understood(call.action)):
        return []
    return [
        target
        for target in async_targets(hass, *call)
        if any(map(overrules, call.only([target]).settings(hass)))
    ]
