"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^ *(```+|~~~+) *(\w*)\n(.*?)^ *\1$", re.DOTALL | re.MULTILINE)


def examples_by_heading(page):
    """Return the YAML example of each section that has one."""
    text = (ROOT / page).read_text()
    _, *parts = re.split(r"^#+ (.*)", text, flags=re.MULTILINE)
    return {
        heading.strip("`"): dedent(block[3])
        for heading, section in zip(parts[::2], parts[1::2], strict=True)
        for block in FENCE.finditer(section)
        if block[2] == "yaml"
    }
