"""Automations as the analyser sees them: triggers, and a flat list of guarded steps.

Formulas here read entities as `reading(entity_id)` or `reading(entity_id, attribute)`.
The state is `fields.RAW_STATE`, a string, and an attribute may be unknown. A reading
is of the moment when its formula is evaluated, unless it is pinned to another one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from ..logic import fields
from ..logic.formula import TRUE, Clock, Const, Field, Formula, Held, Opaque, walk
from ..logic.policy import Location
from ..logic.rewrite import rebuild

#: The moment just before the event that fires a trigger.
BEFORE = "before"
#: The moment at which a trigger fires.
FIRED = "fired"
#: The moment at which a run tests its conditions.
STARTED = "started"

#: The source of every trigger that fires at fixed times of day.
CLOCK = "clock:"
#: The source of the trigger that fires when Home Assistant starts.
START = "homeassistant:start"

#: The actions in which a run yields to other runs, if only for an instant.
SCENES = ("scene.turn_on", "scene.apply")

#: A field that takes a new value whenever the state or any attribute does.
REVISION = "revision"
#: The fields for the user and the parent context of an entity's last change.
USER = "context.user_id"
PARENT = "context.parent_id"
#: The field of a timer that holds the seconds that it was last started for.
TIMER_LENGTH = "length"

#: The prefixes of the entities whose state is where someone is.
TRACKERS = ("person.", "device_tracker.")

#: The domains kept by Home Assistant itself, which always obey and stay available.
HELPERS = frozenset(
    {"counter", "input_boolean", "input_number", "input_select", "input_text", "timer"}
)


class Pinned(Formula):
    """A reading as it was at a named moment. Passes treat it as a leaf."""

    moment: str
    reading: Formula

    @property
    def children(self) -> tuple[Formula, ...]:
        """None, so that a rewrite of the present leaves the past alone."""
        return ()


class Age(Formula):
    """The seconds for which a test has had its present outcome. A leaf."""

    subject: Formula

    @property
    def children(self) -> tuple[Formula, ...]:
        """None, since an age cannot be computed from the present state."""
        return ()


@lru_cache(maxsize=1 << 16)
def reading(entity_id: str, name: str = fields.RAW_STATE) -> Field:
    """Return a field of an entity: by default, its state."""
    return Field(Const(entity_id), name)


def payload(source: str, key: str) -> Field:
    """Return a value that came with an event, such as a key of its data."""
    return Field(Const(source), f"payload.{key}")


def element_of(field: Field) -> str:
    """Return the entity, or other source, that a field belongs to."""
    return str(field.element.value) if isinstance(field.element, Const) else ""


def unpinned(formula: Formula) -> Formula:
    """Return the reading inside any pins."""
    return unpinned(formula.reading) if isinstance(formula, Pinned) else formula


def fields_read(*formulas: Formula) -> list[Field]:
    """Return the fields that some formulas read, at any moment."""
    return [node for node in map(unpinned, walk(*formulas)) if isinstance(node, Field)]


def is_helper(entity_id: str) -> bool:
    """Return whether an entity is one of the `HELPERS`."""
    return entity_id.partition(".")[0] in HELPERS


def is_entity(source: str) -> bool:
    """Return whether a trigger's source is an entity. All others have a colon."""
    return ":" not in source


@lru_cache(maxsize=1 << 14)
def pin(moment: str, formula: Formula) -> Formula:
    """Return a formula with the value that it had at a moment."""
    if isinstance(formula, (Field, Clock, Held, Opaque, Age)):
        return Pinned(moment, formula)
    return rebuild(formula, [pin(moment, child) for child in formula.children])


@dataclass(frozen=True, slots=True)
class StateChange:
    """The field that a state trigger watches, and its `from` and `to` if it has any."""

    field: Field
    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Trigger:
    """One of an automation's triggers: the events it listens to, and when it fires.

    Every event has one source, and fires each trigger that lists that source and
    whose `fires` is true. So two triggers fire together only if they share a source.

    | Source | The event | `fires`, for example |
    |---|---|---|
    | an entity id | its state or attributes change | `pin(BEFORE, s) != s and s == x` |
    | `CLOCK` | the clock reaches a second | `Clock("time") == 25200` |
    | `sun:sunset-600` | ten minutes to sunset | `Clock("time") == sunset - 600` |
    | `at:input_datetime.wake+0` | the time in an entity comes | `TRUE` |
    | `event:TYPE` | an event is fired | `payload(source, key) == value` |
    | `mqtt:TOPIC` and `mqtt:FIRST/#` | a message comes | the same, of its levels |
    | `START`, any other with a colon | what the name says | |

    A bare state trigger's `fires` is that `reading(entity_id, REVISION)` differs from
    what it was `BEFORE`. A template's is that it is true and was not. A time pattern
    tests `Clock("hour")`, `Clock("minute")` and `Clock("time") % 60`.
    """

    #: What `trigger.id` is: the id that the user gave, else the trigger's index.
    id: str
    sources: tuple[str, ...]
    fires: Formula = TRUE
    #: The seconds for which `fires` must stay true first; None if that is computed.
    hold: float | None = 0.0
    #: A clause to follow "when", such as "Pantry door changes to on".
    description: str = ""
    change: StateChange | None = None
    #: False if its sources are a guess, so that what it fires with is not known.
    modelled: bool = True
    #: The id of a policy, if it fires when one of that policy's episodes starts.
    breach_of: str | None = None
    location: Location | None = None

    @property
    def is_prompt(self) -> bool:
        """Whether it fires while Home Assistant is dispatching a state change."""
        return self.hold == 0 and all(map(is_entity, self.sources))


@dataclass(frozen=True, slots=True)
class Write:
    """An assignment of a value to an entity's state, or to one of its attributes.

    A state is a string. One that stands for a number may be written as that number.
    What is set to something unforeseeable is set to an `Opaque` value.
    """

    entity: str
    #: `fields.RAW_STATE`, or `fields.ATTRIBUTE` and a name.
    field: str
    value: Formula
    #: The write happens only if this is true: `turn_on` leaves a playing player be.
    when: Formula = TRUE
    #: Not asked for as such: `turn_off` also clears `brightness`, and a target of
    #: `all` also reaches the light that something else keeps on.
    incidental: bool = False

    @property
    def target(self) -> Field:
        """The reading that this changes."""
        return reading(self.entity, self.field)


@dataclass(frozen=True, kw_only=True, slots=True)
class Domain:
    """The values that a state can have, besides `fields.NO_VALUE`.

    The default is any text at all.
    """

    #: Every one of them, if they can be listed.
    states: tuple[str, ...] | None = None
    #: Whether they are all numbers.
    numeric: bool = False
    #: Whether they are all whole numbers, which are written without a point.
    whole: bool = False
    minimum: float | None = None
    maximum: float | None = None
    #: The range outside which a value makes a finding only `possible`.
    likely: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Step:
    """One step of a run, taken if `guard`, whose readings are all pinned, is true."""

    guard: Formula = TRUE
    location: Location | None = None
    #: How many sequences it is inside, its automation's own included.
    depth: int = 1


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Command(Step):
    """A step that calls an action. Its writes all read the state from before it."""

    action: str
    writes: tuple[Write, ...] = ()
    #: False if it may also set things that are not listed.
    modelled: bool = True
    #: The automation's own step that leads to it, for the `Editor` of fixes.
    origin: object = None
    #: The automations whose runs it ends, by entity id.
    halts: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Signal(Step):
    """A step that fires an event, with the values of the event's `payload`."""

    source: str
    data: Mapping[str, Formula] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Wait(Step):
    """A step that delays or waits. Afterwards, anything may have changed."""

    #: The longest that it takes; None if that is not known.
    seconds: float | None
    #: False if it waits for something to happen, and so may be over sooner.
    is_delay: bool = True
    #: What must be true to get past it. The guards of later steps include this.
    until: Formula = TRUE
    #: Of a `wait_template`, the template, which reads the present.
    test: Formula | None = None
    #: Its YAML, if the run ends when it times out.
    strict: object = None


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class ScriptCall:
    """A call of a script, with what decides whether another call gets through."""

    script: str
    mode: str
    guard: Formula
    #: The script's own steps, which are also among its caller's.
    steps: tuple[Step, ...]
    #: Equal for calls that give the script the same data.
    arguments: object
    #: The most seconds that the caller has waited by then.
    time: float
    #: Whether the caller waits for the script to end.
    is_blocking: bool
    #: Whether the script has `max_exceeded: silent`.
    drops_quietly: bool
    location: Location | None


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class TimeMark(Step):
    """A step that names the present moment, for later steps' `Pinned` readings."""

    name: str


@dataclass(frozen=True, slots=True, eq=False)
class Clause:
    """One written condition, of those that must all pass."""

    test: Formula
    #: What follows "the condition", such as "that Hall is on".
    description: str
    #: Its YAML.
    origin: object
    location: Location | None


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Branch(Step):
    """A step that marks the start of a branch, such as an option of a `choose`."""

    #: Distinguishes it from the rule's other branches, whichever the trigger.
    path: str
    #: What the user would call it, such as "option 2 of the choose".
    description: str
    #: What must be true to reach its own test.
    approach: Formula = TRUE
    #: Its own test, whatever the options before it say.
    test: Formula = TRUE
    #: The parts of `test`, as they were written.
    clauses: tuple[Clause, ...] = ()
    #: The option that is tested before it, if any.
    previous: Branch | None = None
    #: Its option or step, and the key that says which part of that it is.
    origin: object = None
    slot: Literal["choose", "default", "then", "else", ""] = ""
    #: The path of the branch that it is inside, if any.
    parent: str | None = None
    #: Whether a constant switches it off, or a blueprint has no use for it here.
    optional: bool = False
    #: The trigger ids that its test asks for.
    trigger_ids: tuple[str, ...] = ()
    #: Why it cannot run, if the reason is not a test.
    obstacle: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class TriggerPath:
    """A trigger, and what the automation does when that one fires."""

    trigger: Trigger
    #: Whether the automation's conditions pass. Like a guard, it is never unknown.
    condition: Formula
    steps: tuple[Step, ...]
    #: The written conditions that are part of `condition`.
    clauses: tuple[Clause, ...] = ()
    calls: tuple[ScriptCall, ...] = ()
    #: The trigger's YAML, for fixes.
    origin: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Gap:
    """A part of the configuration that was not modelled, or an undecided question."""

    cause: str
    location: Location | None = None
    automation: str | None = None
    #: Whether it is a question on which a search reached its limit.
    undecided: bool = False


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Rule:
    """An automation, or a policy's response, compiled for analysis."""

    #: What findings call it: its id, else its alias.
    key: str
    entity_id: str
    name: str
    starts: tuple[TriggerPath, ...]
    #: Its disabled triggers and its being run by hand, which may explain a branch.
    other_starts: tuple[TriggerPath, ...] = ()
    mode: str = "single"
    #: Its `max`: the most runs at once, if its mode is `queued` or `parallel`.
    most_runs: int = 10
    #: Whether it has `max_exceeded: silent`, which shows that drops are expected.
    drops_quietly: bool = False
    #: Whether its actions use what came with the trigger, if only in a message.
    uses_trigger_data: bool = False
    #: Its YAML, for fixes.
    origin: Mapping[str, Any] = field(default_factory=dict)
    labels: frozenset[str] = frozenset()
    location: Location | None = None
    gaps: tuple[Gap, ...] = ()
    #: The trigger ids that its conditions ask for.
    trigger_ids: tuple[str, ...] = ()
    #: Whether its conditions are switched off by a constant, on purpose.
    parked: bool = False
    #: Whether it is a policy's `on_violation` or `on_restore`.
    is_response: bool = False
    #: Whether it checks the policies, so that one broken already is not its fault.
    checks_policies: bool = False
    #: The automations that Home Assistant drops because they have the same id.
    duplicates: tuple[Location | None, ...] = ()
