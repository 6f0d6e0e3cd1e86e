"""What every kind of trigger is translated into, and the words that describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...analysis.rules import StateChange
from ...logic.formula import TRUE, Formula
from ...model.yaml_values import as_list
from ..jinja.symbols import Symbol


@dataclass(frozen=True, slots=True)
class Firing:
    """One way in which a trigger fires. See `analysis.rules.Trigger`."""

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
