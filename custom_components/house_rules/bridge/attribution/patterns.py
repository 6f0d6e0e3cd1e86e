"""The live kinds of conflict, each as a policy over recent commands or runs."""

from collections.abc import Mapping
from dataclasses import dataclass

from homeassistant.const import ATTR_ASSUMED_STATE, ATTR_DEVICE_CLASS, ATTR_ENTITY_ID
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er

from ...compiler.policies.live_thresholds import Threshold, Thresholds
from ...logic import fields
from ...logic.build import all_of, any_of, at_least, compare, negate
from ...logic.formula import Const, Field, Formula, Value, Var
from ...logic.policy import Policy
from ...monitor.codegen import compiled
from ...monitor.store import Store
from ...monitor.views import PastView
from .actors import PROMPT, Actor
from .commands import EntityCommand

#: The runs in a row that make a cycle. A controller settles after fewer.
SHORTEST_CYCLE = 4
#: How many times longer a cycle is given than a burst, since devices slow it down.
CYCLE_PERIODS = 60
#: The set of what activities are counted for: entities' fields, and automations.
SUBJECTS = "subjects"
ACTIVITY = Var("activity")

_SENSES_PEOPLE = ("door", "motion", "occupancy", "opening", "presence")
#: These triggers give no context, yet each run answers a message of its own.
_MESSAGES = ("mqtt topic ", "webhook")
#: An automation with one of these triggers is meant to run for every event.
_EVERYTHING = ("event 'state_changed'", "event 'call_service'")
_OBEDIENT = (
    *("climate", "cover", "fan", "humidifier", "light", "lock", "switch", "valve"),
    "water_heater",
)

type Fields = Mapping[str, Value]


@dataclass(frozen=True, slots=True)
class Pattern:
    """A kind of live conflict: a test on commands or runs, and how many must pass."""

    #: Also the name of the set that holds its activities.
    name: str
    test: Formula
    threshold: Threshold

    def admits(self, activity: Fields) -> bool:
        """Return whether an activity passes the test. The others need not be kept."""
        (store := Store()).put(ACTIVITY.name, activity)
        view = PastView(store, {}, store.version, 0)
        return bool(compiled(self.test)(view, {ACTIVITY.name: ACTIVITY.name}))

    @property
    def policy(self) -> Policy:
        """The policy that is broken when the pattern is seen."""
        if not self.threshold.times:
            variables = ((ACTIVITY.name, self.name),)
            holds, delay = negate(self.test), self.threshold.within
            return Policy(id=self.name, variables=variables, holds=holds, delay=delay)
        same = compare("==", _field("subject"), Field(Var("subject"), "subject"))
        counted = all_of([same, self.test])
        enough = at_least(self.threshold.times, ACTIVITY.name, self.name, counted)
        return Policy(
            id=self.name, variables=(("subject", SUBJECTS),), holds=negate(enough)
        )


def _field(name: str) -> Formula:
    return Field(ACTIVITY, name)


def _is(name: str, *values: Value) -> Formula:
    return any_of(compare("==", _field(name), Const(v)) for v in values or (True,))


def _as_before(name: str) -> Formula:
    return compare("==", _field(name), _field(f"undone.{name}"))


def _reversal(within: float) -> Formula:
    """Return the test that a command soon undoes another, with no ordinary reason."""
    time_out = all_of(
        [
            _is("answers_source"),
            _is("value", "off", "closed", "locked"),
            compare(">=", _field("stood"), Const(PROMPT)),
        ]
    )
    button = all_of([_is("domain", "input_boolean"), _is("value", "off")])
    menu = _is("domain", "input_select")
    springs_back = all_of([_is("about_itself"), any_of([button, menu])])
    requested = negate(any_of([_is("request", ""), _as_before("request")]))
    auto_lock = all_of([_is("senses_people"), _is("value", "locked")])
    has_new_reason = all_of(
        [_FRESH, any_of([requested, auto_lock, _as_before("source")])]
    )
    ordinary = any_of([time_out, springs_back, _is("timed"), has_new_reason])
    return all_of([compare("<=", _field("gap"), Const(within)), negate(ordinary)])


_PROVOKED = compare("==", _field("cause"), _field("undone.context"))
#: Something has happened since the undone command, and not because of it.
_FRESH = all_of([_is("new_event"), negate(any_of([_PROVOKED, _is("about_itself")]))])
_OTHER_ACTOR = negate(_as_before("actor"))
_UNDOES_A_RULE = _is("undone.kind", "automation", "policy")
_RIVAL_AUTOMATION = all_of([_is("kind", "automation"), _UNDOES_A_RULE, _OTHER_ACTOR])
_BOTH_POLICIES = [_is("kind", "policy"), _is("undone.kind", "policy")]
#: A policy's response is meant to undo an automation, so only a policy is its rival.
_RIVAL_POLICY = all_of([*_BOTH_POLICIES, any_of([_PROVOKED, _OTHER_ACTOR])])
_RIVALS = any_of([_RIVAL_AUTOMATION, _RIVAL_POLICY])


def patterns(limits: Thresholds) -> list[Pattern]:
    """Return the patterns. A lone `reversal` is no conflict, but can confirm one."""
    someone_came = all_of([_FRESH, _is("senses_people")])
    fight = all_of([_RIVALS, _reversal(limits.fight.within), negate(someone_came)])
    override = all_of(
        [
            _is("kind", "automation"),
            _is("undone.by_person"),
            negate(_is("undone.needless")),
            _reversal(limits.manual_override.within),
        ]
    )
    no_effect = all_of(
        [
            _is("domain", *_OBEDIENT),
            _is("field", fields.RAW_STATE),
            negate(_is("replaced", *fields.NO_VALUE)),
            negate(_is("vague")),
            _is("reports"),
            negate(_is("action", "lock.open")),  # Many never say that they have.
        ]
    )
    burst, cycle = negate(_is("asked_for")), _is("cyclic")
    times, period = limits.runaway.times, limits.runaway.period
    return [
        Pattern("reversal", fight, Threshold(times=1, period=limits.fight.within)),
        Pattern("fight", fight, limits.fight),
        Pattern("manual_override", override, limits.manual_override),
        Pattern("no_effect", no_effect, limits.no_effect),
        Pattern("runaway", burst, limits.runaway),
        Pattern("cycle", cycle, Threshold(times=times, period=period * CYCLE_PERIODS)),
    ]


def of_run(actor: Actor) -> Fields:
    """Return what the patterns can read of an automation's run."""
    return {
        # One run for each of 200 lights is no runaway.
        "subject": f"{actor.key} {actor.source}",
        "asked_for": _is_timed(actor) or actor.source in ("time pattern", *_EVERYTHING),
        "cyclic": actor.key in actor.chain and len(actor.chain) >= SHORTEST_CYCLE,
    }


def of_command(hass: HomeAssistant, command: EntityCommand) -> Fields:
    """Return what the patterns can read of a command."""
    entity_id, field, value, _ = command.setting
    has = command.before.attributes.get
    # A group, or a switch shown as a light, is checked by the entities behind it.
    entry = er.async_get(hass).async_get(entity_id)
    is_proxy = has(ATTR_ENTITY_ID) or (entry and entry.platform == "switch_as_x")
    found = {
        "subject": f"{entity_id} {field}",
        "domain": command.before.domain,
        "field": field,
        "value": value,
        "replaced": command.replaced,
        "action": command.action,
        "vague": command.is_vague,
        "reports": not (has(ATTR_ASSUMED_STATE) or is_proxy),
    }
    if not ((undone := command.undone) and (actor := command.actor) and undone.actor):
        return found
    source = hass.states.get(actor.source_entity)
    sensed = source.attributes.get(ATTR_DEVICE_CLASS) if source else None
    return found | {
        **_of_actor("", command.context, actor),
        **_of_actor("undone.", undone.context, undone.actor),
        "gap": command.time - undone.time,
        "stood": command.time - command.before.last_changed_timestamp,
        "about_itself": actor.source_entity == entity_id,
        "senses_people": sensed in _SENSES_PEOPLE,
        "timed": _is_timed(actor),
        "answers_source": command.answers_source,
        "new_event": _is_new_event(actor, undone.actor),
        "undone.needless": undone.setting.accepts(undone.replaced),
    }


def _of_actor(prefix: str, context: str, actor: Actor) -> Fields:
    return {
        f"{prefix}context": context,
        f"{prefix}actor": actor.id,
        f"{prefix}kind": actor.kind,
        f"{prefix}by_person": bool(actor.person),
        f"{prefix}cause": actor.cause,
        f"{prefix}request": actor.request,
        f"{prefix}source": actor.source_entity or actor.source,
    }


def _is_new_event(run: Actor, earlier: Actor) -> bool:
    if run.source.startswith(_MESSAGES):
        return run.started - earlier.started >= PROMPT
    return run.cause not in ("", earlier.cause)


def _is_timed(actor: Actor) -> bool:
    return actor.source_entity.startswith("timer.")
