"""The kind of value that a formula has, when it has one."""

from functools import lru_cache
from typing import Literal

from . import fields
from .formula import (
    UNKNOWN,
    Apply,
    Clock,
    Const,
    Field,
    Formula,
    IfElse,
    Opaque,
    Sum,
    Var,
)

type Kind = Literal["test", "number", "text", "list", "any"]

_CONSTANTS: dict[type, Kind] = {
    bool: "test",
    int: "number",
    float: "number",
    str: "text",
    tuple: "list",
}
_FIELDS: dict[str, Kind] = {
    **dict.fromkeys((fields.STATE, fields.RAW_STATE, fields.UNIT), "text"),
    **dict.fromkeys((fields.NAME, fields.AREA, fields.FLOOR, fields.DEVICE), "text"),
    **dict.fromkeys(fields.STAMPS, "number"),
    fields.VALUE: "number",
    fields.LABELS: "list",
}
#: Every other function gives a number.
_FUNCTIONS: dict[str, Kind] = {
    **dict.fromkeys(("truthy", "boolean", "startswith", "endswith"), "test"),
    **dict.fromkeys(("text", "lower", "upper", "strip", "concat"), "text"),
    **dict.fromkeys(("replace", "title", "capitalize", "strftime"), "text"),
    **dict.fromkeys(("parsed", "item", "slice"), "any"),
    **dict.fromkeys(("split", "list"), "list"),
}


@lru_cache(maxsize=4096)
def kind_of(formula: Formula) -> Kind:
    """Return the kind of value that a formula has, when it has one."""
    match formula:
        case Const(value):
            return _CONSTANTS.get(type(value), "any")
        case Var():
            return "text"
        case Field(_, name):
            return _FIELDS.get(name, "any")
        case Clock() | Sum():
            return "number"
        case Apply(function, _):
            return _FUNCTIONS.get(function, "number")
        case IfElse(_, then, otherwise):
            kinds = {kind_of(side) for side in (then, otherwise) if side is not UNKNOWN}
            return kinds.pop() if len(kinds) == 1 else "any"
        case Opaque("value", _, _, _):
            return "any"
    return "test"
