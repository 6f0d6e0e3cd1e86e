"""Compare House Rules with Algorithm 1 on the whole campus data set."""

import argparse
import sys
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

from tests.analysis.campus.algorithm_1 import Conflict, joint_conflicts, satisfiable
from tests.analysis.campus.analyse import analyse, configuration_of
from tests.analysis.campus.dataset import Campus, read_campus

UNEXPLAINED = "UNEXPLAINED"
#: The paper's Table 3: app 23, and the apps that it conflicts with.
TABLE_3 = 23, {22, 27}


class Comparison:
    """Both sets of conflicts, and a checked reason for each that only one has."""

    def __init__(self, campus: Campus, ours: set[Conflict]) -> None:
        self._rules = {rule.id: rule for rule in campus.rules}
        self._policies = {policy.id: policy for policy in campus.policies}
        self.ours = ours
        apps = sorted({rule.app for rule in campus.rules})
        self.theirs = {c for app in apps for c in joint_conflicts(campus, app)}

    def verdict(self, conflict: Conflict) -> str:
        """Return who reports a conflict, and why the other does not."""
        if conflict not in self.ours:
            return f"Only Algorithm 1: {self._why_not_ours(conflict)}"
        if conflict not in self.theirs:
            return f"Only House Rules: {self._why_not_theirs(conflict)}"
        return "Both"

    def partners(self, app: int, conflicts: set[Conflict]) -> set[int]:
        """Return the apps that share a conflict with an app."""
        groups = [{self._rules[rule].app for rule in c.rules} for c in conflicts]
        return {other for apps in groups if app in apps for other in apps} - {app}

    def _why_not_ours(self, conflict: Conflict) -> str:
        rules = [self._rules[rule] for rule in conflict.rules]
        if any(
            c.policy == conflict.policy and c.rules < conflict.rules for c in self.ours
        ):
            return "fewer of the rules are enough, and House Rules reports those"
        if not satisfiable(rules):
            return "the rules set a device to opposite values, whatever the policy says"
        return UNEXPLAINED

    def _why_not_theirs(self, conflict: Conflict) -> str:
        rules = [self._rules[rule] for rule in conflict.rules]
        policy = self._policies[conflict.policy]
        if satisfiable(rules, policy):
            return UNEXPLAINED
        if len(rules) == 1:
            return "one rule is enough, and Algorithm 1 starts at two"
        if not all(a.schedule.overlaps(b.schedule) for a, b in combinations(rules, 2)):
            return "the schedules never overlap, but a device stays as it was set"
        return UNEXPLAINED


def main() -> int:
    """Print the conflicts by verdict. Fail on one unexplained, or on Table 3."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campus", type=Path, help="holds services/ and policies/")
    parser.add_argument("--solver", choices=("z3", "sat"), default="sat")
    arguments = parser.parse_args()

    campus = read_campus(arguments.campus)
    report = analyse(configuration_of(campus), arguments.solver)
    ours = {
        Conflict(frozenset(finding.automations), policy)
        for finding in report.findings  # Also those that are shown as part of another.
        if finding.is_told and finding.kind in ("violation", "joint_violation")
        for policy in finding.policies
    }
    comparison = Comparison(campus, ours)
    by_verdict = defaultdict(list)
    for conflict in ours | comparison.theirs:
        line = f"{conflict.policy}: {' + '.join(sorted(conflict.rules))}"
        by_verdict[comparison.verdict(conflict)].append(line)
    for verdict, lines in sorted(by_verdict.items()):
        print(f"{verdict} ({len(lines)})", *sorted(lines), sep="\n  ")

    coverage = report.coverage
    print(f"\n{coverage.fully_modelled} of {coverage.automations} rules fully modelled")
    print("Findings:", dict(Counter(finding.kind for finding in report.shown())))
    app, expected = TABLE_3
    found = comparison.partners(app, ours)
    baseline = comparison.partners(app, joint_conflicts(campus, app))
    print(f"App {app} conflicts with {sorted(found)}. Algorithm 1: {sorted(baseline)}")
    return found != expected or any(UNEXPLAINED in verdict for verdict in by_verdict)


if __name__ == "__main__":
    sys.exit(main())
