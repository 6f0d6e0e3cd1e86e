"""Finds the policy that an automation or an action means, by its id or its name."""

from collections.abc import Collection

from ...logic.policy import Policy
from ...model.errors import closest


def id_of(written: str, policies: Collection[Policy]) -> str:
    """Return the id of the one policy that has a name, or else what was written."""
    if any(policy.id == written for policy in policies):
        return written
    named = [p.id for p in policies if p.name.casefold() == written.casefold()]
    return named[0] if len(named) == 1 else written


def likely_id(written: str, policies: Collection[Policy]) -> str | None:
    """Return the id of the policy that a misspelt id or name probably stands for."""
    ids = {word: p.id for p in policies for word in (p.name.lower(), p.id)}
    return ids.get(closest(written, ids) or "")
