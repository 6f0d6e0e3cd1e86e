"""Tells findings that the user has already seen or ignored from new ones."""

import re
from collections.abc import Iterable


def marks(finding_id: str, subjects: Iterable[str]) -> set[str]:
    """Return the keys by which a finding is remembered: its id, and one per subject."""
    return {finding_id, *(f"{finding_id} {subject}" for subject in subjects)}


def narrow_id(finding_id: str, subjects: Iterable[str]) -> str:
    """Return the id with which `ignore:` covers only a finding's present subjects."""
    return "+".join([finding_id, *map(_as_word, subjects)])


def is_named(finding_id: str, subjects: Iterable[str], ids: Iterable[str]) -> bool:
    """Return whether `ignore:` ids, plain or narrow, cover a whole finding."""
    own = [parts for each in ids if (parts := each.split("+"))[0] == finding_id]
    named = {subject for parts in own for subject in parts[1:]}
    is_whole = [finding_id] in own
    return is_whole or (bool(own) and named.issuperset(map(_as_word, subjects)))


def _as_word(subject: str) -> str:
    """Return an entity's id or an automation's key in a form that needs no quotes."""
    return re.sub(r"[^\w.-]", "_", subject)


class KnownFindings:
    """The findings that the user has already been told of, held as their `marks`.

    An id that comes with no subjects stands for all of them.
    """

    def __init__(self, heard: Iterable[str]) -> None:
        self._marks = set(heard)
        self._detailed = {mark.partition(" ")[0] for mark in self._marks if " " in mark}

    def __contains__(self, finding_id: str) -> bool:
        return finding_id in self._marks

    def covers(self, finding_id: str, subjects: Iterable[str]) -> bool:
        """Return whether a finding and all of its subjects are already known."""
        wanted = subjects if finding_id in self._detailed else ()
        return marks(finding_id, wanted) <= self._marks
