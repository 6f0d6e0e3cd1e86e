"""Runs every kind over every routine, and makes findings of the slips."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from ...analysis.iteration import group_by
from ...analysis.memo import Memo
from ...analysis.node_edits import NodeEdit
from ...analysis.report.findings import Finding, Fix
from ...analysis.report.wording import listed
from ...logic.policy import Location
from ...model.configuration import Routine
from ...model.errors import locate
from ...model.yaml_values import as_list
from ..yaml_changes import Revised, edited, is_in_blueprint, written_fix
from . import bad_action, dead_options, dead_tests, missing_reference, never_ends
from .dropout_situation import dropout_situation
from .home import Home
from .outline import Outline
from .slip import Found, Slip
from .template_error import search as templates

type Search = Callable[[Outline, Home], Iterable[Slip]]

#: The searches that always run. They may yield risks too, if those cost little.
SEARCHES: tuple[Search, ...] = (
    missing_reference.find,
    bad_action.find,
    templates.find,
    dead_tests.find,
    dead_options.find,
    never_ends.find,
)
#: The searches that yield only risks, and run only on request.
ON_REQUEST: tuple[Search, ...] = (templates.find_in_blueprint,)

type Verifier = Callable[[Routine], bool]
"""Tells whether a routine, edited to fix a finding, is in no new conflict."""


class SlipSearch:
    """A search of all routines, in which each routine is one memoised piece of work."""

    def __init__(
        self,
        home: Home,
        routines: Sequence[Routine],
        memo: Memo,
        resolve: Callable[[Location], Location],
    ) -> None:
        self._home = home
        self._routines, self._memo, self._resolve = routines, memo, resolve

    def search(self, searches: tuple[Search, ...]) -> list[Found]:
        """Return what some searches find in the routines that are enabled."""
        return [
            each
            for routine in self._routines
            if routine.enabled and searches
            for each in self._memo.once(
                (searches, routine), partial(self._in, routine, searches)
            )
        ]

    def findings(
        self, found: Sequence[Found], verify: Verifier | None
    ) -> list[Finding]:
        """Return findings, of which one is shown for each cause.

        Without a way to verify fixes, those are left out.
        """

        def verified(each: Found) -> Finding:
            finding, fixed = each.finding, each.fixed
            if not fixed or finding.on_request:
                return finding
            is_kept = verify and self._memo.once(each, partial(verify, fixed))
            return finding if is_kept else replace(finding, fixes=())

        alike = group_by(found, self._cause).values()
        return [f for group in alike for f in self._as_one([*map(verified, group)])]

    def _in(self, routine: Routine, searches: Sequence[Search]) -> list[Found]:
        slips = self._slips(self._home.outline(routine), searches)
        known = {_identity(slip) for slip in slips if not slip.on_request}
        found = []
        for alike in group_by(slips, _identity).values():
            same = [slip for slip in alike if not slip.on_request] or alike
            first, (fix, fixed) = same[0], self._fix(routine, same, searches, known)
            places = (locate(*slip.at, routine.location) for slip in same)
            finding = Finding(
                kind=first.kind,
                signature=first.signature,
                summary=f"In {routine.title}, {first.problem}.",
                automations=(routine.key,),
                entities=tuple(dict.fromkeys(e for s in same for e in s.entities)),
                locations=tuple(dict.fromkeys(filter(None, places))),
                fixes=(fix,) if fix else (),
                advice=first.advice,
                on_request=first.on_request,
            )
            if first.dropout_of:
                finding = self._needing_dropout(finding, first.dropout_of, routine)
            found.append(Found(finding, first.cause, fixed))
        return found

    def _needing_dropout(self, risk: Finding, entity: str, routine: Routine) -> Finding:
        """Return a risk as a finding whose doubt a history can remove."""
        situation = dropout_situation(entity, routine)
        doubt = f"it needs {self._home.inventory.name(entity)} to drop out"
        return replace(risk, on_request=False, situation=situation).doubted(doubt)

    def _slips(self, outline: Outline, searches: Sequence[Search]) -> list[Slip]:
        return [slip for search in searches for slip in search(outline, self._home)]

    def _fix(
        self,
        routine: Routine,
        same: Sequence[Slip],
        searches: Sequence[Search],
        known: set[tuple[str, str]],
    ) -> tuple[Fix, Routine] | tuple[None, None]:
        """Return the first edits with which a fault is gone, and no other is new."""
        for edits in _alternatives(same):
            if (config := edited(routine.config, edits)) is None:
                continue
            fixed = replace(routine, config=config)
            left = self._slips(Outline(fixed), searches)
            if all(
                _identity(slip) != _identity(same[0])
                and (slip.on_request or _identity(slip) in known)
                for slip in left
            ):
                folder = self._home.facts.configuration.folder
                return written_fix([Revised(routine, edits, config)], folder), fixed
        return None, None

    def _cause(self, found: Found) -> Hashable:
        finding, cause = found.finding, found.cause
        if cause is None and finding.locations:
            place = finding.locations[0]
            detail = None if is_in_blueprint(place) else finding.signature
            cause = (self._resolve(place), detail)
        return finding.kind, finding.on_request, finding.is_told, cause or finding.id

    def _as_one(self, findings: Sequence[Finding]) -> Iterator[Finding]:
        """Yield findings with one cause. The first stands for other routines'."""
        first, *others = findings
        folded = [f for f in others if f.automations != first.automations]
        keys = (key for finding in folded for key in finding.automations)
        if names := listed(self._home.routines[key].title for key in keys):
            covered = [first, *folded]
            first = replace(
                first,
                summary=f"{first.summary} The same goes for {names}.",
                locations=tuple(place for f in covered for place in f.locations),
                fixes=self._joined(covered),
            )
        yield first
        for other in others:
            is_elsewhere = other.automations != first.automations
            yield replace(other, same_cause_as=first.id) if is_elsewhere else other

    def _joined(self, findings: Sequence[Finding]) -> tuple[Fix, ...]:
        """Return one fix with those of all the findings that have one cause."""
        fixes = [fix for finding in findings for fix in finding.fixes]
        if not fixes[1:]:
            return tuple(fixes)
        folder = self._home.facts.configuration.folder
        first, *others = fixes
        names = listed(self._home.routines[fix.automation].title for fix in others)
        pieces = (
            f"# {self._home.routines[fix.automation].name}, "
            f"{self._resolve(fix.location).relative_to(folder)}\n{fix.yaml}"
            if fix.location and not fix.yaml.startswith("#")
            else fix.yaml
            for fix in fixes
            if fix.yaml
        )
        description = f"{first.description} Do likewise in {names}."
        # Two revisions of one routine would each start from the same YAML.
        by_routine = group_by(fixes, lambda fix: fix.automation).values()
        revisions = tuple(each for own in by_routine for each in own[0].revisions)
        yaml = "\n".join(pieces)
        return (
            replace(first, description=description, yaml=yaml, revisions=revisions),
        )


def _identity(slip: Slip) -> tuple[str, str]:
    return slip.kind, slip.signature


def _alternatives(same: Sequence[Slip]) -> Iterator[list[NodeEdit]]:
    """Yield the first edit of each slip, then the second, and so on."""
    for rank in count():
        chosen = (each for slip in same for each in slip.edits[rank : rank + 1])
        edits = {id(edit.old): edit for each in chosen for edit in as_list(each)}
        if not edits:
            return
        yield [*edits.values()]
