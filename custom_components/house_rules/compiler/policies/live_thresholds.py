"""The `live_conflicts:` block: how often something must happen to be a conflict."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from probatio import All, Coerce, Range

from .typed_values import duration
from .validation import Validator, validated

MOST_TIMES = 1000


@dataclass(frozen=True, kw_only=True, slots=True)
class Threshold:
    """The limit at which one kind of live conflict is reported.

    It must happen so many `times` in a `period`, each `within` some seconds. A field
    that is zero does not apply to that kind.
    """

    times: int = 0
    period: float = 0
    within: float = 0


@dataclass(frozen=True, kw_only=True, slots=True)
class Thresholds:
    """The thresholds for the kinds of conflict that are detected in a running home."""

    fight: Threshold = Threshold(times=3, period=3600, within=10)
    runaway: Threshold = Threshold(times=100, period=10)
    manual_override: Threshold = Threshold(times=1, period=3600, within=10)
    no_effect: Threshold = Threshold(within=120)


_SECONDS = All(duration, Range(min=0, min_included=False, max=86_400))
_KEYS: dict[str, Validator] = {
    "times": All(Coerce(int), Range(1, MOST_TIMES)),
    "period": _SECONDS,
    "within": _SECONDS,
}


def adjusted(thresholds: Thresholds, raw: Any) -> Thresholds:
    """Return thresholds with what a `live_conflicts:` block changes."""

    def adjust(kind: str) -> Callable[[Any], Threshold]:
        old: Threshold = getattr(thresholds, kind)
        keys = {key: check for key, check in _KEYS.items() if getattr(old, key)}
        return lambda value: replace(old, **validated(value or {}, f"'{kind}'", keys))

    kinds = {field.name: adjust(field.name) for field in fields(thresholds)}
    return replace(thresholds, **validated(raw or {}, "'live_conflicts'", kinds))
