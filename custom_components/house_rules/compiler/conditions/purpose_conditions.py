"""Translates purpose-specific conditions, and the tests that such triggers share."""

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
from .entity_tests import duration, in_zone, unchanged_for, watched
from .purposes import Purpose, PurposeSubject, Target, targets

#: The states of an open and a closed cover or valve. Home Assistant reads `is_closed`,
#: but the state says the same, and is what other automations and policies read.
_COVER_STATES = {"on": ("open", "opening", "closing"), "off": ("closed",)}
#: The variable for a member of a target. No policy can bind it, and it never nests.
_MEMBER = "a target"

#: For each type of threshold, its comparisons and how they combine.
_THRESHOLDS = {
    "any": ((), build.all_of),
    "above": (((">", "value"),), build.all_of),
    "below": ((("<", "value"),), build.all_of),
    "between": (((">=", "value_min"), ("<=", "value_max")), build.all_of),
    "outside": ((("<", "value_min"), (">", "value_max")), build.any_of),
}


def entity_passes(
    purpose: Purpose,
    subject: PurposeSubject,
    options: Yaml,
    scope: Scope,
    state: StateOf,
) -> Formula:
    """Return whether one entity passes a purpose's test, given that it is available."""
    if purpose.measured:
        threshold = options.get("threshold")
        return _meets_threshold(purpose, subject, threshold, scope, state)
    if purpose.option and purpose.option not in options:
        raise ConfigError(f"This needs the option '{purpose.option}'")
    values = purpose.values
    if purpose.option:
        values = tuple(map(str, as_list(options[purpose.option])))
    if subject.domain in ("cover", "valve"):
        values = _COVER_STATES[values[0]]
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
    """Return whether a subject's state or attribute is one of `values`."""
    value = watched(scope, state, subject.attribute)
    return compare(scope, "in", value, tuple(map(Const, values)))


def is_counted(purpose: Purpose, subject: PurposeSubject, state: StateOf) -> Formula:
    """Return whether an entity counts towards an automation's `any` or `all`."""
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
    converter = None if field else purpose.converter
    convertible = converter.VALID_UNITS if converter else ()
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
    """Return one end of a threshold, in the unit and scale of the value compared."""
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
    scaled = build.apply("*", value, Const(purpose.full_scale))
    return build.apply("/", scaled, Const(100))


def purpose_condition(purpose: Purpose, raw: Yaml, scope: Scope) -> Formula:
    """Return the formula for a condition that has been through `lift_options`."""
    behavior = raw.get("behavior", "any")
    if behavior not in ("any", "all"):
        raise ConfigError("'behavior' must be 'any' or 'all'", at=behavior)
    combine = build.any_of if behavior == "any" else build.all_of
    seconds = duration(raw.get("for") or 0, scope)

    def holds(target: Target, entity: Formula) -> Formula:
        state, subject = StateOf(entity), target.subject
        test = entity_passes(purpose, subject, raw, scope, state)
        one_state = len(purpose.values) == 1 and not (
            purpose.negated or subject.attribute
        )
        if one_state or seconds is Const(0):
            test = build.all_of([test, unchanged_for(scope, state, seconds)])
        elif scope.policy:
            test = build.held(test, constant(seconds))
        else:
            raise Untranslatable
        if scope.policy:
            return test
        counts = is_counted(purpose, subject, state)
        if behavior == "any":
            return build.all_of([counts, test])
        return build.implies(counts, test)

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
