"""Finds the missing readings that keep a policy from being checked.

One does not count if the policy holds whatever its value: a silent window sensor does
not matter while nothing is cooling.
"""

from collections.abc import Iterator

from ..logic.fields import STATE
from ..logic.formula import AtLeast, Formula, Sum, walk
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .budget import OutOfSteps
from .codegen import View
from .lookups import HOME
from .unknowns import Evaluation, EvaluationSources, Unknown, UnknownCause
from .views import PastView

#: The steps allowed, a few milliseconds. Beyond that, everything missing counts.
MOST_STEPS = 10_000


def unreadable(
    policy: Policy, broken: Formula, sources: EvaluationSources, moment: PastView
) -> frozenset[UnknownCause]:
    """Return the causes for which `broken` is unknown, for any binding."""
    blindness, records = sources.blindness, moment.store.records
    blind = {
        element
        for element in blindness.elements
        if element not in records or not blindness.is_merely_inactive(element)
    }
    unanswered = sources.lookups.unanswered
    unanswered -= {entry for entry in unanswered if not records.keys() >= {*entry[1]}}
    suspects = blind | {ids[0] if ids else HOME for _, ids in unanswered}
    if not suspects:
        return frozenset()
    evaluation = Evaluation(sources, moment, None, MOST_STEPS)

    def causes(binding: Binding) -> Iterator[UnknownCause]:
        """Bind one more variable at a time, but only while the outcome is unknown."""
        outcome = evaluation.value(broken, binding)
        if not isinstance(outcome, Unknown):
            return
        for name, over in policy.variables:
            if name not in binding:
                for element in moment.members(over):
                    yield from causes({**binding, name: element})
                return
        ids = [binding[name] for name, _ in policy.variables]
        if all(ids[i] < ids[j] for i, j in policy.ordered_pairs):
            yield from outcome.causes

    try:
        starts = _partial_bindings(policy, suspects, moment)
        found = {cause for start in starts for cause in causes(start)}
    except OutOfSteps:
        found = {_presumed(element, moment) for element in blind}
        for key, _ in unanswered:
            found.add(UnknownCause("early" if key in sources.windows else "error"))
    return frozenset(
        cause
        for cause in found
        if cause.element in blind
        or cause.kind in ("early", "error")
        or (cause.kind == "lost" and cause.element != HOME)
    )


def _partial_bindings(policy: Policy, suspects: set[str], view: View) -> list[Binding]:
    """Return partial bindings that cover every binding which a suspect can affect."""
    inner = {n.over for n in walk(*policy.formulas) if isinstance(n, AtLeast | Sum)}
    if not suspects.isdisjoint({HOME, *policy.named_elements}) or any(
        element in view.members(over) for over in inner for element in suspects
    ):
        return [{}]
    return [
        {name: element}
        for element in sorted(suspects)
        for name, over in policy.variables
        if element in view.members(over)
    ]


def _presumed(element: str, moment: PastView) -> UnknownCause:
    has_state = moment.field(element, STATE) is not None
    return UnknownCause("absent" if has_state else "lost", element)
