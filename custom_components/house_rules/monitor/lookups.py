"""The parts of a formula that the elements' present fields do not decide.

Clocks, `held` and opaque templates each become a lookup: a question, asked with the
values of some inputs. The rest of the monitor then needs to know of only one such
thing, whose answers say for how long they stand.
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
"""Takes the time and the inputs."""

#: Stands for the element of everything that has no variable.
HOME = ""


class OpaqueSource:
    """Evaluates opaque formulas. This one cannot, so they are all unknown.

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
        """Return the entities that its last value lacked, and when each dropped out."""
        del node, elements
        return {}


class LookupSource(Protocol):
    """What generated code needs to evaluate a lookup."""

    def ask(self, key: str, owner: str, /, *inputs: Value) -> Value:
        """Answer a question, and look at `owner` again when the answer expires."""


class Lookups:
    """One policy's questions, by key."""

    def __init__(
        self,
        calendar: Calendar,
        outside: OpaqueSource,
        remember: Callable[[str, Held, Variables, Formula], Question],
    ) -> None:
        self.questions: dict[str, Question] = {}
        #: The formula that each question stands for.
        self.origins: dict[str, Formula] = {}
        #: By key and elements, the windows and opaque formulas that were last found
        #: unknown, or lacking an entity.
        self.unsure: set[tuple[str, tuple[str, ...]]] = set()
        self.outside = outside
        self._keys: dict[tuple[Formula, Variables], str] = {}
        self._calendar = calendar
        self._remember = remember

    def abstract(self, node: Formula, scope: Mapping[str, Hashable]) -> Formula:
        """Return a formula in which every `Opaque` is a lookup, and no clock or `Held`.

        A lookup's source is its question's key. Its first input is its owner: the
        element to look at again when the answer changes.
        """
        match node:
            case Compare("<", Clock() as clock, mark) if clock in RUNNING_CLOCKS:
                return negate(self.abstract(Compare("<=", mark, clock), scope))
            case Compare("<=", mark, Clock() as clock) if clock in RUNNING_CLOCKS:
                return self._lookup(node, (mark,), scope)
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
                self.questions[key] = self._noting(key, len(variables), question)
        owner = Var(variables[0][0]) if variables else Const(HOME)
        inputs = (owner, *(self.abstract(part, scope) for part in inputs))
        return Opaque("value", self._keys[node, variables], (), inputs)

    def _noting(self, key: str, arity: int, question: Question) -> Question:
        """Return a question that keeps `unsure` up to date."""
        node = self.origins[key]

        def ask(now: float, values: tuple[Value, ...]) -> Answer:
            answer, ids = question(now, values), cast("tuple[str, ...]", values[:arity])
            if answer[0] is None or (
                isinstance(node, Opaque) and self.outside.dropouts(node, ids)
            ):
                self.unsure.add((key, ids))
            elif self.unsure:
                self.unsure.discard((key, ids))
            return answer

        return ask

    def _question(self, key: str, node: Formula, variables: Variables) -> Question:
        calendar, outside = self._calendar, self.outside
        match node:
            case Clock(unit):
                return lambda now, _: calendar.read(unit, now)
            case Compare(right=Clock(unit)):
                return lambda now, marks: (
                    calendar.has_reached(unit, marks[0], now)
                    if isinstance(marks[0], int | float)
                    else (None, inf)
                )
            case Held(body):
                body = self.abstract(body, dict(variables))
                return self._remember(key, node, variables, body)
        assert isinstance(node, Opaque)
        count = len(variables)
        return lambda _, values: (
            outside.value(node, tuple(map(str, values[:count])), values[count:]),
            inf,
        )
