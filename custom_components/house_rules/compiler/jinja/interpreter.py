"""Evaluates Jinja's expressions symbolically."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from jinja2 import nodes

from ...logic import build
from ...logic.formula import FALSE, TRUE, UNKNOWN, Const, Formula
from .comparisons import compare
from .constant_functions import NUMBERS
from .list_functions import call_filter, call_function, call_test
from .members import call_method, look_up, member, slice_of, state_of
from .number_comparisons import has_isolated_clocks, reads_running_clock
from .operators import arithmetic, as_piece, joined, truth
from .scope import Scope
from .state_cases import by_state
from .symbols import (
    MAX_SIZE,
    UNDEFINED,
    ConditionalSymbol,
    Element,
    States,
    Symbol,
    Untranslatable,
    branch,
    choose,
    constant,
    is_constant,
    lift,
    lower,
    map_cases,
    scalar,
    size,
)
from .unparser import COMPARISONS, Unparser
from .value_kinds import is_opaque, is_whole, kind_of
from .vocabulary import GLOBALS, NOT_WHEN_LIMITED, lacks_arguments

MAX_STEPS = 20_000

#: The variables that Home Assistant supplies. If the scope lacks one, it is opaque.
_SUPPLIED = {"trigger", "this", "wait", "repeat", "context"}
#: The functions and filters that give a number, even of something opaque.
_NUMERIC = {"count", "length", "int", "float", "round", "abs", "sum", "distance"}
_PREDICATES = {"is_state", "is_state_attr", "has_value", "regex_match", "regex_search"}


class TemplateTooLarge(Exception):
    """The error raised when a template takes too many steps to interpret."""


@dataclass(frozen=True, slots=True)
class Variable:
    """A variable that the template sets: its value, and its source for opaque uses."""

    value: Symbol
    source: str | None


class Interpreter:
    """A symbolic evaluator for the expressions of one template."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.locals: dict[str, Variable] = {}
        self.unparser = Unparser(self._variable_source)
        self._steps = 0

    def step(self) -> None:
        """Count a unit of work, and give up after `MAX_STEPS`."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise TemplateTooLarge

    def value(self, node: nodes.Node) -> Symbol:
        """Return an expression's symbol, or an opaque value if it has none."""
        self.step()
        try:
            result = self._value(node)
            if size(result) <= MAX_SIZE and not self._cannot_monitor(result):
                return result
        except Untranslatable, TypeError, OverflowError:
            # The last two come of wrong arguments, which are left to HA to refuse.
            pass
        return self._opaque(node)

    def _cannot_monitor(self, value: Symbol) -> bool:
        """Return whether a policy's test reads a running clock that is not isolated."""
        if not (self.scope.policy and isinstance(value, Formula) and _is_test(value)):
            return False
        return not has_isolated_clocks(value)

    def test(self, node: nodes.Node) -> Formula:
        """Return whether Python takes an expression for true."""
        if isinstance(node, nodes.And | nodes.Or):
            return self._connect(
                self.test(node.left),
                self.test(node.right),
                conjunction=isinstance(node, nodes.And),
            )
        if isinstance(node, nodes.Not):
            return build.negate(self.test(node.node))
        value = self.value(node)
        try:
            test = truth(self._refuse_opaque(value))
            if not self._cannot_monitor(test):
                return test
        except Untranslatable:
            pass
        source = f"true if {self.unparser.operand(node)} else false"
        return self.unparser.opaque("test", source)

    def _connect(self, left: Formula, right: Formula, *, conjunction: bool) -> Formula:
        """Return `and` or `or`. An automation's stops at an error on its left."""
        if self.scope.policy:
            return (build.all_of if conjunction else build.any_of)([left, right])
        return branch(left, right, FALSE) if conjunction else branch(left, TRUE, right)

    def _opaque(self, node: nodes.Node) -> Formula:
        source = self.unparser.unparse(node)
        name = _called(node)
        if isinstance(node, nodes.Compare | nodes.Test) or name in _PREDICATES:
            return self.unparser.opaque("test", source)
        value = self.unparser.opaque("value", source)
        return build.apply("number", value) if name in _NUMERIC else value

    def _refuse_opaque(self, value: Symbol) -> Symbol:
        """Return a value to operate on. In a policy, no part of it may be opaque.

        A policy's opaque values are rendered, which turns the text "5" into a number.
        """
        if self.scope.policy and is_opaque(value):
            raise Untranslatable
        if self.scope.policy and isinstance(value, ConditionalSymbol | tuple):
            parts = value if isinstance(value, tuple) else (value.then, value.otherwise)
            for item in parts:
                self._refuse_opaque(item)
        return value

    def _operand(self, node: nodes.Node | None) -> Symbol:
        return lift(None) if node is None else self._refuse_opaque(self.value(node))

    def _value(self, node: Any) -> Symbol:  # noqa: C901, PLR0912
        scope, operand = self.scope, self._operand
        if scope.limited and _called(node) in NOT_WHEN_LIMITED:
            return UNKNOWN
        match node:
            case nodes.Const(value=value) | nodes.TemplateData(data=value):
                return lift(value)
            case nodes.Name(name=name):
                return self._variable(name)
            case nodes.List(items=items) | nodes.Tuple(items=items):
                return tuple(map(operand, items))
            case nodes.Dict(items=pairs):
                return {constant(operand(p.key)): operand(p.value) for p in pairs}
            case nodes.Getattr(node=owner, attr=key):
                return map_cases(partial(member, scope, key=key), operand(owner))
            case nodes.Getitem(node=owner, arg=nodes.Slice() as bounds):
                limits = map(operand, (bounds.start, bounds.stop, bounds.step))
                return map_cases(slice_of, operand(owner), *limits)
            case nodes.Getitem(node=owner, arg=key):
                return self._apply(self._item, operand(owner), operand(key))
            case nodes.Not():
                return self.test(node)
            case nodes.And() | nodes.Or():
                return self._short_circuit(node)
            case nodes.Neg(node=value):
                return arithmetic(scope, "-", Const(0), operand(value))
            case nodes.Pos(node=value):
                return operand(value)
            case nodes.BinExpr(left=left, right=right):
                return arithmetic(scope, node.operator, operand(left), operand(right))
            case nodes.Concat(nodes=parts):
                return joined([as_piece(operand(part)) for part in parts])
            case nodes.Compare():
                return self._comparison(node)
            case nodes.CondExpr(test=test, expr1=then, expr2=otherwise):
                fallback = self.value(otherwise) if otherwise else UNDEFINED
                return choose(self.test(test), self.value(then), fallback)
            case nodes.Filter(node=value, name=name) if value:
                return self._call(partial(call_filter, scope, name), node, value)
            case nodes.Test(node=value, name=name):
                return self._call(partial(call_test, scope, name), node, value)
            case nodes.Call(node=nodes.Getattr(node=owner, attr=name)):
                return self._call(partial(call_method, scope, name), node, owner)
            case nodes.Call(node=nodes.Name(name=name)) if lacks_arguments(name, node):
                return UNKNOWN
            case nodes.Call(node=nodes.Name(name=name)) if name in GLOBALS:
                return self._call(partial(call_function, scope, name), node)
        raise Untranslatable

    def _variable(self, name: str) -> Symbol:
        if name in self.locals:
            return self.locals[name].value
        if (value := self.scope.lookup(name)) is not None:
            return value
        if name in NUMBERS:
            return NUMBERS[name]
        if name == "states":
            return UNDEFINED if self.scope.limited else States()
        if name in GLOBALS or (name in _SUPPLIED and not self.scope.limited):
            raise Untranslatable
        return UNDEFINED

    def _item(self, owner: Symbol, key: Symbol) -> Symbol:
        if owner == States() and not is_constant(key):
            return state_of(key)
        if (
            isinstance(owner, tuple)
            and isinstance(key, Formula)
            and not is_constant(key)
        ):
            if not is_whole(key):
                raise Untranslatable
            places = {i: owner[i] for i in range(-len(owner), len(owner))}
            return look_up(self.scope, places, key, UNDEFINED)
        if is_constant(key) or not isinstance(owner, dict):
            return member(self.scope, owner, constant(key))
        return look_up(self.scope, owner, key, UNDEFINED)

    def _short_circuit(self, node: nodes.And | nodes.Or) -> Symbol:
        left, right = self._operand(node.left), self._operand(node.right)
        conjunction = isinstance(node, nodes.And)
        if _is_test(left) and _is_test(right):
            return self._connect(scalar(left), scalar(right), conjunction=conjunction)
        test = truth(left)
        if conjunction:
            return choose(test, right, left)
        # In a policy, `x or default` also gives the default when x is unknown.
        test = build.definitely(test) if self.scope.policy else test
        return choose(test, left, right)

    def _comparison(self, node: nodes.Compare) -> Formula:
        sides = [self._operand(node.expr), *(self._operand(o.expr) for o in node.ops)]
        result: Formula = TRUE
        for index, each in enumerate(node.ops):
            test = compare(self.scope, COMPARISONS[each.op], *sides[index : index + 2])
            result = self._connect(result, test, conjunction=True)
        return result

    def _call(
        self,
        function: Callable[..., Symbol],
        call: nodes.Call | nodes.Filter | nodes.Test,
        *leading: nodes.Node,
    ) -> Symbol:
        keywords: list[Any] = call.kwargs
        arguments = [*map(self._operand, [*leading, *call.args])]
        given = {keyword.key: self._operand(keyword.value) for keyword in keywords}
        more = self._operand(call.dyn_args) if call.dyn_args else ()
        others = self._operand(call.dyn_kwargs) if call.dyn_kwargs else {}
        if not (isinstance(more, tuple) and isinstance(others, Mapping)):
            raise Untranslatable
        arguments, given = [*arguments, *more], {**others, **given}
        names, count = [*given], len(arguments)

        def invoke(*values: Symbol) -> Symbol:
            self.step()
            named = dict(zip(names, values[count:], strict=True))
            return function(*values[:count], **named)

        return self._apply(invoke, *arguments, *given.values())

    def _apply(self, operation: Callable[..., Symbol], *operands: Symbol) -> Symbol:
        """Apply an operation. One that needs constants is tried for each state."""
        try:
            return map_cases(operation, *operands)
        except Untranslatable:
            split = tuple(by_state(self.scope, operand) for operand in operands)
            if split == operands:
                raise
        return map_cases(operation, *split)

    def _variable_source(self, node: nodes.Node) -> str | None:
        """Return source for a variable or a part of one; None to keep it as written."""
        root = node
        while isinstance(root, nodes.Getattr | nodes.Getitem):
            root = root.node
        if not isinstance(root, nodes.Name):
            return None
        local = self.locals.get(root.name)
        if local is None and root.name not in self.scope.variables:
            return None
        if (value := self._part_of_variable(node)) is None:
            return None
        if is_constant(value):
            literal = repr(constant(value))
            return f"({literal})" if literal.startswith("-") else literal
        if local and local.source is not None:
            return local.source if node is root else None
        if not self.scope.policy:
            return self.unparser.input(lower(value))
        if local:
            raise Untranslatable
        is_bound = isinstance(value, Element)
        return self.unparser.input(scalar(value)) if is_bound else None

    def _part_of_variable(self, node: nodes.Node) -> Symbol | None:
        match node:
            case nodes.Name(name=name):
                return self._variable(name)
            case (
                nodes.Getattr(node=owner, attr=key)
                | nodes.Getitem(node=owner, arg=nodes.Const(value=key))
            ) if (whole := self._part_of_variable(owner)) is not None:
                try:
                    value = map_cases(partial(member, self.scope, key=key), whole)
                except Untranslatable:
                    return None
                # What looks undefined may be a method that is about to be called.
                return None if value is UNDEFINED or value is UNKNOWN else value
        return None

    def output_value(self, node: nodes.Node) -> Symbol:
        """Return a value to output. In a policy, a running clock makes it opaque."""
        value = self.value(node)
        if not self.scope.policy or _is_test(value):
            return value
        return self._opaque(node) if reads_running_clock(lower(value)) else value


def _called(node: nodes.Node) -> str | None:
    """Return the name of the function, filter or test that ends an expression."""
    match node:
        case (
            nodes.Filter(name=name)
            | nodes.Test(name=name)
            | nodes.Call(node=nodes.Name(name=name))
        ):
            return name
    return None


def _is_test(value: Symbol) -> bool:
    return isinstance(value, Formula) and (value is UNKNOWN or kind_of(value) == "test")
