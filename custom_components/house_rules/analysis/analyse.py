"""From rules and policies to findings."""

from collections.abc import Iterable, Sequence

from ..logic.policy import Policy
from .findings import Kind
from .grounding import Instance, instances
from .home import Home
from .kinds import KINDS
from .rules import Rule
from .solver import Solver
from .study import Fault, Study
from .wording import named


def analyse(
    home: Home, rules: Sequence[Rule], policies: Sequence[Policy], solver: Solver
) -> Study:
    """Return a finished study: its faults, and the questions left undecided."""
    study = Study(home, rules, (), solver)
    for policy in policies:
        with study.attempt(f"the policy {named(policy)} has too many bindings", policy):
            study.instances += instances(policy, home)
    return conclude(study, KINDS)


def reanalyse(study: Study, rules: Sequence[Rule], about: Sequence[Instance]) -> Study:
    """Return a study of some rules alone, for the kinds that are shown by default."""
    kinds = [
        kind for kind in KINDS if kind not in ("policy_contradiction", "stale_write")
    ]
    return conclude(Study(study.home, rules, about, study.solver), kinds)


def conclude(study: Study, kinds: Iterable[Kind]) -> Study:
    """Look for some kinds. Of the faults with one id, keep the first certain one."""
    for kind in kinds:
        best: dict[str, Fault] = {}
        for fault in KINDS[kind](study):
            known = best.setdefault(fault.finding.id, fault).finding
            if known.certainty == "possible" and fault.finding.certainty == "certain":
                best[known.id] = fault
        study.faults += best.values()
    return study
