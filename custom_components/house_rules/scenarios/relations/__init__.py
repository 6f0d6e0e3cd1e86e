"""Metamorphic relations: changes to a case that should not change its outcome.

After Tse, Yau, Chan, Lu and Chen, *Testing Context-Sensitive Middleware-Based
Software Applications*. A changed case is called a follow-up. To add a kind of
relation, write a `Change` in a file here, and add a row to `_KINDS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from homeassistant.core import valid_entity_id
from probatio import All, Range

from ...compiler.policies import validation
from ...compiler.policies.typed_values import duration
from ...compiler.policies.validation import Validator, validated, within
from ...logic.policy import Location
from ...model.errors import ConfigError, closest, locate
from ...model.inventory import Inventory
from ..scenario import Case
from ..values import expression, finite
from .change import Change
from .dropout import Dropout
from .reorder import Reorder
from .swap import Swap
from .vary import StartTime, Vary

CASES = 20

#: By the key that introduces it: a kind of change, and the keys that go with it.
_KINDS: dict[str, tuple[Callable[..., Change[Any]], dict[str, Validator]]] = {
    "vary": (Vary.parse, {"where": expression}),
    "time": (StartTime.parse, {}),
    "swap": (Swap.parse, {}),
    "reorder": (Reorder.parse, {}),
    "dropout": (Dropout.parse, {"for": All(duration, Range(1, 86400))}),
}


@dataclass(frozen=True, slots=True)
class Relation:
    """A requirement that some values end up the same when a case is changed."""

    kind: str
    change: Change[Any]
    #: The entities and templates to compare.
    same: tuple[str, ...]
    tolerance: float
    #: How many follow-ups to try.
    cases: int
    location: Location | None = field(repr=False)


def parse_relation(raw: Any, case: Case, inventory: Inventory) -> Relation:
    """Return a relation of a case, or raise a `ConfigError`."""
    with within(raw):
        written = raw if isinstance(raw, Mapping) else {}
        if len(kinds := [key for key in written if key in _KINDS]) != 1:
            hints = (closest(key, _KINDS) for key in written if key != "same")
            raise ConfigError(
                f"A relation needs exactly one of {', '.join(_KINDS)}",
                suggestion=None if kinds else next(filter(None, hints), None),
            )
        parse, own = _KINDS[kind := kinds[0]]
        keys: dict[str, Validator] = {
            kind: validation.as_written,
            "same": validation.one_or_more(_observed),
            "tolerance": All(finite, Range(min=0)),
            "cases": All(int, Range(1, 10_000)),
            **own,
        }
        parts = validated(raw, f"a '{kind}' relation", keys)
        if not parts.get("same"):
            raise ConfigError("A relation needs 'same': the entities that it compares")
        case = replace(case, observed=(same := tuple(parts["same"])))
        options = [parts[key] for key in own if key in parts]
        reader = {kind: lambda value: parse(value, case, inventory, *options)}
        change = validated({kind: raw[kind]}, "a relation", reader)[kind]
    tolerance, cases = parts.get("tolerance", 0), parts.get("cases", CASES)
    return Relation(str(kind), change, same, tolerance, cases, locate(raw))


def _observed(raw: Any) -> str:
    is_entity = isinstance(raw, str) and valid_entity_id(raw)
    return str(raw) if is_entity else expression(raw)
