"""Compares the analyser with the oracle on one generated home after another."""

import json
from collections.abc import MutableMapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

import yaml

from custom_components.house_rules.analysis.analyse import analyse
from custom_components.house_rules.analysis.report.findings import Finding
from custom_components.house_rules.analysis.solver import Solver, SolverName
from custom_components.house_rules.compiler.automations import CompiledAutomations
from custom_components.house_rules.compiler.effects.analysis_home import AnalysisHome
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.logic.policy import Policy
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from custom_components.house_rules.worker.worker_process import WorkerEnded

from .homes import generate
from .oracle import judge
from .outline import Outline
from .scoring import DISAGREEMENTS, Score, scores
from .verdicts import BREACHES, CLASHES, KINDS, LOOKS, Look, Verdict


def text_of(seed: int) -> str:
    """Return a home's `configuration.yaml`, in which each step has its own line."""
    unshared = json.loads(json.dumps(generate(seed).yaml))
    return yaml.safe_dump(unshared, sort_keys=False, default_flow_style=None, width=200)


def _findings(
    home: Configuration, policies: Sequence[Policy], solver: SolverName
) -> list[Finding]:
    """Return what `check` does, without the time that it spends on fixes."""
    runtime = AnalysisHome(home)
    rules = CompiledAutomations(runtime, policies).running
    analysis = analyse(runtime, rules, policies, Solver(solver, runtime.domain))
    return [fault.finding for fault in analysis.faults]


async def compare(
    seed: int,
    sandbox: Sandbox,
    folder: Path,
    verdicts: MutableMapping[str, Verdict],
    solver: SolverName = "sat",
    looks: Sequence[Look] = LOOKS,
) -> tuple[list[Score], Verdict]:
    """Return a home's scores. After a disagreement, the oracle looks again."""
    (folder / "configuration.yaml").write_text(text_of(seed))
    home = load_folder(folder)
    policy_config = parse_policies(home.house_rules, home.inventory)
    assert not policy_config.mistakes, policy_config.mistakes
    findings = _findings(home, policy_config.policies, solver)
    outline, policies = Outline(home), generate(seed).policies

    async def seen(look: Look, kinds: Sequence[str]) -> Verdict:
        key = f"{seed} {look.name}" + ("" if kinds == KINDS else f" {kinds[0]}")
        if key not in verdicts:
            verdicts[key] = await sandbox.run(
                judge, outline.marked, outline, policies, look, kinds
            )
        return verdicts[key]

    verdict = await seen(looks[0], KINDS)
    for look, kinds in product(looks[1:], (CLASHES, BREACHES, ("dead_rule",))):
        has_more = look.unusual or (kinds == CLASHES and not verdict.exhaustive)
        open_to_it = ("false",) if kinds == CLASHES else DISAGREEMENTS
        if has_more and any(
            score.kind in kinds and score.outcome in open_to_it
            for score in scores(findings, verdict)
        ):
            with suppress(
                WorkerEnded
            ):  # If it takes too long, the disagreement stands.
                verdict = verdict.amended(await seen(look, kinds), kinds)
    return [*scores(findings, verdict)], verdict
