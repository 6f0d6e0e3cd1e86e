"""The `notifications:` block: who is told, how often, and when not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from typing import Any

from homeassistant.helpers import config_validation as cv
from homeassistant.util import dt as dt_util
from probatio import Invalid

from ...logic.policy import Severity
from ...model.errors import ConfigError, locate
from .references import Kind, Reference
from .typed_values import duration
from .validation import Validator, ids, one_of, one_or_more, validated, within

#: The severities for which messages are sent.
SEVERITIES: tuple[Severity, ...] = ("warning", "critical")
PLACES: tuple[Kind, ...] = ("area", "floor", "label")
MOST_ITEMS = 500
_SHORTEST, _LONGEST = 60, 366 * 86_400
_UNITS = {"days", "hours", "minutes", "seconds"}


@dataclass(frozen=True, kw_only=True, slots=True)
class RecipientRule:
    """The targets for what is in any of some areas or floors, or has any label."""

    notify: tuple[str, ...]
    area: tuple[str, ...] = ()
    floor: tuple[str, ...] = ()
    label: tuple[str, ...] = ()

    def references(self) -> Iterator[Reference]:
        """Yield the ids that it names."""
        for kind in PLACES:
            yield from (Reference(kind, e, locate(e)) for e in getattr(self, kind))


@dataclass(frozen=True, kw_only=True, slots=True)
class EscalationStep:
    """The targets that are told once a message has gone unanswered for some seconds."""

    after: float
    notify: tuple[str, ...]
    severity: tuple[Severity, ...] = SEVERITIES


@dataclass(frozen=True, slots=True)
class QuietHours:
    """The local times of day between which only critical policies send messages."""

    start: time
    end: time

    def end_after(self, moment: float) -> float | None:
        """Return when they end, or None if a moment is not within them."""
        local = dt_util.as_local(dt_util.utc_from_timestamp(moment))
        has_begun, has_ended = self.start <= local.time(), self.end <= local.time()
        over_midnight = self.end < self.start
        if not (has_begun >= has_ended if over_midnight else has_begun > has_ended):
            return None
        day = local.date() + timedelta(days=has_ended)
        # In the hour that comes twice, the end is in the same round as the moment.
        end = datetime.combine(day, self.end, local.tzinfo).replace(fold=local.fold)
        return end.timestamp()


@dataclass(frozen=True, kw_only=True, slots=True)
class NotificationSettings:
    """The parsed settings. Each field has the name of its key."""

    #: The default targets.
    notify: tuple[str, ...] = ()
    recipients: tuple[RecipientRule, ...] = ()
    #: By severity, the seconds between reminders.
    reminders: Mapping[str, float] = field(default_factory=dict)
    escalation: tuple[EscalationStep, ...] = ()
    quiet_hours: QuietHours | None = None
    #: The seconds for which the phone's Snooze button snoozes.
    snooze_for: float = 3600.0

    @property
    def has_follow_ups(self) -> bool:
        """Whether there are reminders or an escalation."""
        return bool(self.reminders or self.escalation)


def parse_settings(raw: Any) -> dict[str, Any]:
    """Return the fields of `NotificationSettings` that a block gives."""
    return validated(_given(raw), "'notifications'", _KEYS)


def merged(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of two blocks as one. Lists are joined."""
    fields = {**first}
    for key, value in second.items():
        if isinstance(value, tuple):
            fields[key] = (*fields.get(key, ()), *value)
        elif fields.setdefault(key, value) != value:
            raise ConfigError(f"Another 'notifications' has a different '{key}'")
    return fields


def targets(value: Any) -> tuple[str, ...]:
    """Accept notify entities and actions, with or without `notify.` before them."""
    return tuple(dict.fromkeys(map(_target, ids(value))))


def _target(name: str) -> str:
    target = cv.entity_id(name if "." in name else f"notify.{name}")
    if not target.startswith("notify."):
        raise Invalid("expected a notify entity or action, such as notify.phone")
    return target


def _given(raw: Any) -> Any:
    """Return a mapping without the keys that were left blank."""
    if raw is None or isinstance(raw, Mapping):
        return {key: value for key, value in (raw or {}).items() if value is not None}
    return raw


def _items(validator: Validator) -> Validator:
    def validate(value: Any) -> tuple[Any, ...]:
        if isinstance(value, list) and len(value) > MOST_ITEMS:
            raise Invalid(f"expected at most {MOST_ITEMS} items")
        return tuple(one_or_more(validator)(value))

    return validate


def _wait(value: Any) -> float:
    if not _SHORTEST <= (seconds := duration(value)) <= _LONGEST:
        raise Invalid("expected between a minute and a year, such as '15 minutes'")
    return seconds


def _time_of_day(value: Any) -> time:
    if not isinstance(value, str):  # YAML reads 22:00 as the number 1320.
        raise Invalid('expected a time in quotes, such as "22:00"')
    if (parsed := dt_util.parse_time(value)) is None:
        raise Invalid('expected a time from "00:00" to "23:59"')
    return parsed


def _rule(raw: Any) -> RecipientRule:
    keys: dict[str, Validator] = {key: lambda v: tuple(ids(v)) for key in PLACES}
    with within(raw):
        parts = validated(raw, "an item of 'recipients'", keys | {"notify": targets})
        if not any(map(parts.get, PLACES)):
            raise ConfigError("Recipients need an 'area', a 'floor' or a 'label'")
        if not parts.get("notify"):
            raise ConfigError("An area, floor or label needs someone to 'notify'")
    return RecipientRule(**parts)


def _step(raw: Any) -> EscalationStep:
    severity = _items(one_of(*SEVERITIES))
    keys: dict[str, Validator] = {"after": _wait, "notify": targets}
    with within(raw):
        parts = validated(raw, "an escalation", keys | {"severity": severity})
        if "after" not in parts or not parts.get("notify"):
            raise ConfigError("An escalation needs 'after', and someone to 'notify'")
        if parts.get("severity") == ():
            raise ConfigError("An escalation needs at least one 'severity'")
    return EscalationStep(**parts)


def _reminders(raw: Any) -> dict[str, float]:
    """Accept a duration for each severity, or one for both."""
    if not isinstance(raw, Mapping) or raw.keys() & _UNITS:
        return dict.fromkeys(SEVERITIES, _wait(raw))
    return validated(_given(raw), "'reminders'", dict.fromkeys(SEVERITIES, _wait))


def _quiet_hours(raw: Any) -> QuietHours:
    parts = validated(raw, "'quiet_hours'", dict.fromkeys(("from", "to"), _time_of_day))
    if len({*parts.values()}) != 2:
        raise ConfigError("Quiet hours need two different times, 'from' and 'to'")
    return QuietHours(parts["from"], parts["to"])


_KEYS: dict[str, Validator] = {
    "notify": targets,
    "recipients": _items(_rule),
    "reminders": _reminders,
    "escalation": _items(_step),
    "quiet_hours": _quiet_hours,
    "snooze_for": _wait,
}
