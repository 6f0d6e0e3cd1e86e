"""Whether each policy holds, is broken or cannot be checked, and why not."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from ...analysis.report.wording import listed
from ...compiler.policies.policy_config import PolicyConfig
from ...logic import fields
from ...model.entity_record import EntityRecord
from ...model.errors import ConfigError
from ...monitor.lookups import HOME
from ...monitor.unknowns import UnknownCause
from .watcher import Watcher

type Status = Literal["holds", "broken", "unchecked"]

#: The domains whose entities can be `unknown` until something happens to them.
_MAY_BE_UNKNOWN = (
    "binary_sensor",
    "button",
    "event",
    "input_button",
    "person",
    "scene",
)
_CLAUSES = {
    "lost": "There is no reading from {}.",
    "absent": "An area or an attribute that it reads is missing for {}.",
    "early": "It has not been watched for as long as it looks back.",
    "error": "One of its templates or calculations fails.",
}


def faults_of(
    policy_config: PolicyConfig,
    mistakes: Iterable[ConfigError],
    empty_sets: Mapping[str, list[str]],
) -> dict[str, list[str]]:
    """Return, as sentences, what may keep each policy from ever being broken."""
    faults: dict[str, list[str]] = {policy.id: [] for policy in policy_config.policies}
    for mistake in mistakes:
        if mistake.policy in faults and mistake.blinds:
            faults[mistake.policy].append(mistake.explanation)
    for policy_id, names in empty_sets.items():
        faults[policy_id] += (f"Nothing matches its set “{name}”." for name in names)
    return faults


def reasons_unchecked(
    watcher: Watcher, policy_id: str, name: Callable[[str], str]
) -> list[str]:
    """Return, as sentences, what a watcher cannot read that a policy depends on."""
    names: dict[str, set[str]] = {}
    for kind, element in watcher.unreadable(policy_id):
        is_gone = element != HOME and watcher.element(element) is None
        group = "lost" if kind == "dead" or is_gone else kind
        names.setdefault(group, set()).add(name(element))
    return [
        clause.format(listed(sorted(names[kind])))
        for kind, clause in _CLAUSES.items()
        if kind in names
    ]


def worth_a_notice(watcher: Watcher, policy_id: str) -> set[str]:
    """Return the entities whose missing readings to report, and `HOME` for an error."""
    return {
        cause.element
        for cause in watcher.unreadable(policy_id)
        if cause.kind == "error" or _has_dropped_out(watcher, cause)
    }


def _has_dropped_out(watcher: Watcher, cause: UnknownCause) -> bool:
    """Return whether a reading is lost. A detector that never went off is not."""
    if cause.kind not in ("lost", "dead"):
        return False
    record = watcher.record(cause.element)
    return not (
        cause.element.partition(".")[0] in _MAY_BE_UNKNOWN
        and isinstance(record, EntityRecord)
        and record.raw
        and record.get(fields.RAW_STATE) == "unknown"
        and record.stamps
        and record.stamps.state is None
    )
