"""The conditions on the sun's position, such as `sun.is_golden_hour`.

Home Assistant works the position out afresh. These read it from the sun's entity,
which is updated only every few minutes: near enough for analysis, but not for a policy.
"""

from ...analysis.home_protocol import SUN
from ...analysis.rules import reading
from ...logic import build, fields
from ...logic.formula import TRUE, Const, Formula
from ...model.configuration import Yaml
from ..jinja.scope import Scope
from ..jinja.symbols import Untranslatable

_ELEVATION = build.apply("number", reading(SUN, fields.ATTRIBUTE + "elevation"))
_RISING = build.definitely(
    build.compare("==", reading(SUN, fields.ATTRIBUTE + "rising"), TRUE)
)
_PERIODS = {"any": TRUE, "morning": _RISING, "evening": build.negate(_RISING)}
#: Elevations in degrees. Importing them from `sun` would load most of Home Assistant.
HORIZON, CIVIL, NAUTICAL, ASTRONOMICAL = -0.833, -6.0, -12.0, -18.0
GOLDEN_HOUR, BLUE_HOUR = (-4.0, 6.0), (-6.0, -4.0)
_TWILIGHTS = {
    "any": (ASTRONOMICAL, HORIZON),
    "civil": (CIVIL, HORIZON),
    "nautical": (NAUTICAL, CIVIL),
    "astronomical": (ASTRONOMICAL, NAUTICAL),
}
#: Each condition's lowest and highest elevation, and its period. None is an option's.
SUN_CONDITIONS: dict[str, tuple[tuple[float, float] | None, str | None]] = {
    "sun.is_ascending": ((-90, 90), "morning"),
    "sun.is_descending": ((-90, 90), "evening"),
    "sun.is_night": ((-90, ASTRONOMICAL), "any"),
    "sun.is_morning_twilight": (None, "morning"),
    "sun.is_evening_twilight": (None, "evening"),
    "sun.is_golden_hour": (GOLDEN_HOUR, None),
    "sun.is_blue_hour": (BLUE_HOUR, None),
}


def sun_position(name: str, options: Yaml, scope: Scope) -> Formula:
    """Return the formula for one of `SUN_CONDITIONS`."""
    band, period = SUN_CONDITIONS[name]
    band = band or _TWILIGHTS.get(str(options.get("type", "any")))
    moving = _PERIODS.get(period or str(options.get("period", "any")))
    if scope.policy or band is None or moving is None:
        raise Untranslatable
    return build.all_of([moving, _between(*band)])


def _between(low: float, high: float) -> Formula:
    """Return the test that the sun's elevation is in a band, and its state agrees."""
    tests = [
        build.definitely(build.compare(operator, _ELEVATION, Const(limit)))
        for operator, limit in ((">=", low), ("<=", high))
        if abs(limit) < 90
    ]
    if high <= HORIZON:
        tests.append(build.compare("==", reading(SUN), Const("below_horizon")))
    return build.all_of(tests)
