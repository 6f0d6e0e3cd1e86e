"""Keeps the values of a configuration's secrets out of what is shown."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

#: Keys of a report whose values the configuration has no say in.
OUR_OWN = frozenset(
    {"version", "solver", "id", "kind", "certainty", "severity", "type"}
    | {"outcome", "devices", "time"}
    | {"location", "locations"}
)
#: Keys under which even the numbers and the keys come from the configuration.
THEIR_OWN = frozenset({"start", "states", "data"})
#: Too common to be told apart from the words around them, or to be worth hiding.
COMMONPLACE = frozenset({"", "on", "off", "true", "false", "none"})


class Redactor:
    """Writes `!secret NAME` wherever the value of that secret would appear."""

    def __init__(self, secrets: Mapping[str, str]) -> None:
        texts = [text for text in secrets if text.strip().lower() not in COMMONPLACE]
        texts.sort(key=len, reverse=True)
        self._names = [secrets[text] for text in texts]
        choices = "|".join(f"({_spellings(text)})" for text in texts) or "(?!)"
        self._pattern = re.compile(
            rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE
        )

    def text(self, text: str) -> str:
        """Return text without secrets."""
        return self._pattern.sub(
            lambda found: f"!secret {self._names[(found.lastindex or 1) - 1]}", text
        )

    def report(self, data: Any) -> Any:
        """Return a report, or its JSON, without secrets. Counts stay as they are."""
        match data:
            case dict():
                return {key: self._field(key, item) for key, item in data.items()}
            case list() | tuple():
                return type(data)(map(self.report, data))
            case str():
                return self.text(data)
            case _ if is_dataclass(data) and not isinstance(data, type):
                parts = {f.name: getattr(data, f.name) for f in fields(data)}
                return replace(data, **self.report(parts))
        return data

    def _field(self, key: str, item: Any) -> Any:
        if key in OUR_OWN:
            return item
        return self._everything(item) if key in THEIR_OWN else self.report(item)

    def _everything(self, data: Any) -> Any:
        match data:
            case dict():
                return {self.text(k): self._everything(v) for k, v in data.items()}
            case list():
                return [self._everything(item) for item in data]
            case int() | float() if self._pattern.fullmatch(str(data)):
                return self.text(str(data))
        return self.report(data)


def _spellings(text: str) -> str:
    """Return a pattern for a value, also as an id, a number or quoted YAML."""
    if re.fullmatch(r"-?\d+(\.0)?", text):
        return re.escape(text.removesuffix(".0")) + r"(?:\.0)?"
    words = re.findall(r"[^\W_]+", text)
    loosely = r"[\W_]+".join(map(re.escape, words))
    return re.escape(text.strip()) + (f"|{loosely}" if words else "")
