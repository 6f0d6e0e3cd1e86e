"""Tries proposed edits, and keeps those that a new analysis bears out."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from .analyse import look_for
from .edits import Editor, Guard
from .findings import Finding, Fix, Kind
from .grounding import Instance
from .priorities import Priorities
from .proposals import proposals
from .rules import Rule
from .study import Fault, Study, distances
from .wording import listed, named

#: The fixes that are offered for one finding.
MOST_FIXES = 2
#: The findings, the gravest first, that each get a search for a fix.
MOST_FINDINGS = 100
#: The questions that may be put to the solver before second fixes are given up.
MOST_QUESTIONS = 700
#: How far along chains of triggers an edit can matter.
REACH = 5

type Identity = tuple[str, frozenset[str], frozenset[str]]


def with_fixes(
    study: Study, editor: Editor, priorities: Priorities
) -> Iterator[Finding]:
    """Yield a study's findings, each with its fixes and with who should yield."""
    limit = study.solver.questions + MOST_QUESTIONS
    shown = [fault for fault in study.faults if fault.finding.shown_by_default]
    searches = {
        fault.finding.id: _fixes(study, fault, editor, priorities)
        for fault in shown[:MOST_FINDINGS]
    }
    found = {name: [*islice(search, 1)] for name, search in searches.items()}
    for name, search in searches.items():
        if study.solver.questions < limit:
            found[name] += islice(search, MOST_FIXES - 1)
    for finding in (fault.finding for fault in study.faults):
        yield replace(
            finding,
            summary=finding.summary + _advice(study, finding, priorities),
            fixes=tuple(found.get(finding.id, ())),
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
    for edits in proposals(study, fault, priorities):
        if result := editor.apply(edits):
            fix, edited = result
            narrows = all(isinstance(e, Guard) and e.covers_rule for e in edits)
            if _cures(study, fault, edited, narrows):
                yield fix


def _cures(study: Study, fault: Fault, edited: Sequence[Rule], narrows: bool) -> bool:
    """Return whether, with some rules edited, a fault is gone and nothing is new.

    An edit that only `narrows` when a rule runs cannot make it clash with a new rival.
    """
    finding = fault.finding
    allowed = _identities(other.finding for other in study.faults)
    allowed -= _identities([finding])
    by_key = {rule.key: rule for rule in edited}

    def passes(rules: Iterable[Rule], about: Sequence[Instance], *kinds: Kind) -> bool:
        rules = [by_key.get(rule.key, rule) for rule in rules]
        trial = Study(study.home, rules, about, study.solver, focus=edited)
        found = (_identities(f.finding for f in look_for(k, trial)) for k in kinds)
        return all(new <= allowed for new in found) and not trial.gaps

    # Most bad edits fail among the fault's own rules, which is quick to find out.
    cast = [study.by_key[key] for key in finding.automations]
    own = [] if finding.policies or finding.kind == "dead_rule" else [finding.kind]
    clashes: list[Kind] = (
        [] if narrows and finding.kind != "loop" else ["race", "override"]
    )
    return passes(cast, (), "dead_rule", *own) and passes(
        *_surroundings(study, finding.automations),
        *("violation", "joint_violation", "loop", *clashes, "unguarded"),
    )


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
