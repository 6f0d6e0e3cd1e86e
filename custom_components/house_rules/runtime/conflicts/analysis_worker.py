"""The part of live conflict analysis that runs in the worker process."""

from dataclasses import dataclass, replace

from ...analysis.priorities import Priorities
from ...analysis.report.findings import Finding, Report
from ...analysis.report.revisions import Revision
from ...check.configuration_checker import ConfigurationChecker
from ...compiler.policies.ignores import Ignores
from ...loaders.secrets.secret_finder import SecretFinder
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...model.redaction import Redactor
from ...model.yaml_nodes import leaves
from ...worker.delta_pickle import Payload
from ...worker.worker_process import Tell, WorkerProcess, failure_for

type AnalysisProcess = WorkerProcess[AnalysisRequest, Report]


@dataclass(frozen=True, slots=True)
class AnalysisRequest:
    """The input of one analysis: a configuration, policies, priorities and ignores."""

    configuration: Configuration
    policies: tuple[Policy, ...]
    priorities: Priorities
    ignores: Ignores

    def payload(self) -> Payload[AnalysisRequest]:
        """Return this, packed so that what an edit leaves alone is not sent again."""
        home = self.configuration
        parts = [
            *home.inventory.entities.values(),
            *(automation.config for automation in home.automations),
            *home.automations,
            *home.scripts.values(),
            *home.intent_scripts.values(),
            *home.scenes.values(),
            *self.policies,
        ]
        return Payload(self, parts)


class AnalysisWorker:
    """The analysis in the worker process. It omits ignored findings and secrets."""

    def __init__(self) -> None:
        self._checker = ConfigurationChecker()
        self._secrets = SecretFinder()

    def __call__(self, request: AnalysisRequest, tell: Tell[Report]) -> Payload[Report]:
        """Analyse a home, and tell of new findings on the way."""
        home, policies = request.configuration, request.policies
        home = replace(home, secrets=self._secrets.of(home, policies))
        redactor = Redactor(home.secrets)

        def packed(report: Report) -> Payload[Report]:
            report = request.ignores.filter(report, home)
            report = replace(
                report,
                findings=tuple(_redacted(each, redactor) for each in report.findings),
                coverage=redactor.report(report.coverage),
            )
            return Payload(report, [*report.findings, *report.coverage.gaps])

        try:
            report = self._checker.check(
                home, policies, request.priorities, lambda so_far: tell(packed(so_far))
            )
        except Exception as error:  # noqa: BLE001 - it may quote a secret
            raise failure_for(error, redactor.text) from None
        return packed(report)


def _redacted(finding: Finding, redactor: Redactor) -> Finding:
    """Return a finding without secrets, except in the keys of its id and links."""
    redacted: Finding = redactor.report(finding)
    witness = replace(redacted.witness, is_redacted=redacted.witness != finding.witness)
    return replace(
        redacted,
        automations=finding.automations,
        policies=finding.policies,
        witness=witness,
        fixes=tuple(
            replace(fix, revisions=tuple(_marked(r, redactor) for r in fix.revisions))
            for fix in redacted.fixes
        ),
    )


def _marked(revision: Revision, redactor: Redactor) -> Revision:
    """Return a revision that says whether it brings a secret from elsewhere."""
    versions = revision.versions
    old, new = (
        {str(leaf) for _, leaf in leaves(tree)}
        for tree in (versions.before, versions.after)
    )
    gained = redactor.found_in(new - old)
    if not gained or gained <= redactor.found_in(old):
        return revision
    return replace(revision, versions=replace(versions, gains_secret=True))
