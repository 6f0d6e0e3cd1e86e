"""`house-rules test` as a user runs it, but in the sandbox that is already there."""

import json
from contextlib import nullcontext
from itertools import count
from types import SimpleNamespace

import pytest

from custom_components.house_rules.cli import main
from custom_components.house_rules.cli.test import session
from tests.folders import write_folder
from tests.sandbox.conftest import home_of, sandbox  # noqa: F401


@pytest.fixture
def command(sandbox, monkeypatch, capsys, tmp_path):  # noqa: F811
    """Return a function from arguments to the status, the output and the errors."""
    monkeypatch.setattr(session, "Sandbox", lambda: nullcontext(sandbox.sandbox))
    monkeypatch.setattr(session, "asyncio", SimpleNamespace(run=sandbox.wait_for))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(*arguments):
        return main(["test", *map(str, arguments)]), *capsys.readouterr()

    return run


@pytest.fixture
def report(command):
    """Return a function from arguments to the JSON report's scenarios."""

    def run(*arguments):
        _, out, err = command(*arguments, "--format", "json")
        assert out, err
        return json.loads(out)["scenarios"]

    return run


@pytest.fixture
def write(tmp_path):
    """Return a function that writes a home and scenarios, and returns their paths."""
    folders = (tmp_path / f"home{n}" for n in count())

    def run(configuration, scenarios, files=None, **stores):
        files = {"scenarios.yaml": scenarios, **(files or {})}
        folder = write_folder(next(folders), configuration, files, **stores)
        return folder, folder / "scenarios.yaml"

    return run


@pytest.fixture
def failures(write, report):
    """Return a function from a home and one scenario to its failures' messages."""

    def run(configuration, scenario, *options, **more):
        (result,) = report(*write(configuration, scenario, **more), *options)
        return [failure["message"] for failure in result["failures"]]

    return run
