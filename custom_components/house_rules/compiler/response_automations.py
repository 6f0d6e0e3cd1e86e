"""A policy's `on_violation` and `on_restore`, as the automations that they come to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..analysis.rules import Gap, Rule, Signal, Start
from ..analysis.symbolic.context import commands
from ..logic.formula import Const
from ..logic.policy import Policy
from ..model.configuration import Automation, Configuration
from ..model.errors import locate
from . import automation_syntax
from .jinja import Scope
from .jinja.symbols import Element, PartialObject, constant

#: The bindings that are followed, of those for which a rule sets the same entity.
MOST_ALIKE = 8
#: The id of a response's trigger.
RESPONSE = "(response)"


def with_responses(home: Configuration, policies: Iterable[Policy]) -> Configuration:
    """Return a home with an automation for each response."""
    responses = (each for policy in policies for each in _automations(policy))
    return replace(home, automations=(*home.automations, *responses))


def _automations(policy: Policy) -> Iterator[Automation]:
    for name, trigger, steps in (
        (
            "on_violation",
            automation_syntax.POLICY_BROKEN,
            policy.responses.on_violation,
        ),
        ("on_restore", automation_syntax.POLICY_RESTORED, policy.responses.on_restore),
    ):
        if steps:
            yield Automation(
                key=f"{policy.id}.{name}",
                entity_id=f"automation.house_rules_{policy.id}_{name}",
                config={
                    "alias": f"{policy.name or policy.id} ({name})",
                    "mode": "parallel",
                    "triggers": {
                        "trigger": trigger,
                        "id": RESPONSE,
                        "policy": policy.id,
                    },
                    "actions": [*steps],
                },
                location=locate(*steps) or policy.location,
                is_response=True,
            )


def with_binding(scope: Scope, trigger: PartialObject) -> Scope:
    """Return a scope with the policy's variables, as one of its triggers has them."""
    binding = constant(trigger.known.get("binding", {}))
    return scope.with_variables(
        {name: Element(Const(e), "." not in e) for name, e in binding.items()}
    )


def thinned(rule: Rule, by_binding: Sequence[Start]) -> Rule:
    """Return a rule with few starts by binding that set any one thing.

    Every search pairs the starts that do. The rest can still explain a branch.
    """
    taken: Counter[object] = Counter()
    spare: dict[Start, None] = {}
    gaps = dict.fromkeys(rule.gaps)
    for start in by_binding:
        activities = _activities(start)
        if all(taken[activity] < MOST_ALIKE for activity in activities or [None]):
            taken.update(activities or [None])
            continue
        spare[start] = None
        if activities:
            gaps[Gap("It has too many bindings to follow them all")] = None
    return replace(
        rule,
        starts=tuple(start for start in rule.starts if start not in spare),
        other_starts=(*rule.other_starts, *spare),
        gaps=tuple(gaps),
    )


def _activities(start: Start) -> set[str]:
    """Return the entities that a start may set, and the events that it may fire."""
    entities = {w.entity for _, command in commands(start) for w in command.writes}
    return entities | {step.source for step in start.steps if isinstance(step, Signal)}
