"""Inverses of functions: the values of an unknown argument that give a result.

A function with no row here is opaque, unless its arguments have only a few values.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta

from ...logic.formula import Apply, Value
from ...logic.functions import number

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

type Inverse = Callable[[Value, int, Sequence[Value]], Iterable[Value]]
"""From the value, the open argument's position, and the other arguments."""


def _numeric(solve: Callable[..., Iterable[float]]) -> Inverse:
    """Make an inverse from a function of numbers: result, position and the others."""

    def inverse(target: Value, position: int, others: Sequence[Value]) -> list[Value]:
        try:
            return [*map(number, solve(number(target), position, *map(number, others)))]
        except TypeError, ArithmeticError:
            return []

    return inverse


def _same(target: Value, _position: int, _others: Sequence[Value]) -> list[Value]:
    return [target]


def _as_number(target: Value, _position: int, _others: Sequence[Value]) -> list[Value]:
    return [] if isinstance(target, str) else [number(target)]


def _from_text(target: Value, _position: int, _others: Sequence[Value]) -> list[Value]:
    return [target, {"True": True, "False": False}.get(str(target))]


def _between_texts(
    target: Value, position: int, others: Sequence[Value]
) -> list[Value]:
    prefix, suffix = (
        "".join(map(str, o)) for o in (others[:position], others[position:])
    )
    return [str(target).removeprefix(prefix).removesuffix(suffix)]


def _spelt(spell: Callable[[datetime], str]) -> Inverse:
    """Make an inverse of parsing a time. It adds neighbours, as text has no gaps."""

    def inverse(target: Value, _position: int, _others: Sequence[Value]) -> list[Value]:
        if (seconds := number(target)) is None or abs(seconds) > 1e10:
            return []
        moments = (_EPOCH + timedelta(seconds=seconds + step) for step in (-1, 0, 1))
        return [*map(spell, moments), seconds]

    return inverse


def _rounded(target: float, _position: int, digits: float = 0) -> list[float]:
    step = 10.0**-digits
    nearest = round(target / step) * step
    return [nearest - step / 2, nearest, nearest + step / 2]


INVERSES: dict[str, Inverse] = {
    "+": _numeric(lambda y, _, c: [y - c]),
    "-": _numeric(lambda y, second, c: [c - y if second else y + c]),
    "*": _numeric(lambda y, _, c: [y / c]),
    "/": _numeric(lambda y, second, c: [c / y if second else y * c]),
    "//": _numeric(lambda y, _, c: [y // 1 * c, (y // 1 + 1) * c]),
    # Two periods are enough for a time of day with a delay added to it.
    "%": _numeric(lambda y, _, c: [y, y + c]),
    "abs": _numeric(lambda y, _: [y, -y]),
    "min": _as_number,
    "max": _as_number,
    "round": _numeric(_rounded),
    "truncate": _numeric(lambda y, _: [y // 1 - 1, y // 1, y // 1 + 1]),
    "number": _as_number,
    "truthy": lambda *_: (),
    "text": _from_text,
    "lower": _same,
    "upper": _same,
    "title": _same,
    "capitalize": _same,
    "strip": _same,
    "parsed": lambda target, *_: [target, str(target)],
    "boolean": lambda *_: (),
    "startswith": lambda *_: (),
    "endswith": lambda *_: (),
    "concat": _between_texts,
    "timestamp": _spelt(datetime.isoformat),
    "time_of_day": _spelt(lambda moment: f"{moment:%H:%M:%S}"),
}

#: From the other arguments, the values at which a function changes its course.
TURNS: dict[str, Callable[..., Iterable[Value]]] = {
    "/": lambda _: [0],
    "%": lambda modulus: [0, modulus],
    "abs": lambda: [0],
    "min": lambda *others: others,
    "max": lambda *others: others,
    "truthy": lambda: [0, ""],
    "boolean": lambda: ["on", "off", 0],
    "startswith": lambda prefix: [prefix, f"{prefix} and more"],
    "endswith": lambda suffix: [suffix, f"more and {suffix}"],
    "timestamp": lambda: [_EPOCH.isoformat()],
    "time_of_day": lambda: ["06:00:00", "12:00:00", "18:00:00"],
}


def is_linear(node: Apply) -> bool:
    """Return whether linear arithmetic can express a call."""
    return node.function in ("+", "-", "min", "max") and len(node.arguments) == 2
