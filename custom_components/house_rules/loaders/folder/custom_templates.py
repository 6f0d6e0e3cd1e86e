"""Reads the files of macros that templates can import."""

from contextlib import suppress
from pathlib import Path

from homeassistant.helpers.template import MAX_CUSTOM_TEMPLATE_SIZE


def read_custom_templates(folder: Path) -> dict[str, str]:
    """Return each file in `custom_templates`, by the name that imports it.

    One that cannot be read is left out, so that whatever imports it has a gap.
    """
    root, sources = folder / "custom_templates", {}
    for path in sorted(root.rglob("*.jinja")):
        with suppress(OSError, UnicodeError):
            if path.is_file() and path.stat().st_size <= MAX_CUSTOM_TEMPLATE_SIZE:
                sources[path.relative_to(root).as_posix()] = path.read_text("utf-8")
    return sources
