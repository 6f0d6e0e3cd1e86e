"""Tells which triggers one event may fire together."""

from ....logic.formula import Const
from ...rules import Trigger
from ...symbolic.events import due

#: The seconds by which two triggers for the same time may really be apart.
JITTER = 1


def may_coincide(one: Trigger, other: Trigger) -> list[str]:
    """Return the sources of the events that may fire two triggers, if there are any."""
    times = {due(one), due(other)}
    are_apart = len(times) == 2 and all(isinstance(time, Const) for time in times)
    if are_apart or one.hold != other.hold or not (one.modelled and other.modelled):
        return []
    return [source for source in one.sources if source in other.sources]
