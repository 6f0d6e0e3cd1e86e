"""Evaluates a formula, and says why if it is unknown.

`logic.meaning` has one unknown value, which a default such as `| float(0)` replaces.
Here an unknown value carries its causes, and no default replaces a reading that is
`lost`. That tells a violation that is over from one whose sensor has gone silent.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import inf
from typing import Any, Literal, NamedTuple, Protocol

from ..logic import fields
from ..logic.formula import (
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    Held,
    IfElse,
    Known,
    Not,
    Opaque,
    Or,
    Sum,
    Value,
    Var,
    free_variables,
    walk,
)
from ..logic.functions import FUNCTIONS, RELATIONS, call, number
from ..logic.meaning import Binding, total
from .blindness import Blindness, can_drop_out, reading_name
from .budget import Budget
from .codegen import compiled
from .explain import Fact, join_equalities
from .lookups import HOME, Lookups
from .measurements import Estimator
from .store import NO_RECORD
from .timer_queue import TimerQueue
from .views import PastView

type Kind = Literal[
    "lost",  # a reading that dropped out after the mark, and may still matter
    "dead",  # one that had dropped out before the mark
    "absent",  # an attribute, an area or an entity that is not there
    "early",  # a window that has seen too little of the past
    "error",  # a calculation or a template that fails
]


class UnknownCause(NamedTuple):
    """One reason for which a value is unknown."""

    kind: Kind
    element: str = HOME


@dataclass(frozen=True, slots=True)
class Unknown:
    """An unknown value and its causes. With none, it needs an unbound variable."""

    causes: frozenset[UnknownCause] = frozenset()

    @classmethod
    def of(cls, kind: Kind, element: str = HOME) -> Unknown:
        """Return the unknown value that has one cause."""
        return cls(frozenset({UnknownCause(kind, element)}))

    def has(self, *kinds: Kind) -> bool:
        """Return whether any cause is of one of some kinds."""
        return any(cause.kind in kinds for cause in self.causes)


type Outcome = Value | Unknown


def awaits_a_reading(outcome: Outcome) -> bool:
    """Return whether an outcome is unknown only until a reading or more time comes."""
    return isinstance(outcome, Unknown) and outcome.has("lost", "early")


@dataclass(slots=True)
class Dependencies:
    """The elements and sets that an evaluation has read."""

    elements: set[str] = field(default_factory=set)
    #: The quantifiers that were evaluated, each with the binding around it.
    ranges: list[tuple[AtLeast | Sum, Binding]] = field(default_factory=list)


type _Quantified = dict[tuple[object, ...], tuple[Outcome, Dependencies]]
"""A cache of quantifiers' results, by node, free variables' elements and mark."""


class WindowLookup(Protocol):
    """The part of a window that an evaluation needs besides its answer."""

    @property
    def bodies(self) -> tuple[Formula, ...]:
        """Its bodies, with lookups."""

    def is_interrupted(self, ids: tuple[str, ...], /) -> bool:
        """Return whether a binding's test was true until a reading was lost."""


@dataclass(slots=True)
class EvaluationSources:
    """A policy's missing readings, lookups and windows, for evaluations to consult."""

    blindness: Blindness
    lookups: Lookups
    #: When each element must be looked at again, because an answer expires.
    expiries: TimerQueue[str]
    #: The windows, and their statistics, by the keys of their lookups.
    windows: dict[str, WindowLookup] = field(default_factory=dict)
    statistics: dict[str, Estimator] = field(default_factory=dict)
    #: Until this time, devices may still be connecting, so all that is missing is lost.
    patient_until: float = -inf
    #: Whether the policy has a window or an opaque part.
    has_hidden_readings: bool = False
    #: During `sharing`, the results of the quantifiers evaluated so far.
    shared: _Quantified | None = None

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Let evaluations share quantifiers' results. Nothing may change meanwhile."""
        self.shared = {}
        try:
            yield
        finally:
            self.shared = None

    def is_complete(self, mark: float, now: float) -> bool:
        """Return whether it is certain that no reading has been lost since a mark."""
        return (
            (self.blindness.mark <= mark or not self.blindness.losses)
            and now >= self.patient_until
            and not self.has_hidden_readings
        )


class Evaluation:
    """An evaluator of formulas with lookups at one moment. It notes what it reads."""

    def __init__(
        self,
        sources: EvaluationSources,
        moment: PastView,
        mark: float | None,
        steps: float = inf,
    ) -> None:
        """Readings count as lost if they dropped out after `mark`.

        With no mark, every missing reading that the policy needs counts as lost.
        """
        self.reads = Dependencies()
        self._sources, self._blindness = sources, sources.blindness
        self._moment, self._mark, self._budget = moment, mark, Budget(steps)
        self._is_starting_up = mark is not None and moment.time < sources.patient_until
        self._quantified = {} if sources.shared is None else sources.shared

    def value(self, node: Formula, binding: Binding) -> Outcome:
        """Return a formula's value. A variable may be left unbound."""
        self._budget.spend()
        match node:
            case Const(constant):
                return _known_or_error(constant)
            case Var(name):
                return binding.get(name, Unknown())
            case Field() | Apply("number", (Field(),)):
                return self._reading(node, binding)
            case Apply(function, arguments):
                return self._call(FUNCTIONS[function], arguments, binding)
            case Compare(relation, left, right):
                return self._call(RELATIONS[relation], (left, right), binding)
            case Known(operand):
                if not isinstance(found := self.value(operand, binding), Unknown):
                    return True
                is_bound = binding.keys() >= {*_variables_of(operand)}
                return found if found.has("lost") or not is_bound else False
            case IfElse(test, then, otherwise):
                if isinstance(found := self.value(test, binding), Unknown):
                    return found
                return self.value(then if found else otherwise, binding)
            case Not(operand):
                found = self.value(operand, binding)
                return found if isinstance(found, Unknown) else not found
            case And(operands) | Or(operands):
                needed = len(operands) if isinstance(node, And) else 1
                outcomes = (self.value(operand, binding) for operand in operands)
                return _reaches(needed, len(operands), outcomes)
            case AtLeast() | Sum():
                return self._quantifier(node, binding)
        assert isinstance(node, Opaque)
        return self._lookup(node, binding)

    def note_facts(self, facts: Iterable[Fact]) -> None:
        """Add the facts' elements, and the end of start-up, to the dependencies."""
        self.reads.elements.update(fact.element for fact in facts)
        if self._is_starting_up:
            self._wait_for_startup()

    def _call(
        self, function: Callable[..., Any], nodes: Iterable[Formula], binding: Binding
    ) -> Outcome:
        values: list[Any] = [self.value(node, binding) for node in nodes]
        return _merged(values) or _known_or_error(call(function, *values))

    def _reading(self, node: Formula, binding: Binding) -> Outcome:
        (read,) = (node,) if isinstance(node, Field) else node.children
        assert isinstance(read, Field)
        if not isinstance(element := self.value(read.element, binding), str):
            return element
        self.reads.elements.add(element)
        moment, name = self._moment, read.name
        value = moment.field(element, name)
        value = value if read is node else number(value)
        if name in (fields.RAW_STATE, fields.RAW_LAST_CHANGED):
            is_silent = moment.field(element, fields.RAW_STATE) in fields.NO_VALUE
            if is_silent and self._is_lost(element, fields.RAW_STATE):
                return Unknown.of("lost", element)
        elif value is None or name in fields.STAMPS:
            lacks = [fields.STATE] if self._lacks_a_state(element, name) else []
            if value is None and can_drop_out(name):
                lacks += {reading_name(node)} & self._blindness.losable
            if any(self._is_lost(element, each) for each in lacks):
                return Unknown.of("lost", element)
            if value is None and lacks and self._exists(element):
                return Unknown.of("dead", element)
        return Unknown.of("absent", element) if value is None else value

    def _lacks_a_state(self, element: str, name: str) -> bool:
        return (
            name not in fields.REGISTRY_FIELDS
            and self._moment.field(element, fields.STATE) is None
        )

    def _exists(self, element: str) -> bool:
        return self._moment.record(element) is not NO_RECORD

    def _is_lost(self, element: str, reading: str) -> bool:
        if self._is_starting_up:
            self._wait_for_startup()
            return True
        if not self._exists(element):
            return False
        if self._mark is None:
            # `has_value` may leave some entities out of a policy, but not all of them.
            counts = reading != fields.RAW_STATE or self._blindness.is_total
            return counts and element in self._blindness.elements
        return self._blindness.losses.get((element, reading), -inf) > self._mark

    def _wait_for_startup(self) -> None:
        self.reads.elements.add(HOME)
        self._sources.expiries.wake(HOME, self._sources.patient_until)

    def _quantifier(self, node: AtLeast | Sum, binding: Binding) -> Outcome:
        elements = [*map(binding.get, _variables_of(node))]
        if None in elements:
            return Unknown()
        key, reads = (node, *elements, self._mark_class), self.reads
        if key not in self._quantified:
            own = {name: binding[name] for name in _variables_of(node)}
            self.reads = Dependencies({*own.values()}, [(node, own)])
            self._quantified[key] = self._evaluate_members(node, own), self.reads
            self.reads = reads
        outcome, inner = self._quantified[key]
        reads.elements |= inner.elements
        reads.ranges += inner.ranges
        return outcome

    @cached_property
    def _mark_class(self) -> float | None:
        """A cache key, equal for marks after which the same readings were lost."""
        if (mark := self._mark) is None or self._sources.has_hidden_readings:
            return mark
        return sum(lost > mark for lost in self._blindness.losses.values())

    def _evaluate_members(self, node: AtLeast | Sum, binding: Binding) -> Outcome:
        members = self._moment.members(node.over)
        outcomes = (self._member(node, binding, member) for member in members)
        if isinstance(node, AtLeast):
            return _reaches(node.count, len(members), outcomes)
        terms = list(outcomes)
        return _merged(terms) or _known_or_error(total(terms))

    def _member(self, node: AtLeast | Sum, outer: Binding, member: str) -> Outcome:
        """Return the body's value, by its compiled form where that is the same."""
        self._budget.spend(0.2)
        binding, moment = {**outer, node.variable: member}, self._moment
        if compiled(join_equalities(node))(moment, binding) is False and isinstance(
            node, AtLeast
        ):
            return False
        is_complete = self._blindness.incomplete.isdisjoint(binding.values())
        if is_complete and _is_plain(node.body):
            value = compiled(node.body)(moment, binding)
            if value is not None:
                return value
        return self.value(node.body, binding)

    def _lookup(self, node: Opaque, binding: Binding) -> Outcome:
        inputs: list[Any] = [self.value(each, binding) for each in node.inputs]
        lookups, key = self._sources.lookups, node.source
        origin, unknown = lookups.origins[key], _merged(inputs)
        if not binding.keys() >= {*_variables_of(node)} or (
            unknown and not isinstance(origin, Opaque)
        ):
            return unknown
        owner, *values = (None if isinstance(i, Unknown) else i for i in inputs)
        value, until = lookups.questions[key](self._moment.time, tuple(values))
        self.reads.elements.add(str(owner))
        self._sources.expiries.wake(str(owner), until)
        ids = tuple(binding[name] for name in _variables_of(node))
        if isinstance(origin, Opaque):
            return self._template(lookups.outside.dropouts(origin, ids), value, unknown)
        if (window := self._sources.windows.get(key)) is None:
            return _known_or_error(value)
        if self._mark is not None and window.is_interrupted(ids):
            return Unknown.of("lost", str(owner))
        if value is not None:
            return value
        now = _merged(self.value(body, binding) for body in window.bodies)
        # A violation over time may begin during a dropout, and must not end by it.
        if now and now.has("dead") and not isinstance(origin, Held):
            return now if self._mark is None else Unknown.of("lost", str(owner))
        return now or Unknown.of("early")

    def _template(
        self, dropouts: Mapping[str, float], value: Value, inputs: Unknown | None
    ) -> Outcome:
        mark = -inf if self._mark is None or self._is_starting_up else self._mark
        if dropouts and self._is_starting_up:
            self._wait_for_startup()
        lost = [UnknownCause("lost", e) for e, time in dropouts.items() if time >= mark]
        if lost or (inputs and inputs.has("lost")):
            return Unknown(frozenset(lost).union(inputs.causes if inputs else ()))
        if value is None and dropouts:
            return Unknown(frozenset(UnknownCause("dead", e) for e in dropouts))
        return (value is None and inputs) or _known_or_error(value)


def _known_or_error(value: Value) -> Outcome:
    return Unknown.of("error") if value is None else value


def _merged(outcomes: Iterable[Outcome]) -> Unknown | None:
    """Return an unknown value with the causes of all that are unknown, if any is."""
    causes = [each.causes for each in outcomes if isinstance(each, Unknown)]
    return Unknown(frozenset().union(*causes)) if causes else None


def _reaches(needed: int, count: int, outcomes: Iterable[Outcome]) -> Outcome:
    """Return whether `needed` of `count` outcomes are true. Stop once that is known."""
    unknown: list[Outcome] = []
    true, possible = 0, count
    for outcome in outcomes:
        if isinstance(outcome, Unknown):
            unknown.append(outcome)
        elif outcome:
            true += 1
        else:
            possible -= 1
        if true >= needed or possible < needed:
            break
    return true >= needed or (possible >= needed and _merged(unknown))


@lru_cache(maxsize=4096)
def _variables_of(node: Formula) -> list[str]:
    return sorted(free_variables(node))


@lru_cache(maxsize=4096)
def _is_plain(body: Formula) -> bool:
    """Return whether a formula reads only the fields of its variables."""
    return not any(
        isinstance(node, AtLeast | Sum | Opaque)
        or (isinstance(node, Field) and isinstance(node.element, Const))
        for node in walk(body)
    )
