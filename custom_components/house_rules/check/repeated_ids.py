"""Writes the fix for automations that are dropped because another has their id."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from homeassistant.util import slugify

from ..analysis.iteration import group_by
from ..analysis.node_edits import deleting, setting
from ..analysis.report.findings import Fix
from ..analysis.symbolic.context import Fault
from ..model.configuration import Automation, Configuration, Routine
from .yaml_changes import Revised, written_fix


def new_ids(
    faults: Iterable[Fault], home: Configuration, verify: Callable[[Routine], bool]
) -> dict[str, list[Fix]]:
    """Return the fixes, by id, of the findings that are only about a repeated id."""
    by_key = group_by(home.automations, lambda automation: automation.key)
    fixes = {}
    for fault in (f for f in faults if f.finding.kind == "dead_rule"):
        first, *others = by_key[fault.finding.automations[0]]
        dropped = [other for other in others if other.enabled]
        if [part.locations for part in fault.parts] != [(d.location,) for d in dropped]:
            continue
        free = (key for n in count(2) if (key := f"{first.key}_{n}") not in by_key)
        made = [*_edits(first, dropped, free, verify)]
        if made and len(made) == len(dropped):
            fixes[fault.finding.id] = [written_fix(made, home.folder)]
    return fixes


def _edits(
    first: Automation,
    dropped: Sequence[Automation],
    free: Iterable[str],
    verify: Callable[[Routine], bool],
) -> Iterator[Revised]:
    """Yield the deletion of each mere copy, and a new id for each that can then run."""
    for other, key in zip(dropped, free, strict=False):
        if other.config == first.config:
            yield Revised(
                other, [deleting(other.config, "delete the second copy")], None
            )
            continue
        edit = setting(other.config, {"id": key}, "give it an id of its own")
        entity_id = f"automation.{slugify(key)}"
        if verify(replace(other, key=key, entity_id=entity_id, config=edit.new[0])):
            yield Revised(other, [edit], edit.new[0])
