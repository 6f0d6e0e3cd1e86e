import logging
import sys

import pytest

# Makes `custom_components` ours before the test plugin mounts its own.
import custom_components.house_rules  # noqa: F401
from custom_components.house_rules.check import configuration_checker

# The plugin has the recorder's thread print its queries, even between tests.
logging.getLogger("sqlalchemy.engine").setLevel(logging.WARNING)


@pytest.fixture(autouse=True)
def _same_terminal(monkeypatch):
    """Have text wrap at the same place wherever the tests run."""
    monkeypatch.setenv("COLUMNS", "100")


@pytest.fixture
def own_kernels():
    """Forget the Numba kernels that a test loads, so that no other test finds them."""
    loaded = set(sys.modules)
    yield
    for module in set(sys.modules) - loaded:
        if module.startswith("house_rules_kernels_"):
            del sys.modules[module]


@pytest.fixture
def exclude_loads(monkeypatch):
    """Analyse a target's `exclude`, though Home Assistant before 2026.11 refuses it."""
    without_rejected = configuration_checker.without_rejected

    def lenient(configuration, memo):
        if "'exclude'" in repr(configuration.routines):
            monkeypatch.setattr(configuration_checker.slip_search, "SEARCHES", {})
            return configuration, []
        return without_rejected(configuration, memo)

    monkeypatch.setattr(configuration_checker, "without_rejected", lenient)
