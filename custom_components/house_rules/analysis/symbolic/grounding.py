"""Expands a policy into instances without variables, one for each binding."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ...logic import fields
from ...logic.build import all_of, any_of, apply, compare, if_else, negate
from ...logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    And,
    AtLeast,
    Bounded,
    Compare,
    Const,
    Field,
    Formula,
    Held,
    Not,
    Or,
    Sum,
    Value,
    Var,
    free_variables,
)
from ...logic.polarity import conjuncts
from ...logic.policy import Policy
from ...logic.rewrite import rebuild
from ..home_protocol import HomeFacts
from ..iteration import group_by
from ..rules import is_helper, reading
from ..solver import Undecided

#: The most bindings of one policy, those of its inner quantifiers included.
MOST_BINDINGS = 100_000

type Binding = Mapping[str, str]


@dataclass(frozen=True, slots=True, eq=False)
class Instance:
    """A policy with each of its top-level variables bound to one element."""

    policy: Policy
    when: Formula
    #: Whether it is violated.
    broken: Formula
    #: The negation of what it asks for.
    fails: Formula
    #: The element of each top-level variable.
    binding: tuple[tuple[str, str], ...]
    #: What violates it by lasting: `broken`, with each `held` replaced by its test.
    unsafe: Formula
    #: The seconds for which that may last: the policy's `for` and its longest `held`.
    tolerance: float
    #: What must be so beforehand, for `unsafe` to violate it by becoming true.
    premise: Formula = TRUE
    #: Whether `unsafe` violates it only if `tolerance` is over before midnight.
    is_within_a_day: bool = False
    #: The limits on `total_time` and `starts` that several runs may exceed together.
    quotas: tuple[Bounded, ...] = ()


def instances(policy: Policy, home: HomeFacts) -> list[Instance]:
    """Return the instances that can be broken, or raise `Undecided` if too many."""
    grounder = _Grounder(home)
    found = []
    for binding in grounder.bindings(policy.variables, policy.broken, {}):
        ids = [binding[name] for name, _ in policy.variables]
        if all(ids[i] < ids[j] for i, j in policy.ordered_pairs):
            when, broken, fails = (
                _settled(grounder.ground(formula, binding))
                for formula in (policy.when, policy.broken, negate(policy.holds))
            )
            if broken is not FALSE:
                unsafe, seconds = without_held(broken)
                bound, tolerance = (*binding.items(),), policy.delay + seconds
                found.append(
                    Instance(policy, when, broken, fails, bound, unsafe, tolerance)
                )
    return found


def without_held(test: Formula) -> tuple[Formula, float]:
    """Return a test of the present, and how long it must last to make another true."""

    @cache
    def strip(node: Formula, positive: bool) -> tuple[Formula, float]:
        if isinstance(node, Held) and positive:
            body, seconds = strip(node.body, positive)
            return body, seconds + node.seconds
        if not isinstance(node, And | Or | Not):
            return node, 0
        inner = positive != isinstance(node, Not)
        parts = [strip(child, inner) for child in node.children]
        return rebuild(node, [p for p, _ in parts]), max(s for _, s in parts)

    return strip(test, True)


def _settled(test: Formula) -> Formula:
    """Replace the parts of a test that the registries leave permanently unknown."""

    @cache
    def settle(node: Formula, positive: bool) -> Formula:
        if isinstance(node, And | Or | Not):
            inner = positive != isinstance(node, Not)
            return rebuild(node, [settle(child, inner) for child in node.children])
        return Const(not positive) if node is UNKNOWN else node

    return settle(test, True)


class _Grounder:
    """The expansion of one policy's variables and quantifiers over a home's sets."""

    def __init__(self, home: HomeFacts) -> None:
        self._home = home
        self._free = cache(lambda node: sorted(free_variables(node)))
        self._index = cache(self._indexed)
        self._done: dict[tuple[Formula, tuple[str, ...]], Formula] = {}
        self._count = 0

    def bindings(
        self, variables: Sequence[tuple[str, Hashable]], test: Formula, bound: Binding
    ) -> Iterator[Binding]:
        """Yield at least the bindings for which a test is not plainly false."""
        if not variables:
            yield bound
            return
        (name, over), *rest = variables
        for member in self._members(name, over, test, bound):
            self._count += 1
            if self._count > MOST_BINDINGS:
                raise Undecided
            yield from self.bindings(rest, test, {**bound, name: member})

    def ground(self, node: Formula, binding: Binding) -> Formula:
        """Return a formula over the readings that rules read and write."""
        key = (node, tuple(binding[name] for name in self._free(node)))
        if key not in self._done:
            self._done[key] = self._ground(node, binding)
        return self._done[key]

    def _ground(self, node: Formula, binding: Binding) -> Formula:
        match node:
            case Var(name):
                return Const(binding[name])
            case Field(element, name):
                return self._field(self.ground(element, binding), name)
            case AtLeast(count, variable, over, body):
                each = self.bindings([(variable, over)], body, binding)
                tests = [self.ground(body, inner) for inner in each]
                return at_least(count, [test for test in tests if test is not FALSE])
            case Sum(variable, over, body):
                each = self.bindings([(variable, over)], TRUE, binding)
                terms = [apply("number", self.ground(body, inner)) for inner in each]
                return _balanced(lambda a, b: apply("+", a, b), terms or [Const(0)])
        return rebuild(node, [self.ground(child, binding) for child in node.children])

    def _field(self, element: Formula, name: str) -> Formula:
        if not isinstance(element, Const):
            return Field(element, name)
        if element is UNKNOWN:
            return UNKNOWN
        entity = str(element.value)
        state = reading(entity)
        match name:
            case fields.STATE if is_helper(entity):
                return state
            case fields.STATE:
                absent = compare("in", state, Const(fields.NO_VALUE))
                return if_else(absent, UNKNOWN, state)
            case fields.VALUE:
                return apply("number", state)
            case _ if name in fields.REGISTRY_FIELDS:
                return Const(self._home.registered(entity, name))
        return reading(entity, name)

    def _members(
        self, name: str, over: Hashable, test: Formula, bound: Binding
    ) -> Iterable[str]:
        """Return a variable's candidates, by index if the test is `v.area == ...`."""
        for part in conjuncts(test):
            if not isinstance(part, Compare) or part.relation != "==":
                continue
            for own, other in ((part.left, part.right), (part.right, part.left)):
                if (
                    isinstance(own, Field)
                    and own.element is Var(name)
                    and own.name in fields.REGISTRY_FIELDS
                    and bound.keys() >= {*self._free(other)}
                    and isinstance(wanted := self.ground(other, bound), Const)
                    and wanted is not UNKNOWN
                ):
                    index = self._index(over, own.name)
                    return sorted([*index.get(wanted.value, ()), *index.get(None, ())])
        return self._home.members(over)

    def _indexed(self, over: Hashable, name: str) -> dict[Value, list[str]]:
        home = self._home
        return group_by(home.members(over), lambda each: home.registered(each, name))


def at_least(count: int, tests: Sequence[Formula]) -> Formula:
    """Return the three-valued test that `count` of some tests are true."""
    if count > len(tests):
        return FALSE
    if count in (1, len(tests)):
        return any_of(tests) if count == 1 else all_of(tests)

    def add(left: list[Formula], right: list[Formula]) -> list[Formula]:
        """Add two tallies, whose item `n` says that `n` tests or more are true."""
        return [
            any_of(
                all_of([some, right[total - n]])
                for n, some in enumerate(left)
                if 0 <= total - n < len(right)
            )
            for total in range(min(len(left) + len(right) - 1, count + 1))
        ]

    return _balanced(add, [[TRUE, test] for test in tests])[count]


def _balanced[T](join: Callable[[T, T], T], items: Sequence[T]) -> T:
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return join(_balanced(join, items[:half]), _balanced(join, items[half:]))
