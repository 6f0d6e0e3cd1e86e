"""Parses a scenario's steps and expectations."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from homeassistant.core import valid_entity_id
from homeassistant.helpers import config_validation as cv
from probatio import Invalid

from ..compiler.policies import validation
from ..compiler.policies.typed_values import condition_as_meant, duration
from ..compiler.policies.validation import Validator, as_written, validated, within
from ..model.errors import ConfigError, closest, locate
from ..model.inventory import Inventory
from ..sandbox.helper_configs import HELPERS
from .scenario import Act, Check, ScenarioStep
from .values import expression, mapping, states, time_of_day

LONGEST = 366 * 86400

_TIMING: dict[str, Validator] = {
    "at": time_of_day,
    "delay": duration,
    "alias": validation.word,
}
_CALL_KEYS: dict[str, Validator] = {
    "target": mapping,
    "data": mapping,
    "entity_id": cv.comp_entity_ids,
}
#: The keys of each kind of step, by the key that introduces it.
_FORMS: dict[str, dict[str, Validator]] = {
    "set": {"set": as_written},
    "action": {"action": cv.service, **_CALL_KEYS},
    "service": {"service": cv.service, **_CALL_KEYS},
    "event": {"event": validation.word, "event_data": mapping},
    "trigger": {"trigger": validation.word},
    "restart": {"restart": as_written},
    "action_responses": {"action_responses": as_written},
    "expect": {"expect": as_written},
}
_CONDITIONS = ("condition", "and", "or", "not")
_PARTS_OF_THE_CORE = frozenset({*HELPERS, "automation", "scene", "script", "sun"})


def parse_steps(
    raw: Any, start: datetime | None, inventory: Inventory
) -> tuple[tuple[ScenarioStep, ...], float]:
    """Return the steps, and the seconds that they take. `start` has a time zone."""
    if not isinstance(raw, list):
        raise ConfigError(f"'steps' must be a list, not {validation.shown(raw)}")
    steps: list[ScenarioStep] = []
    seconds = 0.0
    for item in raw:
        with within(item, raw):
            form, parts = _step(item)
            if "at" in parts:
                seconds = _seconds_until(parts, seconds, start)
            seconds += parts.get("delay", 0)
            if form == "action_responses":
                steps += parse_responses(parts[form], seconds)
            elif form:
                for what in _contents(form, parts, inventory):
                    steps.append(ScenarioStep(seconds, what, locate(item)))
                    seconds += what.seconds if isinstance(what, Act) else 0
            if seconds > LONGEST:
                raise ConfigError("A scenario lasts a year at most")
    return tuple(steps), seconds


def _step(raw: Any) -> tuple[str | None, dict[str, Any]]:
    written = raw if isinstance(raw, Mapping) else {}
    forms = [key for key in written if key in _FORMS]
    if "trigger" in forms:  # A trigger may have any other keys.
        keys = dict.fromkeys(written, as_written) | _FORMS["trigger"]
        return "trigger", validated(raw, "a step", keys | _TIMING)
    if len(forms) > 1:
        raise ConfigError(f"'{forms[0]}' and '{forms[1]}' need a step each")
    keys = _FORMS[forms[0]] if forms else dict.fromkeys(_FORMS, as_written)
    return next(iter(forms), None), validated(raw, "a step", keys | _TIMING)


def _seconds_until(
    parts: Mapping[str, Any], seconds: float, start: datetime | None
) -> float:
    """Return when the clock next shows a step's `at`."""
    if "delay" in parts:
        raise ConfigError("A step has 'at' or 'delay', not both")
    if start is None:
        raise ConfigError(
            "'at' is a time of day, so the scenario needs a 'time' to start at. "
            "For a time since the last step, use 'delay'"
        )
    now = (start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo)
    day = now.date() + timedelta(days=parts["at"] < now.time())
    then = datetime.combine(day, parts["at"], start.tzinfo)
    return max(then.timestamp() - start.timestamp(), seconds)


def _contents(
    form: str, parts: Mapping[str, Any], inventory: Inventory
) -> Iterator[Act | Check]:
    match form:
        case "set":
            keys = {"set": lambda raw: states(raw, inventory)}
            for item in validated({form: parts[form]}, "", keys)[form].items():
                yield Act("set", *item)
        case "action" | "service":
            yield Act("action", parts[form], _call_data(parts))
        case "event":
            yield Act("event", str(parts[form]), parts.get("event_data", {}))
        case "trigger":
            rest = {k: v for k, v in parts.items() if k not in (form, *_TIMING)}
            yield Act("trigger", str(parts[form]), mapping(rest))
        case "restart":
            yield _restart(parts[form], inventory)
        case "expect":
            yield from parse_checks(parts[form], inventory)


def _restart(raw: Any, inventory: Inventory) -> Act:
    if raw is None or raw is True:
        raw = {}
    if not isinstance(raw, Mapping):
        shown = validation.shown(raw)
        raise ConfigError(f"'restart' is true, or has 'down' or 'set', not {shown}")
    keys = {"down": duration, "set": lambda written: states(written, inventory)}
    parts = validated(raw, "'restart'", keys)
    for key in raw.get("set", ()):
        if key.lower().partition(".")[0] in _PARTS_OF_THE_CORE:
            cause = f"{key} cannot change while Home Assistant is down"
            raise ConfigError(cause, at=key)
    return Act("restart", "restart", {"down": 0, "set": {}} | parts)


def parse_responses(raw: Any, at: float = 0) -> list[ScenarioStep]:
    """Return a step for each action in `action_responses`."""
    if not isinstance(raw, Mapping) or not raw:
        raise ConfigError(
            "'action_responses' has actions, such as weather.get_forecasts, each with "
            f"its response, not {validation.shown(raw or None)}"
        )
    steps = []
    for key, response in raw.items():
        with within(key, raw):
            if not valid_entity_id(str(key)):  # An action's name has the same form.
                raise ConfigError(f"'{key}' is not the name of an action")
            if not isinstance(response, Mapping):
                shown = validation.shown(response)
                raise ConfigError(f"A response must be a mapping, not {shown}")
            act = Act("respond", str(key), mapping(response))
            steps.append(ScenarioStep(at, act, locate(key, raw)))
    return steps


def _call_data(parts: Mapping[str, Any]) -> dict[str, Any]:
    entities = {"entity_id": parts["entity_id"]} if "entity_id" in parts else {}
    return {**parts.get("data", {}), **parts.get("target", {}), **entities}


def parse_checks(raw: Any, inventory: Inventory) -> tuple[Check, ...]:
    """Return the checks in an expectation, or in a list of them."""
    items = raw if isinstance(raw, list) and raw else [raw]
    checks: list[Check] = []
    for item in items:
        with within(item, raw):
            try:
                checks += _checks(item, inventory)
            except Invalid as error:
                raise ConfigError(f"This is no expectation: {error.msg}") from None
    return tuple(checks)


def _checks(raw: Any, inventory: Inventory) -> Iterator[Check]:
    place = locate(raw)
    if isinstance(raw, str):
        condition = {"condition": "template", "value_template": expression(raw)}
        yield Check("condition", " ".join(raw.split()), condition, place)
    elif not isinstance(raw, Mapping) or not raw:
        raise ConfigError(f"An expectation cannot be {validation.shown(raw or None)}")
    elif any(key in raw for key in _CONDITIONS):
        condition = mapping(condition_as_meant(raw))
        name = raw.get("alias") or json.dumps(condition, ensure_ascii=False)
        yield Check("condition", str(name), condition, place)
    elif "called" in raw:
        parts = validated(raw, "'called'", {"called": cv.service, **_CALL_KEYS})
        yield Check("called", parts["called"], _call_data(parts), place)
    elif key := next((key for key in raw if "." not in str(key)), None):
        cause = f"'{key}' is no entity id, and does not begin an expectation"
        raise ConfigError(
            cause, at=key, suggestion=closest(key, (*_CONDITIONS, "called"))
        )
    else:
        for key, value in raw.items():
            ((entity_id, fields),) = states({key: value}, inventory).items()
            yield Check("state", entity_id, fields, locate(key))
