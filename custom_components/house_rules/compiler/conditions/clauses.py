"""Translates conditions one by one, so that a finding can point at one of them."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ...analysis.report.wording import listed, shortened
from ...analysis.rules import Clause
from ...logic.formula import Formula
from ...model.errors import ConfigError, locate
from ...model.inventory import Inventory
from ...model.yaml_values import as_list, is_enabled, lift_options, split_ids
from ..jinja.scope import Scope
from .translate_conditions import translate_condition

_LIMITS = ("above", "below")
_BOUNDS = ("after", "before")


def clauses_of(
    conditions: Any, scope: Scope, read: Callable[[Formula], Formula]
) -> tuple[Clause, ...]:
    """Return the conditions that must all pass. `read` says when one is tested."""
    clauses = []
    for raw, among in _conjuncts(conditions, conditions, 0):
        try:
            test = read(translate_condition([raw], scope))
        except ConfigError as error:
            error.location = error.location or locate(among)
            raise
        description = _description(raw, scope.inventory)
        clauses.append(Clause(test, description, raw, locate(raw, among)))
    return tuple(clauses)


def _conjuncts(conditions: Any, among: Any, depth: int) -> Iterator[tuple[Any, Any]]:
    for raw in filter(is_enabled, as_list(conditions)):
        match raw:
            case {"enabled": _}:
                yield raw, among
            case {"condition": "and", "conditions": inner} | {"and": inner} if (
                depth < 3
            ):
                yield from _conjuncts(inner, raw, depth + 1)
            case _:
                yield raw, among


def _description(raw: Any, inventory: Inventory) -> str:
    """Return what to call a condition, as it follows "the condition"."""
    if not isinstance(raw, Mapping):
        return shortened(str(raw))
    raw = lift_options(raw)
    kind = raw.get("condition") or next(iter(raw.keys() & {"and", "or", "not"}), "")
    who = listed(map(inventory.name, split_ids(raw.get("entity_id"))))
    who = f"the {raw['attribute']} of {who}" if "attribute" in raw else who
    match kind:
        case "template":
            return shortened(str(raw.get("value_template")))
        case "state":
            states = listed(map(str, as_list(raw.get("state"))), "or")
            return f"that {who} is {states}" + " for a time" * ("for" in raw)
        case "numeric_state":
            return f"that {who} is {_with(raw, _LIMITS)}"
        case "time" | "sun":
            days = listed(map(str, as_list(raw.get("weekday"))), "or")
            parts = (_with(raw, _BOUNDS), days and f"on {days}")
            return f"that it is {' '.join(filter(None, parts))}"
        case "or" | "not" if "alias" not in raw:
            inner = filter(is_enabled, as_list(raw.get("conditions", raw.get(kind))))
            either = listed((_description(each, inventory) for each in inner), "or")
            return either if kind == "or" else f"`not` ({either})"
        case "trigger":
            ids = listed((f"'{name}'" for name in as_list(raw.get("id"))), "or")
            return f"that the trigger is {ids}"
    return f"'{raw['alias']}'" if "alias" in raw else shortened(str(kind))


def _with(raw: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    return listed(f"{key} {raw[key]}" for key in keys if key in raw)
