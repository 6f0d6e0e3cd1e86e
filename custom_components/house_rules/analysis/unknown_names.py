"""Finds the states and trigger ids that a dead rule names, and that do not exist."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from ..logic import fields
from ..logic.formula import FALSE, Compare, Const, Field, Formula, walk
from .dead_causes import DeadCause
from .home_protocol import HomeFacts
from .report.wording import listed
from .rules import element_of, unpinned

_YES = ("on", "open", "opened", "detected", "true", "home", "unlocked", "active")
_NO = ("off", "closed", "close", "clear", "false", "not_home", "away", "locked", "idle")


def meant_state(written: str, choices: Sequence[str]) -> str | None:
    """Return the choice that a word is a misspelling of, or is another word for."""
    by_lower = {choice.lower(): choice for choice in choices}
    word = written.lower()
    if word in by_lower:
        return by_lower[word]
    if {*choices} == {"on", "off"} and word in (*_YES, *_NO):
        return "on" if word in _YES else "off"
    is_vague = word == "none" or sum(word in choice for choice in by_lower) > 1
    meant = [] if is_vague else get_close_matches(word, by_lower, 1, 0.7)
    return by_lower[meant[0]] if meant else None


def with_unknown_id(
    cause: DeadCause, asked: Sequence[str], ids: Sequence[str]
) -> DeadCause:
    """Return a cause as an id that no trigger has, if that is all that is wrong."""
    is_fixed = len(cause.clauses) == 1 and cause.clauses[0].test is FALSE
    for name in asked if is_fixed else ():
        if name not in ids:
            choices = listed((f"'{each}'" for each in ids), "or")
            return _misspelt(
                cause, f"no trigger has the id '{name}'", name, ids, choices
            )
    return cause


def with_unknown_state(
    cause: DeadCause, tests: Sequence[Formula], home: HomeFacts
) -> DeadCause:
    """Return a cause as a state that an entity never has, if its tests name one."""
    for field, asked in _compared(tests) if len(cause.clauses) <= 1 else ():
        states = home.domain(field).states
        if states is not None and asked not in (*states, *fields.NO_VALUE):
            choices = listed(states, "or")
            why = f"{home.name(element_of(field))} is never '{asked}', only {choices}"
            return _misspelt(cause, why, asked, states, choices)
    return cause


def _misspelt(
    cause: DeadCause, why: str, word: str, choices: Sequence[str], spoken: str
) -> DeadCause:
    meant = meant_state(word, choices)
    return replace(
        cause,
        why=why,
        advice=f"Write {spoken}, or delete that part.",
        correction=((word, meant),) if meant else (),
    )


def _compared(tests: Sequence[Formula]) -> Iterator[tuple[Field, str]]:
    """Yield each state that some tests read, with a text that they expect of it."""
    for node in walk(*tests):
        if isinstance(node, Compare) and isinstance(node.right, Const):
            field, value = unpinned(node.left), node.right.value
            if isinstance(field, Field) and field.name == fields.RAW_STATE:
                for text in value if isinstance(value, tuple) else (value,):
                    yield field, str(text)
