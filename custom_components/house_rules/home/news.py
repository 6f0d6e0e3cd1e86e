"""Tells the findings that someone has heard of from those that are news to them."""

from collections.abc import Iterable


def marks(finding_id: str, kind: str, automations: Iterable[str]) -> set[str]:
    """Return what a finding says. It is news unless all of that has been heard.

    An `unguarded` finding keeps its id as it gains automations, each a fault itself.
    """
    culprits = automations if kind == "unguarded" else ()
    return {finding_id, *(f"{finding_id} {key}" for key in culprits)}
