"""One module for each kind of finding, whose `find(analysis)` yields faults.

A kind leaves out what the kinds before it have reported, so their order matters.
"""

from collections.abc import Callable, Iterable

from ..report.findings import Kind
from ..symbolic.context import AnalysisContext, Fault
from . import (
    dead_rule,
    joint_violation,
    loop,
    override,
    policy_contradiction,
    race,
    stale_write,
    unguarded,
    violation,
)

KINDS: dict[Kind, Callable[[AnalysisContext], Iterable[Fault]]] = {
    "policy_contradiction": policy_contradiction.find,
    "violation": violation.find,
    "joint_violation": joint_violation.find,
    "loop": loop.find,
    "race": race.find,
    "override": override.find,
    "dead_rule": dead_rule.find,
    "unguarded": unguarded.find,
    "stale_write": stale_write.find,
}

#: The kinds that are never shown by default, and so are searched for only on request.
ON_REQUEST: tuple[Kind, ...] = ("stale_write",)
