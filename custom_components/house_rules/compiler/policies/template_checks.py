"""Refuses Jinja that is valid, but is too costly or cannot mean what it seems to.

Cost matters because Home Assistant runs any template that we cannot translate, on its
event loop.
"""

import math
import operator
import re
from collections.abc import Callable

from jinja2 import Environment, TemplateSyntaxError, nodes

from ...logic.functions import boolean, number
from ...model.errors import ConfigError
from ...model.yaml_values import is_template

LONGEST = 20_000
DEEPEST = 100
MOST_ITEMS = 100_000
CURLY_QUOTES = frozenset("\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb")

_JINJA = Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])  # noqa: S701
#: Patterns that often cause a syntax error, each with its hint.
_HINTS = {
    f"[{''.join(CURLY_QUOTES)}]": "Use straight quotes, not curly ones",
    r"&&|\|\||\b(AND|OR|NOT)\b": "Write 'and', 'or' and 'not'",
    r"\s=\s": "To compare, write ==",
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "**": math.pow,
}
#: The filters and methods whose work grows with a number that they are given.
_SIZED = {"batch", "slice", "center", "indent", "round", "ljust", "rjust"}
_NUMERIC = {"float", "int", "round", "abs", "length", "count", "sum"}
_TOO_DEEP = "This expression is too long or nests too deeply. Use 'sum' or a list"


def check_expression(text: str) -> None:
    """Check a formula, which is one value, with or without `{{ }}` around it."""
    tree = check_template(text if is_template(text) else f"{{{{ {text} }}}}")
    match tree.body:
        case [nodes.Output(nodes=[nodes.Tuple()])]:
            raise ConfigError("There is a stray comma. Write a number as 1000.5")
        case [nodes.Output(nodes=[nodes.Const(value=str(quoted))])] if (
            boolean(quoted) is None and number(quoted) is None
        ):
            raise ConfigError("This is only text. Take the inner quotes from around it")
        case [nodes.Output(nodes=parts)] if sum(map(_says_something, parts)) > 1:
            raise ConfigError("Put the whole expression inside one {{ }}")


def check_template(text: str) -> nodes.Template:
    """Check any template, and return its tree."""
    if len(text) > LONGEST:
        raise ConfigError(f"This template is longer than {LONGEST:,} characters")
    try:
        tree = _JINJA.parse(text)
    except TemplateSyntaxError as error:
        hints = [hint for habit, hint in _HINTS.items() if re.search(habit, text)]
        cause = f"This is not a valid template: {str(error.message).rstrip('.')}"
        raise ConfigError(". ".join([cause, *hints[:1]])) from None
    except RecursionError:
        raise ConfigError(_TOO_DEEP) from None
    except ValueError:
        raise ConfigError("A number here is too large") from None
    _check(tree, 0, 1)
    return tree


def _says_something(node: nodes.Node) -> bool:
    return not isinstance(node, nodes.TemplateData) or bool(node.data.strip())


def _check(node: nodes.Node, depth: int, turns: float) -> None:
    """Check a node and everything in it. Enclosing loops run it `turns` times."""
    if depth > DEEPEST:
        raise ConfigError(_TOO_DEEP)
    if isinstance(node, nodes.For):
        turns *= _items(node.iter)
    for child in node.iter_child_nodes():
        _check(child, depth + 1, turns)
    if _constant(node) == math.inf:
        raise ConfigError("A number here is too large")
    if max(turns, _items(node)) > MOST_ITEMS:
        raise ConfigError(f"This would make more than {MOST_ITEMS:,} items or turns")
    if isinstance(node, nodes.Compare):
        sides = [node.expr, *(link.expr for link in node.ops)]
        for left, link in zip(sides, node.ops, strict=False):
            _check_comparison(left, link.op, link.expr)
            _check_comparison(link.expr, link.op, left)


def _constant(node: nodes.Node) -> float | None:
    """Evaluate constant arithmetic, in floating point so that it is always cheap."""
    try:
        match node:
            case nodes.Const(value=int(value) | float(value)):
                return float(value)
            case nodes.Neg(node=inner) if (size := _constant(inner)) is not None:
                return -size
            case nodes.BinExpr(left=left, right=right) if node.operator in _ARITHMETIC:
                a, b = _constant(left), _constant(right)
                if a is not None and b is not None:
                    return _ARITHMETIC[node.operator](a, b)
    except OverflowError:
        return math.inf
    except ValueError:
        pass
    return None


def _items(node: nodes.Node) -> float:
    """Return about how many items an expression makes, as far as constants tell."""
    match node:
        case nodes.Mul(left=left, right=right):
            for repeated, times in ((left, right), (right, left)):
                if _is_sequence(repeated):
                    return _items(repeated) * (_constant(times) or 1)
        case nodes.Call(node=nodes.Name(name="range"), args=args):
            bounds = [_constant(argument) for argument in args]
            start, stop, step = (
                [0, *bounds, 1] if len(args) == 1 else [*bounds, 1, 1, 1][:3]
            )
            if start is not None and stop is not None and step:
                return max((stop - start) / step, 1)
        case (
            nodes.Call(node=nodes.Getattr(attr=name), args=args)
            | nodes.Filter(name=name, args=args)
        ) if name in _SIZED:
            return max((abs(_constant(argument) or 1) for argument in args), default=1)
    return 1


def _is_sequence(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Mul):
        return _is_sequence(node.left) or _is_sequence(node.right)
    is_text = isinstance(node, nodes.Const) and isinstance(node.value, str)
    return is_text or isinstance(node, nodes.List | nodes.Tuple | nodes.Concat)


def _check_comparison(value: nodes.Node, relation: str, other: nodes.Node) -> None:
    """Refuse a quoted number that Jinja would compare, as text, with a number."""
    match value:
        case nodes.Filter(name=name):
            numeric = name in _NUMERIC
        case (
            nodes.Getattr(node=nodes.Getattr(attr="attributes"))
            | nodes.Call(node=nodes.Name(name="state_attr"))
        ):
            numeric = relation in ("lt", "lteq", "gt", "gteq")
        case nodes.Getattr(node=nodes.Name(), attr="value") | nodes.Sub() | nodes.Div():
            numeric = True
        case _:
            numeric = False
    items = other.items if isinstance(other, nodes.List | nodes.Tuple) else [other]
    for item in items if numeric else ():
        text = item.value if isinstance(item, nodes.Const) else None
        if isinstance(text, str) and number(text) is not None:
            raise ConfigError(f"The number '{text}' must not be in quotes")
