"""The `ignore:` block, which hides findings."""

from dataclasses import dataclass, fields, replace
from typing import Self

from ...analysis.report.findings import Finding, Report
from ...model.configuration import Configuration
from ...model.known_findings import is_named


@dataclass(frozen=True, kw_only=True, slots=True)
class Ignores:
    """The findings that the user hides: by id, kind, automation or label."""

    findings: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    #: By id, alias or entity id.
    automations: frozenset[str] = frozenset()
    #: The labels of automations.
    labels: frozenset[str] = frozenset()

    def __or__(self, other: Self) -> Self:
        names = (field.name for field in fields(self))
        return type(self)(**{n: getattr(self, n) | getattr(other, n) for n in names})

    def filter(self, report: Report, configuration: Configuration) -> Report:
        """Return a report without the findings that are ignored."""
        kept = (f for f in report.findings if not self.covers(f, configuration))
        return replace(report, findings=tuple(kept))

    def covers(self, finding: Finding, configuration: Configuration) -> bool:
        """Return whether a finding is ignored."""
        named = is_named(finding.id, finding.subjects, self.findings)
        if named or finding.kind in self.kinds:
            return True
        if not (self.automations or self.labels):
            return False
        ignored = set()
        for automation in configuration.by_key().values():
            if automation.key in finding.automations:
                alias = str(automation.config.get("alias"))
                entity = configuration.inventory.entities.get(automation.entity_id)
                names = {automation.key, automation.entity_id, alias}
                if names & self.automations or (entity and entity.labels & self.labels):
                    ignored.add(automation.key)
        # Each automation of an `unguarded` finding is at fault by itself.
        if finding.kind == "unguarded":
            return ignored >= set(finding.automations)
        return bool(ignored)
