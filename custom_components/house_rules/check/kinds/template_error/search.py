"""Runs the checks of templates over one automation or script."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from ....analysis.iteration import group_by
from ....analysis.node_edits import NodeEdit, setting
from ....compiler import automation_syntax as syntax
from ....loaders.folder.yaml_files import Missing
from ....model.configuration import Yaml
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
from .hidden_misspellings import hidden_misspellings, may_hide_one
from .idle_parts import idle_parts
from .naive_times import naive_times
from .names import (
    lost_assignments,
    may_read_no_entity,
    missing_keys,
    omitted_event_data,
    omitted_fields,
    undefined_names,
)
from .neighbours import in_its_place
from .places import Mistake, Place, Role
from .results import unusable_result
from .run_types import RunTypes
from .state_names import misspelt_states, unknown_trigger_ids
from .walker import TemplateWalker


def find(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield a slip for each mistake in the templates that the user wrote.

    A blueprint's are costly, so they are read now only if one may be a sure fault.
    """
    yield from _slips(outline, home, in_blueprint=False)
    if _is_suspect_blueprint(outline):
        yield from _slips(outline, home, in_blueprint=True)


def find_in_blueprint(outline: Outline, home: Home) -> Iterator[Slip]:
    """Yield a blueprint's as risks: its user's inputs may never lead to them."""
    if not _is_suspect_blueprint(outline):
        slips = _slips(outline, home, in_blueprint=True)
        yield from (replace(slip, on_request=True) for slip in slips)


def _is_suspect_blueprint(outline: Outline) -> bool:
    texts = (use.text for use in outline.templates)
    return any(map(is_in_blueprint, texts)) and (
        may_hide_one(outline) or may_read_no_entity(outline)
    )


def _slips(outline: Outline, home: Home, *, in_blueprint: bool) -> Iterator[Slip]:
    def is_wanted(text: str) -> bool:
        is_hidden = isinstance(text, Missing) or str(text) in home.secrets
        return is_in_blueprint(text) is in_blueprint and not is_hidden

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
    uses = {id(use.text): use for use in outline.templates}
    found = [
        (place.written, in_its_place(mistake, uses.get(id(place.written))))
        for place in walker.places
        for mistake in _mistakes(place, walker.places, home, unread, ids)
    ]
    for alike in group_by(found, lambda each: each[1].signature).values():
        is_risk = in_blueprint or all(mistake.is_risk for _, mistake in alike)
        corrections = {id(old): m.corrected for old, m in alike if m.corrected}
        around = {id(m.edit.old): m.edit for _, m in alike if m.edit}
        edits = () if is_risk else (*_edits(config, corrections), *around.values())
        for written, mistake in alike:
            yield Slip(
                kind="template_error",
                signature=mistake.signature,
                problem=mistake.problem,
                at=(written,),
                advice=f"{mistake.advice}.",
                edits=(edits,) if edits else (),
                on_request=mistake.is_risk
                or (in_blueprint and not mistake.is_unavoidable),
                dropout_of=None if in_blueprint else mistake.dropout_of,
                cause=mistake.cause,
            )


def _mistakes(
    place: Place, places: list[Place], home: Home, unread: list[str], ids: list[str]
) -> Iterator[Mistake]:
    if place.context.triggers == ():  # No run gets here.
        return
    types = RunTypes(place, home.attribute_type)
    yield from unusable_result(place, types, home.inventory)
    if place.role is not Role.LITERAL:
        yield from undefined_names(place, unread)
        yield from hidden_misspellings(place, places)
        yield from omitted_fields(place)
        yield from missing_keys(place, types)
        yield from omitted_event_data(place, home)
        yield from lost_assignments(place)
        yield from wrong_calls(place)
        yield from idle_parts(place, types)
        yield from TypeCheck(place, types, home.inventory).mistakes()
        yield from naive_times(place, types, home.inventory)
        yield from misspelt_states(place, types, home.inventory)
        yield from unknown_trigger_ids(place, ids)
        yield from unguarded_readings(place, types, home.inventory)


def _edits(config: Yaml, corrections: Mapping[int, str]) -> Iterator[NodeEdit]:
    """Yield the edits that replace some templates, which are given by their `id`."""

    def swapped(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(swapped, value)]
        return corrections.get(id(value), value)

    for holder in mappings(config) if corrections else ():
        if changed := {
            key: swapped(value)
            for key, value in holder.items()
            if any(id(item) in corrections for item in as_list(value))
        }:
            yield setting(holder, changed, "write the template like this")
