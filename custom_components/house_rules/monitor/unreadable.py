"""Finds what keeps a policy from being checked.

A missing reading does not, if the policy holds whatever its value: a silent window
sensor is of no account while nothing is cooling.
"""

from collections.abc import Iterator, Sequence

from ..logic.fields import STATE
from ..logic.formula import AtLeast, Formula, Sum, walk
from ..logic.meaning import Binding
from ..logic.policy import Policy
from .lookups import HOME
from .unknowns import Evaluation, EvaluationSources, OutOfSteps, Unknown, UnknownCause
from .views import PastView

#: The work allowed, some milliseconds' worth. Past it, all that is missing may matter.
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
    unsure = sources.lookups.unsure
    unsure -= {entry for entry in unsure if not records.keys() >= {*entry[1]}}
    suspects = blind | {ids[0] if ids else HOME for _, ids in unsure}
    if not suspects:
        return frozenset()
    search = _BindingSearch(
        policy, broken, Evaluation(sources, moment, None, MOST_STEPS), moment
    )
    try:
        found = {
            cause for start in search.starts(suspects) for cause in search.run(start)
        }
    except OutOfSteps:
        found = {_presumed(element, moment) for element in blind}
        found |= {
            UnknownCause("early" if k in sources.windows else "error")
            for k, _ in unsure
        }
    return frozenset(
        cause
        for cause in found
        if cause.element in blind
        or cause.kind in ("early", "error")
        or (cause.kind == "lost" and cause.element != HOME)
    )


class _BindingSearch:
    """Binds one variable at a time, and turns back as soon as the outcome is known."""

    def __init__(
        self, policy: Policy, broken: Formula, evaluation: Evaluation, moment: PastView
    ) -> None:
        self._policy, self._broken = policy, broken
        self._evaluation, self._moment = evaluation, moment

    def starts(self, suspects: set[str]) -> Sequence[Binding]:
        """Return partial bindings that cover all that any suspect can affect."""
        policy, members = self._policy, self._moment.members
        inner = {
            node.over
            for node in walk(*policy.formulas)
            if isinstance(node, AtLeast | Sum)
        }
        if not suspects.isdisjoint({HOME, *policy.named_elements}) or any(
            element in members(over) for over in inner for element in suspects
        ):
            return [{}]
        return [
            {name: element}
            for element in sorted(suspects)
            for name, over in policy.variables
            if element in members(over)
        ]

    def run(self, binding: Binding) -> Iterator[UnknownCause]:
        """Yield the causes of every whole binding that extends one."""
        outcome = self._evaluation.value(self._broken, binding)
        if not isinstance(outcome, Unknown):
            return
        for name, over in self._policy.variables:
            if name not in binding:
                for element in self._moment.members(over):
                    yield from self.run({**binding, name: element})
                return
        ids = [binding[name] for name, _ in self._policy.variables]
        if all(ids[i] < ids[j] for i, j in self._policy.ordered_pairs):
            yield from outcome.causes


def _presumed(element: str, moment: PastView) -> UnknownCause:
    has_state = moment.field(element, STATE) is not None
    return UnknownCause("absent" if has_state else "lost", element)
