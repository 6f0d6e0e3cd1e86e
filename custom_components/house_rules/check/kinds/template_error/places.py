"""What is known at the place of a template: its use, its variables and its triggers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from ....analysis.node_edits import NodeEdit
from ....compiler.jinja.static_types import Type
from ....model.configuration import Yaml
from .parsed import ParsedTemplate


class Role(Enum):
    """What Home Assistant does with a template's result."""

    #: It passes only on the word "true".
    CONDITION = auto()
    #: Of a trigger or a wait, which also takes "on", "yes" and any number but zero.
    TRIGGER = auto()
    ACTION = auto()
    #: An id, a number or a duration.
    PLAIN = auto()
    DATA = auto()
    #: It is not rendered at all.
    LITERAL = auto()


class Zone(Enum):
    """Whether a date and time has a time zone."""

    AWARE = auto()
    #: It has none, and is meant as the home's own time.
    LOCAL = auto()
    #: It has none, and may be of another zone, or lack its date.
    NAIVE = auto()


@dataclass(frozen=True, slots=True)
class Variable:
    """What is known of a variable's value."""

    type: Type | None = None
    #: The type that its template gave, if that was lost when the result became text.
    was: Type | None = None
    #: If it is the text of a date and time, whether that has a zone.
    zone: Zone | None = None
    #: Every key that it has, if they are known.
    keys: frozenset[str] | None = None
    #: Of `wait`, the ids of the triggers that were waited for.
    ids: tuple[str, ...] = ()
    #: Of a field that some caller leaves out, its `default` as Jinja.
    unapplied_default: str | None = None


@dataclass(frozen=True, slots=True)
class FiredTrigger:
    """One of an automation's triggers, as the `trigger` variable shows it."""

    index: int
    id: str
    kind: str
    written: Yaml = field(compare=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Inputs:
    """The variables that the home's own steps pass to a script or automation."""

    names: frozenset[str]
    #: Those that every call of it passes.
    always: frozenset[str]
    #: Whether a template computes the names that some call of it passes.
    is_open: bool
    is_called: bool
    #: Whether a call computes both what it calls and the names that it passes.
    is_computed: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    """What is known at one point of an automation or script."""

    variables: Mapping[str, Variable]
    #: Whether there may be other variables too, such as an intent's slots.
    is_open: bool = False
    #: Whether callers that are not seen, such as dashboards, may give it variables.
    has_other_callers: bool = False
    #: Whether its fields or the callers that are seen say what it is given.
    has_known_inputs: bool = True
    #: The triggers after which a run can get here. None where they are not known.
    triggers: tuple[FiredTrigger, ...] | None = None
    #: Whether nothing but the `triggers` decides if a run takes this branch.
    is_sure: bool = True
    #: The conditions and waits on the way here, whatever their outcome.
    tests: tuple[Any, ...] = ()
    #: Whether templates here cannot read states or the clock.
    is_limited: bool = False

    def given(self, variables: Mapping[str, Variable]) -> Context:
        """Return this with more variables."""
        return replace(self, variables={**self.variables, **variables})


@dataclass(frozen=True, slots=True)
class Place:
    """A template, with all that is known of where it is."""

    #: The string in the YAML, which knows its line.
    written: str
    template: ParsedTemplate
    role: Role
    context: Context


@dataclass(frozen=True, slots=True)
class Mistake:
    """A fault of one template."""

    #: What tells it from the other mistakes of its automation or script.
    signature: str
    #: A clause that follows "In “Porch light”,".
    problem: str
    #: What to do, as a sentence with no full stop.
    advice: str
    #: The whole template, put right, if it is clear how.
    corrected: str | None = None
    #: An edit of the YAML around the template, if that is what puts it right.
    edit: NodeEdit | None = None
    #: The name that it reads in vain, if that is the mistake.
    undefined: str | None = None
    #: Whether it makes the whole template false.
    is_never_true: bool = False
    #: Whether it counts in a blueprint too, as it does not depend on the inputs.
    is_unavoidable: bool = False
    #: Whether it may work as it is.
    is_risk: bool = False
    #: See `Slip`.
    dropout_of: str | None = None
    #: What it shares with the mistakes elsewhere that are shown as one with it.
    cause: Hashable = None
