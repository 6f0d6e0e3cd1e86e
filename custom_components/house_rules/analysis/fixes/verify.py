"""Tries proposed edits, and keeps those that a new analysis bears out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from ..analyse import look_for
from ..priorities import Priorities
from ..report.findings import Finding, Fix, Kind
from ..report.wording import listed, named
from ..rules import Rule
from ..symbolic.context import Fault, Study, distances
from ..symbolic.grounding import Instance
from .edits import Editor, Guard
from .proposals import proposals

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
    shown = [fault for fault in study.faults if fault.finding.shown_by_default]
    fixer = _Fixer(study, editor, priorities)
    searches = {f.finding.id: fixer.fixes(f) for f in shown[:MOST_FINDINGS]}
    found = {name: [*islice(search, 1)] for name, search in searches.items()}
    for name, search in searches.items():
        if fixer.questions < MOST_QUESTIONS:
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


class _Fixer:
    """Looks for each fix as one piece of work, which the study's memo may spare."""

    def __init__(self, study: Study, editor: Editor, priorities: Priorities) -> None:
        #: Those that it has taken so far, whether they were asked now or earlier.
        self.questions = 0
        self._study, self._editor, self._priorities = study, editor, priorities
        reported = _identities(fault.finding for fault in study.faults)
        self._is_reported = study.memo.watch("reported", reported.__contains__)
        self._in_order = study.memo.watch("in order", self._rules)
        self._positions = {rule.key: n for n, rule in enumerate(study.rules)}

    def fixes(self, fault: Fault) -> Iterator[Fix]:
        study, tried = self._study, 0
        rules = [study.by_key[key] for key in fault.finding.automations]
        ranks = tuple(map(self._priorities.of, rules))
        while True:
            fix, tried, questions = study.memo.once(
                ("fix", fault, ranks, tried), partial(self._next, fault, tried)
            )
            self.questions += questions
            if fix is None:
                return
            yield fix

    def _next(self, fault: Fault, tried: int) -> tuple[Fix | None, int, int]:
        """Return a fix, how many proposals have been tried, and what it has cost."""
        study, asked = self._study, self._study.solver.questions
        for edits in islice(proposals(study, fault, self._priorities), tried, None):
            tried += 1
            if result := self._editor.apply(edits):
                fix, edited = result
                narrows = all(isinstance(e, Guard) and e.covers_rule for e in edits)
                if self._cures(fault.finding, edited, narrows):
                    return fix, tried, study.solver.questions - asked
        return None, tried, study.solver.questions - asked

    def _cures(self, finding: Finding, edited: Sequence[Rule], narrows: bool) -> bool:
        """Return whether, with some rules edited, a fault is gone and nothing is new.

        An edit that only `narrows` when a rule runs cannot bring it a new rival.
        """
        study, at_fault = self._study, _identities([finding])
        by_key = {rule.key: rule for rule in edited}
        if any(rule.gaps and not study.by_key[rule.key].gaps for rule in edited):
            return False  # What is not understood cannot be borne out.

        def passes(
            rules: Iterable[Rule], about: Sequence[Instance], *kinds: Kind
        ) -> bool:
            rules = [by_key.get(rule.key, rule) for rule in rules]
            trial = Study(study.home, rules, about, study.solver, focus=edited)
            found = (_identities(f.finding for f in look_for(k, trial)) for k in kinds)
            allowed = (
                at_fault.isdisjoint(new) and all(map(self._is_reported, new))
                for new in found
            )
            return all(allowed) and not trial.gaps

        # Most bad edits fail among the fault's own rules, which is quick to find out.
        cast = [study.by_key[key] for key in finding.automations]
        own = [] if finding.policies or finding.kind == "dead_rule" else [finding.kind]
        clashes: list[Kind] = (
            [] if narrows and finding.kind != "loop" else ["race", "override"]
        )
        return passes(cast, (), "dead_rule", *own) and passes(
            *self._surroundings(frozenset(finding.automations)),
            *("violation", "joint_violation", "loop", *clashes, "unguarded"),
        )

    def _surroundings(self, keys: frozenset[str]) -> tuple[list[Rule], list[Instance]]:
        """Return the rules and policies whose findings an edit of some can change."""
        study = self._study
        own = [way for rule in self._in_order(keys) for way in study.ways_of[rule]]
        sources = {source for way in own for source in study.sources(way.start)}
        written = [field for way in own for field in study.writes[way.start]]
        instances = [*{i: None for f in written for i in study.concerns.get(f, ())}]
        partners = study.writing(f for i in instances for f in study.fields(i.broken))
        near = [
            *distances(own, study.followers, REACH),
            *distances([*own, *partners], study.leaders.__getitem__, REACH),
            *(w for w in study.writing(written) if sources & {*study.sources(w.start)}),
        ]
        return self._in_order(keys | {way.rule.key for way in near}), instances

    def _rules(self, keys: frozenset[str]) -> list[Rule]:
        return [self._study.rules[n] for n in sorted(self._positions[k] for k in keys)]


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
