"""Leaving rows out changes nothing that a replay or a report says."""

import pytest

from custom_components.house_rules.history.replay import row_filter
from tests.fuzzing import seeds

from .generate import random_home


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(row_filter, "ROWS_PER_POLICY", 1)


def test_random_homes_agree_with_the_reference():
    for random in seeds(150):
        home = random_home(random)
        assert home.replay("python") == home.replay("reference")
