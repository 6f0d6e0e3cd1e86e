"""Finds the states and trigger ids that a dead rule names, and that do not exist."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches

from ..logic import fields
from ..logic.formula import FALSE, Compare, Const, Field, Formula, walk
from .dead_causes import DeadCause
from .home_protocol import HomeFacts
from .report.wording import listed
from .rules import Branch, Rule, element_of, unpinned

_YES = ("on", "open", "opened", "detected", "true", "home", "unlocked", "active")
_NO = ("off", "closed", "close", "clear", "false", "not_home", "away", "locked", "idle")
#: What the user interface shows for the states of some classes of binary sensor.
_SHOWN = {
    **dict.fromkeys(("charging", "connected", "plugged in", "running", "wet"), "on"),
    **dict.fromkeys(
        ("not charging", "disconnected", "unplugged", "not running"), "off"
    ),
    "dry": "off",
}


def meant_state(written: str, choices: Sequence[str]) -> str | None:
    """Return the choice that a word is a misspelling of, or is another word for."""
    by_lower = {choice.lower(): choice for choice in choices}
    word = written.lower().strip("'\" ")
    if word in by_lower:
        return by_lower[word]
    if {*choices} == {"on", "off"} and word in (*_YES, *_NO):
        return "on" if word in _YES else "off"
    if {*choices} == {"on", "off"} and word in _SHOWN:
        return _SHOWN[word]
    is_vague = word == "none" or sum(word in choice for choice in by_lower) > 1
    meant = [] if is_vague else get_close_matches(word, by_lower, 1, 0.7)
    return by_lower[meant[0]] if meant else None


def with_unknown_id(cause: DeadCause, asked: Sequence[str], rule: Rule) -> DeadCause:
    """Return a cause as an id that no trigger has, if that is all that is wrong."""
    starts = (*rule.starts, *rule.other_starts)
    ids = [*dict.fromkeys(start.trigger.id for start in starts)]
    is_fixed = len(cause.clauses) == 1 and cause.clauses[0].test is FALSE
    if not (is_fixed and (name := next((n for n in asked if n not in ids), None))):
        return cause
    branches = (s for start in starts for s in start.steps if isinstance(s, Branch))
    tested = {each for branch in branches for each in branch.trigger_ids}
    idle = [each for each in ids if each not in tested and not each.isdigit()]
    # Failing a misspelling, it may be the same words in another order.
    shuffled = (each for each in idle if _letters(each) == _letters(name))
    meant = meant_state(name, idle) or next(shuffled, None) or meant_state(name, ids)
    choices = listed((f"'{each}'" for each in ids), "or")
    return _misspelt(cause, f"no trigger has the id '{name}'", (name, meant), choices)


def with_unknown_state(
    cause: DeadCause, tests: Sequence[Formula], home: HomeFacts
) -> DeadCause:
    """Return a cause as a state that an entity never has, if its tests name one."""
    for field, asked in _compared(tests) if len(cause.clauses) <= 1 else ():
        states = home.domain(field).states
        if states is not None and asked not in (*states, *fields.NO_VALUE):
            choices = listed(states, "or")
            why = f"{home.name(element_of(field))} is never '{asked}', only {choices}"
            return _misspelt(cause, why, (asked, meant_state(asked, states)), choices)
    return cause


def _misspelt(
    cause: DeadCause, why: str, words: tuple[str, str | None], choices: str
) -> DeadCause:
    written, meant = words
    advice = f"Write {choices}, or delete that part."
    return replace(
        cause, why=why, advice=advice, correction=((written, meant),) if meant else ()
    )


def _letters(name: str) -> set[str]:
    return {*filter(str.isalnum, name.lower())}


def _compared(tests: Sequence[Formula]) -> Iterator[tuple[Field, str]]:
    """Yield each state that some tests read, with a text that they expect of it."""
    for node in walk(*tests):
        if isinstance(node, Compare) and isinstance(node.right, Const):
            field, value = unpinned(node.left), node.right.value
            if isinstance(field, Field) and field.name == fields.RAW_STATE:
                for text in value if isinstance(value, tuple) else (value,):
                    yield field, str(text)
