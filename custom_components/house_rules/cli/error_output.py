"""Tells the user what has gone wrong, and keeps secrets out of that."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from ..logic.policy import Location
from ..model.errors import ConfigError
from ..model.redaction import Redactor
from .arguments import manifest
from .exit_status import ExitStatus


class Stopped(Exception):
    """The command cannot go on, and has said why."""

    def __init__(self, status: ExitStatus = ExitStatus.BAD_INPUT) -> None:
        super().__init__(status)
        self.status = status


@contextmanager
def guarding(redactor: Redactor | None) -> Iterator[None]:
    """Print a mistake or a crash, and stop. None stands for secrets not yet known."""
    try:
        yield
    except Stopped, BrokenPipeError:
        raise
    except ConfigError as mistake:
        mistake.cause = redactor.text(mistake.cause) if redactor else mistake.cause
        print(f"house-rules: {mistake}", file=sys.stderr)
        raise Stopped from None
    except Exception as error:  # noqa: BLE001 - Python's own status would say "found"
        if redactor:
            print(redactor.text(traceback.format_exc()), file=sys.stderr)
        else:  # The error's own words may quote a secret.
            traceback.print_tb(error.__traceback__)
            print(type(error).__name__, file=sys.stderr)
        advice = f"Please report it at {manifest()['issue_tracker']}"
        print(f"house-rules: this is a bug. {advice}", file=sys.stderr)
        raise Stopped(ExitStatus.CRASHED) from None


def tell(
    label: Literal["error", "warning"],
    mistakes: Iterable[ConfigError],
    redactor: Redactor,
    folder: str,
) -> None:
    """Print mistakes as a compiler would, in order, with paths from a folder."""
    for mistake in sorted(mistakes, key=lambda m: m.location or Location("", 0)):
        place = mistake.location and mistake.location.relative_to(folder)
        where = f"{place.file}:{place.line}: " if place else ""
        print(f"{where}{label}: {redactor.text(mistake.explanation)}", file=sys.stderr)
