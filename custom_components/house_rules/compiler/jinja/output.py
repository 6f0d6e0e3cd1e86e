"""Joins the pieces that a template writes into its output."""

from collections.abc import Callable, Sequence

from ...logic.formula import UNKNOWN, Const
from .operators import as_piece, concatenate
from .symbols import (
    MAX_CASES,
    UNDEFINED,
    ConditionalSymbol,
    Output,
    Symbol,
    Untranslatable,
    choose,
)

type Pieces = Sequence[Symbol]


def is_blank(piece: Symbol) -> bool:
    """Return whether a piece is white space or undefined."""
    if isinstance(piece, Const) and isinstance(piece.value, str):
        return not piece.value.strip()
    return piece is UNDEFINED


def assemble(
    pieces: Pieces, finish: Callable[[Pieces], Symbol], step: Callable[[], None]
) -> Symbol:
    """Apply `finish` to the pieces, for each outcome of the conditionals among them."""
    step()
    if sum(not is_blank(piece) for piece in pieces) > 1:
        pieces = [*map(as_piece, pieces)]
    tests = {piece.test for piece in pieces if isinstance(piece, ConditionalSymbol)}
    if 2 ** len(tests) > MAX_CASES:
        raise Untranslatable
    for index, piece in enumerate(pieces):
        before, after = pieces[:index], pieces[index + 1 :]
        match piece:
            case Output(inner):
                return assemble([*before, *inner, *after], finish, step)
            case ConditionalSymbol(test, then, otherwise):
                sides = ([*before, side, *after] for side in (then, otherwise))
                return choose(test, *(assemble(s, finish, step) for s in sides))
    return UNKNOWN if any(piece is UNKNOWN for piece in pieces) else finish(pieces)


def trimmed(pieces: Pieces) -> Symbol:
    """Return output without the white space around it. A lone value keeps its type."""
    kept = list(pieces)
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while kept and is_blank(kept[end]):
            del kept[end]
        match kept and kept[end]:
            case Const(str(text)):
                kept[end] = Const(strip(text))
    return kept[0] if len(kept) == 1 else concatenate(*kept)
