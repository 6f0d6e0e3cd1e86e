"""The error for a mistake in the user's YAML, with its location and a suggestion."""

from collections.abc import Iterable
from difflib import get_close_matches

from ..logic.policy import Location


class ConfigError(Exception):
    """An error in the user's configuration, which they must correct.

    `cause` is a plain sentence with no full stop. Code that catches an error with no
    location gives it the nearest one that it knows.
    """

    def __init__(
        self, cause: str, *, at: object = None, suggestion: str | None = None
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.location = locate(at)
        self.suggestion = suggestion
        #: The id of the policy that it is in.
        self.policy: str | None = None
        #: Whether it may have kept policies from loading whose ids could not be read.
        self.hides_policies = False
        #: Whether it can keep its policy from firing. One in a `message` cannot.
        self.blinds = True

    @property
    def explanation(self) -> str:
        """The cause and the suggestion, as sentences."""
        hint = f" Did you mean '{self.suggestion}'?" if self.suggestion else ""
        return f"{self.cause}.{hint}"

    def __str__(self) -> str:
        where = f"{self.location}: " if self.location else ""
        return where + self.explanation


class Refusal(ConfigError):
    """A mistake for which Home Assistant, too, leaves out an automation or script."""


def closest(word: object, choices: Iterable[object]) -> str | None:
    """Return the choice that a word is probably a misspelling of."""
    matches = get_close_matches(str(word).lower(), [*map(str, choices)], 1)
    return matches[0] if matches else None


def locate(*nodes: object) -> Location | None:
    """Return the file and line of the first of these YAML nodes that has them.

    Home Assistant's loader marks mappings, lists and strings, but not numbers.
    """
    for node in nodes:
        if isinstance(node, Location):
            return node
        if file := getattr(node, "__config_file__", None):
            return Location(str(file), int(getattr(node, "__line__", 1)))
        # Home Assistant's copies of a mapping lose its line, but its keys keep theirs.
        if isinstance(node, dict) and (place := locate(*node)):
            return place
    return None
