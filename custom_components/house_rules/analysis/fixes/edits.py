"""The changes to an automation that may fix a finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...logic.formula import Formula, Value
from ...logic.policy import Location
from ..node_edits import NodeEdit
from ..report.findings import Fix
from ..rules import Command, Rule, Signal


@dataclass(frozen=True, slots=True)
class GuardEdit:
    """An edit that makes some steps run only if a test is true."""

    rule: Rule
    #: The `Command.origin` of each step.
    steps: Sequence[object]
    #: By default, that `house_rules.allows` each step.
    test: Formula | None = None

    @property
    def covers_rule(self) -> bool:
        """Whether the rule does nothing else, so that the test can be a condition."""
        guarded = {*map(id, self.steps)}
        steps = [step for start in self.rule.starts for step in start.steps]
        return all(
            id(step.origin) in guarded for step in steps if isinstance(step, Command)
        ) and not any(isinstance(step, Signal) for step in steps)


@dataclass(frozen=True, slots=True)
class UndoFirstEdit:
    """An edit that takes an entity out of a state before some steps."""

    rule: Rule
    steps: Sequence[object]
    entity: str
    state: Value


@dataclass(frozen=True, slots=True)
class Substitution:
    """An edit that replaces a value in some steps, or with no steps in every test."""

    rule: Rule
    steps: Sequence[object]
    old: Value
    new: Value


@dataclass(frozen=True, slots=True)
class Rewrite:
    """An edit that replaces, deletes or adds any nodes of an automation's YAML."""

    rule: Rule
    changes: Sequence[NodeEdit]


class GuardedAction(NamedTuple):
    """An action with no data, which is called on an entity if a test is true."""

    test: Formula
    action: str
    entity: str


@dataclass(frozen=True, kw_only=True, slots=True)
class NewAutomation:
    """An edit that adds an automation."""

    key: str
    alias: str
    #: Their YAML.
    triggers: Sequence[Mapping[str, Any]]
    steps: Sequence[GuardedAction]
    #: The place of what it is for.
    location: Location | None


type RuleEdit = GuardEdit | UndoFirstEdit | Substitution | Rewrite
type Edit = RuleEdit | NewAutomation


class Editor(Protocol):
    """The interface that turns edits into YAML for the user and recompiled rules."""

    def apply(self, edits: Sequence[Edit]) -> tuple[Fix, Sequence[Rule]] | None:
        """Return some edits as the user would make them, and the rules that result.

        It is None if they cannot be written down. No file is changed.
        """

    def set_mode(
        self, script: str, mode: str, callers: Sequence[Rule]
    ) -> tuple[Fix, Sequence[Rule]] | None:
        """Return a script's new mode in the same way, with its callers' new rules."""
