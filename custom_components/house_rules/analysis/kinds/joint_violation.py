"""Several automations break a policy together, and no fewer of them do.

The search works backwards from the run that breaks the policy. While that still
rests on a fact that nobody wrote, it puts a run in front that can write one. A
sequence in which some run plays no part is never extended.
"""

from collections.abc import Iterator

from ...logic.formula import TRUE
from ..breaches import Breach, Proof, culprits
from ..grounding import Instance
from ..runs import Way
from ..solver import Undecided
from ..study import Fault, Study
from ..wording import facts, listed, named

#: The sequences of runs that are tried for one instance of a policy.
MOST_SEQUENCES = 1500


def find(study: Study) -> Iterator[Fault]:
    """Yield a fault for each minimal set of automations and each policy."""
    alone: dict[str, set[frozenset[str]]] = {}
    for finding in study.found("violation"):
        if finding.shown_by_default:
            alone.setdefault(finding.policies[0], set()).add(
                frozenset(finding.automations)
            )
    for policy, instances in study.by_policy.items():
        known = alone.get(policy.id, set())
        faults: list[Fault] = []
        for instance in instances:
            question = f"which automations break {named(policy)} together"
            with study.attempt(question, policy):
                _Search(study, instance, known, faults).run()
        for fault in faults:
            cast = frozenset(fault.finding.automations)
            if not any(fewer < cast for fewer in known):
                yield fault


class _Search:
    def __init__(
        self,
        study: Study,
        instance: Instance,
        known: set[frozenset[str]],
        faults: list[Fault],
    ) -> None:
        self._study, self._instance = study, instance
        #: The sets of automations that certainly break the policy.
        self._known = known
        self._faults = faults
        self._culprits = culprits(study, instance)
        self._extended: set[frozenset[Way]] = set()
        self._tried = 0

    def run(self) -> None:
        keys = {way.rule.key for way in self._culprits}
        if len(keys) > 1 and len(frozenset().union(*self._culprits.values())) > 1:
            for way in self._culprits:
                self._try((way,))

    def _try(self, ways: tuple[Way, ...]) -> None:
        cast = frozenset(way.rule.key for way in ways)
        if frozenset(ways) in self._extended or any(k <= cast for k in self._known):
            return
        self._tried += 1
        if self._tried > MOST_SEQUENCES:
            raise Undecided
        breach = Breach(self._study, self._instance, ways)
        if len(ways) > 1 and (proof := breach.proof()):
            summary = self._summary(breach, proof)
            self._faults.append(breach.fault("joint_violation", proof.model, summary))
            if proof.model.certain:
                self._known.add(cast)
        elif breach.model():
            self._extended.add(frozenset(ways))
            settled = {
                field
                for run in breach.runs
                for field in self._culprits[run.way]
                if len(self._culprits[run.way]) == 1 or run.wrote(field) is TRUE
            }
            for way, fields in self._culprits.items():
                if way.rule.key not in cast and not fields <= settled:
                    self._try((way, *ways))

    def _summary(self, breach: Breach, proof: Proof) -> str:
        model = proof.model
        deeds = (
            f"{named(run.rule)} {breach.deed(model, run, proof.written)}"
            for run in breach.runs
        )
        given = facts(self._study.home, breach.circumstances(model))
        return (
            f"{listed(named(run.rule) for run in breach.runs)} together break "
            f"the policy {named(self._instance.policy)}: {', then '.join(deeds)}"
            f"{f' while {given}' if given else ''}."
        )
