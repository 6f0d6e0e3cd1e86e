"""Follows the value of a formula for each binding of its variables."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from ...logic import fields
from ...logic.build import all_of, apply, negate
from ...logic.formula import (
    After,
    And,
    Apply,
    AtLeast,
    Bounded,
    Compare,
    Const,
    Field,
    Formula,
    Not,
    Opaque,
    Or,
    Sum,
    Var,
    contains,
    field_names,
    free_variables,
    walk,
)
from ...logic.polarity import certainly, conjuncts, possibly
from ...logic.policy import Policy
from ..backends import Ids
from ..codegen import Module, View
from ..episode_tracker import TooManyViolations
from ..lookups import HOME, Variables
from ..query import Query
from ..traces.trace import Units

#: A larger number is no reading. Sums of such would overflow.
LARGEST = 1e100
#: By a field that has a reading, the field that has its unit.
_UNIT_FIELDS = {
    fields.VALUE: fields.UNIT,
    fields.STATE: f"{fields.ATTRIBUTE}unit_of_measurement",
}

type QueryFactory = Callable[[Variables, Formula], Query]


class TooManyHistories(TooManyViolations):
    """The error for a formula over time that has too many bindings to remember."""


class Bindings:
    """The bindings of some variables that pass a guard, indexed by element."""

    def __init__(
        self,
        variables: Variables,
        guard: Formula,
        present: View,
        query: QueryFactory,
        most: float,
    ) -> None:
        self.variables, self.guard = variables, guard
        self.by_element: dict[str, dict[Ids, None]] = {}
        self._query, self._most = query(variables, guard), most
        #: The set of a sole variable, which has no guard.
        self._members = (
            present.members(variables[0][1]) if len(variables) == 1 else None
        )

    @property
    def all(self) -> Collection[Ids]:
        """Every binding."""
        return self._query.matches

    def update(self, elements: Collection[str]) -> Collection[Ids]:
        """Look at elements again, and return the bindings that have come or gone."""
        if (members := self._members) is not None:
            for element in elements:
                if (element in members) != (element in self.by_element):
                    break
            else:
                return ()
        flipped = self._query.check([HOME, *elements])
        if flipped and len(self.all) > self._most:
            raise TooManyHistories
        for ids in flipped:
            for element in {*ids}:
                own = self.by_element.setdefault(element, {})
                if ids in self.all:
                    own[ids] = None
                else:
                    del own[ids]
                if not own:
                    del self.by_element[element]
        return flipped


class _Evaluated:
    """A signal that evaluates its formula for each binding that a change may touch."""

    def __init__(self, body: Formula, bindings: Bindings, present: View) -> None:
        module = Module(m=present)
        names = [module.variable(name) for name, _ in bindings.variables]
        match body:
            case Apply("number", (Field(_, fields.VALUE) as reading,)):
                amount: Formula = reading
            case _:
                amount = apply("number", body)
        self._evaluate = module.define(names, f"return {module.value(amount)}")
        self._bindings = bindings
        #: What every binding reads: named elements, and the sets of quantifiers.
        self._shared: list[Collection[str]] = [
            present.members(n.over) for n in walk(body) if isinstance(n, AtLeast | Sum)
        ]
        subjects = (n.children[0] for n in walk(body) if isinstance(n, Field | Opaque))
        if named := {str(each.value) for each in subjects if isinstance(each, Const)}:
            self._shared.append(named)

    def affected(self, elements: Collection[str], removal: bool) -> Iterable[Ids]:
        """Return the bindings whose values a change may have altered."""
        if (shared := self._shared) and (
            removal or any(e in each for each in shared for e in elements)
        ):
            return self._bindings.all
        by_element = self._bindings.by_element
        return [ids for element in elements for ids in by_element.get(element, ())]

    def value(self, ids: Ids) -> float | None:
        """Return a binding's value."""
        value: float | None = self._evaluate(*ids)
        return value if value is None or -LARGEST < value < LARGEST else None


@dataclass(frozen=True, slots=True)
class _Queried:
    """A signal for a test with quantifiers, which a checker keeps up to date."""

    true: Query
    false: Query

    def affected(self, elements: Collection[str], _removal: bool) -> Iterable[Ids]:
        """Return the bindings whose values a change has altered."""
        return [*self.true.check(elements), *self.false.check(elements)]

    def value(self, ids: Ids) -> float | None:
        """Return a binding's value."""
        if ids in self.true.matches:
            return 1.0
        return 0.0 if ids in self.false.matches else None


type Signal = _Evaluated | _Queried
"""The values of a formula, as numbers. Tell `affected` of each change first."""


def signal(
    body: Formula, bindings: Bindings, present: View, query: QueryFactory, is_test: bool
) -> Signal:
    """Return the signal of a formula with lookups."""
    if not is_test or not contains(AtLeast | Sum, body):
        return _Evaluated(body, bindings, present)
    tests = (all_of([bindings.guard, certainly(body, each)]) for each in (True, False))
    return _Queried(*(query(bindings.variables, test) for test in tests))


def unit_reader(
    body: Formula, variables: Variables, present: View
) -> Callable[..., Units] | None:
    """Return the function from a binding's ids to the units of what a number reads.

    A formula that reads a unit itself is taken to convert it, and has no such function.
    """
    names = {name for name, _ in variables}
    units = [
        Field(node.element, _UNIT_FIELDS[node.name])
        for node in walk(body)
        if isinstance(node, Field)
        and node.name in _UNIT_FIELDS
        and free_variables(node) <= names
    ]
    summed = [
        present.members(node.over)
        for node in walk(body)
        if isinstance(node, Sum)
        and Field(Var(node.variable), fields.VALUE) in walk(node.body)
    ]
    if not (units or summed) or field_names(body) & {*_UNIT_FIELDS.values()}:
        return None
    module = Module(m=present)
    parameters = [module.variable(name) for name, _ in variables]
    values = "".join(f"{module.value(unit)}, " for unit in dict.fromkeys(units))
    own = module.define(parameters, f"return ({values})")

    def shared_by(members: Collection[str]) -> str:
        found = {present.field(member, fields.UNIT) for member in members}
        return " ".join(sorted(str(unit) for unit in found if unit))

    return (lambda *ids: (*own(*ids), *map(shared_by, summed))) if summed else own


def guard_of(
    window: Bounded | After, names: Collection[str], policy: Policy
) -> Formula:
    """Return the test on some variables without which a window cannot matter.

    With `when: valve.area == sensor.area`, only pairs in one area need a history. Only
    the registries count, since the past is needed as soon as the test passes.
    """
    found: list[list[Formula]] = []

    def visit(node: Formula, joins: list[Formula]) -> None:
        if node is window:
            found.append(joins)
        elif isinstance(node, And | Or):
            parts = (
                node.operands if isinstance(node, And) else map(negate, node.operands)
            )
            tests = (test for part in parts for test in conjuncts(part))
            joins = [*joins, *(test for test in tests if _is_join(test, names))]
        for child in node.children:
            visit(child, joins)

    for formula in (policy.broken, policy.formulas[-1]):
        visit(formula, [])
    always = (j for joins in found[:1] for j in joins if all(j in e for e in found))
    return all_of(map(possibly, always))


def _is_join(test: Formula, names: Collection[str]) -> bool:
    variables = free_variables(test)
    return (
        len(variables) > 1
        and variables <= {*names}
        and all(
            isinstance(node, Compare | Not | Var)
            or (isinstance(node, Field) and node.name in fields.REGISTRY_FIELDS)
            for node in walk(test)
        )
    )
