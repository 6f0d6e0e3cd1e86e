"""`house-rules check --confirm`: replays findings in the sandbox."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...analysis.report.findings import Report, Trial
from ...logic.policy import Policy
from ...model.configuration import Configuration
from ...sandbox.confirm import can_replay, confirm
from ...sandbox.sandbox_process import Sandbox
from ..arguments import Json
from ..progress import in_progress
from ..terminal import counted


def confirmed(
    report: Report,
    home: Configuration,
    policies: Sequence[Policy],
    *,
    everything: bool,
) -> tuple[Report, Json]:
    """Replay each finding that would be shown if confirmed. Also return a tally."""
    wanted = [
        finding
        for finding in filter(can_replay, report.findings)
        if everything or replace(finding, certainty="confirmed").shown_by_default
    ]

    trials: dict[str, Trial] = {}

    async def try_all() -> None:
        with in_progress(f"Trying {counted(len(wanted), 'finding')}") as show:
            async with Sandbox() as sandbox:
                for finding in wanted:
                    trials[finding.id] = await confirm(sandbox, home, finding, policies)
                    show(len(trials) / len(wanted))

    asyncio.run(try_all())
    outcomes = Counter(trial.outcome for trial in trials.values())
    tally: Json = {key: outcomes[key] for key in ("shown", "not_shown", "not_tried")}
    tally["demoted"] = [
        finding.after(trials[finding.id]).as_dict()
        for finding in wanted
        if finding.certainty == "certain" and trials[finding.id].outcome == "not_shown"
    ]
    return report.after(trials), tally
