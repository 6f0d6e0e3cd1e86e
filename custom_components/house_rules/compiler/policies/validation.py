"""Validates YAML key by key, so that each mistake keeps its file and line."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from probatio import Invalid

from ...logic.functions import number
from ...model.errors import ConfigError, closest, locate

type Validator = Callable[[Any], Any]

#: Keys that people bring from automations, with what a policy calls the same thing.
_AUTOMATION_KEYS = {
    "alias": "name",
    **dict.fromkeys(("condition", "conditions", "if"), "when"),
    "then": "always",
    **dict.fromkeys(("action", "actions"), "on_violation"),
    **dict.fromkeys(("delay", "duration"), "for"),
    **dict.fromkeys(("except", "without"), "exclude"),
}
#: Keys that have no equivalent in a policy, with what to do instead.
_ADVICE = {
    "unless": "Put `not:` and the exception under 'when'",
    **dict.fromkeys(("trigger", "triggers"), "A policy is watched all the time"),
}


@contextmanager
def within(*nodes: object) -> Iterator[None]:
    """Give a `ConfigError` with no location that of the first node that has one."""
    try:
        yield
    except ConfigError as mistake:
        mistake.location = mistake.location or locate(*nodes)
        raise


def validated(
    raw: Any, what: str, validators: Mapping[str, Validator]
) -> dict[str, Any]:
    """Return a mapping with each value validated, or raise a `ConfigError`."""
    if not isinstance(raw, Mapping):
        raise ConfigError(
            f"{what.capitalize()} must be a mapping, not {shown(raw)}", at=raw
        )
    result = {}
    for key, value in raw.items():
        with within(key, raw):
            if key not in validators:
                cause = f"'{key}' is not a key of {what}"
                if key in _ADVICE and "when" in validators:
                    raise ConfigError(f"{cause}. {_ADVICE[key]}")
                raise ConfigError(
                    cause,
                    suggestion=closest(_AUTOMATION_KEYS.get(key, key), validators),
                )
            try:
                result[str(key)] = validators[key](value)
            except Invalid as error:
                cause = f"'{key}' cannot be {shown(value)}: {error.msg}"
                raise ConfigError(cause) from None
    return result


def shown(value: Any) -> str:
    """Return a short description of a value, for a message."""
    match value:
        case None:
            return "empty"
        case Mapping():
            return "a mapping"
        case list():
            return "a list"
    return f"'{str(value)[:60]}'"


def as_written(value: Any) -> Any:
    """Accept a value that is parsed later."""
    return value


def one_of(*choices: str) -> Validator:
    """Return a validator of one word among some."""

    def validate(value: Any) -> str:
        if (choice := str(value).lower()) not in choices:
            cause = f"{shown(value)} is not one of {', '.join(choices)}"
            raise ConfigError(cause, suggestion=closest(value, choices))
        return choice

    return validate


def one_or_more(validator: Validator) -> Validator:
    """Return a validator of an item or a list of items, which gives a list."""
    return lambda value: [
        *map(validator, value if isinstance(value, list) else [value])
    ]


def word(value: Any) -> Any:
    """Accept a name or an id, and keep its location if it has one."""
    if isinstance(value, bool):
        raise Invalid("YAML reads on, off, yes and no as true and false. Use quotes")
    if value is None or isinstance(value, Mapping | list):
        raise Invalid("expected a name")
    return value if isinstance(value, str) else str(value)


def amount(value: Any) -> float:
    """Accept a finite number."""
    if isinstance(value, bool) or (result := number(value)) is None:
        raise Invalid("expected a number, with no unit")
    return result


def ids(value: Any) -> list[str]:
    """Accept an id, a list of ids, or ids with commas between them."""
    if isinstance(value, str) and "," in value:
        return [item.strip() for item in value.split(",") if item.strip()]
    items: list[str] = one_or_more(word)(value)
    return items
