"""Works out what variables hold after steps that may not run, or run many times."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...logic import build
from ...logic.formula import Formula
from ...logic.polarity import conjuncts
from ...model.yaml_nodes import as_mapping
from .. import automation_syntax as syntax
from ..context.variable_values import timeless
from ..jinja.scope import Scope
from ..jinja.symbols import UNDEFINED, Untranslatable, choose
from .step_collector import Assignment, StepCollector


def merged(
    collector: StepCollector,
    scope: Scope,
    assignments: Iterable[Assignment],
    given: Formula,
) -> Scope:
    """Return a scope after some assignments, each of which may not have been made.

    It serves only where `given` is true, so that need not be tested again.
    """
    settled = set(conjuncts(given))
    for name, value, guard in assignments:
        old = scope.lookup(name)
        test = build.all_of(part for part in conjuncts(guard) if part not in settled)
        try:
            result = choose(test, value, UNDEFINED if old is None else old)
        except Untranslatable:
            result = collector.unknown(name)
        scope = scope.with_variables({name: result})
    return scope


def still_changing(
    before: Sequence[Assignment], last: Sequence[Assignment]
) -> set[str]:
    """Return the variables that two turns of a loop set in different ways.

    A count is one: what it is after more turns cannot be told from these.
    """
    earlier = [(name, timeless(value)) for name, value, _ in before if name != "wait"]
    return {
        name
        for name, value, _ in last
        if name != "wait" and (name, timeless(value)) not in earlier
    }


def assigned_in(steps: Any) -> set[str]:
    """Return the names of the variables that some steps may set, other than `wait`."""
    names: set[Any] = set()
    for step in syntax.nodes(steps):
        if not isinstance(step, Mapping):
            continue
        if syntax.action_of(step) and "response_variable" in step:
            names.add(str(step["response_variable"]))
        elif "variables" in step and syntax.kind_of(step) == "variables":
            names.update(map(str, as_mapping(step["variables"])))
    return names
