"""Finds the tests that nothing can change while a wait or loop goes on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ....analysis.node_edits import NodeEdit, replacing, setting
from ....analysis.report.wording import listed
from ....compiler.actions.variables import assigned_in
from ....model.errors import ConfigError
from ....model.yaml_nodes import as_mapping, replace_leaves
from ....model.yaml_values import is_template, parse_duration
from ..home import Home
from ..slip import Slip
from .endings import Ending
from .template_inputs import inputs_of

_TRIGGER_STATE = re.compile(r"\btrigger\.(to|from)_state\b")
_NEW_STATE = re.compile(r"\btrigger\.to_state\.state\b")


def plain_text(ending: Ending, _home: Home) -> Slip | None:
    """Return the slip of a `wait_template` that is a duration, or is empty."""
    test = ending.test
    if ending.key != "wait_template" or is_template(test) or ending.goes_on:
        return None
    if isinstance(test, str) and not test.strip() and not ending.has_timeout:
        problem = f"{ending.outcome}: its `wait_template` is empty"
        return ending.slip("empty", problem, "Give it a test or a `timeout`.")
    with suppress(ConfigError):
        if isinstance(test, str | int | float) and parse_duration(test):
            kept = {k: v for k, v in ending.holder.items() if k == "alias"}
            advice = "replace the wait with this delay"
            return ending.slip(
                "duration",
                f"{ending.outcome}: its `wait_template` is the duration {test}, and "
                "not a test that can become true",
                "Use `delay`.",
                [replacing(ending.holder, {**kept, "delay": test}, advice)],
            )
    return None


def stale_values(ending: Ending, _home: Home) -> Slip | None:
    """Return the slip of a test that reads only values from before it began."""
    templates = _templates(ending)
    inputs = [inputs_of(str(template)) for template in templates]
    names = sorted({name for each in inputs for name in each.variables})
    if any(each.is_live for each in inputs) or _may_change(ending, names):
        return None
    values = {name: [*_values(ending, name)] for name in names}
    if any(map(_TRIGGER_STATE.search, templates)):
        return ending.slip(
            "trigger state",
            f"{ending.outcome} unless it does so at once: it looks at the state that "
            "came with the trigger, which never changes",
            "Read the present state, with `states(trigger.entity_id)`.",
            _with_present_state(ending),
        )
    if read := [name for name in names if any(map(_reads_home, values[name]))]:
        return ending.slip(
            "variable",
            f"{ending.outcome} unless it does so at once: it looks at the variable "
            f"{listed(read)}, which keeps the value that it was given earlier",
            "Read the state in the test itself.",
            is_risk=ending.has_timeout,
        )
    counters = [n for n in names if any(type(value) is int for value in values[n])]
    if counters and ending.is_loop and any(each.has_ordering for each in inputs):
        return ending.slip(
            "counter",
            f"{ending.outcome}: no step in it changes {listed(counters, 'or')}",
            "Count the turns with `repeat.index`.",
        )
    return None


def _templates(ending: Ending) -> list[str]:
    """Return the templates that make up a test; none if it has other parts too."""
    found = [ending.test] if ending.key == "wait_template" else []
    for part in ending.step.under(ending.key):
        node = part.node
        if part.kind != "template":
            return []
        is_text = isinstance(node, str)
        found += [
            node if is_text else node.get("value_template", node.get("condition"))
        ]
    return found if all(map(is_template, found)) else []


def _may_change(ending: Ending, names: Sequence[str]) -> bool:
    """Return whether a loop may set one of some variables, or end in another way."""
    if not ending.is_loop:
        return False
    beside = [part.node for part in ending.step.ancestors if part.kind == "parallel"]
    assigned = {"repeat", "wait", *assigned_in([ending.holder, *beside])}
    return not assigned.isdisjoint(names) or any(
        step.kind == "stop" or "continue_on_timeout" in step.node
        for step in ending.body
    )


def _values(ending: Ending, name: str) -> Iterator[Any]:
    """Yield what a routine sets a variable to, anywhere."""
    for part in ending.outline.parts:
        if isinstance(part.node, Mapping):
            variables = as_mapping(part.node.get("variables"))
            yield from [variables[name]] if name in variables else ()


def _reads_home(value: Any) -> bool:
    return is_template(value) and inputs_of(str(value)).is_live


def _with_present_state(ending: Ending) -> Iterator[NodeEdit]:
    def present(leaf: Any) -> Any:
        return (
            _NEW_STATE.sub("states(trigger.entity_id)", leaf)
            if is_template(leaf)
            else leaf
        )

    new = {ending.key: replace_leaves(ending.test, present)}
    yield setting(ending.holder, new, "change the test to this")
