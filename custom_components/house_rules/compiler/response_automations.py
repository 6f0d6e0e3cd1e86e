"""Turns a policy's `on_violation` and `on_restore` into equivalent automations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..analysis.rules import Gap, Rule, Signal, TriggerPath
from ..analysis.symbolic.context import commands
from ..logic.formula import Const
from ..logic.policy import Policy
from ..model.configuration import Automation, Configuration
from ..model.errors import locate
from .automation_syntax import POLICY_BROKEN, POLICY_RESTORED
from .jinja.scope import Scope
from .jinja.symbols import Element, PartialObject, constant

#: The most bindings to analyse among those for which a rule sets the same entity.
MOST_ALIKE = 8
#: The id of a response's trigger.
RESPONSE = "(response)"


def with_responses(
    configuration: Configuration, policies: Iterable[Policy]
) -> Configuration:
    """Return a configuration with an automation added for each response."""
    responses = (each for policy in policies for each in _automations(policy))
    return replace(configuration, automations=(*configuration.automations, *responses))


def _automations(policy: Policy) -> Iterator[Automation]:
    responses = policy.responses
    for name, kind, steps in (
        ("on_violation", POLICY_BROKEN, responses.on_violation),
        ("on_restore", POLICY_RESTORED, responses.on_restore),
    ):
        if steps:
            yield Automation(
                key=f"{policy.id}.{name}",
                entity_id=f"automation.house_rules_{policy.id}_{name}",
                config={
                    "alias": f"{policy.name or policy.id} ({name})",
                    "mode": "parallel",
                    "triggers": {"trigger": kind, "id": RESPONSE, "policy": policy.id},
                    "actions": [*steps],
                },
                location=locate(*steps) or policy.location,
                is_response=True,
            )


def with_binding(scope: Scope, trigger: PartialObject) -> Scope:
    """Return a scope with the policy's variables bound as in a trigger's `binding`."""
    binding = constant(trigger.known.get("binding", {}))
    return scope.with_variables(
        {name: Element(Const(e), "." not in e) for name, e in binding.items()}
    )


def with_fewer_bindings(rule: Rule, by_binding: Sequence[TriggerPath]) -> Rule:
    """Return a rule in which at most `MOST_ALIKE` bindings share any one output.

    Every search examines pairs of such starts. The rest move to `other_starts`, where
    they can still show that a branch is reachable.
    """
    taken: Counter[object] = Counter()
    excess: dict[TriggerPath, None] = {}
    gaps = dict.fromkeys(rule.gaps)
    for start in by_binding:
        outputs = _outputs(start)
        if all(taken[output] < MOST_ALIKE for output in outputs or [None]):
            taken.update(outputs or [None])
            continue
        excess[start] = None
        if outputs:
            gaps[Gap("It has too many bindings to follow them all")] = None
    return replace(
        rule,
        starts=tuple(start for start in rule.starts if start not in excess),
        other_starts=(*rule.other_starts, *excess),
        gaps=tuple(gaps),
    )


def _outputs(start: TriggerPath) -> set[str]:
    """Return the entities that a start may set, and the events that it may fire."""
    entities = {w.entity for _, command in commands(start) for w in command.writes}
    return entities | {step.source for step in start.steps if isinstance(step, Signal)}
