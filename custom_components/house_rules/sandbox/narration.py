"""Describes a timeline in sentences."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, timedelta
from typing import Any

from ..analysis.report.findings import TrialEntry
from ..analysis.report.wording import listed, sentence, spelt
from ..logic.policy import Policy
from ..model.configuration import Configuration
from .timeline import Timeline, TimelineEntry

#: Attributes that are left out, since they follow from others or are made up here.
_OMITTED = frozenset(
    {"finishes_at", "gps_accuracy", "in_zones", "latitude", "longitude", "remaining"}
    | {"color_mode", "last_transition", "revision", "supported_features"}
)
_EVENTS = {
    "homeassistant_started": "Home Assistant starts",
    "homeassistant_stop": "Home Assistant stops",
}


class Narrator:
    """A writer of sentences about timeline entries, using the user's own names."""

    def __init__(self, home: Configuration, policies: Sequence[Policy] = ()) -> None:
        self.home = home
        self._policies = {policy.id: policy.name or policy.id for policy in policies}
        self._aliases = {a.key: a.config.get("alias") for a in home.automations}

    def name(self, key: str) -> str:
        """Return an automation's or a script's name, in quotes."""
        return f"“{self._aliases.get(key) or self.home.inventory.name(key)}”"

    def time(self, timeline: Timeline, entry: TimelineEntry) -> str:
        """Return an entry's local time, in ISO format."""
        when = timeline.start.astimezone(UTC) + timedelta(seconds=entry.seconds)
        local = when.astimezone(timeline.start.tzinfo)
        return local.isoformat(timespec="milliseconds")

    def lines(
        self, timeline: Timeline, entries: Iterable[TimelineEntry]
    ) -> list[TrialEntry]:
        """Return a timed sentence for each entry that is worth mentioning."""
        return [
            TrialEntry(time=self.time(timeline, entry), text=sentence(text))
            for entry in entries
            if (text := self._clause(timeline, entry))
        ]

    def _clause(self, timeline: Timeline, entry: TimelineEntry) -> str | None:
        """Return what happens. Most actions are left out, as their effects show."""
        subject, data = entry.subject, entry.data
        author = timeline.author(entry)
        match entry.kind:
            case "outside" if subject not in self.home.inventory.entities:
                return _EVENTS.get(subject, _outside(subject, data))
            case "run":
                cause = f", set off by {self.name(author)}" if author else ""
                return f"{self.name(subject)} runs{cause}"
            case "event" if author:
                return f"{self.name(author)} fires the event {subject}"
            case "action" if author and subject == "mqtt.publish":
                return f"{self.name(author)} publishes to {data.get('topic')}"
            case "state":
                return self._change(entry, author)
            case "error":
                return f"{self.name(subject)} fails: {data['message'].rstrip('.')}"
            case "broken" | "mended":
                names = listed(map(self.home.inventory.name, data["binding"].values()))
                how = "is broken" if entry.kind == "broken" else "is no longer broken"
                policy = f"the policy “{self._policies.get(subject, subject)}”"
                return f"{policy} {how}{f' for {names}' if names else ''}"
        return None

    def _change(self, entry: TimelineEntry, author: str | None) -> str | None:
        name, data = self.home.inventory.name(entry.subject), entry.data
        details = listed(
            f"{key.replace('_', ' ')} {spelt(data[key])}"
            for key in entry.changed
            if key != "state" and key not in _OMITTED and data.get(key) is not None
        )
        value = spelt(data["state"]) + (f", with {details}" if details else "")
        if author and (entry.changed or entry.subject not in self.home.groups):
            verb = "sets {} to {}" if entry.changed else "leaves {} at {}"
            return f"{self.name(author)} {verb.format(name, value)}"
        if "state" in entry.changed:
            return f"{name} becomes {value}"
        return f"{name} changes, and is {value}" if entry.changed else None


def _outside(subject: str, data: Mapping[str, Any]) -> str:
    if "payload" in data:
        return f"a message comes on {subject}"
    return f"from outside comes “{subject}”"
