"""Replaces the parts of a formula that present fields do not decide with lookups.

Clocks, windows and opaque templates each become a *lookup*: a call of a `Question`,
whose answer says when it expires. The rest of the monitor handles them all alike.
"""

from collections.abc import Callable, Hashable, Mapping
from math import inf
from typing import Any, Protocol

from ..logic.build import negate
from ..logic.formula import (
    RUNNING_CLOCKS,
    After,
    AtLeast,
    Bounded,
    Clock,
    Compare,
    Const,
    Formula,
    Held,
    Opaque,
    Sum,
    Temporal,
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
type WindowFactory = Callable[[str, Temporal, Variables, tuple[Formula, ...]], Question]
"""Gives a window's question from its key, and its bodies' variables and lookups."""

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
        make_window: WindowFactory,
    ) -> None:
        self.questions: dict[str, Question] = {}
        #: The formula that each question stands for.
        self.origins: dict[str, Formula] = {}
        #: The key and elements of each window or opaque formula whose last answer was
        #: unknown, or lacked an entity.
        self.unanswered: set[tuple[str, tuple[str, ...]]] = set()
        self.outside = outside
        self._keys: dict[tuple[Formula, Variables, bool], str] = {}
        #: Whether `abstract` is inside a window, where no default hides a dropout.
        self._is_strict = False
        self._calendar = calendar
        self._make_window = make_window

    def abstract(self, node: Formula, scope: Mapping[str, Hashable]) -> Formula:
        """Return a formula with a lookup for each clock, window and `Opaque`.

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
            case Bounded():
                return self._lookup(node, (*map(Var, _names(node)), node.limit), scope)
            case Held() | After() | Opaque():
                elements = map(Var, _names(node))
                inputs = node.inputs if isinstance(node, Opaque) else ()
                return self._lookup(node, (*elements, *inputs), scope)
            case AtLeast() | Sum():
                scope = {**scope, node.variable: node.over}
        return rebuild(node, [self.abstract(child, scope) for child in node.children])

    def _lookup(
        self, node: Formula, inputs: tuple[Formula, ...], scope: Mapping[str, Hashable]
    ) -> Formula:
        variables = tuple((name, scope[name]) for name in _names(node))
        identity = node, variables, self._is_strict and isinstance(node, Opaque)
        # A statistic's history, and so its owner, has only the variables of its body.
        own = variables[: len(free_variables(_subject(node)))]
        if identity not in self._keys:
            key = self._keys[identity] = str(len(self._keys))
            question = self._question(key, node, own)
            self.questions[key], self.origins[key] = question, node
            if isinstance(node, Temporal | Opaque):
                self.questions[key] = self._tracked(key, len(variables), question)
        owner = Var(own[0][0]) if own else Const(HOME)
        inputs = (owner, *(self.abstract(part, scope) for part in inputs))
        return Opaque("value", self._keys[identity], (), inputs)

    def _tracked(self, key: str, arity: int, question: Question) -> Question:
        """Return a question that keeps `unanswered` up to date."""
        opaque = node if isinstance(node := self.origins[key], Opaque) else None

        def ask(now: float, values: tuple[Any, ...]) -> Answer:
            answer, ids = question(now, values), values[:arity]
            if answer[0] is None or (opaque and self.outside.dropouts(opaque, ids)):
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
            case Held() | Bounded() | After():
                outer, self._is_strict = self._is_strict, not isinstance(node, Held)
                bodies = [self.abstract(body, dict(variables)) for body in node.bodies]
                self._is_strict = outer
                return self._make_window(key, node, variables, tuple(bodies))
        assert isinstance(node, Opaque)
        count, is_strict = len(variables), self._is_strict

        def ask(_now: float, values: tuple[Value, ...]) -> Answer:
            ids = tuple(map(str, values[:count]))
            value = outside.value(node, ids, values[count:])
            return None if is_strict and outside.dropouts(node, ids) else value, inf

        return ask


def _subject(node: Formula) -> Formula:
    return node.body if isinstance(node, Bounded) else node


def _names(node: Formula) -> list[str]:
    """Return a node's variables in order, with those that only a limit has last."""
    own = free_variables(_subject(node))
    return [*sorted(own), *sorted(free_variables(node) - own)]
