"""Refuses limits that would make a policy hold, or fail, whatever the readings."""

import re
from collections.abc import Container

from ...logic.formula import Compare, Const, Formula, walk
from ...logic.functions import number
from ...model.errors import ConfigError

_WITH_UNIT = re.compile(
    r"-?\d+(?:\.\d+)? ?(?:%|°?[^\W\d_]+[²³]?(?:/[^\W\d_]+[²³]?)?|°)"
)


def has_unit(text: str) -> bool:
    """Return whether a text is a number and then a unit, as in `22 °C`."""
    return bool(_WITH_UNIT.fullmatch(text))


def check_range(at_least: Formula | int | None, at_most: Formula | int | None) -> None:
    """Raise a `ConfigError` if no number is within two constant limits."""
    low, high = (
        number(limit.value if isinstance(limit, Const) else None)
        if isinstance(limit, Formula)
        else limit
        for limit in (at_least, at_most)
    )
    if low is not None and high is not None and low > high:
        raise ConfigError(
            "'at_least' is above 'at_most', so nothing is within both. "
            "For one or the other, write two formulas under 'or'"
        )


def check_limits(formula: Formula, entities: Container[str]) -> None:
    """Raise a `ConfigError` if `<` or `>` would compare a reading as text."""
    for node in walk(formula):
        if isinstance(node, Compare) and node.relation in ("<", "<="):
            for side in node.children:
                match side:
                    case Const(str(text)) if text in entities:
                        raise ConfigError(f"To read an entity, write states('{text}')")
                    case Const(str(text)) if has_unit(text):
                        raise ConfigError(f"Write '{text}' as a number, with no unit")
