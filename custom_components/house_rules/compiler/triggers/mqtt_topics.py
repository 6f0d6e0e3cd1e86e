"""Models MQTT topics so that a wildcard subscription matches the right messages.

Topics with the same first level share one event source. The other levels are in the
message's data, where a trigger tests them.
"""

from collections.abc import Iterator

from ...analysis.rules import payload
from ...logic import build
from ...logic.formula import Const, Formula


def source_of(topic: str) -> str:
    """Return a topic's event source, which depends only on its first level."""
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
