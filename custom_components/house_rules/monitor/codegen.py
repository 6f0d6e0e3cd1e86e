"""Compiles formulas to Python functions.

No user's text ever enters the generated source: every constant, name and id is passed
by reference.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, Protocol

from ..logic.build import known
from ..logic.formula import (
    FALSE,
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Known,
    Not,
    Opaque,
    Or,
    Sum,
    Value,
    Var,
    free_variables,
)
from ..logic.formula_kinds import kind_of
from ..logic.functions import FUNCTIONS, RELATIONS, call, number
from ..logic.meaning import Binding, total
from .lookups import LookupSource
from .plan import Plan, Row

# Arithmetic that cannot fail on numbers, and so needs no `call` around it.
_INLINE = {"+": "({} + {})", "-": "({} - {})", "*": "({} * {})", "abs": "abs({})"}
_OPERATORS = {"==": "==", "<": "<", "<=": "<="}


class View(LookupSource, Protocol):
    """The interface through which generated code reads elements and sets."""

    def field(self, element: str, name: str) -> Value:
        """Return a field of an element."""

    def members(self, over: Hashable) -> Collection[str]:
        """Return the ids of a set's elements."""


class Module:
    """A generator of Python functions that share one namespace.

    In them, `m` is a `View`, and a formula's variables hold element ids.
    """

    def __init__(self, **names: object) -> None:
        self._names: dict[str, Any] = {"call": call, "number": number, "total": total}
        self._names.update(names, NUMBER=(int, float))
        self._variables: dict[str, str] = {}
        self._serial = count()

    def refer(self, thing: object) -> str:
        """Put an object in the namespace, and return its name there."""
        name = f"k{next(self._serial)}"
        self._names[name] = thing
        return name

    def define(self, parameters: Iterable[str], *lines: str) -> Callable[..., Any]:
        """Return the function that has these lines."""
        source = "\n ".join([f"def function({', '.join(parameters)}):", *lines])
        exec(compile(source, "<policy>", "exec"), self._names)  # noqa: S102
        function: Callable[..., Any] = self._names.pop("function")
        return function

    def over_binding(self, node: Formula, expression: str) -> Callable[..., Any]:
        """Return an expression as a function of a view and a binding for `node`."""
        lines = [
            f"{self.variable(name)} = binding[{self.refer(name)}]"
            for name in free_variables(node)
        ]
        return self.define(["m", "binding"], *lines, f"return {expression}")

    def variable(self, name: str) -> str:
        """Return the identifier that holds a variable."""
        return self._variables.setdefault(name, f"v{len(self._variables)}")

    def field(self, node: Field) -> str:
        """Return an expression for a field."""
        return f"m.field({self.value(node.element)}, {self.refer(node.name)})"

    def candidates(self, node: AtLeast | Sum) -> str:
        """Return an expression for the values that a quantifier loops over."""
        return f"m.members({self.refer(node.over)})"

    def is_numeric(self, node: Formula) -> bool:
        """Return whether a formula's value is always a number, if it is known."""
        return kind_of(node) == "number"

    def is_known(self, node: Formula) -> bool:
        """Return whether a formula is certain to have a value."""
        return isinstance(node, Const) and node.value is not None

    def test(self, node: Formula, outcome: bool = True) -> str:
        """Return an expression for whether a test is known and equals `outcome`."""
        match node:
            case Not(operand):
                return self.test(operand, not outcome)
            case And(operands) | Or(operands):
                joint = " and " if isinstance(node, And) == outcome else " or "
                return f"({joint.join(self.test(part, outcome) for part in operands)})"
            case Known(operand):
                return f"({self.value(operand)} is {'not ' * outcome}None)"
            case IfElse(choice, then, other) if (choice, other) == (known(then), FALSE):
                return self.test(then) if outcome else f"(not {self.test(then)})"
            case AtLeast(body=body) if outcome:
                return self._count(node, self.test(body))
            case AtLeast(body=body):
                return f"(not {self._count(node, f'not {self.test(body, False)}')})"
        guards, value = self._guarded(node)
        return f"({' and '.join([*guards, value if outcome else f'not {value}'])})"

    def value(self, node: Formula) -> str:
        """Return an expression for a formula's value."""
        match node:
            case Const(value):
                return self.refer(value)
            case Var(name):
                return self.variable(name)
            case Field():
                return self.field(node)
            case Known():
                return self.test(node)
            case Not() | And() | Or() | AtLeast():
                return self._choice(node, "True", "False")
            case IfElse(choice, then, other) if choice is known(then):
                guards, value = self._guarded(then)
                return _guard(guards, value, self.value(other))
            case IfElse(choice, then, other):
                return self._choice(choice, self.value(then), self.value(other))
            case Sum(body=body):
                loop = (f" values.append({self.value(body)})", "return total(values)")
                return self.quantifier(node, "values = []", *loop)
            case Opaque(source=key, inputs=inputs):
                return f"m.ask({self.refer(key)}, {self._values(inputs)})"
            case Apply() | Compare() if self._template(node):
                return _guard(*self._guarded(node), "None")
            case Apply("number", arguments):
                return f"number({self._values(arguments)})"
            case Apply(name, arguments):
                return f"call({self.refer(FUNCTIONS[name])}, {self._values(arguments)})"
        assert isinstance(node, Compare)
        relation = self.refer(RELATIONS[node.relation])
        return f"call({relation}, {self._values(node.children)})"

    def quantifier(self, node: AtLeast | Sum, first: str, *rest: str) -> str:
        """Define a function of `first`, a loop header and `rest`. Return its call."""
        parameters = ["m", *map(self.variable, sorted(free_variables(node)))]
        loop = f"for {self.variable(node.variable)} in {self.candidates(node)}:"
        function = self.define(parameters, first, loop, *rest)
        return f"{self.share(function, node)}({', '.join(parameters)})"

    def share(self, function: Callable[..., Value], _node: AtLeast | Sum) -> str:
        """Return the name by which to call a quantifier's function."""
        return self.refer(function)

    def _count(self, node: AtLeast, test: str) -> str:
        return self.quantifier(
            node,
            f"needed = {self.refer(node.count)}",
            f" if {test} and not (needed := needed - 1): return True",
            "return False",
        )

    def _choice(self, test: Formula, then: str, otherwise: str) -> str:
        true, false = self.test(test), self.test(test, False)
        return f"({then} if {true} else {otherwise} if {false} else None)"

    def _values(self, nodes: Iterable[Formula]) -> str:
        return ", ".join(map(self.value, nodes))

    def _template(self, node: Formula) -> str | None:
        """Return a format string for an operation that cannot fail on known values."""
        if isinstance(node, Apply):
            is_square = node.function == "**" and node.arguments[1:] == (Const(2),)
            return "(1.0 * {} * {})" if is_square else _INLINE.get(node.function)
        numeric = all(map(self.is_numeric, node.children))
        if isinstance(node, Compare) and (numeric or node.relation == "=="):
            operator = _OPERATORS.get(node.relation)
            return operator and f"({{}} {operator} {{}})"
        return None

    def _guarded(self, node: Formula) -> tuple[list[str], str]:
        """Return tests that a value is known, and an expression that then gives it."""
        if template := self._template(node):
            operand = self._number if isinstance(node, Apply) else self._guarded
            children = node.children
            if isinstance(node, Apply) and node.function == "**":
                children = children[0], children[0]
            parts = [operand(child) for child in dict.fromkeys(children)]
            if len(parts) < len(children):  # The operand is worked out once.
                (once, value), name = parts[0], f"t{next(self._serial)}"
                parts = [(once, f"({name} := {value})"), ([], name)]
            guards = dict.fromkeys(guard for tests, _ in parts for guard in tests)
            return list(guards), template.format(*(value for _, value in parts))
        value = self.value(node)
        if self.is_known(node):
            return [], value
        if "(" not in value:
            return [f"{value} is not None"], value
        name = f"t{next(self._serial)}"
        return [f"({name} := {value}) is not None"], name

    def _number(self, node: Formula) -> tuple[list[str], str]:
        """Return tests that a value is a number, and an expression for it."""
        if self.is_numeric(node):
            return self._guarded(node)
        if "(" not in (value := self.value(node)):
            return [f"isinstance({value}, NUMBER)"], value
        name = f"t{next(self._serial)}"
        return [f"isinstance({name} := {value}, NUMBER)"], name


class RecordModule(Module):
    """A `Module` for one function of an `element`, whose record is `record`."""

    def __init__(self, **names: object) -> None:
        super().__init__(UNREAD=object(), **names)
        self._locals: dict[tuple[str, bool], str] = {}

    def define(self, parameters: Iterable[str], *lines: str) -> Callable[..., Any]:
        """Return the function that has these lines."""
        unread = " = ".join([*self._locals.values(), "UNREAD"])
        return super().define(parameters, unread, *lines)

    def variable(self, name: str) -> str:  # noqa: ARG002
        """Return the identifier that holds any variable."""
        return "element"

    def field(self, node: Field) -> str:
        """Return an expression for a field. Each field of `record` is read once."""
        if isinstance(node.element, Var):
            return self._once(
                (node.name, False), f"record.get({self.refer(node.name)})"
            )
        return super().field(node)

    def value(self, node: Formula) -> str:
        """Return an expression for a value. Each field is made a number once."""
        match node:
            case Apply("number", (Field(Var(), name),)):
                return self._once((name, True), super().value(node))
        return super().value(node)

    def _once(self, key: tuple[str, bool], expression: str) -> str:
        name = self._locals.setdefault(key, f"f{len(self._locals)}")
        return f"(({name} := {expression}) if {name} is UNREAD else {name})"


class RowModule(Module):
    """A `Module` in which variables hold a plan's rows."""

    def __init__(
        self, plan: Plan, rows: Sequence[Mapping[str, Row]] = (), **names: object
    ) -> None:
        """`rows` holds each context's rows, for quantifiers to loop over."""
        super().__init__(**names)
        self.plan = plan
        self._rows = rows

    def candidates(self, node: AtLeast | Sum) -> str:
        """Return an expression for every row of a quantifier's context."""
        return self.refer(self._rows[int(node.variable)].values())

    def field(self, node: Field) -> str:
        """Return an expression for a column."""
        return f"{self.value(node.element)}[{int(node.name)}]"

    def is_numeric(self, node: Formula) -> bool:
        """Return whether a formula's value is always a number, if it is known."""
        return self.plan.is_numeric(node)

    def is_known(self, node: Formula) -> bool:
        """Return whether a formula is certain to have a value."""
        if isinstance(node, Field):
            return self.plan.formula_of(node) in self.plan.context_of(node).known
        return super().is_known(node)


def _guard(guards: list[str], value: str, fallback: str) -> str:
    return f"({value} if {' and '.join(guards)} else {fallback})" if guards else value


@lru_cache(maxsize=4096)
def compiled(formula: Formula) -> Callable[[View, Binding], Value]:
    """Return a fast equivalent of `meaning.evaluate` for a formula with lookups."""
    module = Module()
    return module.over_binding(formula, module.value(formula))
