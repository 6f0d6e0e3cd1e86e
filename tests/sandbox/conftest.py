"""One sandbox for all these tests, since it takes seconds to start."""

import asyncio
from itertools import count

import pytest

from custom_components.house_rules.loaders.folder.folder_configuration import (
    load_folder,
)
from custom_components.house_rules.model.configuration import Configuration
from custom_components.house_rules.model.inventory import Inventory
from custom_components.house_rules.sandbox.sandbox_process import Sandbox
from tests.folders import write_folder

from .jobs import play

EMPTY = Configuration(folder="", inventory=Inventory())


class Blocking:
    """A sandbox on an event loop of its own, for tests that are not coroutines."""

    def __init__(self, runner):
        self.sandbox, self.wait_for = Sandbox(), runner.run

    def run(self, job, home, *args, **kwargs):
        return self.wait_for(self.sandbox.run(job, home, *args, **kwargs))


@pytest.fixture(scope="session")
def sandbox():
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        blocking = Blocking(runner)
        blocking.run(play, EMPTY)
        yield blocking
        runner.run(blocking.sandbox.close())


@pytest.fixture
def home_of(tmp_path):
    """Return a function that loads a home from what `write_folder` takes."""
    folders = (tmp_path / str(n) for n in count())
    return lambda *args, **stores: load_folder(
        write_folder(next(folders), *args, **stores)
    )
