"""The one formula type. Policies, conditions and templates all become it.

Nodes are immutable and interned: equal formulas are the same object, so comparing
and hashing them is free. Make them with the functions in `build`, which simplify.

Every node has a value, and `None` is the unknown value. Logic is Kleene's: in a
policy, unknown means that the home does not say; in an automation's condition, it
means that Home Assistant raises an error. `meaning` is the definition.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock
from types import UnionType
from typing import Any, ClassVar, Literal, cast, dataclass_transform, get_args
from weakref import WeakValueDictionary

type Value = bool | int | float | str | tuple[Value, ...] | None
type Relation = Literal["==", "<", "<=", "in"]
type ClockUnit = Literal[
    "timestamp",  # seconds since the epoch
    "time",  # seconds on the wall clock since midnight
    "minute",
    "hour",
    "weekday",  # Monday is 0
    "day",
    "month",
    "year",
    "sunrise",  # today's, as a `time`; unknown on a day without one
    "sunset",
]
type Statistic = Literal["mean", "min", "max", "change", "total_time", "starts"]
type Side = Literal["at_most", "at_least"]
type Period = Literal["today", "this_week", "this_month"]
type Span = float | Period
"""The length of a window: seconds that slide, or the local calendar's period so far."""

STATISTICS: frozenset[Statistic] = frozenset(get_args(Statistic.__value__))
#: The statistics of a test. The others are of a number.
TEST_STATISTICS = frozenset({"total_time", "starts"})
#: The most days in each period.
PERIOD_DAYS: dict[Period, int] = {"today": 1, "this_week": 7, "this_month": 31}


@dataclass_transform(frozen_default=True, eq_default=False)
class _Interned(type):
    """A metaclass for frozen dataclasses that have one instance per value."""

    _nodes: ClassVar[WeakValueDictionary[Hashable, Any]] = WeakValueDictionary()
    _lock = Lock()

    def __init__(cls, *definition: Any) -> None:
        super().__init__(*definition)
        dataclass(frozen=True, eq=False)(cast("type[Any]", cls))

    def _intern(cls, *parts: Any) -> Any:
        # 1, 1.0 and True are equal in Python, but they are different constants.
        exact = cls.__name__ == "Const" and type(parts[0]) is not str
        key = (cls, repr(parts) if exact else parts)
        if (node := cls._nodes.get(key)) is None:
            with cls._lock:
                node = cls._nodes.setdefault(key, super().__call__(*parts))
        return node

    # Most nodes were made a moment ago. This cache finds them without running Python.
    __call__: Any = lru_cache(maxsize=1 << 14, typed=True)(_intern)


@dataclass_transform(frozen_default=True, eq_default=False)
class _InternedValue(_Interned):
    """The metaclass of `Const`. Tuples and zero floats bypass the fast cache.

    That cache cannot tell `(1,)` from `(True,)`, or 0.0 from -0.0.
    """

    def __call__(cls, value: Value) -> Any:
        if type(value) is tuple or (type(value) is float and not value):
            return cls._intern(value)
        return super().__call__(value)


class Formula(metaclass=_Interned):
    """The base class of every test and value. Nodes take their parts by position."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    @property
    def _parts(self) -> tuple[Any, ...]:
        names: tuple[str, ...] = self.__match_args__
        return tuple(getattr(self, name) for name in names)

    @cached_property
    def children(self) -> tuple[Formula, ...]:
        """The formulas that this one is directly made of."""
        found: list[Formula] = []
        names: tuple[str, ...] = self.__match_args__
        for name in names:
            if isinstance(part := getattr(self, name), Formula):
                found.append(part)
            elif type(part) is tuple and part and isinstance(part[0], Formula):
                found += part
        return tuple(found)


class Const(Formula, metaclass=_InternedValue):
    """A constant."""

    value: Value


class Var(Formula):
    """A bound variable. Its value is the id of its element."""

    name: str


class Field(Formula):
    """A field of an element, which is a `Var` or a `Const` id. See `fields`."""

    element: Formula
    name: str


class Clock(Formula):
    """A reading of the local clock or calendar."""

    unit: ClockUnit


class Apply(Formula):
    """A call of one of `FUNCTIONS`. Unknown if an argument is, or if it fails."""

    function: str
    arguments: tuple[Formula, ...]


class Compare(Formula):
    """Python's comparison. Unknown if a side is, or if the two have no order."""

    relation: Relation
    left: Formula
    right: Formula


class Known(Formula):
    """The test that the operand has a value. Never unknown itself."""

    operand: Formula


class IfElse(Formula):
    """A choice between two values or tests. Unknown if `test` is."""

    test: Formula
    then: Formula
    otherwise: Formula


class Not(Formula):
    """Negation."""

    operand: Formula


class And(Formula):
    """Conjunction: false if any operand is, else unknown if any is."""

    operands: tuple[Formula, ...]


class Or(Formula):
    """Disjunction: true if any operand is, else unknown if any is."""

    operands: tuple[Formula, ...]


class AtLeast(Formula):
    """The test that `body` holds for at least `count` members of a set.

    Every quantifier is written with this. `over` names the set, and only whoever
    supplies the elements knows what it means.
    """

    count: int
    variable: str
    over: Hashable
    body: Formula


class Sum(Formula):
    """The total of `body` over a set. Unknown if it is for any member."""

    variable: str
    over: Hashable
    body: Formula


class Held(Formula):
    """The test that `body` was true throughout the last `seconds`.

    False if it was false at any moment of them. The time before monitoring began is
    unknown.
    """

    body: Formula
    seconds: float

    @property
    def bodies(self) -> tuple[Formula, ...]:
        """The formulas whose past it needs."""
        return (self.body,)


class Bounded(Formula):
    """The test that a statistic of `body` over a window is within a limit.

    It is unknown while too little of the window has been seen to decide it, as
    `monitor.traces.trace` defines. `total_time` is in seconds.
    """

    statistic: Statistic
    body: Formula
    span: Span
    side: Side
    limit: Formula

    @property
    def bodies(self) -> tuple[Formula, ...]:
        """The formulas whose past it needs. The limit counts only as it is now."""
        return (self.body,)


class After(Formula):
    """The test that `start` has become true, and `end` has not been true since."""

    start: Formula
    end: Formula

    @property
    def bodies(self) -> tuple[Formula, ...]:
        """The formulas whose past it needs."""
        return self.children


class Opaque(Formula):
    """A template or condition that only Home Assistant can evaluate.

    `source` is a whole Jinja template, or a condition as JSON. A `test` is a template
    read as true or false. `inputs` are the values of the variables called `names`.
    Equal nodes always have the same value.
    """

    kind: Literal["test", "value", "condition"]
    source: str
    names: tuple[str, ...]
    inputs: tuple[Formula, ...]


#: The nodes whose values depend on the past.
Temporal = Held | Bounded | After

TRUE = Const(True)
FALSE = Const(False)
UNKNOWN = Const(None)

#: The clock readings that change continuously.
RUNNING_CLOCKS = frozenset({Clock("timestamp"), Clock("time")})


def longest(span: Span) -> float:
    """Return the most seconds in a window. A day has 25 hours when clocks go back."""
    return PERIOD_DAYS[span] * 86_400.0 + 3600 if isinstance(span, str) else span


def walk(*formulas: Formula) -> Iterator[Formula]:
    """Yield each distinct node once, from the top down and left to right."""
    seen: set[Formula] = set()
    stack = list(reversed(formulas))
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            stack.extend(reversed(node.children))


def contains(kind: type | UnionType, *formulas: Formula) -> bool:
    """Return whether any node of the formulas is an instance of `kind`."""
    return any(isinstance(node, kind) for node in walk(*formulas))


def field_names(*formulas: Formula) -> set[str]:
    """Return the names of the fields that the formulas read."""
    return {node.name for node in walk(*formulas) if isinstance(node, Field)}


@lru_cache(maxsize=1 << 12)
def free_variables(formula: Formula) -> frozenset[str]:
    """Return the variables that a formula uses without binding them."""
    if isinstance(formula, Var):
        return frozenset({formula.name})
    names = frozenset[str]().union(*map(free_variables, formula.children))
    return names - {formula.variable} if isinstance(formula, AtLeast | Sum) else names
