"""Colours, wraps and pluralises text for the terminal."""

import os
import shutil
import sys
import textwrap
from datetime import datetime, tzinfo
from typing import Literal

STYLES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "1;33"}
WIDEST = 100


def styled(text: str, style: Literal["bold", "dim", "red", "green", "yellow"]) -> str:
    """Return text in a style, unless it is going to a file or `NO_COLOR` is set."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{STYLES[style]}m{text}\x1b[0m"


def paragraph(text: str, lead: str = "") -> str:
    """Return text wrapped after a lead such as `"  1. "`, with a hanging indent."""
    return textwrap.fill(
        text,
        min(shutil.get_terminal_size((WIDEST, 0)).columns, WIDEST),
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def counted(count: int, noun: str) -> str:
    """Return "1 finding" or "2 findings"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_time(timestamp: float, zone: tzinfo) -> str:
    """Return a date and time in the home's time zone."""
    return f"{datetime.fromtimestamp(timestamp, zone):%Y-%m-%d %H:%M:%S}"
