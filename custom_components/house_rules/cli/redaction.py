"""Keeps the values of a configuration's secrets out of what is printed."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..home import redaction
from ..home.mistakes import Mistake
from .status import Status


class Redactor(redaction.Redactor):
    """Also stands between a crash and the terminal."""

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Keep secrets out of a traceback, and its status apart from "found"."""
        try:
            yield
        except Mistake:
            raise
        except Exception:  # noqa: BLE001 - whatever it is, it may quote a secret
            print(self.text(traceback.format_exc()), file=sys.stderr)
            print("house-rules: this is a bug. Please report it.", file=sys.stderr)
            raise SystemExit(Status.CRASHED) from None
