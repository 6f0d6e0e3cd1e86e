"""Replaces the parts of a formula that present fields do not decide with lookups.

Clocks, `held` and opaque templates each become a *lookup*: a call of a `Question`,
whose answer says when it expires. The rest of the monitor handles them all alike.
"""

from collections.abc import Callable, Hashable, Mapping
from math import inf
from typing import Protocol, cast

from ..logic.build import negate
from ..logic.formula import (
    RUNNING_CLOCKS,
    AtLeast,
    Clock,
    Compare,
    Const,
    Formula,
    Held,
    Opaque,
    Sum,
    Value,
    Var,
    free_variables,
)
from ..logic.rewrite import rebuild
from .calendar import Calendar

type Variables = tuple[tuple[str, Hashable], ...]
"""Variables, each with its set."""
type Answer = tuple[Value, float]
"""A value, and the time until which it stands if no element changes."""
type Question = Callable[[float, tuple[Value, ...]], Answer]
"""Gives a lookup's answer from the time and the inputs."""

#: The pseudo-element that owns the parts of a formula which have no variable.
HOME = ""


class OpaqueSource:
    """An evaluator of opaque formulas. In this base class they are all unknown.

    The `elements` of a formula are those of its variables, the owner first.
    """

    def value(
        self, node: Opaque, elements: tuple[str, ...], inputs: tuple[Value, ...], /
    ) -> Value:
        """Return a formula's value."""
        del node, elements, inputs
        return None

    def dropouts(
        self, node: Opaque, elements: tuple[str, ...], /
    ) -> Mapping[str, float]:
        """Return the entities missing from its last evaluation, and since when."""
        del node, elements
        return {}


class LookupSource(Protocol):
    """The interface through which generated code evaluates a lookup."""

    def ask(self, key: str, owner: str, /, *inputs: Value) -> Value:
        """Answer a question, and look at `owner` again when the answer expires."""


class Lookups:
    """The lookups of one policy, each with a key."""

    def __init__(
        self,
        calendar: Calendar,
        outside: OpaqueSource,
        make_window: Callable[[str, Held, Variables, Formula], Question],
    ) -> None:
        self.questions: dict[str, Question] = {}
        #: The formula that each question stands for.
        self.origins: dict[str, Formula] = {}
        #: The key and elements of each window or opaque formula whose last answer was
        #: unknown, or lacked an entity.
        self.unanswered: set[tuple[str, tuple[str, ...]]] = set()
        self.outside = outside
        self._keys: dict[tuple[Formula, Variables], str] = {}
        self._calendar = calendar
        self._make_window = make_window

    def abstract(self, node: Formula, scope: Mapping[str, Hashable]) -> Formula:
        """Return a formula with a lookup for each clock, `Held` and `Opaque`.

        A lookup is an `Opaque` whose source is its question's key. Its first input is
        its *owner*: the element to look at again when the answer changes.
        """
        match node:
            case Compare("<", Clock() as clock, threshold) if clock in RUNNING_CLOCKS:
                return negate(self.abstract(Compare("<=", threshold, clock), scope))
            case Compare("<=", threshold, Clock() as clock) if clock in RUNNING_CLOCKS:
                return self._lookup(node, (threshold,), scope)
            case Clock():
                return self._lookup(node, (), scope)
            case Held() | Opaque():
                elements = map(Var, sorted(free_variables(node)))
                inputs = node.inputs if isinstance(node, Opaque) else ()
                return self._lookup(node, (*elements, *inputs), scope)
            case AtLeast() | Sum():
                scope = {**scope, node.variable: node.over}
        return rebuild(node, [self.abstract(child, scope) for child in node.children])

    def _lookup(
        self, node: Formula, inputs: tuple[Formula, ...], scope: Mapping[str, Hashable]
    ) -> Formula:
        variables = tuple((name, scope[name]) for name in sorted(free_variables(node)))
        if (node, variables) not in self._keys:
            key = self._keys[node, variables] = str(len(self._keys))
            question = self._question(key, node, variables)
            self.questions[key], self.origins[key] = question, node
            if isinstance(node, Held | Opaque):
                self.questions[key] = self._tracked(key, len(variables), question)
        owner = Var(variables[0][0]) if variables else Const(HOME)
        inputs = (owner, *(self.abstract(part, scope) for part in inputs))
        return Opaque("value", self._keys[node, variables], (), inputs)

    def _tracked(self, key: str, arity: int, question: Question) -> Question:
        """Return a question that keeps `unanswered` up to date."""
        node = self.origins[key]

        def ask(now: float, values: tuple[Value, ...]) -> Answer:
            answer, ids = question(now, values), cast("tuple[str, ...]", values[:arity])
            if answer[0] is None or (
                isinstance(node, Opaque) and self.outside.dropouts(node, ids)
            ):
                self.unanswered.add((key, ids))
            elif self.unanswered:
                self.unanswered.discard((key, ids))
            return answer

        return ask

    def _question(self, key: str, node: Formula, variables: Variables) -> Question:
        calendar, outside = self._calendar, self.outside
        match node:
            case Clock(unit):
                return lambda now, _: calendar.read(unit, now)
            case Compare(right=Clock(unit)):
                return lambda now, inputs: (
                    calendar.has_reached(unit, inputs[0], now)
                    if isinstance(inputs[0], int | float)
                    else (None, inf)
                )
            case Held(body):
                body = self.abstract(body, dict(variables))
                return self._make_window(key, node, variables, body)
        assert isinstance(node, Opaque)
        count = len(variables)
        return lambda _, values: (
            outside.value(node, tuple(map(str, values[:count])), values[count:]),
            inf,
        )
