"""The stored state of one response to the start or end of an episode."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ...bridge.predicted_writes import PredictedWrite
from .calls import Call

type Key = Literal["on_violation", "on_restore"]
type Subject = tuple[str, ...]
"""A policy's id, and its bound elements."""

KEYS: tuple[Key, ...] = ("on_violation", "on_restore")


class MissedCall(NamedTuple):
    """A response's call that failed or found its device away, and will be retried."""

    call: Call
    #: The entity that was away. It is empty if the call failed instead.
    entity: str


@dataclass(eq=False, kw_only=True, slots=True)
class Response:
    """One response to an episode's start or end, with its progress.

    Every field is stored, so that the response can go on after a restart.
    """

    policy: str
    binding: dict[str, str]
    #: When its episode started.
    start: float
    key: Key
    #: The entities that a person set to start the episode.
    set_by_people: list[str] = field(default_factory=list)
    #: What `resolve` has chosen to set.
    undo: PredictedWrite | None = None
    #: The marks that a `ResumableScript` makes, and the variables that it has set.
    progress: dict[str, float] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    missed: list[MissedCall] = field(default_factory=list)
    #: The entities that it has commanded, and that no newer response has since.
    commanded: set[str] = field(default_factory=set)
    #: Its steps have run to their end, or never will. Some calls may be `missed`.
    is_finished: bool = False
    #: Its binding has had a newer start or end, so nothing is tried again.
    is_outdated: bool = False
    #: It has not begun, because a maintenance window holds it.
    is_on_hold: bool = False
    #: It has replaced an `on_restore` that was on hold, and so has yet to run.
    owes_restore: bool = False

    @property
    def subject(self) -> Subject:
        """The policy and binding, whose responses are kept in order."""
        return (self.policy, *self.binding.values())
