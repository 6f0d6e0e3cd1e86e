"""Lays out the form of a policy or a starter, and applies what is changed in it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

from homeassistant.util import slugify
from homeassistant.util.yaml import dump

from ...compiler.policies.starters import Starter, catalogue
from ...compiler.policies.stored import Declaration, sole_declaration
from ...logic.policy import Severity
from ...model.errors import ConfigError
from ...model.inventory import Inventory
from ...model.repeated_keys import refuse_repeats
from ..typed_yaml import load_typed
from ..ws_command import Json
from . import parts
from .parts import Body, Control, Key, Part, Unshowable, is_empty
from .sentences import Claim, Kinds

_SEVERITIES = {name: name.capitalize() for name in get_args(Severity.__value__)}
_USUAL_RECIPIENTS = "If empty, those who are chosen under Notifications."
#: The order in which a policy reads best. Any other key comes after these.
_ORDER = ("id", "name", "description", "forall", "variables", "when", "never", "always")

type _Sections = dict[str, list[Part]]


@dataclass(frozen=True, kw_only=True, slots=True)
class Choices:
    """What a form offers in one home."""

    inventory: Inventory
    degrees: str
    #: The name of each notify entity and action.
    recipients: Mapping[str, str]


def fill_in(text: str, entered: Json | None, choices: Choices) -> Json:
    """Return the form of some YAML, and that YAML as the `entered` values change it.

    It raises a `ConfigError` if there is no form for it.
    """
    declared = _declaration(text)
    body = dict(declared.body or {})
    values: Json = {}
    sections: list[Json] = []
    unshown = [*body, *(["sets"] if declared.sets else [])]
    is_changed = False
    for title, its_parts in _sections(declared, choices).items():
        fields = []
        for part, before in _showable(its_parts, declared.body or {}):
            now = before if entered is None else {k: entered.get(k) for k in before}
            if _filled(now) != _filled(before):
                part.write(body, now)
                is_changed = True
            values |= now
            fields += part.fields(now)
            unshown = [key for key in unshown if key not in part.keys]
        sections += [{"title": title, "schema": fields}] if fields else []
    blanks = [
        each["blank"]
        for section in sections
        for each in section["schema"]
        if "blank" in each and is_empty(values[each["name"]])
    ]
    if not (declared.starter or body.get("id") or body.get("name")):
        blanks.insert(0, "a name")
    return {
        "yaml": _as_text(declared, body) if is_changed else text,
        "values": _filled(values),  # Some selectors take null for a choice.
        "sections": sections,
        "unshown": [*map(str, unshown)],
        "blanks": [*dict.fromkeys(blanks)],
    }


def _declaration(text: str) -> Declaration:
    refuse_repeats(block := load_typed(text))
    declared = sole_declaration(block)
    if declared.starter and declared.starter not in catalogue():
        raise ConfigError(f"There is no starter called '{declared.starter}'")
    if not isinstance(declared.body or {}, dict):
        raise ConfigError("A policy must be a mapping")
    return declared


def _as_text(declared: Declaration, body: Body) -> str:
    if not declared.starter and "id" not in body:
        body["id"] = slugify(str(body.get("name", ""))) or "new_policy"
    ordered = {key: body[key] for key in _ORDER if key in body} | body
    is_bare = not (declared.starter or declared.sets)
    return dump(ordered if is_bare else replace(declared, body=ordered).block)


def _filled(values: Json) -> Json:
    return {name: value for name, value in values.items() if not is_empty(value)}


def _showable(some: Iterable[Part], body: Body) -> Iterator[tuple[Part, Json]]:
    for part in some:
        with suppress(Unshowable):
            yield part, part.read(body)


def _sections(declared: Declaration, choices: Choices) -> _Sections:
    body = declared.body or {}
    when = Key("when", "Only while", parts.formula(body.get("when")))
    if declared.starter:
        return _of_starter(catalogue()[declared.starter], when, choices)
    sentence: list[Part] = [Kinds(choices.inventory)]
    if not any(_showable(sentence, body)):
        sentence = [Claim(parts.formula(body.get("never", body.get("always")))), when]
    named = "Its entities and your automations go by it. If empty, it follows the name."
    return {
        "Rule": [Key("name", "Name", parts.TEXT), *sentence, _delay({})],
        "Who is told": _telling({}, choices),
        "More": [Key("id", "Id", parts.TEXT, named), *_MORE],
    }


def _of_starter(starter: Starter, when: Key, choices: Choices) -> _Sections:
    limits = [
        Key(name, _label(name), control, default=default)
        for name, (default, unit) in starter.limits(choices.degrees).items()
        for control in [
            parts.BOOLEAN if isinstance(default, bool) else parts.number(unit)
        ]
    ]
    found = "Leave this empty to have them found for you."
    return {
        "Rule": [
            Key("name", "Name", parts.TEXT, starter.description, starter.name),
            *limits,
            _delay(starter.policy),
            when,
        ],
        "Entities": [
            *(Key(name, _label(name), parts.ENTITIES, found) for name in starter.sets),
            Key("exclude", "Leave out", parts.ENTITIES),
        ],
        "Who is told": _telling(starter.policy, choices),
        "More": [*_MORE],
    }


def _delay(defaults: Mapping[str, Any]) -> Key:
    return Key("for", "For longer than", parts.DURATION, default=defaults.get("for", 0))


def _telling(defaults: Mapping[str, Any], choices: Choices) -> list[Part]:
    def severity(raw: Any) -> str:
        parts.require(str(raw) in _SEVERITIES)
        return str(raw)

    def recipients(raw: Any) -> list[str]:
        parts.require(raw)  # `[]` tells nobody, which an empty field does not mean.
        return parts.words(raw)

    targets = parts.select(choices.recipients, multiple=True, custom_value=True)
    severities = Control(parts.select(_SEVERITIES), severity)
    usual = defaults.get("severity", "warning")
    return [
        Key("notify", "Recipients", Control(targets, recipients), _USUAL_RECIPIENTS),
        Key("severity", "Severity", severities, default=usual),
    ]


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize()


_MORE = (
    Key(
        "message", "Message", parts.LONG_TEXT, "A template, in place of the usual one."
    ),
    Key("description", "Note", parts.LONG_TEXT),
    Key("on_violation", "When it is broken, do", parts.ACTIONS),
    Key("on_restore", "When it holds again, do", parts.ACTIONS),
)
