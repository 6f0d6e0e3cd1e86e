"""Puts together the pieces that a template writes."""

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
    """Return whether a piece is white space, or nothing."""
    if isinstance(piece, Const) and isinstance(piece.value, str):
        return not piece.value.strip()
    return piece is UNDEFINED


def assemble(
    pieces: Pieces, finish: Callable[[Pieces], Symbol], step: Callable[[], None]
) -> Symbol:
    """Apply `finish` to each way that the choices among some pieces can go."""
    step()
    if sum(not is_blank(piece) for piece in pieces) > 1:
        pieces = [*map(as_piece, pieces)]
    if (
        2 ** len({p.test for p in pieces if isinstance(p, ConditionalSymbol)})
        > MAX_CASES
    ):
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
    """Return output without the white space around it. One value keeps its kind."""
    kept = list(pieces)
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while kept and is_blank(kept[end]):
            del kept[end]
        if (
            kept
            and isinstance(edge := kept[end], Const)
            and isinstance(edge.value, str)
        ):
            kept[end] = Const(strip(edge.value))
    return kept[0] if len(kept) == 1 else concatenate(*kept)
