"""Puts a report's figures, and the conditions of a policy, into words."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..analysis.report.wording import listed
from ..logic import fields
from ..logic.formula import (
    And,
    Apply,
    AtLeast,
    Compare,
    Const,
    Field,
    Formula,
    Known,
    Not,
    Or,
    Var,
    field_names,
)
from .terms import is_static

_MOST_CLAUSES = 3
_VALUES = (fields.STATE, fields.RAW_STATE, fields.VALUE)
#: By relation and by whether the constant is on the left: if true, and if false.
_VERBS = {
    ("==", False): ("is", "is not"),
    ("in", False): ("is", "is not"),
    ("<", False): ("is below", "is at least"),
    ("<=", False): ("is at most", "is above"),
    ("<", True): ("is above", "is at most"),
    ("<=", True): ("is at least", "is below"),
}


def span(seconds: float) -> str:
    """Return a length of time in its two largest units."""
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (rest, "s")]
    largest = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{n} {unit}" for n, unit in parts[largest : largest + 2] if n)


def percent(share: float | None) -> str:
    """Return a share. One that is not quite none or all is never rounded to that."""
    if share is None:
        return ""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def amount(value: float, unit: str) -> str:
    """Return a reading with its unit."""
    if unit == "s":
        return span(value) if value > 0 else f"{value:g} s"
    digits = (
        f"{value:,.2f}".rstrip("0").rstrip(".") if abs(value) >= 1 else f"{value:.3g}"
    )
    return f"{digits} {unit}".rstrip()


def worst(reading: Mapping[str, Any] | None) -> str:
    """Return a report's `worst` as a value with its unit."""
    return amount(reading["value"], reading["unit"]) if reading else ""


def conditions(tests: Iterable[Formula], name: Callable[[str], str]) -> str | None:
    """Return a clause such as "Office occupied is on". None if it always applies."""
    clauses = {
        _clause(test, name) if field_names(test) else "its time conditions hold": None
        for test in tests
        if not is_static(test) and not isinstance(test, Known)
    }
    if None in clauses or len(clauses) > _MOST_CLAUSES:
        return "its conditions hold"
    return listed([*filter(None, clauses)]) or None


def _clause(
    test: Formula, name: Callable[[str], str], holds: bool = True
) -> str | None:
    match test:
        case Not(operand):
            return _clause(operand, name, not holds)
        case AtLeast(1, variable, _, body) if clause := _clause(body, name):
            return clause.replace(
                f"the {variable}", f"{'some' if holds else 'no'} {variable}", 1
            )
        case And(operands) | Or(operands) if holds:
            parts = [_clause(each, name) for each in operands if not is_static(each)]
            joint = " and " if isinstance(test, And) else " or "
            return joint.join(map(str, parts)) if all(parts) else None
        case Compare(relation, side, Const(value)) | Compare(
            relation, Const(value), side
        ):
            verbs = _VERBS.get((relation, side is test.right))
            if verbs and (subject := _subject(side, name)):
                values = value if isinstance(value, tuple) else (value,)
                spelt = (f"{v:g}" if isinstance(v, float) else str(v) for v in values)
                return f"{subject} {verbs[not holds]} {' or '.join(spelt)}"
    return None


def _subject(node: Formula, name: Callable[[str], str]) -> str | None:
    match node:
        case Apply("number", (operand,)):
            return _subject(operand, name)
        case Field(Var(variable), field) if field in _VALUES:
            return f"the {variable}"
        case Field(Const(str(entity_id)), field) if field in _VALUES:
            return name(entity_id)
        case Field(element, field) if field.startswith(fields.ATTRIBUTE):
            attribute = field.removeprefix(fields.ATTRIBUTE).replace("_", " ")
            return f"the {attribute} of {_subject(Field(element, fields.STATE), name)}"
    return None
