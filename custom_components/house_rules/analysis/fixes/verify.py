"""Tries proposed edits, and keeps those that a new analysis confirms."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from ..analyse import look_for
from ..kinds import KINDS
from ..kinds.unenforced import omissions
from ..priorities import Priorities
from ..report.findings import Finding, Fix, Kind
from ..report.wording import listed, named
from ..rules import Command, Rule
from ..solver import Undecided
from ..solver.budget import share_of
from ..symbolic.context import AnalysisContext, Fault, distances
from ..symbolic.grounding import Instance
from ..symbolic.onsets import answering_paths
from .advice import advice_on
from .edits import Edit, Editor, GuardEdit, Rewrite
from .proposals import proposals
from .synthesis import syntheses

#: The most fixes that are offered for one finding.
MOST_FIXES = 2
#: The most findings that get a search for a fix, the most serious first.
MOST_FINDINGS = 100
#: After this many solver questions, no more second fixes are sought.
MOST_QUESTIONS = 700
#: The work that one fix may take, and that after which no more are sought at all.
SHARE = 3_000_000
MOST_WORK = 20_000_000
#: How far along chains of triggers an edit can matter.
REACH = 5

type Identity = tuple[str, frozenset[str], frozenset[str]]


def find_fixes(
    analysis: AnalysisContext, editor: Editor, priorities: Priorities
) -> dict[str, list[Fix]]:
    """Return the fixes for the findings that are shown by default, by their ids."""
    shown = [fault for fault in analysis.faults if fault.finding.shown_by_default]
    fixer = _Fixer(analysis, editor, priorities)
    searches = {f.finding.id: fixer.fixes(f) for f in shown[:MOST_FINDINGS]}
    found = {
        name: [*islice(search, 1)]
        for name, search in searches.items()
        if fixer.work < MOST_WORK
    }
    for name, search in searches.items():
        if fixer.questions < MOST_QUESTIONS and fixer.work < MOST_WORK:
            found[name] += islice(search, MOST_FIXES - 1)
    return found


def conflict_free(
    analysis: AnalysisContext, editor: Editor, priorities: Priorities
) -> Callable[[Sequence[Rule]], bool]:
    """Return a test that some edited or added rules are in no new conflict."""
    return _Fixer(analysis, editor, priorities).adds_nothing


def with_fixes(
    analysis: AnalysisContext,
    fixes: Mapping[str, Sequence[Fix]],
    priorities: Priorities,
) -> Iterator[Finding]:
    """Yield an analysis's findings, with their fixes, advice and who should yield."""
    for finding in (fault.finding for fault in analysis.faults):
        rules = [analysis.by_key[key] for key in finding.automations]
        yield replace(
            finding,
            summary=finding.summary + _who_yields(finding, rules, priorities),
            fixes=tuple(fixes.get(finding.id, ())),
            advice=finding.advice or advice_on(finding, rules, analysis.home),
        )


def _who_yields(finding: Finding, rules: Sequence[Rule], priorities: Priorities) -> str:
    ranks = {priorities.of(rule) for rule in rules}
    if len(ranks) < 2 or finding.kind in ("unguarded", "unenforced"):
        return ""
    lowest = (named(rule) for rule in rules if priorities.of(rule) == min(ranks))
    return f" By your priorities, {listed(lowest)} should yield."


class _Fixer:
    """A search for verified fixes, in which each is one memoised piece of work."""

    def __init__(
        self, analysis: AnalysisContext, editor: Editor, priorities: Priorities
    ) -> None:
        #: The solver questions and work spent so far, memoised or not.
        self.questions = self.work = 0
        self._analysis, self._editor, self._priorities = analysis, editor, priorities
        reported = _identities(fault.finding for fault in analysis.faults)
        self._is_reported = analysis.memo.watch("reported", reported.__contains__)
        self._in_order = analysis.memo.watch("in order", self._rules)
        by_id = {policy.id: (*own,) for policy, own in analysis.by_policy.items()}
        self._instances = analysis.memo.view("instances", by_id)
        self._positions = {rule.key: n for n, rule in enumerate(analysis.rules)}

    def fixes(self, fault: Fault) -> Iterator[Fix]:
        analysis, tried = self._analysis, 0
        rules = [analysis.by_key[key] for key in fault.finding.automations]
        ranks = tuple(map(self._priorities.of, rules))
        while True:
            fix, tried, questions, work = analysis.memo.once(
                ("fix", fault, ranks, tried), partial(self._next, fault, tried)
            )
            self.questions += questions
            self.work += work
            if fix is None:
                return
            yield fix

    def adds_nothing(self, edited: Sequence[Rule]) -> bool:
        keys = [rule.key for rule in edited if rule.key in self._analysis.by_key]
        with share_of(SHARE), suppress(Undecided):
            return self._is_sound(keys, edited, None, narrows=False)
        return False

    def _next(self, fault: Fault, tried: int) -> tuple[Fix | None, int, int, int]:
        """Return a fix, how many proposals have been tried, and what it has cost."""
        solver, fix = self._analysis.solver, None
        asked, rules = solver.questions, self._analysis.by_key
        own = ([Rewrite(rules[key], edits)] for key, *edits in fault.edits)
        each = chain(own, proposals(self._analysis, fault, self._priorities))
        if fault.finding.kind == "unenforced":
            each = chain(syntheses(self._analysis, self._policy_of(fault.finding)))
        with share_of(SHARE) as share, suppress(Undecided):
            if fault.script_mode and not tried:
                fix, tried = self._with_mode(fault.finding, *fault.script_mode), 1
            for edits in islice(each, tried, None):
                tried += 1
                if fix := self._verified(fault.finding, edits):
                    break
        return fix, tried, solver.questions - asked, share.spent

    def _with_mode(self, finding: Finding, script: str, mode: str) -> Fix | None:
        callers = [self._analysis.by_key[key] for key in finding.automations]
        result = self._editor.set_mode(script, mode, callers)
        return (
            result[0] if result and self._removes(finding, result[1], False) else None
        )

    def _verified(self, finding: Finding, edits: Sequence[Edit]) -> Fix | None:
        if not (result := self._editor.apply(edits)):
            return None
        fix, edited = result
        narrows = all(isinstance(e, GuardEdit) and e.covers_rule for e in edits)
        if finding.kind == "unenforced" and not self._keeps(finding, edited):
            return None
        return fix if self._removes(finding, edited, narrows) else None

    def _policy_of(self, finding: Finding) -> Sequence[Instance]:
        return self._instances[finding.policies[0]]

    def _keeps(self, finding: Finding, edited: Sequence[Rule]) -> bool:
        """Return whether, with some rules edited, a finding's policy is kept."""
        analysis, instances = self._analysis, self._policy_of(finding)
        paths = (p for i in instances for p in analysis.once(answering_paths, i))
        keys = frozenset(path.rule.key for path in paths)
        rules = _with_edited(self._in_order(keys), edited)
        trial = AnalysisContext(analysis.home, rules, instances, analysis.solver)
        return all(each.is_far_fetched for each in omissions(trial, instances))

    def _removes(self, finding: Finding, edited: Sequence[Rule], narrows: bool) -> bool:
        """Return whether, with some rules edited, a fault is gone and none is new."""
        rules = self._analysis.by_key
        if any(rule.gaps and rule.key not in rules for rule in edited):
            return False  # An automation that is not modelled cannot be verified.
        return self._is_sound(finding.automations, edited, finding, narrows=narrows)

    def _is_sound(
        self,
        keys: Sequence[str],
        edited: Sequence[Rule],
        gone: Finding | None,
        *,
        narrows: bool,
    ) -> bool:
        """Return whether edits bring no new fault around some rules, and end `gone`.

        An edit that only `narrows` when a rule runs cannot bring it a new rival.
        """
        analysis, at_fault = self._analysis, _identities([gone] if gone else [])
        originals = (analysis.by_key.get(rule.key) for rule in edited if rule.gaps)
        if any(rule and not rule.gaps for rule in originals):
            return False  # An edit that is not modelled cannot be verified.

        def passes(
            rules: Iterable[Rule], about: Sequence[Instance], *kinds: Kind
        ) -> bool:
            rules = _with_edited(rules, edited)
            trial = AnalysisContext(
                analysis.home, rules, about, analysis.solver, focus=edited
            )
            found = (_identities(f.finding for f in look_for(k, trial)) for k in kinds)
            allowed = (
                at_fault.isdisjoint(new) and all(map(self._is_reported, new))
                for new in found
            )
            return all(allowed) and not trial.gaps

        # Most bad edits fail among the fault's own rules, which is quick to find out.
        members = [analysis.by_key[key] for key in keys]
        own: list[Kind] = []
        if gone and gone.kind in KINDS.keys() - {"dead_rule"} and not gone.policies:
            own = [gone.kind]
        is_loop = gone is not None and gone.kind == "loop"
        clashes: list[Kind] = [] if narrows and not is_loop else ["race", "override"]
        # What did not load is no worse off for a dead part that it has had all along.
        if gone or members:
            own.insert(0, "dead_rule")
        return passes(members, (), *own) and passes(
            *self._surroundings(frozenset(keys), edited),
            *("violation", "joint_violation", "loop", *clashes, "unguarded"),
        )

    def _surroundings(
        self, keys: frozenset[str], edited: Sequence[Rule]
    ) -> tuple[list[Rule], list[Instance]]:
        """Return the rules and policies whose findings an edit of some can change."""
        analysis = self._analysis
        own = [
            path for rule in self._in_order(keys) for path in analysis.paths_of[rule]
        ]
        sources = {source for path in own for source in analysis.sources(path.start)}
        written = [field for path in own for field in analysis.writes[path.start]]
        # An edit may set, or listen to, what the rule did not before.
        steps = [
            step for rule in edited for start in rule.starts for step in start.steps
        ]
        commands = (step for step in steps if isinstance(step, Command))
        written += [write.target for command in commands for write in command.writes]
        sources |= {
            s for r in edited for start in r.starts for s in start.trigger.sources
        }
        instances = [*{i: None for f in written for i in analysis.concerns.get(f, ())}]
        partners = analysis.writing(
            f for i in instances for f in analysis.fields(i.broken)
        )
        writers = analysis.writing(written)
        near = [
            *(path for step in steps for path in analysis.triggered_by(step)),
            *distances(own, analysis.followers, REACH),
            *distances([*own, *partners], analysis.leaders.__getitem__, REACH),
            *(path for path in writers if sources & {*analysis.sources(path.start)}),
        ]
        return self._in_order(keys | {path.rule.key for path in near}), instances

    def _rules(self, keys: frozenset[str]) -> list[Rule]:
        return [
            self._analysis.rules[n] for n in sorted(self._positions[k] for k in keys)
        ]


def _with_edited(rules: Iterable[Rule], edited: Iterable[Rule]) -> list[Rule]:
    """Return some rules, with edited ones in their places and new ones last."""
    return [*{rule.key: rule for rule in (*rules, *edited)}.values()]


def _identities(findings: Iterable[Finding]) -> set[Identity]:
    """Return keys to compare findings by. Each unguarded automation counts as one."""
    return {
        (
            finding.kind + finding.signature,
            frozenset(members),
            frozenset(finding.policies),
        )
        for finding in findings
        for members in (
            [[key] for key in finding.automations]
            if finding.kind == "unguarded"
            else [finding.automations]
        )
    }
