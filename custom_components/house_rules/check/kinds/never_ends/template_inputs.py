"""Tells what a template reads: only variables, or the home and the clock too."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from jinja2 import TemplateSyntaxError, nodes

from ....compiler.jinja.vocabulary import ENVIRONMENT, GLOBALS, NOT_WHEN_LIMITED

_PURE_FUNCTIONS = frozenset({"bool", "float", "int", "max", "min"})
_CHANGING = NOT_WHEN_LIMITED | {"random", "shuffle"}


class Inputs(NamedTuple):
    """What a template reads."""

    variables: frozenset[str] = frozenset()
    #: Whether its result can change though its variables do not.
    is_live: bool = True
    #: Whether it asks which of two values is the greater.
    has_ordering: bool = False


@lru_cache(maxsize=1024)
def inputs_of(source: str) -> Inputs:
    """Return what a template reads. One that cannot be parsed counts as live."""
    with suppress(TemplateSyntaxError, RecursionError):
        tree = ENVIRONMENT.parse(source)
        names = {node.name for node in tree.find_all(nodes.Name)}
        operators = {operand.op for operand in tree.find_all(nodes.Operand)}
        return Inputs(
            frozenset(names - GLOBALS),
            any(map(_is_live, tree.find_all(nodes.Node))),
            not operators.isdisjoint(("gt", "gteq", "lt", "lteq")),
        )
    return Inputs()


def _is_live(node: nodes.Node) -> bool:
    match node:
        case nodes.Name(name=name):
            return name in GLOBALS and name not in _PURE_FUNCTIONS
        case nodes.Filter(name=name) | nodes.Test(name=name):
            is_known = name in ENVIRONMENT.filters or name in ENVIRONMENT.tests
            return name in _CHANGING or not is_known
        case nodes.Const(value=str(name)):  # As in `select('is_state', 'on')`.
            return name in _CHANGING
    return isinstance(node, nodes.Import | nodes.FromImport | nodes.Include)
