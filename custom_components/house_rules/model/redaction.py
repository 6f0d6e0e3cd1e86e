"""Keeps the values of a configuration's secrets out of what is shown."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any

#: What is shown for a code or password that is no `!secret`, and so has no name.
REDACTED = "REDACTED"
#: Keys of a report whose values never come from the configuration, or are never shown.
_SAFE_KEYS = frozenset(
    {"version", "solver", "id", "kind", "certainty", "severity", "type"}
    | {"outcome", "devices", "time"}
    | {"location", "locations", "situation", "signature", "versions"}
)
#: Keys under which even the numbers and the keys come from the configuration.
_USER_DATA_KEYS = frozenset({"start", "states", "data"})
#: Too common to be told apart from the words around them, or to be worth hiding.
_COMMON_WORDS = frozenset({"", "on", "off", "true", "false", "none"})

_NUMBER = re.compile(r"-?\d+(\.0)?")
#: Numbers that we write, such as lines and dates. Hiding one would give a secret away.
_OUR_NUMBERS = (
    r"!secret \S+|^\d+\. |lines? \d+(?:, \d+)*|\d{4}-\d\d-\d\d|\d\d(?::\d\d)+"
)
#: A message may cut a value short, but not to fewer characters than this.
_SHORTEST_CUT = 40
_SUGGESTION = re.compile(r"(!secret .*?) Did you mean '[^']*'\?")
_QUOTED_TAG = re.compile(r"(['\"])(!secret [^\s'\"]+)\1$", re.MULTILINE)
_TAG = re.compile(r"[:-] !secret \S+$", re.MULTILINE)
_IN_TEXT = " Where !secret is inside other text, put your own value back."
_PUT_BACK = f" Where this says {REDACTED}, put your own value back."


class Redactor:
    """A filter that writes `!secret NAME`, or `REDACTED`, in place of secret values."""

    def __init__(self, secrets: Mapping[str, str], *, nearby: bool = False) -> None:
        """`secrets` maps each value to its name, or to `REDACTED` if it has none.

        With `nearby`, the whole numbers on either side of a secret one are hidden too.
        """
        self._secrets = secrets
        labels = {
            part: name if name == REDACTED else f"!secret {name}"
            for text, name in secrets.items()
            for part in (text, *_listed_entities(text))
            if part.strip().lower() not in _COMMON_WORDS
        }
        labels = dict(_neighbours(labels) if nearby else ()) | labels
        texts = sorted(labels, key=len, reverse=True)
        choices = [
            *((_text_pattern(t), labels[t]) for t in texts if not _NUMBER.fullmatch(t)),
            (_OUR_NUMBERS, None),
            *((_number_pattern(t), labels[t]) for t in texts if _NUMBER.fullmatch(t)),
        ]
        self._labels = [label for _, label in choices]
        pattern = "|".join(f"({choice})" for choice, _ in choices) if texts else "(?!)"
        self._pattern = re.compile(
            rf"(?<![^\W_])(?:{pattern})(?![^\W_])", re.IGNORECASE | re.MULTILINE
        )

    def text(self, text: str) -> str:
        """Return text without secrets, and without a guess at a misspelt one."""
        return _SUGGESTION.sub(r"\1", self._pattern.sub(self._replacement, text))

    def found_in(self, texts: Iterable[str]) -> set[str]:
        """Return the secret values that are in some texts."""
        matches = (found for text in texts for found in self._pattern.finditer(text))
        return {found[0] for found in matches if self._replacement(found) != found[0]}

    def report(self, data: Any) -> Any:
        """Return a report, or its JSON, without secrets. Counts stay as they are."""
        match data:
            case dict():
                shown = {key: self._field(key, item) for key, item in data.items()}
                return _ready_to_paste(shown)
            case list() | tuple():
                return type(data)(map(self.report, data))
            case str():
                return self.text(data)
            case _ if is_dataclass(data) and not isinstance(data, type):
                parts = {f.name: getattr(data, f.name) for f in fields(data)}
                return replace(data, **self.report(parts))
        return data

    @cached_property
    def _with_nearby(self) -> Redactor:
        return Redactor(self._secrets, nearby=True)

    def _replacement(self, found: re.Match[str]) -> str:
        return self._labels[(found.lastindex or 1) - 1] or found[0]

    def _field(self, key: str, item: Any) -> Any:
        if key in _SAFE_KEYS:
            return item
        if key in ("witness", "trial"):  # Their values lie just past each threshold.
            return self._with_nearby.report(item)
        return self._user_data(item) if key in _USER_DATA_KEYS else self.report(item)

    def _user_data(self, data: Any) -> Any:
        match data:
            case dict():
                return {self.text(k): self._user_data(v) for k, v in data.items()}
            case list():
                return [self._user_data(item) for item in data]
            case int() | float() if self._pattern.fullmatch(str(data)):
                return self.text(str(data))
        return self.report(data)


def _ready_to_paste(shown: dict[str, Any]) -> dict[str, Any]:
    """Return a fix in which `!secret` is a tag, and that says what is left to fill in.

    Any other mapping is returned as it is.
    """
    match shown:
        case {"yaml": str(yaml), "description": str(description)}:
            blocks = shown.keys() & {"yaml", "replaced"}
            tagged = {key: _QUOTED_TAG.sub(r"\2", shown[key]) for key in blocks}
            description += _PUT_BACK * (REDACTED in yaml)
            description += _IN_TEXT * ("!secret " in _TAG.sub("", tagged["yaml"]))
            return shown | tagged | {"description": description}
    return shown


def _neighbours(labels: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the whole numbers beside each secret number of two or more digits."""
    for text, label in labels.items():
        if label != REDACTED and re.fullmatch(r"-?\d{2,15}(\.\d+)?", text):
            for near in (math.ceil(float(text)) - 1, math.floor(float(text)) + 1):
                yield str(near), f"about {label}"


def _listed_entities(text: str) -> list[str]:
    """Return the entity ids in text that has only those, with commas between them."""
    parts = [part.strip() for part in text.split(",")]
    return parts if all(re.fullmatch(r"[a-z_]+\.\w+", part) for part in parts) else []


def _number_pattern(text: str) -> str:
    """Return a pattern for a whole number, also as a sentence rounds or shortens it."""
    digits = text.removesuffix(".0")
    spelt = f"{float(digits):.10g}"
    # Without its zeros, a code such as 0001 would be any other number.
    forms = [digits, spelt] if len(spelt) > 2 else [digits]
    return rf"(?:{'|'.join(map(re.escape, forms))})(?:\.0)?"


def _text_pattern(text: str) -> str:
    """Return a pattern for text, also as an id, as quoted YAML, or cut short."""
    text = text.strip()
    spellings = [re.escape(text)]
    if words := re.findall(r"[^\W_]+", text):
        spellings.append(r"[\W_]+".join(map(re.escape, words)))
    if len(text) > _SHORTEST_CUT:
        beginning = r"\\?".join(map(re.escape, text[:_SHORTEST_CUT]))
        spellings.append(rf"{beginning}[^'\"\n]*")
    return "|".join(spellings)
