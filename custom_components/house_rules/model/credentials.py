"""Finds the codes, passwords and tokens that are written out in a configuration."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from .configuration import Configuration
from .inventory import Inventory
from .redaction import REDACTED

#: Shorter values cannot be told from the numbers and words of a sentence.
SHORTEST = 4
PASSWORD_DOMAINS = ("input_text", "text")

_KEY = re.compile(
    r"(?:^|[\W_])(?:(?:user|pin|pass)?codes?|pins?|pass(?:word|wd|phrase|key)?|pwd|psk"
    r"|tokens?|secret|(?:api|access|auth|private|secret|encryption)[-_]?key"
    r"|authorization|credentials?|otp|webhook_id)(?:_?\d+)?$"
)
_HARMLESS_KEY = re.compile(
    r"(?:area|colou?r|country|currency|error|event|exit|key|lang|language|post|postal"
    r"|reason|response|return|status|weather|zip)[-_]codes?$"
)
#: States that a keypad may send as its `code`.
_STATES = frozenset(
    {"open", "close", "closed", "lock", "locked", "unlock", "unlocked", "home", "away"}
    | {"night", "disarm", "unknown", "unavailable"}
)
#: The keys that say what an entity's state is, or is to be.
_STATE_KEYS = ("state", "from", "to", "not_from", "not_to", "value")

_LITERAL = r"""(?:'[^']*'|"[^"]*"|\d+)"""
#: A name and the literals that a template, or JSON, compares it with or gives it.
_PAIR = re.compile(
    r"""(?<![\w.])(?P<name>[\w.]+?)(?:\.state)?(?P<quote>['"])?[\])]*\s*"""
    r"(?:\|\s*\w+(?:\([^()]*\))?\s*)*"
    r"(?P<how>[=!]=|[:=,]|\s(?:not )?in\b)\s*"
    rf"(?=[\[(]?(?P<values>{_LITERAL}(?:\s*,\s*{_LITERAL}(?!\s*:))*))"
)
_ATTRIBUTE_READ = re.compile(r"state_attr\([^,()]*,")
_IN_URL = re.compile(r"[?&]([\w-]+)=([^\s&'\"{]+)|://[^\s/:@]+:([^\s/@{]+)@")
#: The id of an entity that may hold a code. The id itself is no secret.
_HOLDER = re.compile(r"(?:(?:input_)?(?:text|number|select)|sensor)\.\w+")
_ENTITY_ID = re.compile(r"[a-z_]+\.\w+")


@lru_cache(maxsize=4096)
def is_credential(key: str) -> bool:
    """Return whether a key, variable or attribute is one for a code or a password."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()
    return bool(_KEY.search(words)) and not _HARMLESS_KEY.search(words)


def password_helpers(inventory: Inventory) -> frozenset[str]:
    """Return the ids of the text entities that have `mode: password`."""
    return frozenset(
        entity.id
        for entity in inventory.entities.values()
        if entity.capabilities.get("mode") == "password"
    )


def credentials_in(tree: Any, helpers: Collection[str]) -> set[str]:
    """Return the credentials in some YAML, given the ids of the password helpers."""
    return {
        text
        for text in _candidates(tree, helpers)
        if len(text) >= SHORTEST
        and text.lower() not in _STATES
        and not _HOLDER.fullmatch(text)
    }


def with_credentials(home: Configuration) -> Configuration:
    """Return a home whose `secrets` include the credentials that are written out."""
    trees = [home.written, home.scenes, home.house_rules]
    found = credentials_in(trees, password_helpers(home.inventory))
    return replace(home, secrets={**dict.fromkeys(found, REDACTED), **home.secrets})


def without_short_credentials(node: Any) -> Any:
    """Return plain YAML without the credentials too short for a `Redactor` to find."""
    if isinstance(node, list):
        return [*map(without_short_credentials, node)]
    if not isinstance(node, dict):
        return node
    return {
        key: REDACTED
        if is_credential(str(key)) and _is_scalar(value) and len(str(value)) < SHORTEST
        else without_short_credentials(value)
        for key, value in node.items()
    }


def _candidates(tree: Any, helpers: Collection[str]) -> Iterator[str]:
    seen: set[tuple[int, bool]] = set()  # An anchor may be used many times.
    stack: list[tuple[Any, bool]] = [(tree, False)]
    while stack:
        node, is_secret = stack.pop()
        if _is_scalar(node):
            yield from _in_text(str(node), helpers, is_secret=is_secret)
        elif (id(node), is_secret) not in seen:
            seen.add((id(node), is_secret))
            if isinstance(node, list | tuple):
                stack += ((item, is_secret) for item in node)
            elif isinstance(node, Mapping):
                stack += _children(node, helpers, is_secret=is_secret)


def _children(
    node: Mapping[Any, Any], helpers: Collection[str], *, is_secret: bool
) -> Iterator[tuple[Any, bool]]:
    """Yield the values of a mapping, each with whether it is a credential."""
    data = node.get("data") or node.get("data_template")
    parts = [p for p in (node, node.get("target"), data) if isinstance(p, Mapping)]
    named = _ENTITY_ID.findall(str([part.get("entity_id") for part in parts]))
    if any(entity_id in helpers for entity_id in named):
        yield from ((part.get(key), True) for part in parts for key in _STATE_KEYS)
    for key, value in node.items():
        if key in helpers:  # as in a scene
            yield value.get("state") if isinstance(value, Mapping) else value, True
        # A table of codes may map names to codes, or codes to names.
        if is_secret and str(key).isdigit():
            yield key, True
        yield value, is_credential(str(key)) or (is_secret and str(value).isdigit())


def _in_text(text: str, helpers: Collection[str], *, is_secret: bool) -> Iterable[str]:
    is_template = "{{" in text or "{%" in text
    if is_secret and not is_template:
        return [text, text.removeprefix("Bearer ")]
    found = []
    if is_secret:  # A literal with no digit is more likely a name.
        found += [each for each in _literals(text) if re.search(r"\d", each)]
    for pair in _PAIR.finditer(_ATTRIBUTE_READ.sub("", text)):
        name = pair["name"].removeprefix("states.")
        is_entity = pair["quote"] and _ENTITY_ID.fullmatch(name)
        if name in helpers or (
            not is_entity and pair["how"] != "," and is_credential(name)
        ):
            found += _literals(pair["values"])
    for key, value, password in _IN_URL.findall(text):
        found.append(value if key == "key" or is_credential(key) else password)
    return found


def _literals(source: str) -> list[str]:
    return [literal.strip("'\"") for literal in re.findall(_LITERAL, source)]


def _is_scalar(node: object) -> bool:
    return isinstance(node, str | int | float) and not isinstance(node, bool)
