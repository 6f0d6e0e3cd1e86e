"""Says what the user has to decide, where no edit is clear."""

from collections.abc import Mapping, Sequence

from ..home_protocol import HomeFacts
from ..report.findings import Finding, Kind
from ..report.wording import listed, named
from ..rules import Rule

_DECISIONS: Mapping[Kind, str] = {
    "race": (
        "Decide whether {either} should have the last word on {entities}, "
        "and give the other a condition that keeps it out of that case."
    ),
    "override": (
        "Decide which is right about {entities}: have {first} check what {last} "
        "checks, or give {last} an exception."
    ),
    "loop": (
        "Decide how {entities} should end up, and give {either} a condition "
        "that stops it from running again there."
    ),
    "violation": (
        "Decide which is right: change when {first} acts or what it sets, "
        "or add an exception to the policy's `when`."
    ),
    "joint_violation": (
        "Decide whether {either} should give way, and have that one check "
        "the policy first, with the condition `house_rules.allows`."
    ),
    "unguarded": (
        "Decide whether to hold {all} back with the condition `house_rules.allows`, "
        "or to put things right afterwards with the policy's `on_violation`."
    ),
    "policy_contradiction": (
        "Decide which policy matters less, and add an exception to its `when`."
    ),
}


def advice_on(finding: Finding, rules: Sequence[Rule], home: HomeFacts) -> str | None:
    """Return one sentence for a finding about some rules, if its kind has one."""
    if (decision := _DECISIONS.get(finding.kind)) is None:
        return None
    names = [*map(named, rules)] or [""]
    return decision.format(
        first=names[0],
        last=names[-1],
        either=listed(names, "or"),
        all=listed(names),
        entities=listed(map(home.name, finding.entities)) or "things",
    )
