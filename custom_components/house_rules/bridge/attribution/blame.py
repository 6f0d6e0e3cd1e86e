"""Finds who probably set each value behind a violation. In doubt, it names no one."""

from collections.abc import Iterator
from dataclasses import dataclass

from homeassistant.core import State

from ...logic import fields
from ...model.entity_record import EntityRecord
from ...monitor.episodes import Episode
from ...monitor.explain import Fact
from ..predicted_writes import is_same
from .actors import Actor, Actors
from .commands import CommandTracker, EntityCommand

_STATES = (fields.STATE, fields.RAW_STATE, fields.VALUE)


@dataclass(frozen=True, slots=True)
class Blame:
    """A record of who set an entity's state or attribute, and when."""

    entity: str
    field: str
    #: The entity's name.
    name: str
    time: float
    actor: Actor | None = None
    context: str | None = None
    #: The command to this entity that set it, if there was one.
    command: EntityCommand | None = None


def blames(episode: Episode, actors: Actors, commands: CommandTracker) -> list[Blame]:
    """Return who set each state or attribute of an episode, the earliest first."""
    found = {
        (blame.entity, blame.field): blame
        for fact in episode.facts
        if isinstance(record := episode.records.get(fact.element), EntityRecord)
        for blame in _blame(fact, record, actors, commands)
    }
    return sorted(found.values(), key=lambda blame: blame.time)


def _blame(
    fact: Fact, record: EntityRecord, actors: Actors, commands: CommandTracker
) -> Iterator[Blame]:
    is_state = fact.field in _STATES
    state = (record.since if is_state else None) or record.kept or record.raw
    if not (is_state or fact.field.startswith(fields.ATTRIBUTE)):
        return
    if not isinstance(state, State):
        return
    field = fields.RAW_STATE if is_state else fact.field
    changed = state.last_changed_timestamp if is_state else state.last_updated_timestamp
    about = fact.element, field, record.entity.name
    setter = commands.setter(fact.element, field)
    if (
        setter
        and (reached := setter.reached)
        and (
            reached is state if is_state else is_same(setter.setting.value, fact.value)
        )
    ):
        time = reached.last_updated_timestamp
        yield Blame(*about, time, setter.actor, setter.context, setter)
    elif (
        # A state's context may belong to a change of any attribute. Also, for some
        # seconds after a command, a device gives that context to all its changes.
        is_state
        and state.last_changed == state.last_updated
        and fact.value not in (None, *fields.NO_VALUE)
        and not commands.has_commanded(state.context.id, fact.element)
    ):
        yield Blame(*about, changed, actors.of(state.context), state.context.id)
    else:
        yield Blame(*about, changed)
