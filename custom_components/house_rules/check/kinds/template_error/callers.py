"""What a home's steps pass to a script or an automation, or send with an event."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ....compiler import automation_syntax as syntax
from ....model.configuration import Routine, Yaml
from ....model.yaml_nodes import as_mapping
from ....model.yaml_values import as_list, is_template, split_ids
from ..home import Home
from ..outline import Outline
from .places import Inputs

type Names = frozenset[str] | None
"""The names that one call passes. None if a template computes them."""

_STARTERS = ("script.turn_on", "script.toggle", "automation.trigger")
#: Stands for the script or automation of a call that computes its name.
_ANY = "*"


def passed_to(routine: Routine, home: Home) -> Inputs:
    """Return what the home's steps pass to a script or automation."""
    own = home.gathered(_calls, routine.entity_id)
    others = home.gathered(_calls, f"{routine.domain}.{_ANY}")
    names = frozenset[str]().union(*filter(None, (*own, *others)))
    return Inputs(
        names=names,
        always=names.intersection(*(each for each in own if each is not None)),
        is_open=None in own,
        is_called=bool(own),
        is_computed=None in others,
    )


def callers_of(entity_id: str, home: Home) -> tuple[str, ...]:
    """Return the keys of the routines that call a script or automation by name."""
    return home.gathered(_callers, entity_id)


def senders(
    triggers: Iterable[Yaml], home: Home
) -> Iterator[tuple[str, str, frozenset[str]]]:
    """Yield the steps' events that surely fire some triggers: type, sender and keys."""
    for trigger in triggers:
        if not trigger.keys() & {"event_data", "context"}:
            for event in map(str, as_list(trigger.get("event_type"))):
                yield from ((event, *each) for each in home.gathered(_events, event))


def _events(outline: Outline) -> Iterator[tuple[str, tuple[str, frozenset[str]]]]:
    routine = outline.routine
    for step in (part.node for part in outline.steps if part.kind == "event"):
        keys = [_names(step.get(k, {})) for k in ("event_data", "event_data_template")]
        if routine.enabled and None not in keys:
            sent = frozenset[str]().union(*filter(None, keys))
            yield str(step["event"]), (routine.title, sent)


def _callers(outline: Outline) -> Iterator[tuple[str, str]]:
    return ((called, outline.routine.key) for called, _ in _calls(outline))


def _calls(outline: Outline) -> Iterator[tuple[str, Names]]:
    for step in (part.node for part in outline.steps if part.kind == "call_service"):
        action = str(syntax.action_of(step))
        parts = [
            step[key] for key in ("data", "data_template", "target") if key in step
        ]
        data = {key: value for part in parts for key, value in as_mapping(part).items()}
        is_known = all(isinstance(part, Mapping) for part in parts)
        if "entity_id" in step:
            data["entity_id"] = step["entity_id"]
        if is_template(action):
            yield f"script.{_ANY}", _names(data) if is_known else None
            yield f"script.{_ANY}", _names(data.get("variables", {}))
        elif action in _STARTERS:
            names = _names(data.get("variables", {})) if is_known else None
            anything = f"{action.partition('.')[0]}.{_ANY}"
            for target in split_ids(data.get("entity_id")) or [anything]:
                yield target.lower() if "{" not in target else anything, names
        elif action.startswith("script."):
            yield action.lower(), _names(data) if is_known else None


def _names(data: Any) -> Names:
    is_known = isinstance(data, Mapping) and not any(map(is_template, data))
    return frozenset(map(str, data)) if is_known else None
