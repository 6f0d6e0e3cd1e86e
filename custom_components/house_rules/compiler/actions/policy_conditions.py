"""Our own conditions: `house_rules.allows` and `house_rules.policy_holds`."""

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
from .. import automation_syntax
from ..context.policy_instances import Policies
from ..context.shared_definitions import SharedDefinitions
from ..jinja import Scope
from ..jinja.symbols import Untranslatable
from .service_calls import CallTranslator
from .step_collector import Frame, StepCollector, surely

#: The bindings that one condition may be about. Each search reads it again for each.
MOST_CASES = 100


def policy_conditions(
    library: SharedDefinitions, policies: Policies
) -> dict[str, Callable[[Yaml, Scope], Formula]]:
    """Return them for `Scope.conditions`."""
    return {
        automation_syntax.ALLOWS: partial(_allows, library, policies),
        automation_syntax.POLICY_HOLDS: lambda options, _: _holds(policies, options),
    }


def _holds(policies: Policies, options: Yaml) -> Formula:
    cases = policies.cases(options.get("policy"))
    return build.all_of(
        [_none_of([case.is_open for case in cases]), *(case.cleared for case in cases)]
    )


def _allows(
    library: SharedDefinitions, policies: Policies, options: Yaml, scope: Scope
) -> Formula:
    """Return whether an action would make no violation that is not one now."""
    chosen = policies.chosen(options.get("policy"))
    writes = _writes(library, options, scope)
    before, after = policies.now.evaluator(), _after(policies.now, writes).evaluator()
    tests = dict.fromkeys(
        case.broken
        for field in dict.fromkeys(write.target for write in writes)
        for case in policies.concerns(field)
        if case.policy in chosen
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


class _Instant(StepCollector):
    """No step of this is taken, so all that they read is of the present."""

    def test(self, formula: Formula) -> Formula:
        return surely(formula)

    def value(self, symbol: Any) -> Any:
        return symbol


def _writes(library: SharedDefinitions, options: Yaml, scope: Scope) -> list[Write]:
    """Return what an action is known to set. Scripts are not looked into."""
    step = {key: options[key] for key in ("action", "target", "data") if key in options}
    timeline = _Instant()
    caller = CallTranslator(library, timeline, lambda *_: None, TRUE)
    caller.call("action", step, Frame(scope), TRUE)
    writes = [
        replace(write, when=build.all_of([command.guard, write.when]))
        for command in timeline.steps
        if isinstance(command, Command)
        for write in command.writes
    ]
    # Home Assistant will know what these are, though this does not.
    computed = timeline.gaps and any(map(is_template, automation_syntax.nodes(step)))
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
