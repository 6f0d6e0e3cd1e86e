import logging
import sys

import pytest

# Makes `custom_components` ours before the test plugin mounts its own.
import custom_components.house_rules  # noqa: F401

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
