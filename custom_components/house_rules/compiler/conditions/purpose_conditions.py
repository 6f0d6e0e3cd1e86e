"""The meaning of purpose-specific conditions, and of the tests in such triggers."""

from collections.abc import Mapping
from typing import Any

from ...logic import build, fields
from ...logic.formula import TRUE, UNKNOWN, Const, Formula, Var
from ...logic.functions import number
from ...model.configuration import Yaml
from ...model.errors import ConfigError
from ...model.yaml_values import as_list
from ..jinja.comparisons import compare
from ..jinja.number_comparisons import compare_numbers, numeral
from ..jinja.operators import as_number
from ..jinja.scalar_functions import has_value
from ..jinja.scope import Scope
from ..jinja.symbols import StateOf, Untranslatable, constant, passes
from .entity_tests import duration, in_zone, lasted, watched
from .purposes import Purpose, PurposeSubject, Target, targets

#: Home Assistant reads `is_closed` of these. Their state says the same, and is what
#: other automations and policies speak of.
_OPENINGS = {"on": ("open", "opening", "closing"), "off": ("closed",)}
#: Not a name that a policy can bind, and never bound inside itself.
_MEMBER = "a target"

#: For each type of threshold, its comparisons and how they combine.
_THRESHOLDS = {
    "any": ((), build.all_of),
    "above": (((">", "value"),), build.all_of),
    "below": ((("<", "value"),), build.all_of),
    "between": (((">=", "value_min"), ("<=", "value_max")), build.all_of),
    "outside": ((("<", "value_min"), (">", "value_max")), build.any_of),
}


def will_do(
    purpose: Purpose,
    subject: PurposeSubject,
    options: Yaml,
    scope: Scope,
    state: StateOf,
) -> Formula:
    """Return whether one entity is as a purpose asks, given that it is available."""
    if purpose.measured:
        return _meets_threshold(
            purpose, subject, options.get("threshold"), scope, state
        )
    if purpose.option and purpose.option not in options:
        raise ConfigError(f"This needs the option '{purpose.option}'")
    values = purpose.values
    if purpose.option:
        values = tuple(map(str, as_list(options[purpose.option])))
    if subject.domain in ("cover", "valve"):
        values = _OPENINGS[values[0]]
    if purpose.option == "zone":
        test = in_zone(scope, state, values[0])
    elif values:
        test = has_one_of(values, subject, scope, state)
    else:
        return TRUE
    return build.negate(test) if purpose.negated else test


def has_one_of(
    values: tuple[str, ...], subject: PurposeSubject, scope: Scope, state: StateOf
) -> Formula:
    """Return whether what is read of a subject has one of some values."""
    value = watched(scope, state, subject.attribute)
    return compare(scope, "in", value, tuple(map(Const, values)))


def takes_part(purpose: Purpose, subject: PurposeSubject, state: StateOf) -> Formula:
    """Return whether an entity counts in an automation's "all of them"."""
    if purpose.measured and subject.attribute and subject.domain != "light":
        reading = state.read(fields.ATTRIBUTE + subject.attribute)
        return build.all_of([has_value(state), build.known(reading)])
    return has_value(state)


def _meets_threshold(
    purpose: Purpose, subject: PurposeSubject, raw: Any, scope: Scope, state: StateOf
) -> Formula:
    if not isinstance(raw, Mapping) or str(raw.get("type")) not in _THRESHOLDS:
        raise ConfigError(
            f"This needs a 'threshold' of type {', '.join(_THRESHOLDS)}", at=raw
        )
    field = subject.attribute and fields.ATTRIBUTE + subject.attribute
    value = as_number(state.read(field) if field else scope.state(state))
    comparisons, combine = _THRESHOLDS[raw["type"]]

    def in_unit(unit: str | None) -> Formula:
        return combine(
            compare_numbers(
                operator,
                value,
                _limit(purpose, raw.get(key), unit, scope),
                policy=scope.policy,
            )
            for operator, key in comparisons
        )

    # An attribute is in the home's own units, as the threshold surely is.
    convertible = (
        purpose.converter.VALID_UNITS if purpose.converter and not field else ()
    )
    if not scope.policy:
        entity = scope.inventory.entities.get(constant(state.entity))
        unit = entity.unit if entity and entity.unit in convertible else None
        return build.all_of([build.known(value), passes(in_unit(unit))])
    result = UNKNOWN if convertible else in_unit(None)
    for unit in sorted(filter(None, convertible)):
        has_unit = build.compare("==", state.read(fields.UNIT), Const(str(unit)))
        result = build.if_else(has_unit, in_unit(unit), result)
    return result


def _limit(purpose: Purpose, raw: Any, unit: str | None, scope: Scope) -> Formula:
    """Return one end of a threshold, in the terms of what it is compared with."""
    entry = raw if isinstance(raw, Mapping) else {}
    limit = number(entry.get("number"))
    if "entity" in entry and (limit is None or entry.get("active_choice") == "entity"):
        value = as_number(scope.state(StateOf(Const(str(entry["entity"])))))
    elif limit is None:
        raise ConfigError("A threshold needs a 'number' or an 'entity'", at=raw)
    else:
        given, converter = entry.get("unit_of_measurement"), purpose.converter
        if converter and unit and given in converter.VALID_UNITS:
            limit = round(converter.convert(limit, given, unit), 9)
        value = numeral(limit)
    if purpose.full_scale == 100:
        return value
    return build.apply(
        "/", build.apply("*", value, Const(purpose.full_scale)), Const(100)
    )


def purpose_condition(purpose: Purpose, raw: Yaml, scope: Scope) -> Formula:
    """Return the meaning of a condition whose options have been lifted to its top."""
    behavior = raw.get("behavior", "any")
    if behavior not in ("any", "all"):
        raise ConfigError("'behavior' must be 'any' or 'all'", at=behavior)
    combine = build.any_of if behavior == "any" else build.all_of
    seconds = duration(raw.get("for") or 0, scope)

    def holds(target: Target, entity: Formula) -> Formula:
        state, subject = StateOf(entity), target.subject
        test = will_do(purpose, subject, raw, scope, state)
        one_state = len(purpose.values) == 1 and not (
            purpose.negated or subject.attribute
        )
        if one_state or seconds is Const(0):
            test = build.all_of([test, lasted(scope, state, seconds)])
        elif scope.policy:
            test = build.held(test, constant(seconds))
        else:
            raise Untranslatable
        if scope.policy:
            return test
        counts = takes_part(purpose, subject, state)
        return (
            build.all_of([counts, test])
            if behavior == "any"
            else build.implies(counts, test)
        )

    tests = []
    for target in targets(purpose, raw, scope.inventory):
        fixed = target.is_direct and target.subject.device_class is None
        if fixed or not scope.policy:
            tests += [holds(target, Const(m)) for m in target.members(scope.inventory)]
        elif not target.is_direct or any(
            e.startswith(f"{target.subject.domain}.") for e in target.included.entities
        ):
            quantify = build.exists if behavior == "any" else build.forall
            tests.append(quantify(_MEMBER, target, holds(target, Var(_MEMBER))))
    if scope.policy and not tests:
        domains = " or ".join(dict.fromkeys(s.domain for s in purpose.subjects))
        raise ConfigError(f"This condition's target has no {domains} entity", at=raw)
    return combine(tests)
