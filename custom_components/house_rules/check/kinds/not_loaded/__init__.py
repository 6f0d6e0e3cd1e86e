"""Finds the automations and scripts that Home Assistant refuses to load.

`validation` asks its schemas, and `corrections` guesses what was meant.
"""

from dataclasses import replace
from functools import partial

from ....analysis.memo import Memo
from ....analysis.node_edits import NodeEdit
from ....analysis.report.findings import Finding, Fix
from ....model.configuration import Configuration, LoadFailure, Routine
from ....model.errors import locate
from ...yaml_changes import Revised, edited, written_fix
from ..complaints import Complaint
from ..outline import Part
from ..slip import Found
from .corrections import corrections
from .validation import rejections

#: The most mistakes of one routine that a fix corrects.
MOST_EDITS = 8
_ADVICE = "Correct it. Until then, no part of it runs."


def without_rejected(
    home: Configuration, memo: Memo
) -> tuple[Configuration, list[Found]]:
    """Return a home without what does not load, and a finding for each of those.

    In a running home, that is only what Home Assistant has really refused.
    """
    findings = [
        _diagnosis(each.refused, home.folder) or _unexplained(each.refused, each)
        for each in home.unloaded
        if each.refused and each.refused.enabled
    ]
    failures, rejected = [], set()
    for routine in () if home.is_live else home.all_routines():
        work = partial(_diagnosis, routine, home.folder)
        if finding := memo.once((_diagnosis, routine), work):
            findings += [finding] * routine.enabled
            failures.append(LoadFailure.of(routine))
            rejected.add(id(routine.config))
    loaded = replace(
        home,
        automations=tuple(a for a in home.automations if id(a.config) not in rejected),
        scripts={k: v for k, v in home.scripts.items() if id(v) not in rejected},
        intent_scripts={
            k: v for k, v in home.intent_scripts.items() if id(v) not in rejected
        },
        unloaded=(*home.unloaded, *failures),
    )
    return loaded, findings


def _unexplained(routine: Routine, failure: LoadFailure) -> Found:
    """Return the finding for a routine with only Home Assistant's own reason."""
    reason = failure.reason.rstrip(".")
    finding = _finding(routine, reason[:1].lower() + reason[1:])
    return Found(finding, finding.id, None)


def _finding(routine: Routine, reason: str) -> Finding:
    return Finding(
        kind="not_loaded",
        summary=f"Home Assistant refuses to load {routine.title}: {reason}.",
        automations=(routine.key,),
        locations=(routine.location,) if routine.location else (),
        advice=_ADVICE,
    )


def _diagnosis(routine: Routine, folder: str) -> Found | None:
    """Return the finding for a routine that the schemas refuse, with any fix."""
    if "use_blueprint" in routine.config or not (found := rejections(routine)):
        return None
    part, complaint = found[0]
    places = (locate(*c.nodes, p.node, routine.location) for p, c in found)
    reason = complaint.words(_subject(part))
    if not part.is_enabled:
        reason += ", which counts although it is disabled"
    fix, fixed = _fix(routine, found, folder)
    finding = replace(
        _finding(routine, reason),
        locations=tuple(dict.fromkeys(filter(None, places))),
        fixes=(fix,) if fix else (),
    )
    return Found(finding, finding.id, fixed)


def _subject(part: Part) -> str:
    if part.role == "routine":
        return "it"
    is_named = part.role != "step" and part.kind in _written_kinds(part)
    return f"its {part.kind} {part.role}" if is_named else f"a {part.role}"


def _written_kinds(part: Part) -> list[object]:
    keys = () if isinstance(part.node, str) else (part.role, "platform")
    return [part.node.get(key) for key in keys]


def _fix(
    routine: Routine, found: list[tuple[Part, Complaint]], folder: str
) -> tuple[Fix, Routine] | tuple[None, None]:
    """Return the edits after which a routine loads, if each mistake has one."""
    made: list[NodeEdit] = []
    now = routine
    while found and len(made) < MOST_EDITS:
        if not (step := _one_less(now, *found[0])):
            break
        edit, now, found = step
        made.append(edit)
    if found:
        return None, None
    return written_fix([Revised(routine, made, now.config)], folder), now


def _one_less(
    routine: Routine, part: Part, complaint: Complaint
) -> tuple[NodeEdit, Routine, list[tuple[Part, Complaint]]] | None:
    """Return the first edit that leaves no complaint about the keys that it sets."""
    for edit in corrections(part, complaint):
        if (config := edited(routine.config, [edit])) is not None:
            left = rejections(changed := replace(routine, config=config))
            new = edit.new[0]
            if not any(c.holder == new and c.key in edit.shown for _, c in left):
                return edit, changed, left
    return None
