"""Splits a value into a constant for each state of the entity that it depends on."""

from ...analysis.rules import element_of, unpinned
from ...logic import build, fields
from ...logic.formula import UNKNOWN, Const, Field, Formula, walk
from ...logic.rewrite import rewriter
from .scope import Scope
from .symbols import Symbol, choose, lift, map_cases

#: The most states to split a value into.
MOST_STATES = 32


def by_state(scope: Scope, value: Symbol) -> Symbol:
    """Return a value as cases of constants if it can be, and otherwise as it is."""
    return map_cases(lambda case: _split(scope, case), value)


def _split(scope: Scope, value: Symbol) -> Symbol:
    if not isinstance(value, Formula):
        return value
    leaves = [n for n in walk(value) if isinstance(unpinned(n), Field)]
    if len(leaves) != 1:
        return value
    (leaf,) = leaves
    field = unpinned(leaf)
    if not isinstance(field, Field) or field.name != fields.RAW_STATE:
        return value
    listed = scope.states_of(element_of(field))
    if not listed or len(listed) > MOST_STATES:
        return value

    def given(state: str) -> Symbol:
        result = rewriter(lambda node: Const(state) if node is leaf else node)(value)
        return result if result is UNKNOWN else lift(result)

    first, *others = dict.fromkeys([*listed, *fields.NO_VALUE])
    result = given(first)
    for state in others:
        result = choose(build.compare("==", leaf, Const(state)), given(state), result)
    return result
