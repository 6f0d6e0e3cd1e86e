"""Pins a variable's value to a moment, and lists the values that it can have."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import product
from typing import Any

from ...analysis.rules import BEFORE, FIRED, Pinned, pin, unpinned
from ...logic import build
from ...logic.formula import (
    FALSE,
    TRUE,
    UNKNOWN,
    Apply,
    Const,
    Field,
    Formula,
    IfElse,
    Value,
    walk,
)
from ...logic.rewrite import rewriter
from ..jinja import symbols
from ..jinja.symbols import ConditionalSymbol, StateOf, Symbol, Untranslatable

#: The most names or targets that one action may have, depending on the home.
MOST_CASES = 64

type Case = tuple[Formula, Any]
"""A test, and the plain value that a symbol has when the test is true."""

type Values = Callable[[Formula], Sequence[Value]]
"""Lists the values of a reading, or of a name that is put together, if it can."""


def pinned(moment: str, symbol: Any) -> Any:
    """Return a symbol with the value that it has at a moment."""
    return _mapped(symbol, partial(pin, moment), lambda old: old or moment)


def retimed(symbol: Any, moment: str) -> Any:
    """Return a trigger's symbol with `FIRED` replaced by the moment a wait ends.

    No step names the moment just before that, so nothing is known of `BEFORE`.
    """
    names = {FIRED: moment, BEFORE: f"before {moment}"}

    def move(node: Formula) -> Formula:
        if isinstance(node, Pinned) and node.moment in names:
            return Pinned(names[node.moment], node.reading)
        return node

    return _mapped(symbol, rewriter(move), lambda old: old and names.get(old, old))


def timeless(symbol: Any) -> Any:
    """Return a symbol without its moments, to compare it with one of another time."""
    return _mapped(symbol, rewriter(unpinned), lambda _: None)


def _mapped(
    symbol: Any,
    formula: Callable[[Formula], Formula],
    moment: Callable[[str | None], str | None],
) -> Any:
    inner = partial(_mapped, formula=formula, moment=moment)
    match symbol:
        case Formula():
            return formula(symbol)
        case StateOf():
            return StateOf(formula(symbol.entity), moment(symbol.moment))
        case tuple():
            return tuple(map(inner, symbol))
        case Mapping():
            return {key: inner(item) for key, item in symbol.items()}
    if is_dataclass(symbol) and not isinstance(symbol, type):
        parts = {
            part.name: inner(getattr(symbol, part.name)) for part in fields(symbol)
        }
        return replace(symbol, **parts)
    return symbol


def cases(symbol: Symbol, listing: Values) -> list[Case]:
    """Return the values of a symbol, or raise `Untranslatable` if they are many.

    A list that depends on the home gives a case for each item that it may hold.
    """
    found: list[Case] = []
    for case in _cases(symbol, listing):
        if case[0] is not FALSE:
            found.append(case)
        if len(found) > MOST_CASES:
            raise Untranslatable
    return found


def _cases(symbol: Symbol, listing: Values) -> Iterator[Case]:
    match symbol:
        case Const(value):
            if symbol is not UNKNOWN:  # An error, so the action does not happen.
                yield TRUE, value
        case symbols.Element(element, _):
            yield from _cases(element, listing)
        case symbols.Nothing():
            yield TRUE, None
        case ConditionalSymbol(test, then, otherwise) | IfElse(test, then, otherwise):
            yield from _given(test, then, listing)
            yield from _given(build.negate(test), otherwise, listing)
        case symbols.ConditionalList(items):
            for test, item in items:
                yield from _given(test, (item,), listing)
        case tuple():
            for chosen in product(*(cases(item, listing) for item in symbol)):
                yield build.all_of(t for t, _ in chosen), [value for _, value in chosen]
        case Mapping():
            for test, values in _cases(tuple(symbol.values()), listing):
                yield test, dict(zip(symbol, values, strict=True))
        case Formula():
            yield from _split(symbol, listing)
        case _:
            raise Untranslatable


def _given(test: Formula, symbol: Symbol, listing: Values) -> Iterator[Case]:
    for inner, value in cases(symbol, listing):
        yield build.all_of([test, inner]), value


def _split(formula: Formula, listing: Values) -> Iterator[Case]:
    """Try each outcome of the first choice, or each value of the first reading."""
    for node in walk(formula):
        if isinstance(node, IfElse):
            options = [
                (node.test, node.then),
                (build.negate(node.test), node.otherwise),
            ]
        elif isinstance(unpinned(node), Field) and (listed := listing(node)):
            options = [(build.compare("==", node, Const(s)), Const(s)) for s in listed]
        else:
            continue
        for test, value in options:
            yield from _given(test, _replaced(formula, node, value), listing)
        return
    match formula:
        case Apply("parsed" | "strip", (text,)):
            formula = text
    if not (names := listing(formula)):
        raise Untranslatable
    for name in names:
        yield build.compare("==", formula, Const(name)), name


def _replaced(formula: Formula, old: Formula, new: Formula) -> Formula:
    return rewriter(lambda node: new if node is old else node)(formula)
