"""Lists the ways in which a template can write its result."""

from collections.abc import Sequence

from jinja2 import nodes

type Output = tuple[nodes.Node, ...]
"""Pieces of text and expressions that are written together, without any blank ones."""

_MOST_WAYS = 32
_SILENT = (
    *(nodes.Assign, nodes.AssignBlock, nodes.Macro),
    *(nodes.Import, nodes.FromImport, nodes.ExprStmt),
)


def outputs(tree: nodes.Template) -> list[Output]:
    """Return all that a template can write, or nothing if that cannot be listed."""
    return _together(tree.body)


def _together(body: Sequence[nodes.Node]) -> list[Output]:
    ways: list[Output] = [()]
    for node in body:
        more = _ways(node)
        ways = [(*first, *rest) for first in ways for rest in more]
        if len(ways) > _MOST_WAYS:
            return []
    return ways


def _ways(node: nodes.Node) -> list[Output]:
    match node:
        case nodes.Output(nodes=parts):
            return _together(parts)
        case nodes.If():
            bodies = [node.body, *(option.body for option in node.elif_), node.else_]
        case nodes.CondExpr(expr1=then, expr2=otherwise):
            bodies = [[then], [otherwise] if otherwise else []]
        case nodes.TemplateData(data=text) if not text.strip():
            return [()]
        case nodes.Expr():
            return [(node,)]
        case nodes.For() if all(map(_is_blank, node.find_all(nodes.Output))):
            return [()]
        case _:
            return [()] if isinstance(node, _SILENT) else []
    options = [*map(_together, bodies)]
    return [way for option in options for way in option] if all(options) else []


def _is_blank(output: nodes.Output) -> bool:
    return _ways(output) == [()]
