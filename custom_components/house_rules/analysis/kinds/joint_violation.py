"""Finds minimal sets of automations that break a policy together.

The search works backwards from the run that breaks the policy. While that still depends
on a fact that no run wrote, it puts a run in front that can write one. A sequence in
which some run makes no difference is never extended.

Many similar automations break a limit in more ways than can be listed, and all for one
reason. So once there are enough examples, the search only asks which other automations
can take the place of the last run.
"""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

from ...logic.formula import TRUE
from ..report.wording import facts, named
from ..solver import Model, Undecided
from ..symbolic.breaches import Breach, Proof
from ..symbolic.context import AnalysisContext, Fault
from ..symbolic.grounding import Instance
from ..symbolic.runs import EntryPath
from ..symbolic.suspects import Suspects, harmful_paths, may_start
from .breach_verdicts import MOST_DOUBTED, is_doubted_anyway, verdict_on

#: The most sequences of runs that are tried for one instance of a policy.
MOST_SEQUENCES = 1500
#: After this many sequences, each automation is only sought in one example.
MOST_LISTED = 30

type KeySets = frozenset[frozenset[str]]
type Orders = frozenset[tuple[str, ...]]


def find(analysis: AnalysisContext) -> Iterator[Fault]:
    """Yield a fault for each minimal set of automations and each policy."""
    alone: dict[str, set[frozenset[str]]] = {}
    for finding in analysis.found("violation"):
        if finding.is_told or (finding.situation and finding.situation.is_harmless):
            alone.setdefault(finding.policies[0], set()).add(
                frozenset(finding.automations)
            )
    for policy, instances in analysis.by_policy.items():
        found = _Found(alone.get(policy.id, set()))
        for instance in instances:
            with _attempt(analysis, instance):
                keys = {
                    path.rule.key for path in analysis.once(harmful_paths, instance)
                }
                found.add(analysis.once(_search, instance, *found.among(keys)))
        yield from (f for f in found.faults if found.is_minimal(f.finding.automations))


@dataclass(slots=True)
class _Found:
    """The sets of automations found so far to break one policy, and their faults."""

    #: The sets of automations that certainly break it.
    certain: set[frozenset[str]]
    #: The sequences of automations that break it, though their owner may not mind.
    doubted: set[tuple[str, ...]] = field(default_factory=set)
    faults: list[Fault] = field(default_factory=list)

    def among(self, keys: set[str]) -> tuple[KeySets, Orders]:
        """Return what is certain and what is doubted of some automations."""
        return (
            frozenset(members for members in self.certain if keys >= members),
            frozenset(members for members in self.doubted if keys.issuperset(members)),
        )

    def add(self, more: _Found) -> None:
        self.certain |= more.certain
        self.doubted |= more.doubted
        self.faults += more.faults

    def is_minimal(self, automations: Iterable[str]) -> bool:
        members = frozenset(automations)
        known = chain(self.certain, map(frozenset, self.doubted))
        return not any(fewer < members for fewer in known)

    def is_open(self, automations: tuple[str, ...]) -> bool:
        """Return whether a sequence of automations is still worth trying."""
        settled = automations in self.doubted or frozenset(automations) in self.certain
        return not settled and self.is_minimal(automations)


def _search(
    analysis: AnalysisContext, instance: Instance, certain: KeySets, doubted: Orders
) -> _Found:
    found = _Found({*certain}, {*doubted})
    with _attempt(analysis, instance):  # What it has found by then is kept.
        _JointSearch(analysis, instance, found).run()
    return found


def _attempt(
    analysis: AnalysisContext, instance: Instance
) -> AbstractContextManager[None]:
    policy = instance.policy
    return analysis.attempt(f"which automations break {named(policy)} together", policy)


class _JointSearch:
    """A backward search for sequences of runs that break one policy instance."""

    def __init__(
        self, analysis: AnalysisContext, instance: Instance, found: _Found
    ) -> None:
        self._analysis, self._instance, self._found = analysis, instance, found
        self._suspects = Suspects(analysis, instance)
        self._harmful = self._suspects.paths
        self._extended: set[frozenset[EntryPath]] = set()
        self._tried = 0
        #: The sequences that have been reported, and whether each is shown by default.
        self._examples: dict[tuple[EntryPath, ...], bool] = {}

    def run(self) -> None:
        keys = {path.rule.key for path in self._harmful}
        fields = frozenset().union(*self._harmful.values())
        if (
            len(keys) > 1
            and len(fields) > 1
            and self._suspects.may_suffice(self._harmful)
        ):
            for path in self._harmful:
                if self._examples and self._tried >= MOST_LISTED:
                    if self._has_enough(path) or self._is_doubted_as_last(path):
                        continue
                    *earlier, _ = max(self._examples, key=self._examples.__getitem__)
                    if all(each.rule is not path.rule for each in earlier):
                        self._try((*earlier, path), extend=False)
                self._try((path,))

    def _is_doubted_as_last(self, path: EntryPath) -> bool:
        """Return whether a path's breach is doubted, whatever has come before it."""
        breach = Breach(self._analysis, self._instance, [path])
        return is_doubted_anyway("joint_violation", breach, TRUE)

    def _has_enough(self, last: EntryPath) -> bool:
        """Return whether more examples that end in a path would tell nothing new."""
        if self._tried < MOST_LISTED:
            return False
        return any(
            paths[-1] is last or (shown and any(p.rule is last.rule for p in paths))
            for paths, shown in self._examples.items()
        )

    def _try(self, paths: tuple[EntryPath, ...], *, extend: bool = True) -> None:
        members = tuple(path.rule.key for path in paths)
        if self._has_enough(paths[-1]) or not self._found.is_open(members):
            return
        self._tried += 1
        if self._tried > MOST_SEQUENCES:
            raise Undecided
        analysis, instance = self._analysis, self._instance
        breaches = [Breach(analysis, instance, paths)]
        if any(may_start(analysis, instance, *pair) for pair in pairwise(paths)):
            breaches.append(Breach(analysis, instance, paths, chained=True))
        for each in breaches if paths[1:] and self._suspects.may_suffice(paths) else ():
            if any(self._report(each, proof) for proof in each.proofs()):
                return
        if not extend or frozenset(paths) in self._extended:
            return
        if breach := next(filter(Breach.is_conceivable, breaches), None):
            self._extended.add(frozenset(paths))
            settled = {
                target
                for run in breach.runs
                for target in self._harmful[run.path]
                if len(self._harmful[run.path]) == 1 or run.wrote(target) is TRUE
            }
            for path, fields in self._harmful.items():
                if path.rule.key not in members and not fields <= settled:
                    self._try((path, *paths))

    def _report(self, breach: Breach, proof: Proof) -> bool:
        """Note a breach and return True, unless it is put right in time."""
        found, paths = self._found, tuple(run.path for run in breach.runs)
        keys = tuple(path.rule.key for path in paths)
        if len(found.doubted) >= MOST_DOUBTED and is_doubted_anyway(
            "joint_violation", breach, proof.writers
        ):
            found.doubted.add(keys)
            self._examples[paths] = False
            return True
        if not (verdict := verdict_on("joint_violation", breach, proof.writers)):
            return False
        summary = self._summary(breach, proof, verdict.model)
        fault = breach.fault("joint_violation", verdict.model, summary)
        found.faults.append(replace(fault, finding=verdict.on(fault.finding)))
        if verdict.is_sure:
            found.certain.add(frozenset(keys))
        elif verdict.doubt:
            found.doubted.add(keys)
        self._examples[paths] = verdict.is_sure
        return True

    def _summary(self, breach: Breach, proof: Proof, model: Model) -> str:
        activities = (
            f"{named(run.rule)} {breach.activity(model, run, proof.written)}"
            for run in breach.runs
        )
        given = facts(self._analysis.home, breach.circumstances(model))
        return (
            f"{', then '.join(activities)}{f' while {given}' if given else ''}. "
            f"Together they break the policy {named(self._instance.policy)}."
        )
