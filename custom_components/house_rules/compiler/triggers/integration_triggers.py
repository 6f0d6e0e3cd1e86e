"""The triggers of counters, timers, to-do lists, notifications and KNX."""

from collections.abc import Iterator

from ...analysis.report.wording import duration
from ...analysis.rules import BEFORE, FIRED, payload, pin, reading
from ...logic import build
from ...logic.formula import Const, Formula
from ...model.configuration import Yaml
from ...model.yaml_values import as_list, parse_duration
from ..conditions.purposes import Purpose, PurposeSubject, targets
from ..jinja.scope import Scope
from ..jinja.symbols import StateOf, Symbol, Untranslatable, lift
from .entity_triggers import changes_of
from .event_triggers import event_data, is_one_of
from .firing import Firing, either

#: For each trigger of a counter, how its new value compares with its old one.
COUNTER_STEPS = {"incremented": ">", "decremented": "<"}
#: For each of the others, the setting that its new value is, and that one's default.
COUNTER_MARKS = {
    "maximum_reached": ("maximum", None),
    "minimum_reached": ("minimum", None),
    "reset": ("initial", 0),
}


def _members(domain: str, raw: Yaml, scope: Scope) -> list[str]:
    (target,) = targets(Purpose((PurposeSubject(domain),)), raw, scope.inventory)
    return target.members(scope.inventory)


def counter(name: str, raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate one of `COUNTER_STEPS` or `COUNTER_MARKS`."""
    for entity_id in _members("counter", raw, scope):
        count = build.apply("number", reading(entity_id))
        fires: Formula
        if name in COUNTER_STEPS:
            fires = build.compare(COUNTER_STEPS[name], count, pin(BEFORE, count))
        else:
            entity = scope.inventory.entities.get(entity_id)
            if (
                not (entity and entity.integration)
                or raw.get("behavior", "each") != "each"
            ):
                raise Untranslatable
            mark = Const(entity.capabilities.get(*COUNTER_MARKS[name]))
            there = build.compare("==", count, mark)
            fires = build.all_of([there, build.negate(pin(BEFORE, there))])
        yield Firing(
            f'{scope.inventory.name(entity_id)} reports "{name.replace("_", " ")}"',
            (entity_id,),
            build.definitely(fires),
            changes_of(entity_id),
        )


def timer_remaining(raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate `trigger: timer.remaining_time_reached`."""
    seconds = parse_duration(raw["remaining"])
    for entity_id in _members("timer", raw, scope):
        yield Firing(
            f"{scope.inventory.name(entity_id)} has {duration(seconds)} left",
            (f"remaining:{entity_id} {seconds:g}",),
            build.compare("==", reading(entity_id), Const("active")),
            {
                "entity_id": Const(entity_id),
                "to_state": StateOf(Const(entity_id), FIRED),
            },
        )


def todo(change: str, raw: Yaml, scope: Scope) -> Iterator[Firing]:
    """Translate the trigger for an item that is added, completed or removed."""
    for entity_id in _members("todo", raw, scope):
        source = f"todo:{entity_id} {change}"
        items = lift(pin(FIRED, payload(source, "item_ids")))
        yield Firing(
            f"an item of {scope.inventory.name(entity_id)} is {change}",
            (source,),
            variables={"entity_id": Const(entity_id), "item_ids": items},
        )


def persistent_notification(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: persistent_notification`."""
    source = "persistent_notification:update"
    keys = {
        "update_type": "update_type",
        "notification_id": "notification.notification_id",
    }
    tests = (is_one_of(source, keys[k], as_list(raw[k])) for k in keys if k in raw)
    variables = {
        "update_type": lift(pin(FIRED, payload(source, "update_type"))),
        "notification": event_data(source, "notification."),
    }
    description = f"a notification is {either(raw.get('update_type') or 'updated')}"
    yield Firing(description, (source,), build.all_of(tests), variables)


def knx_telegram(raw: Yaml, _: Scope) -> Iterator[Firing]:
    """Translate `trigger: knx.telegram`."""
    source = "knx:telegram"
    kinds = {"write": "Write", "response": "Response", "read": "Read"}
    wanted = {
        "destination": [*map(str, as_list(raw.get("destination")))],
        "direction": [d.title() for d in ("incoming", "outgoing") if raw.get(d, True)],
        "telegramtype": [
            f"GroupValue{name}"
            for kind, name in kinds.items()
            if raw.get(f"group_value_{kind}", True)
        ],
    }
    if not wanted["destination"]:
        del wanted["destination"]
    tests = (is_one_of(source, key, options) for key, options in wanted.items())
    variables = _keys(source, *wanted, "source", "payload", "value")
    yield Firing("a KNX telegram comes", (source,), build.all_of(tests), variables)


def _keys(source: str, *names: str) -> dict[str, Symbol]:
    return {name: lift(pin(FIRED, payload(source, name))) for name in names}
