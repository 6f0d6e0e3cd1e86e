"""Analyses the cases, and homes that a test writes out."""

from pathlib import Path

from custom_components.house_rules.analysis.report.findings import Report
from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from tests.folders import write_folder

CASES = Path(__file__).parents[1] / "cases"


def analyse(folder: Path, solver: str = "sat", **options) -> Report:
    configuration = load_folder(folder)
    policy_config = parse_policies(configuration.house_rules, configuration.inventory)
    assert not policy_config.mistakes
    options.setdefault("priorities", policy_config.priorities)
    return check(configuration, policy_config.policies, solver=solver, **options)


def analyse_text(folder: Path, text: str, solver: str = "sat", **options) -> Report:
    return analyse(write_folder(folder, text), solver, **options)


def text_of(case: str) -> str:
    return (CASES / case / "configuration.yaml").read_text()
