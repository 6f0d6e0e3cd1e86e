"""Replays a finding's witness in the sandbox, to see whether the fault shows.

This module is for the caller's process. The others here are for the sandbox's.
"""

from collections.abc import Sequence

from ...analysis.report.findings import Finding, Trial
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ..sandbox_process import Sandbox, WorkerEnded, WorkerFailed


def can_replay(finding: Finding) -> bool:
    """Return whether a finding's witness is something that happens."""
    return any(event.type == "outside" for event in finding.witness.events)


async def confirm(
    sandbox: Sandbox, home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    """Return what comes of a finding's witness. Its text may quote secrets."""
    if not can_replay(finding):
        return not_tried("a finding of this kind has no events to replay")
    try:
        return await sandbox.run(_job, home, finding, policies)
    except (WorkerEnded, WorkerFailed) as error:
        return not_tried(f"the sandbox failed. {error}")


def not_tried(reason: str) -> Trial:
    """Return the trial of a witness that could not be staged."""
    return Trial(outcome="not_tried", verdict=f"It could not be tried: {reason}.")


async def _job(
    home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    from .trial import hear  # noqa: PLC0415 - it imports much of Home Assistant

    return await hear(home, finding, policies)
