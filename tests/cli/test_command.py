"""What the commands have in common: help, the version and progress."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from threading import Event

import pytest

from custom_components.house_rules import cli
from custom_components.house_rules.cli import main, progress
from custom_components.house_rules.cli.arguments import manifest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("command", [[], ["check"], ["replay"], ["test"]], ids=str)
def test_help_has_examples_that_parse_and_needs_no_home_assistant(command):
    python = [sys.executable, "-X", "importtime", "-m", "house_rules.cli"]
    result = subprocess.run(
        [*python, *command, "--help"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "homeassistant" not in result.stderr
    lines = result.stdout.partition("examples:\n")[2].partition("\n\n")[0].splitlines()
    examples = [shlex.split(line.strip().partition("  ")[0])[1:] for line in lines]
    assert len(examples) >= 3
    for example in examples:
        assert "--help" in example or cli._parser().parse_args(example).run  # noqa: SLF001


def test_with_no_command_it_shows_the_help(capsys):
    assert main([]) == 2
    assert "examples:" in capsys.readouterr().err


def test_the_version_is_the_integrations(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"house-rules {manifest()['version']}\n"


def test_options_cannot_be_abbreviated(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", ".", "--conf"])
    assert "--conf" in capsys.readouterr().err


def test_progress_stays_out_of_the_json_and_is_erased(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    main(["check", str(ROOT / "examples" / "office"), "--confirm", "--format", "json"])
    out, err = capsys.readouterr()
    assert json.loads(out)["sandbox"]["shown"] == 1
    for label in ("Reading the configuration", "Analysing 6", "Trying 1 finding"):
        assert label in err
    assert err.endswith("\x1b[K\r")


def test_progress_is_drawn_while_the_work_is_busy(capsys, monkeypatch):
    drawn = Event()

    def line(label, share, _seconds):
        if share:
            drawn.set()
        return f"{label} {share}"

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "progress_line", line)
    with progress.in_progress("Work") as show:
        show(0.5)
        assert drawn.wait(60)
    assert "Work 0.5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("columns", "share", "line"),
    [
        (100, 0, "Work... 3 s"),
        (36, 0.25, "Work [##------] 25%, 9 s left"),
        (8, 0, "Work..."),
    ],
)
def test_progress_fits_the_terminal(monkeypatch, columns, share, line):
    monkeypatch.setenv("COLUMNS", str(columns))
    assert progress.progress_line("Work", share, 3) == line
