"""The triggers that fire on an event or message, and may test what came with it."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from ...analysis.rules import FIRED, START, StateChange, payload, pin, reading
from ...logic import build
from ...logic.formula import UNKNOWN, Clock, Const, Field, Formula, Opaque, walk
from ...logic.functions import parsed
from ...model.configuration import Yaml
from ...model.yaml_values import as_list, split_ids
from ..conditions.purposes import Purpose, PurposeSubject, targets
from ..jinja import symbols
from ..jinja.comparisons import compare
from ..jinja.scope import Scope
from ..jinja.symbols import (
    NONE,
    Fields,
    PartialObject,
    StateOf,
    Symbol,
    Untranslatable,
    constant,
    is_constant,
    lift,
    lower,
    passes,
    scalar,
)
from ..jinja.templates import translate_data
from . import mqtt_topics
from .entity_triggers import changes_of, is_revised
from .firing import Firing, either, signed_offset

#: The keys of a device trigger that do not say which kind of event it waits for.
_DEVICE_KEYS = {"device_id", "discovery_id", "unique_id", "metadata"}
_CALENDARS = Purpose((PurposeSubject("calendar"),))


def event_data(source: str, path: str = "", moment: str | None = FIRED) -> Fields:
    """Return the mapping that came with an event, or one inside it."""
    return Fields(StateOf(Const(source), moment), payload(source, path).name)


def is_one_of(source: str, key: str, options: list[Any]) -> Formula:
    """Return the test that a key of an event's data has one of some values."""
    field = payload(source, key)
    equal = (build.compare("==", field, lower(lift(option))) for option in options)
    return build.all_of([build.known(field), build.any_of(equal)])


def _holds(source: str, wanted: Yaml, path: str = "") -> Iterator[Formula]:
    """Yield the tests that an event's data has everything in a mapping."""
    for key, value in wanted.items():
        field = payload(source, f"{path}{key}")
        if isinstance(value, Mapping):
            yield build.known(field)
            yield from _holds(source, value, f"{path}{key}.")
        elif value is NONE:
            yield build.negate(build.known(field))
        elif is_constant(value):
            yield is_one_of(source, f"{path}{key}", [constant(value)])
        else:
            yield build.definitely(build.compare("==", field, _settled(value)))


def _settled(value: Symbol) -> Formula:
    """Return a value that was worked out earlier in the run, and is not nothing."""
    formula = scalar(value)
    if any(
        isinstance(n, Field | Clock | Opaque) or n is UNKNOWN for n in walk(formula)
    ):
        raise Untranslatable
    return formula


def _rendered(raw: Yaml, key: str, scope: Scope) -> Any:
    """Return an option whose templates are rendered once, when it is set up."""
    return constant(translate_data(raw.get(key), scope))


def _unknown_event(name: str) -> Formula:
    return pin(FIRED, Opaque("value", f"{{# event {name} #}}", (), ()))


def _event_object(event_type: str, data: Symbol) -> PartialObject:
    known = {"event_type": Const(event_type), "data": data}
    if isinstance(data, Fields):
        context = {
            key: symbols.optional(data.owner.read(payload("", f"@{key}").name))
            for key in ("id", "parent_id", "user_id")
        }
        known["context"] = PartialObject(context, _unknown_event(event_type))
    return PartialObject(known, _unknown_event(event_type))


def event(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: event`."""
    data = translate_data(raw.get("event_data") or {}, scope)
    if not isinstance(data, Mapping):
        raise Untranslatable
    context = _rendered(raw, "context", scope) or {}
    for event_type in map(str, as_list(_rendered(raw, "event_type", scope))):
        if event_type == "state_changed" and [*data] == ["entity_id"] and not context:
            yield _state_changed(str(constant(data["entity_id"])), scope)
            continue
        source = f"event:{event_type}"
        tests = [
            *_holds(source, data),
            *(is_one_of(source, f"@{k}", as_list(v)) for k, v in context.items()),
        ]
        variables = {"event": _event_object(event_type, event_data(source))}
        description = f"the event {event_type} is fired"
        yield Firing(description, (source,), build.all_of(tests), variables)


def _state_changed(entity_id: str, scope: Scope) -> Firing:
    names = ("entity_id", "old_state", "new_state")
    data = dict(zip(names, changes_of(entity_id).values(), strict=True))
    return Firing(
        f"{scope.inventory.name(entity_id)} changes",
        (entity_id,),
        is_revised(entity_id),
        {"event": _event_object("state_changed", data)},
        change=StateChange(reading(entity_id)),
    )


def mqtt(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: mqtt`."""
    topic = str(_rendered(raw, "topic", scope))
    source = mqtt_topics.source_of(topic)
    text = payload(source, "text")
    tests = [*mqtt_topics.tests(topic), build.known(text)]
    if "payload" in raw:
        wanted = Const(str(_rendered(raw, "payload", scope)))
        received: Symbol = text
        if "value_template" in raw:
            message = {"value": text, "value_json": event_data(source, "json.", None)}
            inner = scope.with_variables(message)
            received = translate_data(raw["value_template"], inner)
            wanted = Const(parsed(str(wanted.value)))
        tests.append(passes(compare(scope, "==", received, wanted)))
    exact = mqtt_topics.is_exact(topic)
    variables: dict[str, Symbol] = {
        "topic": Const(topic) if exact else pin(FIRED, payload(source, "topic")),
        "payload": pin(FIRED, text),
        "payload_json": event_data(source, "json."),
    }
    sources = tuple(dict.fromkeys((f"mqtt:{topic}", source)))
    yield Firing(f"a message comes on {topic}", sources, build.all_of(tests), variables)


def homeassistant(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: homeassistant`."""
    name = str(raw.get("event"))
    source = START if name == "start" else f"homeassistant:{name}"
    description = f"Home Assistant {'starts' if name == 'start' else 'stops'}"
    yield Firing(description, (source,), variables={"event": Const(name)})


def webhook(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: webhook`. Its id is a secret, so it is never shown."""
    digest = sha256(str(raw.get("webhook_id")).encode()).hexdigest()
    source = f"webhook:{digest[:8]}"
    variables = {
        key: event_data(source, f"{key}.") for key in ("json", "data", "query")
    }
    yield Firing("its webhook is called", (source,), variables=variables)


def tag(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: tag`."""
    source = "event:tag_scanned"
    tests = [
        is_one_of(source, key, [*map(str, as_list(raw[key]))])
        for key in ("tag_id", "device_id")
        if key in raw
    ]
    variables = {"event": _event_object("tag_scanned", event_data(source))}
    yield Firing("a tag is scanned", (source,), build.all_of(tests), variables)


def conversation(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: conversation`."""
    sources = tuple(f"sentence:{text}" for text in as_list(raw.get("command")))
    variables: dict[str, Symbol] = {}
    for source in sources[:1]:
        for key in ("slots", "details", "user_input"):
            variables[key] = event_data(source, f"{key}.")
        for key in ("sentence", "device_id", "satellite_id"):
            variables[key] = symbols.optional(pin(FIRED, payload(source, key)))
    yield Firing(
        f'someone says "{either(raw.get("command"))}"', sources, variables=variables
    )


def calendar(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: calendar`."""
    edge = str(raw.get("event", "start"))
    offset = signed_offset(raw)
    written = raw.get("target") or {"entity_id": raw["entity_id"]}
    (target,) = targets(_CALENDARS, {"target": written}, scope.inventory)
    for entity_id in target.members(scope.inventory):
        source = f"calendar:{entity_id}:{edge}{offset:+g}"
        yield Firing(
            f"an event in {scope.inventory.name(entity_id)} {edge}s",
            (source,),
            variables={"event": Const(edge), "calendar_event": event_data(source)},
        )


def device(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate a device trigger that is an integration's own, such as a button."""
    device_id = str(raw.get("device_id"))
    source = f"device:{device_id}"
    what = {k: v for k, v in raw.items() if k not in _DEVICE_KEYS}
    name = scope.inventory.devices.get(device_id, "a device")
    press = " ".join(str(raw[key]) for key in ("type", "subtype") if key in raw)
    fires = is_one_of(source, "kind", [json.dumps(what, sort_keys=True, default=str)])
    variables: dict[str, Symbol]
    if raw.get("domain") == "mqtt":
        text = lift(pin(FIRED, payload(source, "text")))
        variables = {"payload": text, "payload_json": event_data(source, "json.")}
    else:
        data = {"data": event_data(source, "data.")}
        variables = {"event": PartialObject(data, _unknown_event(source))}
    yield Firing(f"{name} reports {press}", (source,), fires, variables)


def turn_on_request(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate the trigger by which a television asks to be turned on."""
    for entity_id in split_ids(raw["entity_id"]):
        description = f"{scope.inventory.name(entity_id)} is asked to turn on"
        variables = {"entity_id": Const(entity_id)}
        yield Firing(description, (f"turn_on:{entity_id}",), variables=variables)
