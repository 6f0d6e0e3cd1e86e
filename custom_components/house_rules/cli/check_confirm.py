"""`house-rules check --confirm`: replays findings in the sandbox."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..analysis.findings import Report, Trial
from ..home.configuration import Configuration
from ..logic.policy import Policy
from ..sandbox.confirm import can_replay, confirm
from ..sandbox.process import Sandbox


def confirmed(
    report: Report,
    home: Configuration,
    policies: Sequence[Policy],
    *,
    everything: bool,
) -> tuple[Report, dict[str, Any]]:
    """Try each finding that is shown, or would be if confirmed. Return a tally too."""
    wanted = [
        finding
        for finding in filter(can_replay, report.findings)
        if everything or replace(finding, certainty="confirmed").shown_by_default
    ]

    async def try_all() -> dict[str, Trial]:
        async with Sandbox() as sandbox:
            return {f.id: await confirm(sandbox, home, f, policies) for f in wanted}

    trials = asyncio.run(try_all())
    outcomes = Counter(trial.outcome for trial in trials.values())
    tally = {
        **{
            outcome: outcomes[outcome]
            for outcome in ("shown", "not_shown", "not_tried")
        },
        "demoted": [
            finding.after(trials[finding.id]).as_dict()
            for finding in wanted
            if (finding.certainty, trials[finding.id].outcome)
            == ("certain", "not_shown")
        ],
    }
    return report.after(trials), tally
