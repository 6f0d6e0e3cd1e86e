"""Parses a CSV cell as a state or an attribute, undoing a spreadsheet's changes."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from ...logic import fields
from ...logic.functions import boolean, number
from ...model.domain_states import STATES
from ...model.errors import ConfigError

_DECIMAL_COMMA = re.compile(r"-?\d+,\d+(?:[eE][-+]?\d+)?")
_EITHER_COMMA = re.compile(r"-?[1-9]\d{0,2},\d{3}")
#: Thousands and decimals, each with its own mark.
_GROUPED = re.compile(
    r"(?P<whole>-?[1-9]\d{0,2}(?P<mark>[,.'\s])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?!(?P=mark))[.,](?P<fraction>\d+)"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?P<mark>[,.'\s])\d{3}(?:(?P=mark)\d{3})*")
#: A number whose last mark cannot be for thousands.
_DECIMALS = re.compile(r"-?\d+(?:[,.'\s]\d{3})*(?P<mark>[,.])(?:\d\d?|\d{4,})")
_ANOTHER_ROW = re.compile(r"[\r\n](?:[^\r\n]*[,;\t|])?[a-z_]+\.\w+(?:[,;\t|]|[\r\n])")
_TRUTHS = {"true": True, "false": False}


def state(cell: str, domain: str, delimiter: str) -> str:
    """Return a cell's state, in Home Assistant's spelling if the domain has a list."""
    text = _text(cell, delimiter) or "unknown"
    if not (choices := STATES.get(domain)):
        return text
    if (word := text.lower().replace(" ", "_")) in (*choices, *fields.NO_VALUE):
        return word
    if choices == ("on", "off") and (truth := boolean(text)) is not None:
        return "on" if truth else "off"
    return text


def caveat(text: str, domain: str) -> str | None:
    """Return a caveat, if a state may not be the one that was recorded."""
    if domain in STATES and text not in (*STATES[domain], *fields.NO_VALUE):
        return "Some states in the history are not ones that {} can have"
    if text in ("TRUE", "FALSE"):
        return "A spreadsheet may have put TRUE and FALSE in capitals for {}"
    return None


def attribute(cell: str, delimiter: str) -> Any:
    """Return an attribute: a number, true or false, or text. None if it is blank."""
    text = _text(cell, delimiter)
    if (value := number(text)) is not None:
        return value
    return _TRUTHS.get(text.lower(), text or None)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark that some cells put before decimals, if they show which it is."""
    marks = {found["mark"] for found in map(_DECIMALS.fullmatch, cells) if found}
    return marks.pop() if len(marks) == 1 else None


def plain_number(cell: str, decimal: str | None) -> str:
    """Return a cell with a plain minus, and no marks that can only be thousands."""
    signed = cell.replace("\N{MINUS SIGN}", "-")
    whole = _THOUSANDS.fullmatch(signed)
    if whole and (whole["mark"] not in ",." or decimal not in (None, whole["mark"])):
        return signed.replace(whole["mark"], "")
    return signed if signed[1:2].isdigit() else cell


def _text(cell: str, delimiter: str) -> str:
    """Return a cell's text, with any number in it written as Python reads it."""
    if ("\n" in cell or "\r" in cell) and _ANOTHER_ROW.search(cell[:1000]):
        raise ConfigError("A quote that is not closed has run on to here")
    text = normalize("NFC", cell.strip())
    if "," not in text:
        return text
    if grouped := _GROUPED.fullmatch(text):
        return f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['fraction']}"
    # A spreadsheet that separates with commas may have either kind in a number.
    if delimiter == "," and _EITHER_COMMA.fullmatch(text):
        whole, fraction = text.replace(",", ""), text.replace(",", ".")
        raise ConfigError(f"'{text}' can be read two ways: write {whole} or {fraction}")
    return text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
