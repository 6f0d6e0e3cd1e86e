"""Tells a timeline in sentences."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, timedelta
from typing import Any

from ..analysis.report.findings import Entry
from ..analysis.report.wording import listed, sentence, spelt
from ..logic.policy import Policy
from ..model.configuration import Configuration
from .timeline import Timeline, TimelineEntry

#: Attributes that only follow from others, or that the stage has made up.
_UNTOLD = frozenset(
    {"finishes_at", "gps_accuracy", "in_zones", "latitude", "longitude", "remaining"}
    | {"color_mode", "last_transition", "revision", "supported_features"}
)
_EVENTS = {"homeassistant_started": "Home Assistant starts"}


class Narrator:
    """Calls entities, automations and policies by the user's names."""

    def __init__(self, home: Configuration, policies: Sequence[Policy] = ()) -> None:
        self.home = home
        self._policies = {policy.id: policy.name or policy.id for policy in policies}
        self._aliases = {a.key: a.config.get("alias") for a in home.automations}

    def name(self, key: str) -> str:
        """Return an automation's or a script's name, in quotes."""
        return f"“{self._aliases.get(key) or self.home.inventory.name(key)}”"

    def time(self, timeline: Timeline, moment: TimelineEntry) -> str:
        """Return the time of a moment, on the home's clock."""
        when = timeline.start.astimezone(UTC) + timedelta(seconds=moment.seconds)
        local = when.astimezone(timeline.start.tzinfo)
        return local.isoformat(timespec="milliseconds")

    def entries(
        self, timeline: Timeline, moments: Iterable[TimelineEntry]
    ) -> list[Entry]:
        """Return a line for each of some moments that has anything to tell."""
        return [
            Entry(time=self.time(timeline, moment), text=sentence(text))
            for moment in moments
            if (text := self.clause(timeline, moment))
        ]

    def clause(self, timeline: Timeline, moment: TimelineEntry) -> str | None:
        """Return what happens. An action is told only by what it does."""
        subject, data = moment.subject, moment.data
        author = timeline.author(moment)
        match moment.kind:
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
                return self._change(moment, author)
            case "error":
                return f"{self.name(subject)} fails: {data['message'].rstrip('.')}"
            case "broken" | "mended":
                names = listed(map(self.home.inventory.name, data["binding"].values()))
                how = "is broken" if moment.kind == "broken" else "is no longer broken"
                policy = f"the policy “{self._policies.get(subject, subject)}”"
                return f"{policy} {how}{f' for {names}' if names else ''}"
        return None

    def _change(self, moment: TimelineEntry, author: str | None) -> str | None:
        name, data = self.home.inventory.name(moment.subject), moment.data
        details = listed(
            f"{key.replace('_', ' ')} {spelt(data[key])}"
            for key in moment.changed
            if key != "state" and key not in _UNTOLD and data.get(key) is not None
        )
        value = spelt(data["state"]) + (f", with {details}" if details else "")
        if author and (moment.changed or moment.subject not in self.home.groups):
            verb = "sets {} to {}" if moment.changed else "leaves {} at {}"
            return f"{self.name(author)} {verb.format(name, value)}"
        if "state" in moment.changed:
            return f"{name} becomes {value}"
        return f"{name} changes, and is {value}" if moment.changed else None


def _outside(subject: str, data: Mapping[str, Any]) -> str:
    if "payload" in data:
        return f"a message comes on {subject}"
    return f"from outside comes “{subject}”"
