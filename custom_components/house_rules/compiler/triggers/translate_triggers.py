"""Translates a trigger of any kind. To add a kind, add a row to `_KINDS`."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from hashlib import sha256

from ...analysis.report import wording
from ...analysis.rules import FIRED, Trigger, pin
from ...logic.formula import Const, Opaque
from ...logic.functions import number
from ...model.configuration import Yaml
from ...model.errors import ConfigError, locate
from ...model.yaml_values import RELEASE, lift_options
from ..automation_syntax import trigger_kind
from ..conditions.entity_tests import duration
from ..conditions.purposes_table import TRIGGERS
from ..jinja import symbols
from ..jinja.scope import Scope
from ..jinja.symbols import PartialObject, Symbol, Untranslatable, constant, lift
from . import clock_triggers as clock
from . import entity_triggers as entities
from . import event_triggers as events
from . import integration_triggers as integrations
from .device_triggers import ENTITY_DOMAINS, plain_trigger
from .firing import Firing
from .purpose_triggers import purpose_trigger

type Translation = Callable[[Yaml, Scope], Iterable[Firing]]

#: The keys that every trigger may have, and that do not say when it fires.
_COMMON_KEYS = {"trigger", "platform", "id", "alias", "note", "enabled", "variables"}
#: The variables that templates look for to tell one kind of trigger from another.
_DISTINGUISHING = (
    "entity_id",
    "from_state",
    "to_state",
    "event",
    "payload",
    "payload_json",
)
#: Which way a positive offset goes, unless the trigger says.
_OFFSET_TYPE = "after" if RELEASE >= (2026, 11) else "before"


def _device(raw: Yaml, scope: Scope) -> Iterable[Firing]:
    if raw.get("domain") not in ENTITY_DOMAINS:
        return events.device(raw, scope)
    kind, options = plain_trigger(raw)
    return _KINDS[kind](options, scope)


def _with(translation: Translation, **defaults: str) -> Translation:
    return lambda raw, scope: translation({**defaults, **raw}, scope)


_KINDS: dict[str, Translation] = {
    "state": entities.state,
    "numeric_state": entities.numeric_state,
    "zone": entities.zone,
    "template": entities.template,
    "time": clock.time,
    "time_pattern": clock.time_pattern,
    "sun": clock.sun,
    "sun.sunrise": _with(clock.sun, event="sunrise", offset_type=_OFFSET_TYPE),
    "sun.sunset": _with(clock.sun, event="sunset", offset_type=_OFFSET_TYPE),
    "event": events.event,
    "mqtt": events.mqtt,
    "homeassistant": events.homeassistant,
    "webhook": events.webhook,
    "tag": events.tag,
    "conversation": events.conversation,
    "calendar": events.calendar,
    "calendar.event_started": _with(
        events.calendar, event="start", offset_type=_OFFSET_TYPE
    ),
    "calendar.event_ended": _with(
        events.calendar, event="end", offset_type=_OFFSET_TYPE
    ),
    **{
        f"sun.{name}": _with(
            partial(clock.sun_position, name), offset_type=_OFFSET_TYPE
        )
        for name in clock.SUN_POSITIONS
    },
    "device": _device,
    "persistent_notification": integrations.persistent_notification,
    "knx.telegram": integrations.knx_telegram,
    "timer.remaining_time_reached": integrations.timer_remaining,
    **{
        f"counter.{name}": partial(integrations.counter, name)
        for name in (*integrations.COUNTER_STEPS, *integrations.COUNTER_MARKS)
    },
    **{
        f"todo.item_{change}": partial(integrations.todo, change)
        for change in ("added", "completed", "removed")
    },
    **{
        f"{tv}.turn_on": events.turn_on_request
        for tv in ("lg_netcast", "samsungtv", "webostv")
    },
    **{name: partial(purpose_trigger, name) for name in TRIGGERS},
}


def translate_trigger(
    config: Yaml, index: int, scope: Scope
) -> list[tuple[Trigger, Symbol]]:
    """Return each way in which a trigger fires, with its `trigger` variable."""
    kind = trigger_kind(config)
    options = lift_options({k: v for k, v in config.items() if k not in _COMMON_KEYS})
    # Only equal triggers share this. It is a hash, as the options may hold secrets.
    digest = sha256(json.dumps([kind, sorted(map(repr, options.items()))]).encode())
    identity = f"{kind}:{digest.hexdigest()[:8]}"
    try:
        firings = [*(scope.triggers.get(kind) or _KINDS[kind])(options, scope)]
    except KeyError, ConfigError, Untranslatable, TypeError, AttributeError:
        firings = []  # The last two are options of a shape that Home Assistant refuses.
    unknown = Firing(f"its {kind} trigger fires", (identity,), modelled=False)

    trigger_id = str(config.get("id", index))
    common = {
        "id": Const(trigger_id),
        "idx": Const(str(index)),
        "platform": Const(kind),
        "alias": lift(config.get("alias")),
    }
    results: list[tuple[Trigger, Symbol]] = []
    for firing in firings or [unknown]:
        closed = firing.modelled and kind not in ("template", "device")
        absent = dict.fromkeys(_DISTINGUISHING if closed else (), symbols.UNDEFINED)
        known = {**absent, **common, **firing.variables}
        rest = pin(
            FIRED, Opaque("value", f"{{# {identity} {firing.sources} #}}", (), ())
        )
        hold = firing.hold or _hold(options, scope, PartialObject(known, rest))
        if hold is not None and "to_state" in firing.variables:
            span = symbols.Span(Const(hold)) if hold else symbols.NONE
            known = {**known, "for": span}
        trigger = Trigger(
            id=trigger_id,
            sources=firing.sources,
            fires=firing.fires,
            hold=hold,
            description=firing.description
            + (f" for {wording.duration(hold)}" if hold else ""),
            change=firing.change,
            modelled=firing.modelled,
            breach_of=firing.breach_of,
            location=locate(config),
        )
        results.append((trigger, PartialObject(known, rest)))
    return results


def _hold(options: Yaml, scope: Scope, trigger: Symbol) -> float | None:
    if not (written := options.get("for")):
        return 0.0
    try:
        inner = scope.with_variables({"trigger": trigger})
        return number(constant(duration(written, inner)))
    except ConfigError, Untranslatable:
        return None
