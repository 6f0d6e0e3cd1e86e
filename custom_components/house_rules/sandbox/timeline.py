"""What happened in a simulation, as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

type Kind = Literal[
    "outside", "run", "action", "event", "state", "error", "broken", "mended"
]


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    """One thing that happened in a simulation.

    | `kind`    | `subject`            | `data`                                      |
    |-----------|----------------------|---------------------------------------------|
    | `outside` | An entity, an event… | What the job set or sent                    |
    | `run`     | An automation's key  | `trigger`, in Home Assistant's words        |
    | `action`  | `light.turn_on`      | Its target and data                         |
    | `event`   | Its type             | Its data. Only those that a run fires       |
    | `state`   | An entity            | `state` and all attributes, changed or not  |
    | `error`   | Who logged it        | `message`                                   |
    | `broken`  | A policy's id        | `binding`. Only with a `SandboxMonitor`     |
    | `mended`  | The same             | `binding`, and the episode's `reason`       |
    """

    #: Since the simulation started.
    seconds: float
    kind: Kind
    subject: str
    data: Mapping[str, Any] = field(default_factory=dict)
    #: The index of the `run` or `outside` entry that caused this, if any.
    cause: int | None = None
    #: For a `state`, the keys of `data` that changed.
    changed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SandboxGap:
    """A part of a configuration that the sandbox cannot run as it is written."""

    kind: Literal["trigger", "condition", "settings", "rejected"]
    #: The type of the trigger or condition. For a device's, the integration.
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
    """The record of everything that happened in a simulation, in order."""

    #: When the simulation started, in the home's time zone.
    start: datetime
    entries: list[TimelineEntry] = field(default_factory=list)
    #: Whether the simulation was stopped because it reached one of its `Limits`.
    halted: bool = False
    #: If it was halted or did not settle, the automations that loop, in order.
    cycle: tuple[str, ...] = ()
    #: What could not be run as it is written, by automation key, script or helper.
    gaps: dict[str, list[SandboxGap]] = field(default_factory=dict)

    def of_kind(self, kind: str) -> list[TimelineEntry]:
        """Return the entries of one kind."""
        return [entry for entry in self.entries if entry.kind == kind]

    def causes(self, entry: TimelineEntry) -> Iterator[TimelineEntry]:
        """Yield an entry's cause, then the cause of that, and so on."""
        while entry.cause is not None:
            yield (entry := self.entries[entry.cause])

    def author(self, entry: TimelineEntry) -> str | None:
        """Return the automation whose run directly caused an entry, if any."""
        cause = next(self.causes(entry), None)
        return cause.subject if cause and cause.kind == "run" else None

    def find_cycle(self) -> tuple[str, ...]:
        """Return the automations that trigger each other in the later runs."""
        runs = self.of_kind("run")
        links = {(self.author(run), run.subject) for run in runs[len(runs) // 2 - 1 :]}
        before = None
        while links != before:  # Strip what only leads into the cycle, or hangs off it.
            inside = {cause for cause, _ in links} & {effect for _, effect in links}
            before, links = links, {link for link in links if inside.issuperset(link)}
        return tuple(dict.fromkeys(r.subject for r in runs if r.subject in inside))
