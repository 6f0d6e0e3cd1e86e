"""Finds the variables, and keys of variables, that a template reads in vain."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

from homeassistant.const import EVENT_CALL_SERVICE
from homeassistant.core import Event, State
from homeassistant.helpers.template import TemplateState
from jinja2 import nodes

from ....analysis.report.wording import listed
from ....compiler.jinja.static_types import Type
from ....compiler.jinja.vocabulary import GLOBALS, STATE_WORDS
from ....model.domain_states import STATES
from ....model.yaml_nodes import descendants, mappings
from ....model.yaml_values import as_list, is_template
from ..home import Home
from ..outline import Outline
from .callers import senders
from .parsed import Path, Use, called, parsed, path_of
from .places import FiredTrigger, Mistake, Place, Role, Variable
from .rewriting import quoted, rewritten
from .run_types import RunTypes
from .triggers import KEYS, holds, lacks

#: Why a variable that Home Assistant sometimes gives is not there.
_NOT_HERE = {
    "repeat": "which exists only inside a `repeat`",
    "wait": "which exists only after a wait",
    "trigger": "which is not set there",
}
#: The names that are written with a dot in place of their first underscore.
_DOTTED = (
    "context_id",
    "repeat_index",
    "repeat_item",
    "trigger_entity_id",
    "trigger_id",
)
_WITH_DEFAULTS = ("as_timestamp", "float", "int", "round", "timestamp_custom")
_AS_ENTITY = re.compile(
    r"\b(?:states|is_state|state_attr|is_state_attr)\(\s*(\w+)\s*[,)]"
)
_ASSIGNED = re.compile(r"\b(?:set|for)\s+(\w+)")
_OF_A_STATE = frozenset({*dir(State), *dir(TemplateState)})
_OF_AN_EVENT = frozenset(dir(Event))
_OF_A_CALL = ("domain", "service", "service_data")
_DOMAINS = {*STATES, "sensor", "person", "device_tracker", "group", "counter", "number"}
_DOMAINS |= {"input_number", "input_select", "input_text", "input_datetime", "select"}


def may_read_no_entity(outline: Outline) -> bool:
    """Return whether an undefined name may stand for an entity, without parsing."""
    texts = [use.text for use in outline.templates]
    names = {name for text in texts for name in _AS_ENTITY.findall(text)}
    keys = {str(key) for node in mappings(outline.config) if names for key in node}
    own = {name for text in texts if names for name in _ASSIGNED.findall(text)}
    return bool(names - keys - own)


def undefined_names(place: Place, unread: Collection[str]) -> Iterator[Mistake]:
    """Yield the names that nothing defines. `unread` are a script's idle fields."""
    template, context = place.template, place.context
    for use in template.having(nodes.Name) if not context.is_open else ():
        node, (name,) = use.node, path_of(use.node)
        if name in context.variables or name in template.own or name in GLOBALS:
            continue
        is_called = isinstance(use.parent, nodes.Call) and use.parent.node is node
        if (
            not is_called
            and not _is_expected(place, (name,))
            and _triggers(place, use) != ()
        ):
            yield _undefined(place, use, name, unread)


def _undefined(place: Place, use: Use, name: str, unread: Collection[str]) -> Mistake:
    source, signature = place.template.source, f"undefined {name}"
    whole, path = use.node, path_of(use.parent)
    if name in _DOMAINS and use.outer and path:
        whole, entity = use.outer.node, ".".join(path)
        is_argument = whole in called(use.outer.parent)[1][:1] and isinstance(
            use.outer.parent, nodes.Call
        )
        goes_on = bool(path_of(use.outer.parent))
        new = f"states.{entity}" if goes_on else f"states('{entity}')"
        new = f"'{entity}'" if is_argument else new
        problem = f"a template reads `{entity}` as a variable, and there is none"
        return Mistake(
            signature, problem, f"Write `{new}`", rewritten(source, whole, (whole, new))
        )
    if name in STATE_WORDS or any(name == t.id for t in place.context.triggers or ()):
        problem = f"a template reads `{name}` as a variable, since it has no quotes"
        corrected = rewritten(source, whole, (whole, f"'{name}'"))
        return Mistake(signature, problem, f"Write '{name}' in quotes", corrected)
    meant = _closest(name, [*place.context.variables, *place.template.own])
    context = place.context
    is_misspelt = bool(meant) and (
        meant in context.variables or context.has_known_inputs
    )
    is_sure = not context.has_other_callers or is_misspelt
    # A script may take an optional value that only a dashboard gives.
    is_plain = not (use.guards or use.is_test or isinstance(use.parent, nodes.Or))
    is_sure |= is_plain and context.is_sure and context.has_known_inputs
    if not meant and len(unread) == 1 and name not in _NOT_HERE:
        (meant,) = unread
    if name in _DOTTED and name.partition("_")[0] in context.variables:
        meant = name.replace("_", ".", 1)
    why = _NOT_HERE.get(name, "which nothing has defined at that point")
    return Mistake(
        signature,
        f"a template reads `{name}`, {why}",
        f"Define `{name}` before it is read, or give it a value with `| default()`",
        meant and rewritten(source, whole, (whole, meant)),
        is_risk=not is_sure or _stands_for_nothing(use, name),
        undefined=name,
        # A blueprint's input is no variable until `variables` makes it one.
        is_unavoidable=is_plain and name in _AS_ENTITY.findall(source),
    )


def _stands_for_nothing(use: Use, name: str) -> bool:
    """Return whether an undefined name serves as no value, as in `float(default)`."""
    holder = use.outer if isinstance(use.parent, nodes.Keyword) and use.outer else use
    function, arguments = called(holder.parent)
    is_option = function in _WITH_DEFAULTS and holder.node not in arguments[:1]
    return is_option or name.lower() in ("null", "nil", "undefined")


def omitted_fields(place: Place) -> Iterator[Mistake]:
    """Yield the fields whose `default` is relied on, though only the form uses it."""
    template = place.template
    for use in template.having(nodes.Name):
        (name,) = path_of(use.node)
        default = place.context.variables.get(name, Variable()).unapplied_default
        if default is None or name in template.own or _is_expected(place, (name,)):
            continue
        if (
            use.guards
            or isinstance(use.parent, nodes.Or | nodes.Compare)
            or use.is_test
        ):
            continue  # Being undefined may be as good as the default.
        yield Mistake(
            f"default of {name}",
            f"a template reads `{name}`, which a caller leaves out. "
            "The `default` of a field only fills in the form",
            "Pass it in every call, or give it a value with `| default()`",
            rewritten(
                template.source, use.node, (use.node, f"{{}} | default({default})")
            ),
            is_risk=not place.context.is_sure or default == '""',
        )


def missing_keys(place: Place, types: RunTypes) -> Iterator[Mistake]:
    """Yield the keys that `trigger`, `wait`, `repeat`, a state or an event lacks."""
    template = place.template
    for use in template.having(nodes.Getattr, nodes.Getitem):
        path = path_of(use.node)
        if not path or path[0] in template.own:
            continue
        if len(path) == 2 and path[0] == "trigger":
            mistake = _of_trigger(place, use, path[1])
        else:
            mistake = _of_object(place, use, path, types)
        if mistake and not _is_expected(place, path):
            yield mistake


def _of_trigger(place: Place, use: Use, key: str) -> Mistake | None:
    if not any(lacks(trigger, key) for trigger in place.context.triggers or ()):
        return None
    triggers = _triggers(place, use) or ()
    if not (without := [trigger for trigger in triggers if lacks(trigger, key)]):
        return None
    kinds = listed((f"`{trigger.kind}`" for trigger in without), "or")
    problem = (
        f"a template reads `trigger.{key}`, which its {kinds} trigger does not give"
    )
    is_sure = all(holds(test, t) is not None for test, _ in use.guards for t in without)
    if not is_sure and re.search(r"trigger\.(id|platform)", place.template.source):
        return None  # It may tell the triggers apart in a way that is not followed.
    if len(without) == len(triggers):
        keys = KEYS[without[0].kind]
        meant = _closest(key, keys)
        own = sorted(keys - KEYS["time_pattern"] - {"for"}) or ["now"]
        given = listed((f"`trigger.{name}`" for name in own), "or")
        return Mistake(
            f"trigger.{key}" if meant else "keys of trigger",
            problem,
            f"Read the entity with `states()`, or use {given}",
            meant
            and rewritten(
                place.template.source, use.node, (use.node, f"trigger.{meant}")
            ),
        )
    raises = bool(path_of(use.parent)) and not _is_expected(place, ("trigger",))
    if not (raises and is_sure and place.context.is_sure):
        return None
    result = "is stopped" if place.role is Role.CONDITION else "has an error"
    return Mistake(
        "keys of some triggers",
        f"{problem}, so a run that this trigger starts {result} there",
        f"Read the entity with `states()`, or first test `trigger.{key} is defined`",
    )


def _of_object(place: Place, use: Use, path: Path, types: RunTypes) -> Mistake | None:
    assert isinstance(use.node, nodes.Getattr | nodes.Getitem)
    owner, key, context = use.node.node, path[-1], place.context
    keys: Collection[str] | None = None
    if len(path) == 2 and path[0] in context.variables:
        given = context.variables[path[0]].keys
        keys = given and {*given, *dir({})}
    elif path[:-1] == ("trigger", "event") and key not in _OF_AN_EVENT:
        kinds = {trigger.kind for trigger in _triggers(place, use) or ()}
        keys = _OF_AN_EVENT if kinds == {"event"} else None
    elif types.of(owner) is Type.ENTITY:
        keys = _OF_A_STATE
    if not keys or key in keys:
        return None
    inner = {_OF_A_STATE: "attributes", _OF_AN_EVENT: "data"}.get(frozenset(keys))
    if inner == "data" and key not in _OF_A_CALL and _is_on_calls(place, use):
        inner = "data.service_data"
    meant = _closest(key, keys) or (inner and f"{inner}.{key}")
    new, source = ".".join((*path[:-1], meant or "")), place.template.source
    return Mistake(
        ".".join(path),
        f"a template reads `{key}` from {quoted(owner, source)}, which has no such key",
        f"Write `{new}`"
        if meant
        else f"Use one of its keys there, or take `{key}` out",
        meant and rewritten(source, use.node, (use.node, new)),
    )


def _is_on_calls(place: Place, use: Use) -> bool:
    """Return whether an expression is evaluated only for the event of an action."""
    triggers = _triggers(place, use) or ()
    types = (as_list(trigger.written.get("event_type")) for trigger in triggers)
    return all(each == [EVENT_CALL_SERVICE] for each in types)


def omitted_event_data(place: Place, home: Home) -> Iterator[Mistake]:
    """Yield the keys of an event's data that a step which fires it leaves out."""
    template = place.template
    for use in template.having(nodes.Getattr, nodes.Getitem):
        path = path_of(use.node)
        if path[:-1] != ("trigger", "event", "data") or path[-1] in dir({}):
            continue
        is_plain = isinstance(use.parent, nodes.Output) and not use.guards
        if not (is_plain and place.context.is_sure) or _is_expected(place, path):
            continue
        key, triggers = path[-1], _triggers(place, use) or ()
        for event, sender, keys in senders((t.written for t in triggers), home):
            if key not in keys:
                meant = _closest(key, keys)
                new = f"trigger.event.data.{meant}" if meant else "{} | default('')"
                yield Mistake(
                    f"event data {key}",
                    f"a template reads `{key}` from the event {event}, which "
                    f"{sender} fires without it",
                    "Send it with every such event, or give it a `| default()`",
                    rewritten(template.source, use.node, (use.node, new)),
                    cause=(event, key),
                )
                break


def lost_assignments(place: Place) -> Iterator[Mistake]:
    """Yield the variables that a loop sets for what follows, which Jinja forgets."""
    names = [use.node for use in place.template.having(nodes.Name)]
    for loop in (use.node for use in place.template.having(nodes.For)):
        inside = [*loop.find_all(nodes.Name)]
        last = max(n for n, node in enumerate(names) if any(node is x for x in inside))
        for step in loop.find_all(nodes.Assign):
            if not isinstance(step.target, nodes.Name):
                continue
            name = step.target.name
            read = nodes.Name(name, "load")
            after = next((n for n in names[last + 1 :] if path_of(n) == (name,)), None)
            is_for_later = inside.count(read) == [*step.find_all(nodes.Name)].count(
                read
            )
            if after == read and is_for_later:
                yield Mistake(
                    f"lost {name}",
                    f"a template sets `{name}` inside a `for` and reads it afterwards, "
                    "when Jinja has forgotten that value",
                    "Keep the value in a `namespace()`",
                )


def _triggers(place: Place, use: Use) -> tuple[FiredTrigger, ...] | None:
    """Return the triggers after which an expression can be evaluated, if known."""
    return place.context.triggers and tuple(
        trigger
        for trigger in place.context.triggers
        if all(holds(test, trigger) in (None, wanted) for test, wanted in use.guards)
    )


def _is_expected(place: Place, path: Path) -> bool:
    """Return whether a template, or a test before it, allows for a missing key."""
    texts = filter(is_template, descendants(place.context.tests))
    earlier = (parsed(text) for text in texts if path[-1] in text)
    return any(
        tested == path
        or (tested[: len(path)] == path and template is not place.template)
        for template in (place.template, *filter(None, earlier))
        for tested in template.tested
    )


def _closest(word: str, choices: Iterable[str]) -> str | None:
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    words = sorted(word.lower().split("_"))
    matches = [each for each in by_lower if sorted(each.split("_")) == words]
    matches += get_close_matches(word.lower(), by_lower, 1, 0.8)
    # `lamp_2` is not a misspelling of `lamp_1`.
    is_numbered = (
        matches and re.sub(r"\d", "", matches[0]) == re.sub(r"\d", "", word) != word
    )
    return by_lower[matches[0]] if matches and not is_numbered else None
