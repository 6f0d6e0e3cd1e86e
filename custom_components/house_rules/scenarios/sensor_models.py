"""The kinds of sensor model: their options, and how each computes a reading."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from homeassistant.core import valid_entity_id
from homeassistant.helpers import config_validation as cv
from probatio import All, Invalid, Range

from ..compiler.policies import validation
from ..compiler.policies.template_checks import check_template
from ..compiler.policies.typed_values import duration
from ..compiler.policies.validation import Validator, one_of, one_or_more, validated
from ..logic.functions import number
from ..model.errors import ConfigError, locate
from .scenario import Fields, SensorModel
from .values import expression, finite

_ACTIVE = frozenset({"on", "open", "heat", "cool"})
_DIRECTIONS = {"heating": 1, "cooling": -1, "heat": 1, "cool": -1}


class ModelInputs(Protocol):
    """The states and templates that a sensor model can read."""

    def get(self, entity_id: str) -> Fields:
        """Return an entity's `state` and attributes."""

    def render(self, tree: Any, **variables: Any) -> Any:
        """Return YAML with its templates rendered."""


class NoReading(Exception):
    """An error for a model input that has no value. The sensor keeps its last one."""


def _amount(raw: Any) -> float | str:
    """Accept a number, an entity that holds one, or a template."""
    if not isinstance(raw, str) or number(raw) is not None:
        return finite(raw)
    return str(raw) if valid_entity_id(raw) else expression(raw)


def _read(inputs: ModelInputs, amount: float | str) -> float:
    is_entity = isinstance(amount, str) and valid_entity_id(amount)
    found = inputs.get(str(amount))["state"] if is_entity else inputs.render(amount)
    if (value := number(found)) is None:
        raise NoReading(f"{amount} is '{found}', which is no number")
    return value


def _illuminance(
    inputs: ModelInputs, options: Fields, _last: Any, _seconds: float
) -> float:
    """The inverse-square law, summed over the lamps."""
    total = _read(inputs, options.get("ambient", 0))
    for lamp in options["lamps"]:
        if (now := inputs.get(lamp["entity_id"]))["state"] == "on":
            brightness = number(now.get("brightness"))
            share = 1 if brightness is None else brightness / 255
            if not (squared := _read(inputs, lamp.get("distance", 1)) ** 2):
                raise NoReading(f"the distance to {lamp['entity_id']} is 0")
            total += _read(inputs, lamp["intensity"]) * share / squared
    return total


def _temperature(
    inputs: ModelInputs, options: Fields, last: Any, seconds: float
) -> float:
    """Newton's law of cooling, solved exactly for inputs that do not change."""
    outside = _read(inputs, options["outside"])
    if (inside := number(last)) is None:
        return outside
    gain = sum(
        _read(inputs, heater["rate"]) * _output(inputs.get(heater["entity_id"]), inside)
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


def _template(inputs: ModelInputs, options: Fields, last: Any, seconds: float) -> Any:
    return inputs.render(options["state"], previous=last, elapsed=seconds)


def _source(raw: Any) -> str:
    if isinstance(raw, Mapping):
        raise Invalid("put quotes around a template that begins with {{")
    check_template(text := str(validation.word(raw)))
    return text if "{" in text else expression(raw)


def _parts(
    raw: Any, what: str, required: Mapping[str, Validator], **optional: Validator
) -> dict[str, Any]:
    parts = validated(raw, what, {**required, **optional})
    if missing := required.keys() - parts.keys():
        raise ConfigError(f"{what.capitalize()} needs '{min(missing)}'", at=raw)
    return parts


def _lamp(raw: Any) -> Fields:
    required = {"entity_id": cv.entity_id, "intensity": _amount}
    return _parts(raw, "a lamp", required, distance=_amount)


def _heater(raw: Any) -> Fields:
    return _parts(raw, "a heater", {"entity_id": cv.entity_id, "rate": _amount})


_PERIOD = All(duration, Range(min=0.1, msg="expected a tenth of a second or more"))


@dataclass(frozen=True, slots=True)
class ModelKind:
    """A kind of sensor model: its formula, its defaults and its options."""

    #: The next value, given the options, the last value and the seconds since that.
    advance: Callable[[ModelInputs, Fields, Any, float], Any]
    every: float
    precision: int
    required: Mapping[str, Validator]
    optional: Mapping[str, Validator]


MODEL_KINDS = {
    "illuminance": ModelKind(
        _illuminance, 1, 4, {"lamps": one_or_more(_lamp)}, {"ambient": _amount}
    ),
    "temperature": ModelKind(
        _temperature,
        60,
        1,
        {"outside": _amount},
        {"heaters": one_or_more(_heater), "time_constant": _PERIOD},
    ),
    "template": ModelKind(_template, 1, 4, {"state": _source}, {}),
}


def parse_model(raw: Any) -> SensorModel:
    """Return a model, or raise a `ConfigError`."""
    if not isinstance(raw, Mapping) or "model" not in raw:
        cause = f"A model needs 'model', which is one of {', '.join(MODEL_KINDS)}"
        raise ConfigError(cause, at=raw)
    only_kind = {key: raw[key] for key in raw if key == "model"}
    kind = validated(only_kind, "a model", {"model": one_of(*MODEL_KINDS)})["model"]
    model_kind = MODEL_KINDS[kind]
    parts = _parts(
        raw,
        f"this {kind} model",
        {
            "model": validation.as_written,
            "entity_id": cv.entity_id,
            **model_kind.required,
        },
        every=_PERIOD,
        precision=All(int, Range(0, 9)),
        **model_kind.optional,
    )
    options = {*model_kind.required, *model_kind.optional}
    return SensorModel(
        kind,
        parts["entity_id"],
        parts.get("every", model_kind.every),
        parts.get("precision", model_kind.precision),
        {key: value for key, value in parts.items() if key in options},
        locate(raw),
    )
