"""The sort of each unknown: the values that it can take."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...logic import fields
from ...logic.formula import Clock, Const, Field, Formula, Opaque, Value
from ..rules import TRACKERS, Age, Domain, element_of, is_helper, unpinned

DAY = 86400

type Domains = Callable[[Formula], Domain]
"""Gives the domain of an entity's state, and of the times of sunrise and sunset."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Sort:
    """The values that an unknown can take: by default any text or number, or none."""

    #: All of them, if they are few.
    listed: tuple[Value, ...] | None = None
    #: Those that stand for no value.
    absent: tuple[Value, ...] = (None,)
    #: Those that it takes only in a question that mentions them.
    remote: tuple[Value, ...] = ()
    #: Those that a witness should prefer to made-up text.
    usual: tuple[Value, ...] = ()
    only_numbers: bool = False
    #: Whether even its numbers are text, as a state's are.
    only_text: bool = False
    whole: bool = False
    minimum: float | None = None
    maximum: float | None = None
    #: The range outside which a value makes an answer uncertain.
    likely: tuple[float, float] | None = None


ANYTHING = Sort()
TEST = Sort(listed=(False, True))
SECOND = Sort(listed=tuple(range(60)), absent=())
_NUMBER = Sort(only_numbers=True, absent=())
_WHOLE = replace(_NUMBER, whole=True)
_CLOCKS = {
    "time": replace(_WHOLE, minimum=0, maximum=DAY - 1),
    "minute": SECOND,
    "hour": Sort(listed=tuple(range(24)), absent=()),
    "weekday": Sort(listed=tuple(range(7)), absent=()),
    "day": Sort(listed=tuple(range(1, 32)), absent=()),
    "month": Sort(listed=tuple(range(1, 13)), absent=()),
    "year": _WHOLE,
    "timestamp": _NUMBER,
}
_PERCENT = Sort(only_numbers=True, whole=True, minimum=0, maximum=100)
_HUMIDITY = Sort(only_numbers=True, minimum=0, maximum=100)
#: By domain and name, the attributes that Home Assistant gives a range.
_ATTRIBUTES = {
    (domain, fields.ATTRIBUTE + name): sort
    for domain, name, sort in (
        ("light", "brightness", replace(_PERCENT, maximum=255)),
        ("light", "color_temp_kelvin", replace(_PERCENT, minimum=1, maximum=None)),
        ("cover", "current_position", _PERCENT),
        ("cover", "current_tilt_position", _PERCENT),
        ("valve", "current_position", _PERCENT),
        ("fan", "percentage", _PERCENT),
        ("media_player", "volume_level", replace(_HUMIDITY, maximum=1)),
        ("climate", "humidity", _HUMIDITY),
        ("climate", "current_humidity", _HUMIDITY),
        ("humidifier", "humidity", _HUMIDITY),
        ("humidifier", "current_humidity", _HUMIDITY),
        ("weather", "humidity", _HUMIDITY),
    )
}


def sort_of(leaf: Formula, domains: Domains) -> Sort:
    """Return the values that a reading can take."""
    match reading := unpinned(leaf):
        case Field(Const(), fields.RAW_STATE):
            domain = domains(reading)
            reliable = is_helper(element_of(reading))
            return Sort(
                listed=domain.states,
                absent=() if reliable else fields.NO_VALUE,
                remote=fields.NO_VALUE if reliable else (),
                usual=("not_home",) if element_of(reading).startswith(TRACKERS) else (),
                only_numbers=domain.numeric,
                only_text=True,
                whole=domain.whole,
                minimum=domain.minimum,
                maximum=domain.maximum,
            )
        case Field(Const(), name):
            kind = element_of(reading).partition(".")[0]
            return _ATTRIBUTES.get((kind, name), ANYTHING)
        case Clock("sunrise" | "sunset"):
            domain = domains(reading)
            low, high, likely = domain.minimum, domain.maximum, domain.likely
            return replace(_WHOLE, minimum=low, maximum=high, likely=likely)
        case Clock(unit):
            return _CLOCKS[unit]
        case Age():
            return Sort(only_numbers=True, absent=(), minimum=0)
        case Opaque("test" | "condition"):
            return TEST
    return ANYTHING
