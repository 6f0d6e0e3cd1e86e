"""Predicts what a change would do to a policy, from the present fields alone."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from math import inf
from typing import Literal, NamedTuple

from ..logic import build, fields
from ..logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    After,
    And,
    AtLeast,
    Bounded,
    Compare,
    Field,
    Formula,
    Held,
    Known,
    Not,
    Opaque,
    Or,
    Sum,
    Temporal,
    Value,
    contains,
    field_names,
    walk,
)
from ..logic.meaning import Binding
from ..logic.polarity import conjuncts
from ..logic.policy import Policy
from ..logic.rewrite import rewriter
from .budget import Budget
from .calendar import Calendar
from .codegen import compiled
from .episodes import MOST_FACTS, Episode
from .explain import explain
from .lookups import Lookups, OpaqueSource
from .store import Record
from .worsening import Difference

#: The most fields that one answer may read, which bounds how long a caller waits.
MOST_READINGS = 20_000

type Cause = Literal["no_value", "unknown", "window", "template", "too_large"]


class Uncertainty(NamedTuple):
    """One reason why the effect of a change on a policy is not known."""

    cause: Cause
    #: The element that has no value at all, or of which one field is unknown.
    element: str = ""
    field: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Proposal:
    """A change that has not been made, and the home that it would be made in."""

    now: float
    calendar: Calendar
    members: Callable[[Hashable], Collection[str]]
    #: Gives an element's record before the change.
    record: Callable[[str], Record]
    changes: Mapping[str, Record]
    #: Says whether an opaque formula reads a changed element that is no input of it.
    affects: Callable[[Opaque], bool] = lambda _node: False


class ForecastTooLarge(Exception):
    """The error for an answer that would take more than `MOST_READINGS`."""


@dataclass(frozen=True, slots=True)
class _ProposalView:
    """A `View` of a proposal, in which windows and opaque formulas are unknown."""

    proposal: Proposal
    lookups: Lookups
    budget: Budget
    #: Whether to hide all but the registry fields of an entity that has no value.
    is_strict: bool
    changes: Mapping[str, Record]

    def record(self, element: str) -> Record:
        return self.changes.get(element) or self.proposal.record(element)

    def has_value(self, element: str) -> bool:
        return self.record(element).get(fields.RAW_STATE) not in fields.NO_VALUE

    def field(self, element: str, name: str) -> Value:
        self.budget.spend()
        hides = self.is_strict and name not in fields.REGISTRY_FIELDS
        if hides and not self.has_value(element):
            return None
        return self.record(element).get(name)

    def members(self, over: Hashable) -> Collection[str]:
        return self.proposal.members(over)

    def ask(self, key: str, _owner: str, /, *inputs: Value) -> Value:
        return self.lookups.questions[key](self.proposal.now, inputs)[0]


class Forecast:
    """A prediction of what a proposal does to one policy. It uses no history."""

    def __init__(self, policy: Policy, proposal: Proposal) -> None:
        self._policy, self._proposal = policy, proposal
        self._lookups = Lookups(
            proposal.calendar, OpaqueSource(), lambda *_: lambda *_: (None, inf)
        )
        self._budget = Budget(MOST_READINGS, ForecastTooLarge)

    def violations(self) -> list[Episode]:
        """Return the first violations that would certainly start or worsen.

        It may raise `ForecastTooLarge`.
        """
        policy, now = self._policy, self._proposal.now
        broken, holds = self._abstract(policy.broken), self._abstract(policy.holds)
        difference, after = self._compare(is_strict=False)
        found: list[Episode] = []
        for binding in self._bindings(broken, difference):
            was, is_now = difference.values(broken, binding)
            if is_now and (not was or difference.worsens(holds, binding)):
                facts = explain(broken, after, binding, self._lookups.origins)
                elements = *binding.values(), *(f.element for f in facts[:MOST_FACTS])
                records = {element: after.record(element) for element in elements}
                found.append(Episode(policy, binding, now, facts, records))
                if len(found) == MOST_FACTS:
                    break
        return found

    def uncertainties(self) -> list[Uncertainty]:
        """Return the reasons why it is not known whether the change does harm."""
        broken = self._abstract(_strictly_broken(self._policy.when, self._policy.holds))
        found: dict[Uncertainty, None] = {}
        try:
            difference, after = self._compare(is_strict=True)
            before = replace(after, changes={})
            as_watched = replace(before, is_strict=False)
            was_broken = compiled(self._abstract(self._policy.broken))
            for binding in self._bindings(broken, difference):
                if not (risks := self._risks(broken, True, binding, difference)):
                    continue
                tests = [(*each, after) for each in [(broken, binding), *risks]]
                if was_broken(as_watched, binding):  # Perhaps due to a missing value.
                    tests.append((broken, binding, before))
                for test, inner, view in tests:
                    if compiled(test)(view, inner) is None:
                        causes = [*self._causes(test, inner, view)]
                        found |= dict.fromkeys(causes or [Uncertainty("unknown")])
                        break
        except ForecastTooLarge:
            found[Uncertainty("too_large")] = None
        return [*found]

    def _abstract(self, formula: Formula) -> Formula:
        return self._lookups.abstract(formula, dict(self._policy.variables))

    def _compare(self, *, is_strict: bool) -> tuple[Difference, _ProposalView]:
        proposal, self._budget.left = self._proposal, MOST_READINGS
        before = _ProposalView(proposal, self._lookups, self._budget, is_strict, {})
        after = replace(before, changes=proposal.changes)
        formulas = self._policy.when, self._policy.holds
        names, reads_all = field_names(*formulas), contains(Opaque, *formulas)
        changed = [
            element
            for element, record in proposal.changes.items()
            if reads_all
            or any(record.get(n) != proposal.record(element).get(n) for n in names)
        ]
        plain = Difference(before, after, changed)
        changed_lookups = [
            key
            for key, origin in self._lookups.origins.items()
            if (isinstance(origin, Opaque) and proposal.affects(origin))
            or (isinstance(origin, Bounded | After) and plain.concerns(origin, {}))
        ]
        return Difference(before, after, changed, changed_lookups), after

    def _bindings(self, broken: Formula, difference: Difference) -> Iterator[Binding]:
        """Yield the bindings that the change affects, except clearly harmless ones."""
        sets = [over for _, over in self._policy.variables]
        members = self._proposal.members
        if difference.concerns(broken, {}):
            choices = [[*map(members, sets)]]
        else:
            choices = [
                [changed if i == j else members(each) for j, each in enumerate(sets)]
                for i, over in enumerate(sets)
                if (changed := difference.changed_members(over))
            ]
        tests = (t for t in conjuncts(broken) if not contains(AtLeast | Sum, t))
        plain = compiled(build.all_of(tests))
        pairs, seen = self._policy.ordered_pairs, set[tuple[str, ...]]()
        for ids in (ids for choice in choices for ids in product(*choice)):
            self._budget.spend()
            if ids not in seen and all(ids[i] < ids[j] for i, j in pairs):
                seen.add(ids)
                binding = self._policy.binding(ids)
                if plain(difference.after, binding) is not False:
                    yield binding

    def _risks(
        self, test: Formula, outcome: bool, binding: Binding, difference: Difference
    ) -> list[tuple[Formula, Binding]]:
        """Return the innermost tests that may move `test` towards an outcome."""
        if not difference.concerns(test, binding):
            return []
        risks = [(test, binding)]
        match test:
            case Not(operand):
                return self._risks(operand, not outcome, binding, difference)
            case And(parts) | Or(parts):
                risks = [
                    risk
                    for part in parts
                    for risk in self._risks(part, outcome, binding, difference)
                ]
            case AtLeast(body=body):
                risks = [
                    risk
                    for case in difference.cases(test, binding)
                    for risk in self._risks(body, outcome, case, difference)
                ]
            case Compare("<" | "<=") if (
                move := difference.direction(test, outcome, binding)
            ) is not None:
                risks = risks if move > 0 else []
            case _:
                old, new = difference.values(test, binding)
                risks = [] if old is not None and old == new else risks
        if not risks:
            return []
        new = compiled(test)(difference.after, binding)
        return risks if new is None or bool(new) == outcome else []

    def _causes(
        self, node: Formula, binding: Binding, view: _ProposalView
    ) -> Iterator[Uncertainty]:
        """Yield what makes a formula unknown, if it is."""
        if not isinstance(node, Known) and compiled(node)(view, binding) is not None:
            return
        origin = isinstance(node, Opaque) and self._lookups.origins[node.source]
        if isinstance(origin, Temporal | Opaque):
            yield Uncertainty("template" if isinstance(origin, Opaque) else "window")
        elif isinstance(node, Field):
            element = str(compiled(node.element)(view, binding))
            if view.has_value(element):
                yield Uncertainty("unknown", element, node.name)
            else:
                yield Uncertainty("no_value", element)
        elif isinstance(node, AtLeast | Sum):
            for member in view.members(node.over):
                inner = {**binding, node.variable: member}
                yield from self._causes(node.body, inner, view)
        else:
            for child in node.children:
                yield from self._causes(child, binding, view)


@lru_cache(maxsize=1024)
def _strictly_broken(when: Formula, holds: Formula) -> Formula:
    """Return the test for a violation, in which no default hides what is not known."""
    return rewriter(_without_guesses)(build.all_of([when, build.negate(holds)]))


def _without_guesses(node: Formula) -> Formula:
    match node:
        case Held(body, seconds):  # Of a window, only the present is known.
            return build.all_of([body, Held(TRUE, seconds)])
        case Known(operand):
            if contains(Temporal | Opaque | AtLeast | Sum, operand):
                return build.any_of([node, UNKNOWN])
            has_values = build.all_of(
                Known(Field(part.element, fields.RAW_STATE))
                for part in walk(operand)
                if isinstance(part, Field) and part.name not in fields.REGISTRY_FIELDS
            )
            return build.if_else(node, TRUE, build.if_else(has_values, FALSE, UNKNOWN))
    return node
