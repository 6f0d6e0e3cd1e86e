"""Replays a finding's witness in the sandbox, to see whether the fault shows.

This module runs in the caller's process. The others run in the sandbox's: `trial`
decides, `witness_replay` plays the events, and `fault_detectors` reads the timeline.
"""

from collections.abc import Sequence

from ...analysis.report.findings import Finding, Trial
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...worker.worker_process import WorkerEnded, WorkerFailed
from ..sandbox_process import Sandbox


def can_replay(finding: Finding) -> bool:
    """Return whether a finding's witness has outside events to replay."""
    return any(event.type == "outside" for event in finding.witness.events)


async def confirm(
    sandbox: Sandbox, home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    """Replay a finding's witness, and return the result, which may quote secrets."""
    if not can_replay(finding):
        return not_tried("a finding of this kind has no events to replay")
    try:
        return await sandbox.run(_job, home, finding, policies)
    except (WorkerEnded, WorkerFailed) as error:
        return not_tried(f"the sandbox failed. {error}")


def not_tried(reason: str) -> Trial:
    """Return the result for a witness that could not be replayed."""
    return Trial(outcome="not_tried", verdict=f"It could not be tried: {reason}.")


async def _job(
    home: Configuration, finding: Finding, policies: Sequence[Policy]
) -> Trial:
    from .trial import run_trial  # noqa: PLC0415 - it imports much of Home Assistant

    return await run_trial(home, finding, policies)
