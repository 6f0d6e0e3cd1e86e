"""A test case, its parts and its result, as plain data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from ..analysis.report.findings import TrialEntry
from ..loaders.folder.entity_mentions import mentions
from ..logic.policy import Location
from ..sandbox.options import INSTANT, NOON, Pace

SETTLE_WITHIN = 3600

type Fields = Mapping[str, Any]
"""An entity's `state` and attributes, or some of them."""


@dataclass(frozen=True, slots=True)
class Act:
    """Something that a scenario does to the home: a state change, action or event.

    | `kind`           | `subject`         | `data`                           |
    |------------------|-------------------|----------------------------------|
    | `set`            | An entity         | Its `state` or attributes        |
    | `action`         | `light.turn_on`   | Its target and data              |
    | `event`          | Its type          | Its data                         |
    | `trigger`        | `webhook`         | Its other keys                   |
    | `restart`        | `restart`         | `down`, and states to `set`      |
    | `respond`        | An action         | Its response from now on         |
    | `drop`, `return` | An entity         | Nothing. A relation adds these   |
    """

    kind: Literal[
        "set", "action", "event", "trigger", "restart", "respond", "drop", "return"
    ]
    subject: str
    data: Fields = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        """How long it takes: the time that Home Assistant is down."""
        return float(self.data["down"]) if self.kind == "restart" else 0


@dataclass(frozen=True, slots=True)
class Check:
    """One expectation in a scenario: a state, an action call or a condition.

    | `kind`      | `subject`        | `data`                       |
    |-------------|------------------|------------------------------|
    | `state`     | An entity        | Its `state` or attributes    |
    | `called`    | `notify.phone`   | Some of its target and data  |
    | `condition` | Its display name | Home Assistant's YAML        |
    """

    kind: Literal["state", "called", "condition"]
    subject: str
    data: Fields
    location: Location | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class ScenarioStep:
    """One step of a scenario: an act or a check, `at` seconds after the start."""

    at: float
    what: Act | Check
    location: Location | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class SensorModel:
    """The settings of a simulated sensor. `sensor_models` has the kinds."""

    kind: str
    entity_id: str
    #: The seconds between readings.
    every: float
    #: The digits after the point.
    precision: int
    options: Fields
    location: Location | None = field(repr=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Case:
    """One test case: a scenario as it is written, or a follow-up made by a relation.

    Its `repr` has everything that decides the outcome, and no line numbers.
    """

    location: Location | None = field(default=None, repr=False)
    #: When it starts, on the home's clock.
    time: datetime = NOON
    pace: Pace = INSTANT
    variables: Fields = field(default_factory=dict)
    start: Mapping[str, Fields] = field(default_factory=dict)
    models: tuple[SensorModel, ...] = ()
    steps: tuple[ScenarioStep, ...] = ()
    #: The seconds until the last step and any delay after it are over.
    length: float = 0
    #: The seconds that the home then has to settle. None ends the case at once.
    settle_within: float | None = SETTLE_WITHIN
    expect: tuple[Check, ...] = ()
    always: tuple[Check, ...] = ()
    never: tuple[Check, ...] = ()
    #: The policies that must be broken, and those that may be.
    violations: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    #: The entities and templates whose last values relations compare.
    observed: tuple[str, ...] = ()

    @property
    def acts(self) -> list[Act]:
        """The steps that do something, in order."""
        return [step.what for step in self.steps if isinstance(step.what, Act)]

    @property
    def checks(self) -> list[Check]:
        """Every expectation, both in the steps and outside them."""
        timed = [step.what for step in self.steps if isinstance(step.what, Check)]
        return [*timed, *self.expect, *self.always, *self.never]

    def named(self) -> Iterator[tuple[str, Location | None]]:
        """Yield each entity that it names, and where."""
        whole = [*self.observed], {**self.variables}, {**self.start}
        yield from ((e, self.location) for e in (*self.start, *mentions([*whole])))
        for model in self.models:
            found = (model.entity_id, *mentions(model.options))
            yield from ((entity_id, model.location) for entity_id in found)
        steps = ((step.what, step.location) for step in self.steps)
        for part, place in (*steps, *((c, c.location) for c in self.checks)):
            if part.kind in ("set", "state", "drop"):
                yield part.subject, place
            elif part.kind == "restart":
                yield from ((entity_id, place) for entity_id in part.data["set"])
            yield from ((entity_id, place) for entity_id in mentions(part.data))

    @property
    def entities(self) -> set[str]:
        """The entities that it names."""
        return {entity_id for entity_id, _ in self.named()}


type FailureKind = Literal[
    "expectation", "violation", "unsettled", "relation", "mistake", "error"
]


@dataclass(frozen=True, slots=True)
class Failure:
    """One reason why a scenario fails."""

    kind: FailureKind
    message: str
    location: Location | None
    #: The last few things that happened before it.
    story: tuple[TrialEntry, ...] = ()
    #: Extra keys for the JSON report, which depend on the kind.
    details: Fields = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, slots=True)
class CaseResult:
    """The result of playing one case."""

    failures: tuple[Failure, ...] = ()
    #: Remarks that are not failures, but may explain an unexpected result.
    notes: tuple[str, ...] = ()
    #: The last values of what the case observes. Empty if the home never settled.
    values: tuple[Any, ...] = ()
    #: The virtual time that it took.
    seconds: float = 0
    #: Everything that could have fired a trigger. See `trigger_dependencies`.
    stimuli: frozenset[str] = frozenset()
    #: The last few things that happened.
    story: tuple[TrialEntry, ...] = ()
