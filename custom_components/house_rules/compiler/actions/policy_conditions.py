"""Translates our own conditions: `house_rules.allows` and `policy_holds`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...analysis.rules import Command, Write
from ...analysis.symbolic.state import State, either
from ...logic import build, fields
from ...logic.formula import FALSE, TRUE, Formula
from ...model.configuration import Yaml
from ...model.yaml_values import is_template
from .. import automation_syntax as syntax
from ..context.policy_instances import GroundedPolicies
from ..context.shared_definitions import SharedDefinitions
from ..jinja.scope import Scope
from ..jinja.symbols import Untranslatable
from .service_calls import CallTranslator
from .step_collector import Frame, StepCollector, surely

#: The most bindings that one condition may cover. Each adds to every search.
MOST_CASES = 100


def policy_conditions(
    definitions: SharedDefinitions, policies: GroundedPolicies
) -> dict[str, Callable[[Yaml, Scope], Formula]]:
    """Return the translator of each of these conditions, for `Scope.conditions`."""
    return {
        syntax.ALLOWS: partial(_allows, definitions, policies),
        syntax.POLICY_HOLDS: lambda options, _: _holds(policies, options),
    }


def _holds(policies: GroundedPolicies, options: Yaml) -> Formula:
    bound = policies.bound(options.get("policy"))
    none_open = _none_of([each.is_open for each in bound])
    return build.all_of([none_open, *(each.cleared for each in bound)])


def _allows(
    definitions: SharedDefinitions,
    policies: GroundedPolicies,
    options: Yaml,
    scope: Scope,
) -> Formula:
    """Return the test that an action would cause no new violation."""
    chosen = policies.chosen(options.get("policy"))
    writes = _writes(definitions, options, scope)
    before, after = policies.now.evaluator(), _after(policies.now, writes).evaluator()
    tests = dict.fromkeys(
        bound.broken
        for field in dict.fromkeys(write.target for write in writes)
        for bound in policies.reading(field)
        if bound.policy in chosen
    )
    outcomes = (
        (build.definitely(before(t)), build.definitely(after(t))) for t in tests
    )
    return _none_of(
        [build.all_of([new, build.negate(old)]) for old, new in outcomes if old != new]
    )


def _none_of(tests: Sequence[Formula]) -> Formula:
    if sum(test is not FALSE for test in tests) > MOST_CASES:
        raise Untranslatable
    return build.negate(build.any_of(tests))


class _UnpinnedCollector(StepCollector):
    """A collector for a hypothetical action, which pins no reading to a moment."""

    def test(self, formula: Formula) -> Formula:
        return surely(formula)

    def value(self, symbol: Any) -> Any:
        return symbol


def _writes(definitions: SharedDefinitions, options: Yaml, scope: Scope) -> list[Write]:
    """Return what an action is known to set. Scripts are not looked into."""
    step = {key: options[key] for key in ("action", "target", "data") if key in options}
    collector = _UnpinnedCollector()
    calls = CallTranslator(definitions, collector, lambda *_: None, TRUE)
    calls.call("action", step, Frame(scope), TRUE)
    writes = [
        replace(write, when=build.all_of([command.guard, write.when]))
        for command in collector.steps
        if isinstance(command, Command)
        for write in command.writes
    ]
    # These targets or values are only known when the automation runs.
    computed = collector.gaps and any(map(is_template, syntax.nodes(step)))
    if computed or any("(" in write.entity for write in writes):
        raise Untranslatable
    return writes


def _after(now: State, writes: Sequence[Write]) -> State:
    by_field: defaultdict[Formula, list[Write]] = defaultdict(list)
    for write in writes:
        by_field[write.target].append(write)

    def update(leaf: Formula, old: Formula) -> Formula:
        for write in by_field.get(leaf, ()):
            valid = (
                build.known(write.value) if write.field == fields.RAW_STATE else TRUE
            )
            when = build.all_of([build.definitely(write.when), valid])
            old = either(when, write.value, old)
        return old

    return now.changed(update, {write.entity for write in writes}, "supposed")
