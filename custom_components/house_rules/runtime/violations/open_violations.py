"""The violations that are open now, and the event that each start and end fires."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from homeassistant.const import Platform
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import entity_registry as er

from ...bridge.attribution.actors import Actor
from ...bridge.attribution.blame import Blame
from ...compiler.policies.policy_names import policy_unique_id
from ...const import DOMAIN, EVENT_VIOLATION
from ...logic import fields
from ...model.formatting import format_time, iso, quoted
from ...monitor.episodes import MOST_FACTS, Episode
from ...report.readings import Trace
from .answers import Answer
from .episode_wording import EpisodeWording
from .message_record import MessageRecord
from .passwords import redacted, without_passwords
from .rewording import LiveMessage, Rewording

_MOST_CLAUSES = 4
#: An episode keeps this many of its first answers, and as many of its last.
_MOST_ANSWERS = 5
_RAW_FIELDS = {
    fields.RAW_STATE: fields.STATE,
    fields.RAW_LAST_CHANGED: fields.LAST_CHANGED,
}


def sensor_data(hass: HomeAssistant, policy_id: str) -> dict[str, str]:
    """Return the `entity_id` of a policy's sensor as event data, if there is one."""
    sensor = er.async_get(hass).async_get_entity_id(
        Platform.BINARY_SENSOR, DOMAIN, policy_unique_id(policy_id)
    )
    return {"entity_id": sensor} if sensor else {}


@dataclass(eq=False, slots=True)
class Violation:
    """An episode with its message, its blame, and whether it was sent or silenced."""

    episode: Episode
    #: The message as it was at the episode's start.
    message: str
    names: list[str]
    #: Who set each fact, as an event gives it, and as a sentence if anyone is known.
    blame: list[dict[str, Any]] = field(default_factory=list)
    blame_text: str = ""
    #: The same in full, unless it is from before a restart.
    blames: list[Blame] = field(default_factory=list)
    #: A message has gone to its recipients, and it has not been silenced since.
    told: bool = False
    messages: MessageRecord = field(default_factory=MessageRecord)
    #: The user has dismissed a notification that listed it.
    dismissed: bool = False
    acknowledged: bool = False
    snoozed_until: float | None = None
    #: The end of a snooze that is for this episode alone.
    own_snooze: float | None = None
    #: Who acknowledged or snoozed it, and when. The earliest comes first.
    answers: list[Answer] = field(default_factory=list)
    #: The readings of the quantity that its policy limits, if there is one.
    trace: Trace = field(default_factory=Trace)
    #: Once it has ended, a sentence that says how.
    ending: str = ""
    live_message: LiveMessage | None = None

    def note(self, answer: Answer) -> None:
        """Record an acknowledgement or a snooze."""
        self.answers.append(answer)
        del self.answers[_MOST_ANSWERS:-_MOST_ANSWERS]

    @property
    def current(self) -> str:
        """The message with the present readings, or the last that were seen."""
        return self.live_message.text() if self.live_message else self.message

    @property
    def elements(self) -> Collection[str]:
        """The ids of the bound entities and areas."""
        return self.episode.binding.values()

    @property
    def is_silenced(self) -> bool:
        """Whether the user has asked not to be told."""
        return self.acknowledged or self.snoozed_until is not None

    @property
    def line(self) -> str:
        """The current message, with the devices that it does not name itself."""
        said = self.current
        unnamed = [name for name in self.names if name not in said]
        if unnamed and self.episode.policy.message is not None:
            said = f"{said} ({', '.join(unnamed[:5])})"
        is_unchecked = self.episode.unchecked_since and self.episode.end is None
        return f"When last seen: {said}" if is_unchecked else said

    @property
    def line_with_blame(self) -> str:
        """The `line`, followed by who is to blame."""
        line, blame = self.line, self.blame_text
        return f"{line.removesuffix('.')}. {blame}" if blame else line

    @property
    def summary(self) -> dict[str, Any]:
        """A few attributes for a sensor."""
        since = self.episode.unchecked_since
        current = {
            "message": self.current[:255],
            "unchecked_since": since and iso(since),
        }
        return self.attributes | current

    @property
    def attributes(self) -> dict[str, Any]:
        """The binding, the start and the silences, as attributes or event data."""
        return {
            "binding": dict(self.episode.binding),
            "start": iso(self.episode.start),
            "acknowledged": self.acknowledged,
            "snoozed_until": self.snoozed_until and iso(self.snoozed_until),
        }


class OpenViolations:
    """The open violations, by policy. It words each episode, and fires its events."""

    def __init__(
        self,
        hass: HomeAssistant,
        wording: EpisodeWording,
        blame: Callable[[Episode], list[Blame]],
        rewording: Rewording,
    ) -> None:
        #: How many episodes have ever started.
        self.total = 0
        #: By serial, those from before a restart that no watch has taken over yet.
        self.dormant: dict[int, Violation] = {}
        self._hass = hass
        self.wording = wording
        self._blame = blame
        self._rewording = rewording
        self._open: dict[str, dict[int, Violation]] = {}

    @property
    def counts(self) -> dict[str, int]:
        """The number of violations of each policy that has any."""
        return {policy_id: len(open_) for policy_id, open_ in self._open.items()}

    def of(self, policy_id: str) -> Collection[Violation]:
        """Return a policy's open violations, oldest first."""
        return self._open.get(policy_id, {}).values()

    def everything(self) -> Iterator[Violation]:
        """Yield every violation, dormant or open."""
        for violations in (self.dormant, *self._open.values()):
            yield from violations.values()

    @callback
    def async_record(self, episode: Episode) -> Violation:
        """Note that an episode has started, been carried over or ended."""
        open_ = self._open.setdefault(episode.policy.id, {})
        serial = episode.serial
        violation = open_.get(serial) or self.dormant.pop(serial, None)
        if violation is None:
            violation = self._worded(episode)
            self.total += 1
        elif serial not in open_:  # What was stored may have a password in it.
            violation.message = redacted(
                self._hass, violation.episode, violation.message
            )
        episode = without_passwords(self._hass, episode)
        open_[serial], violation.episode = violation, episode
        if episode.end is None:
            violation.live_message = self._rewording.follow(
                episode, violation.live_message, violation.message
            )
        else:
            del open_[serial]
            violation.ending = self._rewording.finish(episode, violation.live_message)
        if not open_:
            del self._open[episode.policy.id]
        return violation

    @callback
    def async_fire(self, violation: Violation) -> None:
        """Fire the event for an episode's start or end."""
        episode, policy = violation.episode, violation.episode.policy
        data: dict[str, Any] = {
            "type": "started" if episode.end is None else "ended",
            "policy": policy.id,
            "name": policy.name,
            "severity": policy.severity,
            **violation.attributes,
            "message": violation.message,
            "facts": [
                fact | {"field": _public(str(fact["field"]))}
                for fact in facts_of(episode)
            ],
            "blame": violation.blame,
            "blame_text": violation.blame_text,
        }
        if episode.end is not None:
            data |= {"end": iso(episode.end), "reason": episode.reason}
            data |= {"lapsed": episode.lapsed, "ending": violation.ending}
        data |= sensor_data(self._hass, policy.id)
        self._hass.bus.async_fire(EVENT_VIOLATION, data)

    def _worded(self, episode: Episode) -> Violation:
        wording, blames = self.wording, self._blame(episode)
        return Violation(
            episode,
            wording.message(episode),
            wording.names(episode),
            blame=[*map(_plain, blames)],
            blame_text=_sentence(blames, episode.start),
            blames=blames,
        )


def _public(field: str) -> str:
    """Return a field by the name that a policy's variables have for it."""
    return _RAW_FIELDS.get(field, field)


def _plain(blame: Blame) -> dict[str, Any]:
    actor = blame.actor
    return {
        "entity_id": blame.entity,
        "field": _public(blame.field),
        "time": iso(blame.time),
        "by": actor.kind if actor else "unknown",
        "id": actor and actor.id,
        "name": actor and actor.name[:255],
    }


def _sentence(blames: list[Blame], now: float) -> str:
    """Return who set what. A sensor that nobody set is not worth a mention."""
    clauses = {
        f"{blame.name} set by {_who(actor)} at {format_time(blame.time, now)}": None
        for blame in blames
        if (actor := blame.actor)
    }
    return f"{'; '.join([*clauses][-_MOST_CLAUSES:])}." if clauses else ""


def _who(actor: Actor) -> str:
    if actor.kind == "person":
        return actor.name
    name = quoted(actor.name)
    return f"{actor.person} with {name}" if actor.person else name


def facts_of(episode: Episode) -> list[dict[str, object]]:
    """Return an episode's first facts, small enough for an event."""
    return [
        {"id": element, "field": field, "value": _small(value)}
        for element, field, value in episode.facts[:MOST_FACTS]
    ]


def _small(value: object) -> object:
    return (
        value if value is None or isinstance(value, int | float) else str(value)[:255]
    )
