"""The record of who acknowledged or snoozed an episode, and when."""

from typing import Any, Literal, NamedTuple, Self, get_args

import probatio as vol

from ...model.formatting import iso
from ..storage.schemas import TIME_OR_NONE

type Kind = Literal["acknowledge", "snooze"]
type AnswerKind = Literal[
    "acknowledge", "unacknowledge", "snooze", "maintenance", "unsnooze"
]

#: The kinds of answer that change until when an episode is snoozed.
OF_SNOOZING = ("snooze", "maintenance", "unsnooze")

#: The stored form of an `Answer`. An older release's silence lacks the last three.
ANSWER: dict[object, object] = {
    "kind": vol.In(get_args(AnswerKind.__value__)),
    "until": TIME_OR_NONE,
    vol.Optional("time"): TIME_OR_NONE,
    vol.Optional("by"): vol.Any(None, str),
    vol.Optional("user_id"): vol.Any(None, str),
}


class Answer(NamedTuple):
    """One acknowledgement, snooze or maintenance window, or the undoing of one."""

    kind: AnswerKind
    #: Until when the episode was then snoozed.
    until: float | None
    #: When it was given. None if that was before this was recorded.
    time: float | None = None
    #: The name of the person or automation.
    by: str | None = None
    user_id: str | None = None

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Return the answer that `_asdict` gave."""
        return cls(**{key: stored[key] for key in cls._fields if key in stored})

    def as_dict(self) -> dict[str, Any]:
        """Return this as an action's response gives it."""
        times = {"time": self.time, "until": self.until}
        return self._asdict() | {key: at and iso(at) for key, at in times.items()}
