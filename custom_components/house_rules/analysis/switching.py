"""Tells the writes that start a device from those that stop it."""

from ..logic import fields
from ..logic.build import compare, definitely
from ..logic.formula import TRUE, Const, Formula
from .rules import Write

#: The states in which a device can be left alone.
_AT_REST = ("off", "closed", "locked", "docked")


def is_at_rest(state: Formula) -> Formula:
    """Return whether a device is off, closed or the like."""
    return definitely(compare("in", state, Const(_AT_REST)))


def sets_state(write: Write) -> bool:
    """Return whether a write asks for one particular state."""
    is_asked = write.field == fields.RAW_STATE and not write.incidental
    return is_asked and isinstance(write.value, Const)


def stops(write: Write) -> bool:
    """Return whether a write switches something off, closes it or the like."""
    return sets_state(write) and is_at_rest(write.value) is TRUE


def starts(write: Write) -> bool:
    """Return whether a write asks for any other state."""
    is_asked = write.field == fields.RAW_STATE and not write.incidental
    return is_asked and not stops(write)
