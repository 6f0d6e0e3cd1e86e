"""The result of translating a trigger, and helpers that all kinds of trigger use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...analysis.rules import StateChange
from ...logic.formula import TRUE, Formula
from ...model.configuration import Yaml
from ...model.yaml_values import as_list, parse_duration
from ..jinja.symbols import Symbol


@dataclass(frozen=True, slots=True)
class Firing:
    """One way for a trigger to fire: its event sources, test and variables.

    See `analysis.rules.Trigger`, which is made from it.
    """

    description: str
    sources: tuple[str, ...]
    fires: Formula = TRUE
    #: The keys of the `trigger` variable that are particular to its kind.
    variables: Mapping[str, Symbol] = field(default_factory=dict)
    modelled: bool = True
    #: A `for` that is not among the trigger's options.
    hold: float = 0.0
    breach_of: str | None = None
    change: StateChange | None = None


def either(raw: Any) -> str:
    """Return one or more values as "a or b"."""
    return " or ".join(map(str, as_list(raw)))


def signed_offset(raw: Yaml) -> float:
    """Return a trigger's `offset` in seconds, negative if it is before the event."""
    offset = parse_duration(raw.get("offset", 0))
    return -offset if offset and raw.get("offset_type") == "before" else offset
