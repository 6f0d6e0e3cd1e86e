"""Gives a campus to House Rules."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from custom_components.house_rules.analysis.report.findings import Report
from custom_components.house_rules.check.configuration_checker import check
from custom_components.house_rules.compiler.policies.policy_config import parse_policies
from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Configuration

from .convert import Converter
from .dataset import Campus

type Solver = Literal["z3", "sat"]


def configuration_of(campus: Campus) -> Configuration:
    """Convert a campus, and load the result."""
    with TemporaryDirectory() as folder:
        Converter(campus).write(Path(folder))
        return load_folder(folder)


def analyse(configuration: Configuration, solver: Solver) -> Report:
    """Do all that `house-rules check` does after loading."""
    policy_config = parse_policies(configuration.house_rules, configuration.inventory)
    if policy_config.mistakes:
        raise policy_config.mistakes[0]
    return check(configuration, policy_config.policies, solver=solver)
