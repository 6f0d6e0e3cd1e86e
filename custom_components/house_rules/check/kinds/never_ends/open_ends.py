"""Finds the waits and loops that end only if a device plays its part."""

import re

from ....compiler import automation_syntax as syntax
from ....model.yaml_nodes import descendants
from ....model.yaml_values import split_ids
from ..home import Home
from ..slip import Slip
from .endings import Ending

_BLOCKED = {"single": "are dropped", "queued": "stay in the queue"}
_SURE_TO_COME = ("time", "time_pattern", "sun")
_PAUSES = ("delay", "wait_template", "wait_for_trigger")
_WORD = re.compile(r"[\w.]+")


def no_timeout(ending: Ending, _home: Home) -> Slip | None:
    """Return the risk of a wait that keeps every later run from starting."""
    later = _BLOCKED.get(str(ending.outline.config.get("mode", "single")))
    triggers = ending.step.under("wait_for_trigger")
    if (
        ending.is_loop
        or ending.has_timeout
        or not later
        or any(trigger.kind in _SURE_TO_COME for trigger in triggers)
        or _waits_for_own_trigger(ending)
    ):
        return None
    return ending.slip(
        "no timeout",
        "a wait has no timeout. If what it waits for never comes, the run never ends, "
        f"and later runs {later}",
        "Give the wait a `timeout`, and decide what should follow it.",
        is_risk=True,
    )


def _words(tree: object) -> set[str]:
    texts = (node for node in descendants(tree) if isinstance(node, str))
    return {word for text in texts for word in _WORD.findall(text)}


def _waits_for_own_trigger(ending: Ending) -> bool:
    """Return whether it waits for the entity without which no later run can start."""
    own = ending.outline.root.under("trigger", "triggers")
    watched, words = (
        [split_ids(t.node.get("entity_id")) for t in own],
        _words(ending.test),
    )
    return bool(own) and all(each and words.issuperset(each) for each in watched)


def no_pause(ending: Ending, _home: Home) -> Slip | None:
    """Return the risk of a loop that watches the home, and never waits."""
    if not ending.is_loop or any(
        step.kind in (*_PAUSES, "stop", "variables")
        or "response_variable" in step.node
        or str(syntax.action_of(step.node)).startswith("script.")
        for step in ending.body
    ):
        return None
    if any(word.startswith("repeat.") for word in _words(ending.test)):
        return None
    return ending.slip(
        "no pause",
        "a `repeat` has no delay and no limit. Until its test changes, it runs as fast "
        "as it can, for up to 10,000 turns",
        "Put a `delay` in it, and limit `repeat.index`.",
        is_risk=True,
    )
