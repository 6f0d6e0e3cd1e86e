"""The results of an analysis: the report, and its findings, witnesses and fixes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal

from ...logic.formula import Value
from ...logic.policy import Location, Severity
from ..rules import Gap
from .revisions import Revision
from .situation import Situation

type Kind = Literal[
    "policy_contradiction",
    "violation",
    "joint_violation",
    "loop",
    "race",
    "override",
    "dead_rule",
    "unguarded",
    "stale_write",
    "unenforced",
    "not_loaded",
    "missing_reference",
    "template_error",
    "bad_action",
    "never_ends",
    "dropped_run",
    "fragile",
    # These are only ever seen live.
    "fight",
    "runaway",
    "manual_override",
    "no_effect",
]
type Certainty = Literal["certain", "possible", "confirmed"]

#: The kinds in which the same automations can have a separate fault for each entity.
_BY_ENTITY = frozenset(
    {"loop", "race", "override", "dead_rule", "stale_write", "fight", "manual_override"}
)

_DOUBTED = " That may be no fault: {}."

type States = Mapping[str, Mapping[str, Value]]
"""By entity id, some of its fields: `state`, or `attributes.` and a name."""


@dataclass(frozen=True, kw_only=True, slots=True)
class WitnessEvent:
    """One step of a finding's example: an outside event, a run or a wait."""

    #: `outside` is what a replay must bring about, and `run` is what then follows.
    #: In a `wait`, time passes and `states` change by themselves.
    type: Literal["outside", "run", "wait"]
    text: str
    #: What this sets.
    states: States = field(default_factory=dict)
    #: Of an outside event, or one that ends a wait: its source as `rules.Trigger`
    #: names it, and its data.
    source: str | None = None
    data: Mapping[str, Value] = field(default_factory=dict)
    #: The readings of the clock that matter, by `ClockUnit`.
    clock: Mapping[str, Value] = field(default_factory=dict)
    #: The seconds that must pass afterwards.
    seconds: float | None = None
    #: Of a wait, whether those seconds are all that it takes to end it.
    is_delay: bool = False
    #: Of a run, the automation's key and the trigger's id.
    automation: str | None = None
    trigger: str | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Witness:
    """A starting state and a few events that show a fault."""

    start: States = field(default_factory=dict)
    events: tuple[WitnessEvent, ...] = ()
    #: By action, the response that it must give. A key with dots is nested.
    answers: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)
    #: Whether it also depends on the past, such as how long a state has lasted.
    needs_history: bool = False
    #: Whether a secret has been taken out of it. This is not in the JSON.
    is_redacted: bool = False
    #: The same events as sentences.
    lines: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class TrialEntry:
    """One line of the timeline of a replay in the sandbox."""

    #: On the sandbox's clock, in ISO 8601.
    time: str
    text: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    """The result of replaying a finding's witness in the sandbox."""

    outcome: Literal["shown", "not_shown", "not_tried"]
    #: The outcome as a sentence or two, with its reason.
    verdict: str
    #: The devices with which the fault showed: `instant`, `slow` or `late`.
    devices: str | None = None
    timeline: tuple[TrialEntry, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Fix:
    """A suggested edit, verified to remove a finding without adding another."""

    automation: str
    description: str
    #: What to paste.
    yaml: str
    location: Location | None = None
    #: The same for each routine that it changes. This is not in the JSON.
    revisions: tuple[Revision, ...] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    """One fault in the automations or policies, as it is reported to the user."""

    kind: Kind
    summary: str
    certainty: Certainty = "certain"
    #: Their keys, in the order in which they run. That of a script is its entity id,
    #: and that of an intent script is `intent_script.` and its name.
    automations: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    locations: tuple[Location, ...] = ()
    witness: Witness = Witness()
    fixes: tuple[Fix, ...] = ()
    #: One sentence on what to decide, for when there is no fix.
    advice: str | None = None
    #: Whether it is a risk and not a sure fault, and so is shown only on request.
    on_request: bool = False
    #: What tells it from other faults of its kind in the same automations. It goes
    #: into the id, so it has no line or position in it. This is not in the JSON.
    signature: str = ""
    #: That of its most severe policy, if it has any.
    severity: Severity | None = None
    #: Why its owner may see no fault in it, though it fits its kind's definition.
    doubt: str | None = None
    #: The id of a finding with the same cause, which is shown in its place.
    same_cause_as: str | None = None
    trial: Trial | None = None
    #: How often it has been seen to happen in the home, and when last, in ISO 8601.
    seen: int = 0
    last_seen: str | None = None
    #: What the home's history shows about it, as a sentence or two.
    history: str | None = None
    #: What to look for in the home's history. This is not in the JSON.
    situation: Situation | None = field(default=None, compare=False, repr=False)

    @property
    def id(self) -> str:
        """A stable id, which depends on what the fault is and not on its lines."""
        # These kinds' lists change with any automation that is added.
        is_by_policy = self.kind in ("unguarded", "unenforced")
        automations = () if is_by_policy else self.automations
        identity = repr((sorted(automations), sorted(self.policies)))
        if self.kind == "no_effect":  # That is the device's fault, whoever asks.
            identity = repr(self.entities)
        if self.kind == "dead_rule" and self.doubt:  # Other parts may surely be dead.
            identity += "doubted"
        identity += self.signature
        return f"{self.kind}_{sha256(identity.encode()).hexdigest()[:12]}"

    @property
    def subjects(self) -> tuple[str, ...]:
        """The entities or automations that, if added under this id, are new faults."""
        if self.kind == "unguarded":
            return tuple(sorted(self.automations))
        return tuple(sorted(self.entities)) if self.kind in _BY_ENTITY else ()

    @property
    def is_told(self) -> bool:
        """Whether the user hears of this by default, if only through another."""
        return not (self.certainty == "possible" or self.on_request or self.doubt)

    @property
    def shown_by_default(self) -> bool:
        """Whether the user sees this without asking for everything."""
        return self.is_told and not self.same_cause_as

    @property
    def deserves_repair(self) -> bool:
        """Whether this belongs in Home Assistant's Repairs."""
        minor = self.kind == "unguarded" and self.severity != "critical"
        return self.shown_by_default and not minor

    def doubted(self, doubt: str | None) -> Finding:
        """Return this as only `possible`, if a reason for doubt is given."""
        if doubt is None:
            return self
        summary = self.summary + _DOUBTED.format(doubt)
        return replace(self, summary=summary, certainty="possible", doubt=doubt)

    def undoubted(self) -> Finding:
        """Return this without its reason for doubt. Its certainty stays as it is."""
        summary = self.summary.replace(_DOUBTED.format(self.doubt), "")
        return replace(self, summary=summary, doubt=None)

    def after(self, trial: Trial) -> Finding:
        """Return this as confirmed or demoted by a trial.

        A `doubt` stays: that something can happen does not make it a fault.
        """
        certainty = self.certainty
        if trial.outcome == "shown":
            certainty = "confirmed"
        elif trial.outcome == "not_shown" and certainty == "certain":
            certainty = "possible"
        return replace(self, certainty=certainty, trial=trial)

    def as_dict(self) -> dict[str, Any]:
        """Return this in the public JSON format."""
        fixes = tuple(replace(fix, revisions=()) for fix in self.fixes)
        data = _plain(asdict(replace(self, situation=None, fixes=fixes)))
        del data["witness"]["is_redacted"], data["situation"]
        del data["signature"]
        for fix in data["fixes"]:
            del fix["revisions"]
        return {"id": self.id, **data, "subjects": [*self.subjects]}


@dataclass(frozen=True, kw_only=True, slots=True)
class Coverage:
    """A summary of how many automations were fully modelled, and what was not."""

    automations: int = 0
    fully_modelled: int = 0
    #: What was not modelled, and the questions that were left undecided.
    gaps: tuple[Gap, ...] = ()

    @property
    def undecided(self) -> int:
        """How many questions were left undecided."""
        return sum(gap.undecided for gap in self.gaps)


@dataclass(frozen=True, kw_only=True, slots=True)
class Report:
    """The outcome of an analysis: its findings and its coverage."""

    #: Every finding, whether or not it is shown by default, the most serious first.
    findings: tuple[Finding, ...] = ()
    coverage: Coverage = Coverage()
    solver: str = ""
    #: The helpers' values that the findings depend on. This is not in the JSON.
    limits: Mapping[str, str | None] = field(default_factory=dict, compare=False)

    def shown(self, *, everything: bool = False) -> tuple[Finding, ...]:
        """Return the findings that the user sees."""
        return tuple(f for f in self.findings if everything or f.shown_by_default)

    def after(self, trials: Mapping[str, Trial]) -> Report:
        """Return this with the outcomes of some trials, which are by finding id."""
        tried = [f.after(trials[f.id]) if f.id in trials else f for f in self.findings]
        # A finding that is demoted no longer stands for those with the same cause.
        demoted = {f.id for f in tried if f.trial and f.certainty == "possible"}
        findings = (
            replace(f, same_cause_as=None) if f.same_cause_as in demoted else f
            for f in tried
        )
        return replace(self, findings=tuple(findings))

    def as_dict(self, *, everything: bool = False) -> dict[str, Any]:
        """Return this in the public JSON format."""
        return {
            "version": 1,
            "solver": self.solver,
            "findings": [f.as_dict() for f in self.shown(everything=everything)],
            "coverage": _plain(asdict(self.coverage)),
        }


def _plain(data: Any) -> Any:
    """Return data with lists for its tuples, as JSON would give it back."""
    if isinstance(data, Mapping):
        return {key: _plain(value) for key, value in data.items()}
    return [*map(_plain, data)] if isinstance(data, tuple | list) else data
