"""What happened on a stage, as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

type Kind = Literal[
    "outside", "run", "action", "event", "state", "error", "broken", "mended"
]


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    """One thing that happened.

    | `kind`    | `subject`            | `data`                                      |
    |-----------|----------------------|---------------------------------------------|
    | `outside` | An entity, an event… | What the job set or sent                    |
    | `run`     | An automation's key  | `trigger`, in Home Assistant's words        |
    | `action`  | `light.turn_on`      | Its target and data                         |
    | `event`   | Its type             | Its data. Only those that a run fires       |
    | `state`   | An entity            | `state` and all attributes, changed or not  |
    | `error`   | Who logged it        | `message`                                   |
    | `broken`  | A policy's id        | `binding`. Only with an `Inspector`         |
    | `mended`  | The same             | `binding`, and the episode's `reason`       |
    """

    #: Since the stage opened.
    seconds: float
    kind: Kind
    subject: str
    data: Mapping[str, Any] = field(default_factory=dict)
    #: The index of the `run` or `outside` moment that this comes of, if any.
    cause: int | None = None
    #: Of a `state`, the keys of `data` that differ from before.
    changed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SandboxGap:
    """Something that the sandbox cannot run as it is written."""

    kind: Literal["trigger", "condition", "settings", "rejected"]
    #: The type of the trigger or condition, or the integration of a device's.
    name: str = ""
    of_device: bool = False

    def __str__(self) -> str:
        name = f"{self.name} device" if self.of_device else self.name
        return {
            "trigger": f"Its {name} trigger is a stand-in",
            "condition": f"Its {name} condition never passes here",
            "settings": "Its settings are invalid, so it has none here",
            "rejected": "Home Assistant found it invalid",
        }[self.kind]


@dataclass(slots=True)
class Timeline:
    """Everything that happened, in order."""

    #: When the stage opened, in the home's time zone.
    start: datetime
    moments: list[TimelineEntry] = field(default_factory=list)
    #: Whether the home was stopped, because it reached one of the `Limits`.
    halted: bool = False
    #: If it was, or did not settle: the automations that go round, in their order.
    cycle: tuple[str, ...] = ()
    #: What could not be staged as it is written, by automation key, script or helper.
    gaps: dict[str, list[SandboxGap]] = field(default_factory=dict)

    def of_kind(self, kind: str) -> list[TimelineEntry]:
        """Return the moments of one kind."""
        return [moment for moment in self.moments if moment.kind == kind]

    def causes(self, moment: TimelineEntry) -> Iterator[TimelineEntry]:
        """Yield what a moment comes of, then what that comes of, and so on."""
        while moment.cause is not None:
            yield (moment := self.moments[moment.cause])

    def author(self, moment: TimelineEntry) -> str | None:
        """Return the automation whose run a moment comes of directly."""
        cause = next(self.causes(moment), None)
        return cause.subject if cause and cause.kind == "run" else None

    def find_cycle(self) -> tuple[str, ...]:
        """Return the automations that have lately been setting each other off."""
        runs = self.of_kind("run")
        links = {(self.author(run), run.subject) for run in runs[len(runs) // 2 - 1 :]}
        before = None
        while links != before:  # Strip what only leads into the cycle, or hangs off it.
            inside = {cause for cause, _ in links} & {effect for _, effect in links}
            before, links = links, {link for link in links if inside.issuperset(link)}
        return tuple(dict.fromkeys(r.subject for r in runs if r.subject in inside))
