"""Runs the checks of templates over one automation or script."""

from collections.abc import Iterator
from typing import Any

from ....analysis.node_edits import NodeEdit, setting
from ....compiler import automation_syntax as syntax
from ....loaders.folder.yaml_files import Missing
from ....model.yaml_nodes import as_mapping, mappings
from ....model.yaml_values import as_list
from ...yaml_changes import is_in_blueprint
from ..home import Home
from ..outline import Outline
from ..slip import Slip
from .callers import passed_to
from .calls import wrong_calls
from .comparisons import TypeCheck
from .dropouts import unguarded_readings
from .idle_parts import idle_parts
from .names import lost_assignments, missing_keys, omitted_fields, undefined_names
from .places import Mistake, Place, Role
from .results import unusable_result
from .run_types import RunTypes
from .state_names import misspelt_states, unknown_trigger_ids
from .walker import TemplateWalker


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield a slip for each mistake in the templates that the user wrote."""
    return _slips(outline, home, in_blueprint=False)


def find_in_blueprint(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield a blueprint's as risks: its user's inputs may never lead to them."""
    return _slips(outline, home, in_blueprint=True)


def _slips(outline: Outline, home: Home, *, in_blueprint: bool) -> Iterator[Slip]:
    def is_wanted(text: str) -> bool:
        return is_in_blueprint(text) is in_blueprint and not isinstance(text, Missing)

    routine, config = outline.routine, outline.config
    if in_blueprint and not any(is_wanted(use.text) for use in outline.templates):
        return
    walker = TemplateWalker(home.attribute_type, is_wanted)
    if routine.domain == "intent_script":
        walker.intent_script(config)
    elif routine.domain == "script":
        walker.script(config, passed_to(routine, home))
    else:
        walker.automation(config, passed_to(routine, home))
    fields = as_mapping(config.get("fields"))
    unread = [f for f in fields if not any(f in use.text for use in outline.templates)]
    triggers = syntax.triggers_in(syntax.section(config, "trigger"))
    ids = [str(raw.get("id", index)) for index, raw in enumerate(triggers)]
    for place in walker.places:
        for mistake in _mistakes(place, home, unread, ids):
            is_risk = mistake.is_risk or in_blueprint
            yield Slip(
                kind="template_error",
                signature=mistake.signature,
                problem=mistake.problem,
                at=(place.written,),
                advice=f"{mistake.advice}.",
                edits=()
                if is_risk
                else _edits(config, place.written, mistake.corrected),
                on_request=is_risk,
            )


def _mistakes(
    place: Place, home: Home, unread: list[str], ids: list[str]
) -> Iterator[Mistake]:
    if place.context.triggers == ():  # No run gets here.
        return
    types = RunTypes(place, home.attribute_type)
    yield from unusable_result(place, types, home.inventory)
    if place.role is not Role.LITERAL:
        yield from undefined_names(place, unread)
        yield from omitted_fields(place)
        yield from missing_keys(place, types)
        yield from lost_assignments(place)
        yield from wrong_calls(place)
        yield from idle_parts(place, types)
        yield from TypeCheck(place, types, home.inventory).mistakes()
        yield from misspelt_states(place, types, home.inventory)
        yield from unknown_trigger_ids(place, ids)
        yield from unguarded_readings(place, types, home.inventory)


def _edits(config: Any, old: str, new: str | None) -> tuple[NodeEdit, ...]:
    """Return the edit that replaces a template, in the mapping that has it."""

    def swapped(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(swapped, value)]
        return new if value is old else value

    for holder in mappings(config) if new else ():
        for key, value in holder.items():
            if any(item is old for item in as_list(value)):
                return (
                    setting(
                        holder, {key: swapped(value)}, "write the template like this"
                    ),
                )
    return ()
