"""Judges a breach of a policy, for the three kinds of finding that are one."""

import math

from ...logic.build import all_of
from ...logic.formula import TRUE, Formula
from ..ordinary.breach_question import BreachQuestion
from ..ordinary.question import Verdict
from ..ordinary.table import has_doubt, judge
from ..report.findings import Kind
from ..symbolic.breaches import Breach

#: After this many doubted findings of one kind for a policy, costly ones are left out.
MOST_DOUBTED = 2


def is_doubted_anyway(kind: Kind, breach: Breach, given: Formula) -> bool:
    """Return whether a breach is doubted before the reactions to it are followed.

    To follow them is most of the work. It is False if there are none to follow.
    """
    return bool(_seconds(kind, breach)) and has_doubt(
        BreachQuestion(kind, breach, all_of([breach.claim, given]))
    )


def verdict_on(kind: Kind, breach: Breach, given: Formula) -> Verdict | None:
    """Return the verdict on a breach, or None if it is sure to be put right in time."""
    seconds = _seconds(kind, breach)
    claim = breach.lawful(given, breach.still_broken(seconds) if seconds else TRUE)
    return judge(BreachQuestion(kind, breach, claim)) if claim else None


def _seconds(kind: Kind, breach: Breach) -> float:
    """Return for how long a breach must last."""
    return math.inf if kind == "unguarded" else breach.grace.seconds
