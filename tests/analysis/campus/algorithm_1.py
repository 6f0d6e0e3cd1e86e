"""Algorithm 1 of the joint-behaviour paper, line by line.

A subset of rules is translated as in the paper's definition of a conflict: as the
conjunction of its effects. (The implications that the paper also shows can always be
satisfied, by no rule applying.)
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import z3

from .dataset import Campus, Fact, Policy, Rule


@dataclass(frozen=True, slots=True)
class Conflict:
    """Some rules, by id, whose effects break a policy."""

    rules: frozenset[str]
    policy: str


def joint_conflicts(campus: Campus, app: int) -> set[Conflict]:
    """Return the conflicts that adding an app to all the others brings."""
    own = [rule for rule in campus.rules if rule.app == app]
    conflicts: set[Conflict] = set()  # line 1
    for location in sorted({rule.location for rule in own}):  # 2
        here = [rule for rule in campus.rules if rule.location == location]
        overlaps = [r for r in here if r.schedule.overlaps(own[0].schedule)]  # 3
        for subset in _combinations(overlaps):  # 4, 5
            ids = frozenset(rule.id for rule in subset)
            if not any(rule.app == app for rule in subset):  # 6
                continue
            if any(known.rules <= ids for known in conflicts):  # 7
                continue
            policies = [p for p in campus.policies if p.location == location]  # 8
            for policy in policies:  # 10
                if not satisfiable(subset, policy):  # 9, 11, 12
                    conflicts.add(Conflict(ids, policy.id))  # 13
    return conflicts


def satisfiable(rules: Iterable[Rule], policy: Policy | None = None) -> bool:
    """Return Z3's answer for the effects of rules and a policy, given as SMT-LIB."""
    facts = [fact for rule in rules for fact in rule.actions]
    assertions = [_term(fact) for fact in facts]
    if policy:
        facts += policy.facts
        holds = f"(and {' '.join(map(_term, policy.facts))})"
        assertions.append(f"(not {holds})" if policy.negated else holds)
    sorts = {f.device: "Bool" if isinstance(f.value, bool) else "Int" for f in facts}
    solver = z3.SimpleSolver()
    solver.from_string(
        "".join(f"(declare-const {device} {sort})" for device, sort in sorts.items())
        + "".join(f"(assert {assertion})" for assertion in assertions)
    )
    return bool(solver.check() == z3.sat)


def _combinations(rules: list[Rule]) -> Iterator[tuple[Rule, ...]]:
    for size in range(2, len(rules) + 1):
        yield from combinations(rules, size)


def _term(fact: Fact) -> str:
    operator = "=" if fact.operator == "==" else fact.operator
    return f"({operator} {fact.device} {str(fact.value).lower()})"
