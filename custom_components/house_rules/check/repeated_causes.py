"""Reports a fault once, where both the analysis and a look at the YAML find it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from ..analysis.report.dead_parts import about_parts
from ..analysis.report.findings import Finding
from ..analysis.symbolic.context import Fault
from ..logic.policy import Location
from ..model.errors import locate
from ..model.yaml_nodes import descendants

_KINDS = ("template_error", "dead_rule")


def without_repeats(
    findings: Sequence[Finding],
    faults: Iterable[Fault],
    resolve: Callable[[Location], Location],
) -> Iterator[Finding]:
    """Yield some findings, without the dead rules that a wrong test explains.

    Where that test is itself reported as a dead rule, it takes over the id.
    """
    wrong_tests = {
        resolve(place): finding
        for finding in findings
        if finding.kind in _KINDS and finding.signature and not finding.on_request
        for place in finding.locations
    }
    outcomes: dict[str, Finding | None] = {}
    for fault in faults:
        dead = fault.finding
        places = [map(locate, descendants(part.blamed)) for part in fault.parts]
        parts = [
            {*map(resolve, filter(None, each))} & wrong_tests.keys() for each in places
        ]
        if not any(parts):
            continue
        if not all(parts):  # Its fixes would delete what only needs to be corrected.
            rest = [p for p, tests in zip(fault.parts, parts, strict=True) if not tests]
            outcomes[dead.id] = replace(about_parts(dead, rest), fixes=())
            continue
        outcomes[dead.id] = None
        test = next(f for place, f in wrong_tests.items() if place in parts[0])
        if (test.kind, test.automations) == (
            dead.kind,
            dead.automations,
        ) and not dead.doubt:
            outcomes[test.id] = replace(test, signature="", witness=dead.witness)
    for finding in findings:
        if kept := outcomes.get(finding.id, finding):
            leader = outcomes.get(kept.same_cause_as or "")
            yield replace(kept, same_cause_as=leader.id) if leader else kept
