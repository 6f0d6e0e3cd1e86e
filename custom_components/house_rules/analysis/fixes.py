"""Tries proposed edits, and keeps those that a new analysis bears out."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from .analyse import reanalyse
from .edits import Editor
from .findings import Finding, Fix
from .grounding import Instance
from .priorities import Priorities
from .proposals import proposals
from .rules import Rule
from .study import Fault, Study, distances
from .wording import listed, named

#: The fixes that are offered for one finding.
MOST_FIXES = 2
#: The questions that may be put to the solver for all fixes together. Findings are
#: taken the gravest first, and those that come after this get none.
MOST_QUESTIONS = 4000
#: How far along chains of triggers an edit can matter.
REACH = 5

type Identity = tuple[str, frozenset[str], frozenset[str]]


def with_fixes(
    study: Study, editor: Editor, priorities: Priorities
) -> Iterator[Finding]:
    """Yield a study's findings, each with its fixes and with who should yield."""
    limit = study.solver.questions + MOST_QUESTIONS
    for fault in study.faults:
        finding = fault.finding
        if finding.shown_by_default and study.solver.questions < limit:
            fixes = islice(_fixes(study, fault, editor, priorities), MOST_FIXES)
            finding = replace(finding, fixes=tuple(fixes))
        yield replace(
            finding, summary=finding.summary + _advice(study, finding, priorities)
        )


def _advice(study: Study, finding: Finding, priorities: Priorities) -> str:
    rules = [study.by_key[key] for key in finding.automations]
    ranks = {priorities.of(rule) for rule in rules}
    if len(ranks) < 2 or finding.kind == "unguarded":
        return ""
    lowest = (named(rule) for rule in rules if priorities.of(rule) == min(ranks))
    return f" By your priorities, {listed(lowest)} should yield."


def _fixes(
    study: Study, fault: Fault, editor: Editor, priorities: Priorities
) -> Iterator[Fix]:
    before: Study | None = None
    for edits in proposals(study, fault, priorities):
        if (result := editor.apply(edits)) is None:
            continue
        fix, edited = result
        if before is None:
            before = reanalyse(study, *_surroundings(study, fault.finding.automations))
        by_key = {rule.key: rule for rule in edited}
        rules = [by_key.get(rule.key, rule) for rule in before.rules]
        after = reanalyse(study, rules, before.instances)
        old, new = (_identities(f.finding for f in s.faults) for s in (before, after))
        if not after.gaps and new <= old - _identities([fault.finding]):
            yield fix


def _identities(findings: Iterable[Finding]) -> set[Identity]:
    """Tell findings apart. Each automation that is unguarded counts as one."""
    return {
        (finding.kind, frozenset(cast), frozenset(finding.policies))
        for finding in findings
        for cast in (
            [[key] for key in finding.automations]
            if finding.kind == "unguarded"
            else [finding.automations]
        )
    }


def _surroundings(
    study: Study, keys: Collection[str]
) -> tuple[Sequence[Rule], Sequence[Instance]]:
    """Return the rules and policies whose findings an edit of some rules can change."""
    starts = {start for key in keys for start in study.by_key[key].starts}
    own = [way for way in study.ways if way.start in starts]
    sources = {source for start in starts for source in study.sources(start)}
    written = [field for way in own for field in study.writes[way.start]]
    instances = [*{i: None for f in written for i in study.concerns.get(f, ())}]
    partners = study.writing(f for i in instances for f in study.fields(i.broken))
    near = [
        *distances(own, study.followers, REACH),
        *distances([*own, *partners], study.leaders.__getitem__, REACH),
        *(w for w in study.writing(written) if sources & {*study.sources(w.start)}),
    ]
    wanted = {*keys, *(way.rule.key for way in near)}
    return [rule for rule in study.rules if rule.key in wanted], instances
