"""Gives a campus to House Rules."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from custom_components.house_rules.analysis.findings import Report
from custom_components.house_rules.home.check import check
from custom_components.house_rules.home.configuration import Configuration
from custom_components.house_rules.home.folder import load_folder
from custom_components.house_rules.home.policies import parse_policies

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
    rulebook = parse_policies(configuration.house_rules, configuration.inventory)
    if rulebook.mistakes:
        raise rulebook.mistakes[0]
    return check(configuration, rulebook.policies, solver=solver)
