"""Chooses the write that `resolve: priority` undoes, and undoes it."""

from collections.abc import Iterable

from homeassistant.const import ATTR_ENTITY_ID
from homeassistant.core import Context, HomeAssistant, State
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.state import async_reproduce_state

from ...analysis.priorities import Priorities
from ...analysis.rules import Rule
from ...bridge.attribution.actors import Actor
from ...bridge.attribution.blame import Blame
from ...bridge.attribution.commands import CommandTracker
from ...bridge.predicted_writes import PredictedWrite, value_in
from ...logic import fields
from ...logic.functions import number
from .calls import is_away

_TILT = f"{fields.ATTRIBUTE}current_tilt_position"
_POSITIONS = (f"{fields.ATTRIBUTE}current_position", _TILT)
#: Reproducing a fan's state fails without these.
_FAN_NEEDS = ("direction", "oscillating")


class Unresolved(Exception):
    """The error raised when no write can safely be undone. Its text says why."""


def undoing(
    hass: HomeAssistant,
    blames: Iterable[Blame],
    commands: CommandTracker,
    priorities: Priorities,
    people_since: float,
) -> PredictedWrite:
    """Return how to undo the write of the lowest automation, the latest among equals.

    If that cannot be done safely, nothing is: the other automations have priority.
    What a person asked for before `people_since` is no obstacle.
    """

    def priority(actor: Actor) -> float:
        entry = er.async_get(hass).async_get(actor.id)
        labels = frozenset(entry.labels if entry else ())
        rule = Rule(
            key=actor.key, entity_id=actor.id, name=actor.name, labels=labels, starts=()
        )
        return priorities.of(rule)

    ranked = [
        (priority(blame.actor), -blame.time, -position, blame.command)
        for position, blame in enumerate(blames)
        if blame.actor and blame.actor.kind == "automation"
    ]
    if not ranked or (command := min(ranked)[-1]) is None:
        raise Unresolved("no automation's command is to blame")
    before, present = command.before, command.setting
    back = present._replace(value=value_in(before, present.field))
    if back.value is None:  # A light that was off had no brightness.
        back = PredictedWrite(present.entity, fields.RAW_STATE, before.state)
    state = hass.states.get(present.entity)
    latest = (commands.latest(present.entity, each.field) for each in (present, back))
    writers = {
        each.actor and each.actor.id
        for each in (command, *latest)
        if each and not (each.actor and each.actor.person and each.time < people_since)
    }
    stands = is_away(hass, present.entity) or (
        state is not None and (present.is_met_by(state) or present.is_begun_by(state))
    )
    if not stands or len(writers) > 1:
        raise Unresolved(f"someone else has set {before.name} since")
    if before.state in fields.NO_VALUE:
        raise Unresolved(f"{before.name} had no value before")
    if _exposes(back, present):
        raise Unresolved(f"that would unlock, open or disarm {before.name}")
    return back


async def async_set(
    hass: HomeAssistant, back: PredictedWrite, context: Context
) -> None:
    """Make the write that `undoing` has returned, and change nothing else."""
    if (state := hass.states.get(back.entity)) is None:
        return
    if (domain := state.domain) in ("cover", "valve"):
        # To reproduce a state would open the slats to set the position, and vice versa.
        tilt = "tilt_" if back.field == _TILT else ""
        action, data = f"close_{domain}_{tilt}".rstrip("_"), {}
        if number(back.value):
            action = f"set_{domain}_{tilt}position"
            data = {f"{tilt}position": back.value}
        data[ATTR_ENTITY_ID] = back.entity
        await hass.services.async_call(domain, action, data, True, context)
    else:
        kept = {k: v for k, v in state.attributes.items() if k in _FAN_NEEDS}
        wanted = back.applied_to(State(back.entity, state.state, kept))
        await async_reproduce_state(hass, wanted, context=context)


def _exposes(back: PredictedWrite, present: PredictedWrite) -> bool:
    """Return whether going back to a value would unlock, open or disarm."""
    match back.entity.partition(".")[0]:
        case "lock":
            return back.value != "locked"
        case "alarm_control_panel":
            is_arming = str(back.value).startswith("armed")
            return present.value != "disarmed" or not is_arming
        case "cover" | "valve" if back.field in _POSITIONS:
            was, now = number(back.value), number(present.value)
            return was is None or now is None or was > now
        case "cover" | "valve":
            return back.value != "closed"
    return False
