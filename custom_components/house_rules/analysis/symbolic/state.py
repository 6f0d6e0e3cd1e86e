"""The symbolic state of a home, as formulas over the unknowns at the start."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache

from ...logic import fields
from ...logic.build import (
    all_of,
    any_of,
    apply,
    compare,
    definitely,
    if_else,
    known,
    negate,
)
from ...logic.formula import (
    FALSE,
    TRUE,
    And,
    Apply,
    Clock,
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
    walk,
)
from ...logic.rewrite import rebuild
from ..rules import REVISION, Age, Pinned, element_of, reading
from ..solver.budget import spend

DAY = 86400
TIME = Clock("time")
NOW = Clock("timestamp")
NOBODY = Const("")

#: The clock readings that differ from one run to the next. The sun's times barely do.
MOVING = frozenset(
    {TIME, NOW, Clock("minute"), Clock("weekday"), Clock("day"), Clock("month")}
)
_STAMPS = (fields.LAST_CHANGED, fields.RAW_LAST_CHANGED)
#: The nodes that read nothing themselves. Most are these, so they are checked first.
_PLAIN = frozenset({And, Apply, Compare, IfElse, Known, Not, Or})
#: The work of giving a reading a new value, which is mostly the memory that it holds.
_NEW_VALUE = 60
_SETTLES: dict[type, Formula] = {And: FALSE, Or: TRUE}

type Update = Callable[[Formula, Formula], Formula]
"""From a reading and its old value, its new one."""

type Derived = Callable[[str], Formula | None]
type Moments = Callable[[str, Formula], Formula]
"""From a moment's name and a reading, its value then."""


class Author(Formula):
    """A formula leaf: the label of the command that last set a field, or `NOBODY`."""

    field: Field

    @property
    def children(self) -> tuple[Formula, ...]:
        """None: it is a reading of its own."""
        return ()


class State:
    """The symbolic state of a home at one moment: a formula for each reading.

    It is an `update` to a parent state. In the first state, each reading is itself.
    """

    __slots__ = ("_derived", "depth", "parent", "readings", "update")

    def __init__(
        self,
        derived: Derived,
        parent: State | None = None,
        update: Update = lambda _, old: old,
    ) -> None:
        self._derived = derived
        self.parent = parent
        self.update = update
        #: The readings that have been computed so far.
        self.readings: dict[Formula, Formula] = {}
        #: How many changes led here, which gives each moment a distinct label.
        self.depth: int = parent.depth + 1 if parent else 0

    def read(self, leaf: Formula) -> Formula:
        """Return the value of a single reading."""
        unread = []
        state: State | None = self
        while state and leaf not in state.readings:
            unread.append(state)
            state = state.parent
        value = state.readings[leaf] if state else _at_first(leaf)
        if len(unread) > 1:  # One step is free, since questions share the first state.
            spend(2 * len(unread))
        for state in reversed(unread):
            old, value = value, state.update(leaf, value)
            state.readings[leaf] = value
            if value is not old:
                spend(_NEW_VALUE)
        return value

    def value(self, formula: Formula, moments: Moments = Pinned) -> Formula:
        """Return the value of a formula now."""
        return self.evaluator(moments)(formula)

    def evaluator(self, moments: Moments = Pinned) -> Callable[[Formula], Formula]:
        """Return `value` as a function that remembers its results."""
        return _Evaluator(self, moments).value

    def evaluate_node(
        self, node: Formula, value: Callable[[Formula], Formula], moments: Moments
    ) -> Formula:
        """Return the value of one node, given a function for those of its children."""
        if type(node) in _PLAIN:
            return _rebuilt(node, value)
        match node:
            case Const():
                return node
            case Field(Const(str(entity)), name):
                derived = self._derived(entity) if name == fields.RAW_STATE else None
                return value(derived) if derived else self.read(node)
            case Pinned(moment, pinned):
                return moments(moment, pinned)
            case Clock("hour"):
                return apply("//", self.read(TIME), Const(3600))
            case Clock() | Age():
                return self.read(node)
            case Held(body, seconds):
                long_enough = compare(">=", self.read(Age(body)), Const(seconds))
                return all_of([value(body), long_enough])
            case Field(element, name):
                return _field_of(value(element), name, value)
            case Opaque():
                return self.read(_rebuilt(node, value))
        return _rebuilt(node, value)

    def then(self, update: Update) -> State:
        """Return the state after any change."""
        return State(self._derived, self, update)

    def changed(
        self,
        values: Update,
        entities: Collection[str],
        label: str,
        context: Mapping[str, Formula] | None = None,
    ) -> State:
        """Return the state after a change to the fields of some entities.

        Timestamps, ages and opaque values that depend on those fields are updated too.
        An entity that does change also takes the fields of `context`.
        """
        raw = self.then(values)

        def moved(subject: Formula) -> Formula:
            return differs(self.value(subject), raw.value(subject))

        def update(leaf: Formula, old: Formula) -> Formula:
            match leaf:
                case Field(Const(str(entity)), name) if name in _STAMPS:
                    subject: Formula = reading(entity)
                    new = self.read(NOW)
                case Field(Const(str(entity)), name) if context and name in context:
                    # A group is revised by a change of its members, too.
                    subjects = reading(entity), reading(entity, REVISION)
                    return if_else(any_of(map(moved, subjects)), context[name], old)
                case Age(subject):
                    new = Const(0)
                case Opaque(_, source) if any(e in source for e in entities):
                    return Pinned(label, leaf)
                case Field(Const(str(entity)), name) if name == REVISION:
                    if entity in entities:
                        return old
                    subject, new = reading(entity), Const(label)
                case _:
                    return old
            return if_else(moved(subject), new, old)

        return raw.then(update)

    def set[R: Formula](self, values: Mapping[R, Formula]) -> State:
        """Return the state in which some readings have other values."""
        changes: dict[Formula, Formula] = dict(values.items())
        return self.then(changes.get)

    def forget(
        self, label: str, wanted: Callable[[Formula], bool], when: Formula = TRUE
    ) -> State:
        """Return the state in which some readings may have become anything."""

        def update(leaf: Formula, old: Formula) -> Formula:
            if isinstance(leaf, Author):
                return if_else(when, NOBODY, old) if wanted(leaf.field) else old
            return if_else(when, Pinned(label, leaf), old) if wanted(leaf) else old

        return self.then(update)

    def later(self, seconds: float, when: Formula = TRUE) -> State:
        """Return the state some time later, if nothing has happened."""

        def update(leaf: Formula, old: Formula) -> Formula:
            if leaf not in (TIME, NOW) and not isinstance(leaf, Age):
                return old
            new = apply("+", old, Const(seconds))
            return if_else(
                when, apply("%", new, Const(DAY)) if leaf is TIME else new, old
            )

        return self.then(update) if seconds else self

    def or_else(self, test: Formula, other: State) -> State:
        """Return the state that is this one if a test is true, and else another."""
        return other.then(lambda leaf, old: either(test, self.read(leaf), old))


class _Evaluator:
    """A caching evaluator of formulas in one symbolic state."""

    __slots__ = ("_done", "_moments", "_state")

    def __init__(self, state: State, moments: Moments) -> None:
        self._state, self._moments = state, moments
        self._done: dict[Formula, Formula] = {}

    def value(self, node: Formula) -> Formula:
        if (result := self._done.get(node)) is None:
            spend(4 + len(node.children) // 2)
            result = self._state.evaluate_node(node, self.value, self._moments)
            self._done[node] = result
        return result


def _rebuilt(node: Formula, value: Callable[[Formula], Formula]) -> Formula:
    """Return a node with its children's values, short-circuiting `And` and `Or`."""
    settles, parts = _SETTLES.get(type(node)), []
    for child in node.children:
        if (part := value(child)) is settles:
            return part
        parts.append(part)
    return node if tuple(parts) == node.children else rebuild(node, parts)


def _at_first(leaf: Formula) -> Formula:
    if isinstance(leaf, Author) or (isinstance(leaf, Field) and leaf.name == REVISION):
        return NOBODY
    return leaf


def _field_of(
    element: Formula, name: str, value: Callable[[Formula], Formula]
) -> Formula:
    """Return a field of an entity that is itself computed."""
    if isinstance(element, Const) and isinstance(element.value, str):
        return value(Field(element, name))
    return Opaque("value", f"{{# {name} #}}", ("entity",), (element,))


def either(test: Formula, then: Formula, otherwise: Formula) -> Formula:
    """Return one of two values, by a test that is never unknown."""
    return then if then is otherwise else if_else(test, then, otherwise)


@lru_cache(maxsize=4096)
def same(one: Formula, other: Formula) -> Formula:
    """Return the two-valued test that two values are equal, or both unknown."""
    if one is other:
        return TRUE
    neither = all_of([negate(known(one)), negate(known(other))])
    equal = definitely(compare("==", one, other))
    return equal if neither is FALSE else any_of([equal, neither])


def differs(one: Formula, other: Formula) -> Formula:
    """Return the opposite of `same`."""
    return negate(same(one, other))


@lru_cache(maxsize=4096)
def fields_in(formula: Formula) -> tuple[Field, ...]:
    """Return the fields that a formula reads, other than pinned ones."""
    ages = [node.subject for node in walk(formula) if isinstance(node, Age)]
    return tuple(node for node in walk(formula, *ages) if isinstance(node, Field))


def is_about(leaf: Formula, entities: Collection[str]) -> bool:
    """Return whether a reading is a field of one of some entities."""
    return isinstance(leaf, Field) and element_of(leaf) in entities
