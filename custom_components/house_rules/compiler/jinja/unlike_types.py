"""Refuses a policy's comparisons that can only fail or be false: `now() > '22:00'`."""

from collections.abc import Iterator
from contextlib import suppress

from jinja2 import TemplateSyntaxError, nodes

from ...logic.fields import NO_VALUE
from ...logic.formula import Formula, Opaque, walk
from ...model.errors import ConfigError
from .scope import Scope
from .static_types import Type, TypeInference
from .vocabulary import ENVIRONMENT

_TIMES = (Type.DATETIME, Type.DATE, Type.TIME, Type.DURATION)
#: The unlike types that Jinja can compare.
IN_JINJA = [{Type.NUMBER, Type.TEST}, {Type.STATE, Type.TEXT}]
#: A translated policy also reads a state as a number, and times as seconds.
_IN_POLICY = [
    *IN_JINJA,
    {Type.STATE, Type.NUMBER},
    {Type.NUMBER, Type.DATETIME},
    {Type.NUMBER, Type.TIME, Type.DURATION},
]
#: A smaller number, apart from 0, is surely not meant as a timestamp.
_EARLIEST = 100_000_000
#: The type of one side, those of the other, and advice. The first match is shown.
_ADVICE: list[tuple[Type, tuple[Type, ...], str]] = [
    (Type.FUNCTION, (*Type,), "Put () after its name"),
    (Type.ENTITY, (*Type,), "Put .state after it"),
    (Type.STATE, (Type.NUMBER,), "Put | float after the state"),
    (Type.STATE, (Type.TEST,), "For a state, write 'on' or 'off'"),
    (Type.STATE, _TIMES, "Convert the state with as_datetime() or today_at()"),
    (Type.DATETIME, (Type.DURATION,), "For an age, subtract the first from now()"),
    (Type.DATETIME, (Type.TEXT, Type.NUMBER), "For a time, write today_at('22:00')"),
    (Type.TIME, (*Type,), "Write it as now() > today_at('22:00')"),
    (Type.DURATION, (Type.TEXT,), "Write a duration as timedelta(minutes=5)"),
    (Type.LIST, (*Type,), "To look in a list, write 'in'"),
]
NO_VALUE_WORDS = {*NO_VALUE, "none", "None", ""}


def check_types(tree: nodes.Template, scope: Scope) -> None:
    """Raise a `ConfigError` if a policy's template compares or adds unlike types."""
    _check(tree, scope, _IN_POLICY)


def check_opaque(formula: Formula, scope: Scope) -> None:
    """Check the types in a formula's opaque parts, by Jinja's own stricter rules."""
    for node in walk(formula):
        if isinstance(node, Opaque) and node.kind != "condition":
            check_rendered_types(node.source, scope)


def check_rendered_types(source: str, scope: Scope) -> None:
    """Check the types in a template that Home Assistant renders."""
    with suppress(TemplateSyntaxError, RecursionError, ValueError):
        _check(ENVIRONMENT.parse(source), scope, IN_JINJA)


def _check(tree: nodes.Template, scope: Scope, alike: list[set[Type]]) -> None:
    types = TypeInference(tree, scope.variables)

    def unlike(left: nodes.Node, right: nodes.Node) -> tuple[Type, Type] | None:
        a, b = types.of(left), types.of(right)
        if a is None or b is None or a is b:
            return None
        return None if any({a, b} <= group for group in alike) else (a, b)

    guards = {id(node) for node in _guards(tree)}
    for node in tree.find_all(nodes.Compare):
        if id(node) in guards:
            continue
        sides = [node.expr, *(operand.expr for operand in node.ops)]
        for left, operand in zip(sides, node.ops, strict=False):
            others = compared_with(operand)
            pairs = [unlike(left, o) or _too_early(types, left, o) for o in others]
            if all(pairs) and (pair := next(iter(pairs), None)):
                raise _error("This compares {} with {}, which never works", *pair)
    for step in tree.find_all((nodes.Add, nodes.Sub)):
        assert isinstance(step, nodes.BinExpr)
        pair = unlike(step.left, step.right)
        if pair and Type.TEST not in pair and {*pair} & {Type.TEXT, Type.STATE}:
            raise _error("This does arithmetic on {} and {}, which fails", *pair)


def compared_with(operand: nodes.Operand) -> list[nodes.Expr]:
    """Return the values that one side of a comparison is compared with."""
    if operand.op not in ("in", "notin"):
        return [operand.expr]
    right = operand.expr
    return right.items if isinstance(right, nodes.List | nodes.Tuple) else []


def _too_early(types: TypeInference, *sides: nodes.Node) -> tuple[Type, Type] | None:
    """Return the types of a datetime and a number that cannot be a timestamp."""
    for moment, other in (sides, sides[::-1]):
        match types.of(moment), other:
            case Type.DATETIME, nodes.Const(value=int(n) | float(n)) if (
                0 < n < _EARLIEST
            ):
                return Type.DATETIME, Type.NUMBER
    return None


def _guards(tree: nodes.Template) -> Iterator[nodes.Node]:
    """Yield each `x != 'unknown'` beside an `and`, which is needless but harmless."""
    for both in tree.find_all(nodes.And):
        for side in (both.left, both.right):
            match side:
                case nodes.Compare(ops=[nodes.Operand(op="ne" | "notin") as operand]):
                    words = operand.find_all(nodes.Const)
                    if all(word.value in NO_VALUE_WORDS for word in words):
                        yield side


def _error(cause: str, a: Type, b: Type) -> ConfigError:
    return ConfigError(". ".join(filter(None, [cause.format(a, b), advice_for(a, b)])))


def advice_for(a: Type, b: Type) -> str | None:
    """Return what to do about two unlike types, as a sentence with no full stop."""
    advice = (
        text
        for one, others, text in _ADVICE
        if (a is one and b in others) or (b is one and a in others)
    )
    return next(advice, None)
