"""Finds the parts of an expression that cannot do what they seem to."""

from collections.abc import Iterator

from jinja2 import nodes

from ....compiler.jinja.static_types import Type
from ....compiler.jinja.unlike_types import compared_with
from .places import Mistake, Place
from .rewriting import quoted, rewritten, typed
from .run_types import RunTypes

#: The values of the parts of a date and time.
_RANGES = {
    "weekday": range(7),
    "isoweekday": range(1, 8),
    "month": range(1, 13),
    "day": range(1, 32),
    "hour": range(24),
    "minute": range(60),
}


def idle_parts(place: Place, types: RunTypes) -> Iterator[Mistake]:
    """Yield tests whose outcome is fixed, and a `round` that misses its target."""
    template = place.template
    for use in template.having(nodes.Or):
        yield from _always_true(use.node, template.source)
    for use in template.having(nodes.Compare):
        yield from _out_of_range(use.node, template.source, types)
    for use in template.having(nodes.Mul, nodes.Div, nodes.Add, nodes.Sub):
        is_rounded = isinstance(use.parent, nodes.Filter) and use.parent.name != "float"
        if not is_rounded:
            yield from _rounded_constant(use.node, template.source)


def _always_true(node: nodes.Node, source: str) -> Iterator[Mistake]:
    match node:
        case nodes.Or(
            left=nodes.Compare(
                expr=subject, ops=[nodes.Operand(op="eq", expr=nodes.Const(value=a))]
            ),
            right=nodes.Const(value=b),
        ) if b and type(a) is type(b):
            why, relation = f"{b!r} is compared with nothing", "in"
        case nodes.Or(
            left=nodes.Compare(
                expr=subject, ops=[nodes.Operand(op="ne", expr=nodes.Const(value=a))]
            ),
            right=nodes.Compare(
                expr=other, ops=[nodes.Operand(op="ne", expr=nodes.Const(value=b))]
            ),
        ) if subject == other and a != b:
            why, relation = "nothing is both at once", "not in"
        case _:
            return
    text, new = quoted(node, source), f"{typed(subject, source)} {relation} {[a, b]}"
    yield Mistake(
        text,
        f"{text} is always true, since {why}",
        f"Write `{relation}` and a list",
        rewritten(source, node, (node, new)),
    )


def _out_of_range(node: nodes.Node, source: str, types: RunTypes) -> Iterator[Mistake]:
    match node:
        case nodes.Compare(
            expr=nodes.Getattr(node=owner, attr=name)
            | nodes.Call(node=nodes.Getattr(node=owner, attr=name)),
            ops=[nodes.Operand(op="eq" | "ne" | "in" | "notin") as operand],
        ) if name in _RANGES and types.of(owner) is Type.DATETIME:
            values = _RANGES[name]
            given = (getattr(each, "value", None) for each in compared_with(operand))
            for value in (v for v in given if type(v) is int and v not in values):
                text = quoted(node, source)
                yield Mistake(
                    text,
                    f"{text} tests for {value}, but `{name}` goes from {values[0]} "
                    f"to {values[-1]}",
                    "Write the number that you meant"
                    + f". Monday is {values[0]}" * name.endswith("weekday"),
                )


def _rounded_constant(node: nodes.Node, source: str) -> Iterator[Mistake]:
    match node:
        case nodes.BinExpr(
            left=left,
            right=nodes.Filter(
                node=nodes.Const(value=int(n)) as last, name="round"
            ) as right,
        ) if not isinstance(left, nodes.Const):
            text, whole = quoted(node, source), typed(node, source)
            rest = typed(right, whole.join(("{{ ", " }}"))).removeprefix(
                str(last.value)
            )
            yield Mistake(
                text,
                f"{text} rounds only the {n}, and not the result",
                "Put brackets around the whole sum",
                rewritten(source, node, (node, f"({whole.removesuffix(rest)}){rest}")),
            )
