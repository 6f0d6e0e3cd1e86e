"""Puts the value of a `mean`, a `total_time` or the like into words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from ...analysis.report.wording import duration, listed
from ...logic import fields
from ...logic.formula import (
    TEST_STATISTICS,
    Apply,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Span,
    Sum,
    Var,
    walk,
)
from ...monitor.explain import Fact
from ...monitor.measurements import Measurement

_NOUNS = {"mean": "mean", "min": "lowest value", "max": "highest value"}
#: The functions whose results have the unit of their arguments.
_KEEP_UNIT = ("number", "+", "-", "abs", "min", "max", "round")
_DAY = 86_400


class Measured(str):  # noqa: SLOT000
    """A message's `measured`: a value with its unit. It has the numbers, too."""

    def __new__(
        cls, text: str, value: float | None = None, limit: float | None = None
    ) -> Self:
        """`value` and `limit` are seconds, for a time."""
        self = super().__new__(cls, text)
        vars(self).update(value=_plain(value), limit=_plain(limit))
        return self


@dataclass(frozen=True, slots=True)
class MeasurementWording:
    """The writer of measurements, in the user's names and units."""

    name: Callable[[str], str]
    #: Gives the unit of an element's field.
    unit: Callable[[str, str], str | None]
    #: Gives the word for an entity's state.
    state: Callable[[Fact], str]

    def measured(self, measurement: Measurement | None) -> Measured:
        """Return the variable `measured` of a message."""
        if measurement is None or (value := measurement.value) is None:
            return Measured("unknown")
        return Measured(self._amount(measurement, value), value, measurement.limit)

    def clause(self, measurement: Measurement) -> str | None:
        """Return a clause such as "Pump has been on for 3 h today (limit: 2 h)"."""
        node, value, limit = measurement.node, measurement.value, measurement.limit
        if value is None or limit is None:
            return None
        amount, when = self._amount(measurement, value), _when(node.span)
        subject, state = self._subject(measurement)
        match node.statistic:
            case "total_time":
                said = f"{subject} has been {state} for {amount} {when}"
            case "starts":
                times = "once" if value == 1 else f"{amount} times"
                said = f"{subject} has changed to {state} {times} {when}"
            case "change":
                said = f"{subject} has changed by {'+' * (value > 0)}{amount} {when}"
            case statistic:
                said = f"the {_NOUNS[statistic]} of {subject} {when} is {amount}"
        return f"{said} (limit: {self._amount(measurement, limit)})"

    def _subject(self, measurement: Measurement) -> tuple[str, str]:
        """Return what is measured, and the state that it is tested for."""
        body, readings = measurement.node.body, readings_of(measurement)
        names = listed([*map(self.name, dict.fromkeys(e for e, _ in readings))])
        match body:
            case Compare("==", Field(_, fields.STATE), Const(str(state))):
                return names, self.state(Fact(*readings[0], state))
        if measurement.node.statistic in TEST_STATISTICS:
            return f"the condition on {names}" if names else "the condition", "true"
        if len(readings) != 1:
            return f"the value from {names}" if names else "the total", ""
        if (field := readings[0][1]).startswith(fields.ATTRIBUTE):
            attribute = field.removeprefix(fields.ATTRIBUTE).replace("_", " ")
            return f"the {attribute} of {names}", ""
        return names, ""

    def _amount(self, measurement: Measurement, value: float) -> str:
        node = measurement.node
        if node.statistic == "total_time":
            return _time(value)
        has_unit = node.statistic != "starts" and _keeps_unit(node.body)
        units = {self.unit(*reading) for reading in readings_of(measurement)}
        unit = units.pop() if has_unit and len(units) == 1 else None
        return f"{round(value, 2) + 0:.12g} {unit or ''}".rstrip()


def readings_of(measurement: Measurement) -> list[tuple[str, str]]:
    """Return the elements and fields whose values a measurement is worked out from."""
    found: dict[tuple[str, str], None] = {}
    for node in walk(_without_fallbacks(measurement.node.body)):
        match node:
            case Field(_, name) if name in fields.REGISTRY_FIELDS:
                pass
            case Field(Const(str(element)), name):
                found[element, name] = None
            case Field(Var(variable), name) if variable in measurement.binding:
                found[measurement.binding[variable], name] = None
    return [*found]


def _without_fallbacks(node: Formula) -> Formula:
    match node:
        case IfElse(_, then, Const()):
            return _without_fallbacks(then)
        case Apply(function, arguments):
            return Apply(function, tuple(map(_without_fallbacks, arguments)))
    return node


def _keeps_unit(body: Formula) -> bool:
    return all(
        node.function in _KEEP_UNIT
        if isinstance(node, Apply)
        else not isinstance(node, Compare | Sum)
        for node in walk(_without_fallbacks(body))
    )


def _when(span: Span) -> str:
    if isinstance(span, str):
        return span.replace("_", " ")
    is_days = span > _DAY and not span % _DAY
    length = f"{span / _DAY:g} days" if is_days else duration(span)
    return f"in the last {length.removeprefix('1 ')}"


def _time(seconds: float) -> str:
    """Return a length of time in its two largest units, of hours or less."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    parts = (hours, "h"), (minute, "min"), (0 if hours else second, "s")
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def _plain(value: float | None) -> float | None:
    """Return a number as a message should show it: 15, not 15.0."""
    if value is None:
        return None
    return int(rounded) if (rounded := round(float(value), 6)).is_integer() else rounded
