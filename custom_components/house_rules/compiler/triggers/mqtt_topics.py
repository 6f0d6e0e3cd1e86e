"""MQTT topics, as sources and tests that let a wildcard meet the topics it matches.

Topics with the same first level share a source, and a message's data has its levels.
"""

from collections.abc import Iterator

from ...analysis.rules import payload
from ...logic import build
from ...logic.formula import Const, Formula


def source_of(topic: str) -> str:
    """Return the source that a topic shares with those that a wildcard may cover."""
    first, slash, _ = topic.partition("/")
    return f"mqtt:{first}/#" if slash else f"mqtt:{first}"


def is_exact(topic: str) -> bool:
    """Return whether a topic has no wildcard."""
    return {"+", "#"}.isdisjoint(topic.split("/"))


def address(topic: str) -> dict[str, Formula]:
    """Return the data that every message on a topic comes with."""
    levels = topic.split("/")
    known: dict[str, Formula] = {
        f"level{index}": Const(level)
        for index, level in enumerate(levels)
        if index and is_exact(level)
    }
    if "#" not in levels and levels[1:]:
        known["levels"] = Const(len(levels))
    return {"topic": Const(topic), **known} if is_exact(topic) else known


def tests(topic: str) -> Iterator[Formula]:
    """Yield the tests that a message is on a topic, or on one that it matches."""
    for key, value in address(topic).items():
        field = payload(source_of(topic), key)
        yield from (build.known(field), build.compare("==", field, value))
