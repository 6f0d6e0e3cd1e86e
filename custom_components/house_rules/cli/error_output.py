"""Prints errors, warnings and crashes, with secrets redacted."""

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


class CommandAborted(Exception):
    """The exception that ends a command, raised once the reason has been printed."""

    def __init__(self, status: ExitStatus = ExitStatus.BAD_INPUT) -> None:
        super().__init__(status)
        self.status = status


@contextmanager
def reporting_errors(redactor: Redactor | None) -> Iterator[None]:
    """Print an error or a crash, and abort. Pass None while secrets are not known."""
    try:
        yield
    except CommandAborted, BrokenPipeError:
        raise
    except ConfigError as error:
        error.cause = redactor.text(error.cause) if redactor else error.cause
        print(f"house-rules: {error}", file=sys.stderr)
        raise CommandAborted from None
    except Exception as error:  # noqa: BLE001 - Python's own status, 1, means FOUND
        if redactor:
            print(redactor.text(traceback.format_exc()), file=sys.stderr)
        else:  # The error's message may quote a secret.
            traceback.print_tb(error.__traceback__)
            print(type(error).__name__, file=sys.stderr)
        advice = f"Please report it at {manifest()['issue_tracker']}"
        print(f"house-rules: this is a bug. {advice}", file=sys.stderr)
        raise CommandAborted(ExitStatus.CRASHED) from None


def print_errors(
    label: Literal["error", "warning"],
    errors: Iterable[ConfigError],
    redactor: Redactor,
    folder: str,
) -> None:
    """Print errors or warnings as a compiler would, with paths relative to a folder."""
    for error in sorted(errors, key=lambda e: e.location or Location("", 0)):
        place = error.location and error.location.relative_to(folder)
        where = f"{place.file}:{place.line}: " if place else ""
        print(f"{where}{label}: {redactor.text(error.explanation)}", file=sys.stderr)
