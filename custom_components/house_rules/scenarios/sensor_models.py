"""The kinds of model: what each is told, and the reading that follows from it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from homeassistant.core import valid_entity_id
from homeassistant.helpers import config_validation as cv
from probatio import All, Invalid, Range

from ..compiler.policies.template_checks import check_template
from ..compiler.policies.typed_values import duration
from ..compiler.policies.validation import (
    Validator,
    as_written,
    one_of,
    one_or_more,
    validated,
    word,
)
from ..logic.functions import number
from ..model.errors import ConfigError, locate
from .scenario import Fields, SensorModel
from .values import expression, finite

_ACTIVE = frozenset({"on", "open", "heat", "cool"})
_DIRECTIONS = {"heating": 1, "cooling": -1, "heat": 1, "cool": -1}


class ModelInputs(Protocol):
    """What a model can see."""

    def get(self, entity_id: str) -> Fields:
        """Return an entity's `state` and attributes."""

    def render(self, tree: Any, **variables: Any) -> Any:
        """Return YAML with its templates rendered."""


class NoReading(Exception):
    """An input has no value, so the sensor keeps its last."""


def _amount(raw: Any) -> float | str:
    """Accept a number, an entity that holds one, or a template."""
    if not isinstance(raw, str) or number(raw) is not None:
        return finite(raw)
    return str(raw) if valid_entity_id(raw) else expression(raw)


def _read(world: ModelInputs, amount: float | str) -> float:
    is_entity = isinstance(amount, str) and valid_entity_id(amount)
    found = world.get(str(amount))["state"] if is_entity else world.render(amount)
    if (value := number(found)) is None:
        raise NoReading(f"{amount} is '{found}', which is no number")
    return value


def _illuminance(
    world: ModelInputs, options: Fields, _last: Any, _seconds: float
) -> float:
    """The inverse-square law, summed over the lamps."""
    total = _read(world, options.get("ambient", 0))
    for lamp in options["lamps"]:
        if (now := world.get(lamp["entity_id"]))["state"] == "on":
            brightness = number(now.get("brightness"))
            share = 1 if brightness is None else brightness / 255
            if not (squared := _read(world, lamp.get("distance", 1)) ** 2):
                raise NoReading(f"the distance to {lamp['entity_id']} is 0")
            total += _read(world, lamp["intensity"]) * share / squared
    return total


def _temperature(
    world: ModelInputs, options: Fields, last: Any, seconds: float
) -> float:
    """Newton's law of cooling, solved exactly for inputs that do not change."""
    outside = _read(world, options["outside"])
    if (inside := number(last)) is None:
        return outside
    gain = sum(
        _read(world, heater["rate"]) * _output(world.get(heater["entity_id"]), inside)
        for heater in options.get("heaters", ())
    )
    lag: float = options.get("time_constant", 10 * 3600)
    balance = outside + gain * lag / 3600
    return balance + (inside - balance) * math.exp(-seconds / lag)


def _output(heater: Fields, inside: float) -> int:
    """Return 1 for heat, -1 for cold, or 0. A thermostat stops at its target."""
    if heater["state"] == "off":
        return 0
    if action := heater.get("hvac_action"):
        return _DIRECTIONS.get(action, 0)
    target = number(heater.get("temperature"))
    if heater["state"] not in _ACTIVE:
        low = number(heater.get("target_temp_low", target))
        high = number(heater.get("target_temp_high", target))
        if heater["state"] not in ("auto", "heat_cool") or low is None or high is None:
            return 0
        return (inside < low) - (inside > high)
    direction = _DIRECTIONS.get(heater["state"], 1)
    return direction if target is None or (target - inside) * direction > 0 else 0


def _template(world: ModelInputs, options: Fields, last: Any, seconds: float) -> Any:
    return world.render(options["state"], previous=last, elapsed=seconds)


def _source(raw: Any) -> str:
    if isinstance(raw, Mapping):
        raise Invalid("put quotes around a template that begins with {{")
    check_template(text := str(word(raw)))
    return text if "{" in text else expression(raw)


def _parts(
    raw: Any, what: str, needs: Mapping[str, Validator], **may: Validator
) -> dict[str, Any]:
    parts = validated(raw, what, {**needs, **may})
    if missing := needs.keys() - parts.keys():
        raise ConfigError(f"{what.capitalize()} needs '{min(missing)}'", at=raw)
    return parts


def _lamp(raw: Any) -> Fields:
    needs = {"entity_id": cv.entity_id, "intensity": _amount}
    return _parts(raw, "a lamp", needs, distance=_amount)


def _heater(raw: Any) -> Fields:
    return _parts(raw, "a heater", {"entity_id": cv.entity_id, "rate": _amount})


_PERIOD = All(duration, Range(min=0.1, msg="expected a tenth of a second or more"))


@dataclass(frozen=True, slots=True)
class Physics:
    """A kind of model."""

    #: The next value, given the options, the last value and the seconds since that.
    advance: Callable[[ModelInputs, Fields, Any, float], Any]
    every: float
    precision: int
    needs: Mapping[str, Validator]
    may: Mapping[str, Validator]


PHYSICS = {
    "illuminance": Physics(
        _illuminance, 1, 4, {"lamps": one_or_more(_lamp)}, {"ambient": _amount}
    ),
    "temperature": Physics(
        _temperature,
        60,
        1,
        {"outside": _amount},
        {"heaters": one_or_more(_heater), "time_constant": _PERIOD},
    ),
    "template": Physics(_template, 1, 4, {"state": _source}, {}),
}


def parse_model(raw: Any) -> SensorModel:
    """Return a model, or raise a `ConfigError`."""
    if not isinstance(raw, Mapping) or "model" not in raw:
        cause = f"A model needs 'model', which is one of {', '.join(PHYSICS)}"
        raise ConfigError(cause, at=raw)
    only_kind = {key: raw[key] for key in raw if key == "model"}
    kind = validated(only_kind, "a model", {"model": one_of(*PHYSICS)})["model"]
    physics = PHYSICS[kind]
    parts = _parts(
        raw,
        f"this {kind} model",
        {"model": as_written, "entity_id": cv.entity_id, **physics.needs},
        every=_PERIOD,
        precision=All(int, Range(0, 9)),
        **physics.may,
    )
    return SensorModel(
        kind,
        parts["entity_id"],
        parts.get("every", physics.every),
        parts.get("precision", physics.precision),
        {k: v for k, v in parts.items() if k in {*physics.needs, *physics.may}},
        locate(raw),
    )
