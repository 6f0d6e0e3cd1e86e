"""Recognises units of measurement as trend logs spell them."""

import re
from unicodedata import normalize

from homeassistant import const

_NUMBER_WITH_UNIT = re.compile(
    r"(?P<number>[-+\N{MINUS SIGN}]?[\d.,]*\d)\s*(?P<unit>\D.*)"
)
#: Other spellings of Home Assistant's units, and units that it does not have.
_SPELLINGS = {
    "°C": ("C", "degC", "oC", "Celsius", "degrees Celsius"),
    "°F": ("F", "degF", "oF", "Fahrenheit", "degrees Fahrenheit"),
    "%": ("%RH", "RH%", "%rF", "% open", "percent"),
    "inH₂O": ("in wc", "in wg", "inches of water"),
    "ft³/min": ("cfm",),
    "gal/min": ("gpm",),
    "lx": ("lux",),
    **dict.fromkeys(("ppm", "ppb", "rpm", "μg/m³"), ()),
}


def _key(spelling: str) -> str:
    """Return a spelling without what varies. Case tells mW from MW, and h from H."""
    key = re.sub(r"[\s._-]", "", normalize("NFKC", spelling))
    return key if len(key) == 1 or key.startswith("M") else key.lower()


_UNITS = {
    **{
        _key(unit): str(unit)
        for name, units in vars(const).items()
        if name.startswith("UnitOf")
        for unit in units
    },
    **{_key(s): unit for unit, others in _SPELLINGS.items() for s in (unit, *others)},
}


def unit_of(text: str) -> str | None:
    """Return the unit that some text is, with or without brackets, if it is one."""
    return _UNITS.get(_key(text.strip("()[] ")))


def split_reading(cell: str) -> tuple[str, str | None]:
    """Return a cell such as `72.5 °F` as its number and unit. Any other has no unit."""
    parts = _NUMBER_WITH_UNIT.fullmatch(cell)
    if parts and (unit := unit_of(parts["unit"])):
        return parts["number"], unit
    return cell, None
