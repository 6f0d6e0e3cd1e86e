"""One module for each kind of finding, whose `find(analysis)` yields faults.

A kind leaves out what the kinds before it have reported, so their order matters.
"""

from collections.abc import Callable, Iterable, Mapping

from ..report.findings import Kind
from ..symbolic.context import AnalysisContext, Fault
from . import (
    dead_rule,
    delayed_start,
    dropped_run,
    fragile,
    joint_violation,
    loop,
    override,
    policy_contradiction,
    race,
    stale_write,
    unenforced,
    unguarded,
    violation,
)

type Searches = Mapping[Kind, Callable[[AnalysisContext], Iterable[Fault]]]

KINDS: Searches = {
    "policy_contradiction": policy_contradiction.find,
    "violation": violation.find,
    "joint_violation": joint_violation.find,
    "loop": loop.find,
    "race": race.find,
    "override": override.find,
    "dead_rule": dead_rule.find,
    "unguarded": unguarded.find,
    "unenforced": unenforced.find,
    "stale_write": delayed_start.find,
    "dropped_run": dropped_run.find,
    "fragile": fragile.find,
}

#: The searches for risks, which run only on request.
ON_REQUEST: Searches = {
    "stale_write": stale_write.find,
    "dropped_run": dropped_run.find_risks,
    "fragile": fragile.find_risks,
    "unenforced": unenforced.find_risks,
}
