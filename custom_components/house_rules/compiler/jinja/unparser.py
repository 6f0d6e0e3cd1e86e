"""Writes expressions back as Jinja source in a canonical form, for opaque nodes."""

import re
from collections.abc import Callable, Iterable
from typing import Any, Literal

from jinja2 import nodes

from ...logic.formula import Formula, Opaque, Var
from .symbols import Untranslatable

MAX_SOURCE = 20_000

COMPARISONS = {
    "eq": "==",
    "ne": "!=",
    "gt": ">",
    "gteq": ">=",
    "lt": "<",
    "lteq": "<=",
    "in": "in",
    "notin": "not in",
}
_ATOMS = (
    *(nodes.Name, nodes.Const, nodes.List, nodes.Tuple, nodes.Dict),
    *(nodes.Getattr, nodes.Getitem, nodes.Call),
)
_PLACEHOLDER = re.compile("\0(\\d+)\0")


class Unparser:
    """A writer that turns the expressions of one template back into Jinja source.

    `resolve` gives the source for a variable or for a part of one, or else None.
    """

    def __init__(self, resolve: Callable[[nodes.Node], str | None]) -> None:
        self._resolve = resolve
        self._inputs: list[Formula] = []

    def input(self, value: Formula) -> str:
        """Return a placeholder for a value, which `opaque` replaces with a name."""
        if value not in self._inputs:
            self._inputs.append(value)
        return f"\0{self._inputs.index(value)}\0"

    def opaque(self, kind: Literal["test", "value"], expression: str) -> Opaque:
        """Return the opaque node for an expression's source."""
        names: dict[Formula, str] = {}

        def name(match: re.Match[str]) -> str:
            value = self._inputs[int(match[1])]
            fresh = value.name if isinstance(value, Var) else f"v{len(names)}"
            return names.setdefault(value, fresh)

        source = f"{{{{ {_PLACEHOLDER.sub(name, expression)} }}}}"
        return Opaque(kind, source, tuple(names.values()), tuple(names))

    def unparse(self, node: nodes.Node) -> str:
        """Return an expression's source, with its variables filled in."""
        source = self._resolve(node) or self._unparse(node)
        if len(source) > MAX_SOURCE:
            raise Untranslatable
        return source

    def operand(self, node: nodes.Node) -> str:
        """Return an expression's source, safe to put next to an operator."""
        source = self.unparse(node)
        return source if isinstance(node, _ATOMS) else f"({source})"

    def _unparse(self, node: Any) -> str:  # noqa: C901, PLR0912
        unparse, operand = self.unparse, self.operand
        match node:
            case nodes.Name(name=name):
                return name
            case nodes.Const(value=value):
                return repr(value)
            case nodes.List(items=items):
                return f"[{self._list(items)}]"
            case nodes.Tuple(items=items):
                return f"({self._list(items)}{',' * (len(items) == 1)})"
            case nodes.Dict(items=pairs):
                return f"{{{self._list(pairs)} }}"
            case nodes.Pair(key=key, value=value):
                return f"{unparse(key)}: {unparse(value)}"
            case nodes.Keyword(key=key, value=value):
                return f"{key}={unparse(value)}"
            case nodes.Getattr(node=owner, attr=name):
                return f"{operand(owner)}.{name}"
            case nodes.Getitem(node=owner, arg=key):
                return f"{operand(owner)}[{unparse(key)}]"
            case nodes.Slice():
                bounds = (node.start, node.stop, node.step)
                source = ":".join(unparse(b) if b else "" for b in bounds)
                return source.removesuffix(":")
            case nodes.Call(node=function):
                return operand(function) + (self._arguments(node) or "()")
            case nodes.Filter(node=nodes.Filter() as value, name=name):
                return f"{unparse(value)} | {name}{self._arguments(node)}"
            case nodes.Filter(node=nodes.Expr() as value, name=name):
                return f"{operand(value)} | {name}{self._arguments(node)}"
            case nodes.Test(node=value, name=name):
                return f"{operand(value)} is {name}{self._arguments(node)}"
            case nodes.BinExpr(left=left, right=right):
                return f"{operand(left)} {node.operator} {operand(right)}"
            case nodes.UnaryExpr(node=value):
                return f"{node.operator} {operand(value)}"
            case nodes.Concat(nodes=parts):
                return " ~ ".join(map(operand, parts))
            case nodes.Compare(expr=first, ops=others):
                rest = (f" {COMPARISONS[o.op]} {operand(o.expr)}" for o in others)
                return operand(first) + "".join(rest)
            case nodes.CondExpr(test=test, expr1=then, expr2=otherwise):
                ending = f" else {operand(otherwise)}" if otherwise else ""
                return f"{operand(then)} if {operand(test)}{ending}"
        raise Untranslatable

    def _list(self, items: Iterable[nodes.Node]) -> str:
        return ", ".join(map(self.unparse, items))

    def _arguments(self, call: nodes.Call | nodes.Filter | nodes.Test) -> str:
        parts = [*map(self.unparse, [*call.args, *call.kwargs])]
        for stars, packed in (("*", call.dyn_args), ("**", call.dyn_kwargs)):
            if packed:
                parts.append(stars + self.operand(packed))
        return f"({', '.join(parts)})" if parts else ""
