"""Plain words for entities, values and times."""

import re
from collections.abc import Iterable, Mapping

from ...logic import fields
from ...logic.formula import Clock, Field, Formula, Value
from ...logic.functions import number
from ...logic.policy import Policy
from ..home_protocol import HomeFacts
from ..rules import Rule, Trigger, element_of, is_entity, unpinned

_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MOST_LISTED = 5
_LONGEST_SOURCE = 90
_TOKEN = re.compile(r"""'[^'{]*'|"[^"{]*"|[\w.]+|\S""")


def named(subject: Rule | Policy) -> str:
    """Return an automation's or a policy's name, in quotes."""
    name = subject.name or (subject.key if isinstance(subject, Rule) else subject.id)
    return f"“{name}”"


def listed(
    items: Iterable[str], conjunction: str = "and", *, keep_repeats: bool = False
) -> str:
    """Return "a, b and c", cut short if it is long."""
    shown = list(items if keep_repeats else dict.fromkeys(items))
    if len(shown) > _MOST_LISTED + 1:
        shown[_MOST_LISTED:] = [f"{len(shown) - _MOST_LISTED} more"]
    *most, last = shown or [""]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def sentence(text: str) -> str:
    """Return a clause with a capital and a full stop."""
    is_entity_id = "." in text.partition(" ")[0]
    return f"{text}." if is_entity_id else f"{text[:1].upper()}{text[1:]}."


def shortened(source: str) -> str:
    """Return a template, or a part of one, on one short line.

    It cuts no word or string in two, since half a secret would not be redacted.
    """
    text = " ".join(filter(None, map(str.strip, source.splitlines())))
    ends = [0, *(token.end() for token in _TOKEN.finditer(text))]
    end = max(end for end in ends if end <= _LONGEST_SOURCE)
    return f"`{text[:end]}{'…' * (end < len(text))}`"


def spelt(value: Value) -> str:
    """Return a state or an attribute's value as the user would say it."""
    if value is None:
        return "no value"
    if not isinstance(value, bool) and (amount := number(value)) is not None:
        return f"{amount:.10g}"
    return str(value)


def value_of(field: Field, value: Value) -> str:
    """Return a field's value as the user sees it: a brightness is in percent."""
    if field.name == f"{fields.ATTRIBUTE}brightness" and (level := number(value)):
        return f"{max(level / 2.55, 1):.0f}%"
    return spelt(value)


def clock_time(seconds: float) -> str:
    """Return a time of day."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{second:02}" if second else "")


def duration(seconds: float) -> str:
    """Return a length of time, in its largest whole unit."""
    units = ((3600, "hour"), (60, "minute"))
    size, unit = next((u for u in units if seconds % u[0] == 0), (1, "second"))
    return f"{seconds / size:g} {unit}{'' if seconds == size else 's'}"


def is_visible(leaf: Formula) -> bool:
    """Return whether a reading is an entity's state or one of its attributes."""
    return (
        isinstance(leaf, Field)
        and is_entity(element_of(leaf))
        and leaf.name.startswith((fields.RAW_STATE, fields.ATTRIBUTE))
    )


def subject(home: HomeFacts, field: Field) -> str:
    """Return "Annex", or "the temperature of Annex"."""
    name = home.name(element_of(field))
    if field.name == fields.RAW_STATE:
        return name
    return (
        f"the {field.name.removeprefix(fields.ATTRIBUTE).replace('_', ' ')} of {name}"
    )


def settings(home: HomeFacts, values: Mapping[Field, Value]) -> str:
    """Return what follows "sets": "Pump to on and Valve to open"."""
    return listed(f"{subject(home, f)} to {value_of(f, v)}" for f, v in values.items())


def facts(home: HomeFacts, values: Mapping[Formula, Value]) -> str:
    """Return "Window is open and it is 23:30". It leaves out what has no words."""
    return listed(filter(None, (_fact(home, *item) for item in values.items())))


def event(
    home: HomeFacts,
    trigger: Trigger,
    before: Mapping[Formula, Value],
    after: Mapping[Formula, Value],
) -> str:
    """Describe how a trigger fires, with any further facts in brackets."""
    text, rest, change = trigger.description, dict(after), trigger.change
    said = change.new if change else ()
    if change and (value := after.get(change.field)) is not None:
        del rest[change.field]
        text = subject(home, change.field)
        if before[change.field] == value and not (change.old or change.new):
            text += f" is updated but stays {spelt(value)}"
        else:
            origin = f" from {' or '.join(change.old)}" if change.old else ""
            text += f" changes{origin} to {spelt(value)}"
            said = (spelt(value),)
        text += f" for {duration(trigger.hold)}" if trigger.hold else ""
    detail = facts(
        home, {k: v for k, v in rest.items() if trigger.hold or said != (str(v),)}
    )
    return f"{text} ({detail})" if detail else text


def _fact(home: HomeFacts, leaf: Formula, value: Value) -> str:
    match unpinned(leaf), value:
        case Field() as field, _ if is_visible(field):
            verb = "has" if value is None else "is"
            return f"{subject(home, field)} {verb} {value_of(field, value)}"
        case Clock("time"), int(seconds) | float(seconds):
            return f"it is {clock_time(seconds)}"
        case Clock("sunrise" | "sunset" as unit), int(seconds) | float(seconds):
            return f"{unit} is at {clock_time(seconds)}"
        case Clock("weekday"), int(day):
            return f"it is {_WEEKDAYS.split()[day]}"
        case Clock("day" | "month" | "year" as unit), _:
            return f"the {unit} is {value}"
    return ""
