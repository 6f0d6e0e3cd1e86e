"""Parses a policy's formulas, in each of the forms that they can take in YAML."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from probatio import Invalid

from ...logic import build
from ...logic.formula import (
    TEST_STATISTICS,
    After,
    Bounded,
    Const,
    Formula,
    Statistic,
    Sum,
)
from ...logic.functions import number
from ...model.errors import ConfigError, closest, locate
from ..conditions.translate_conditions import translate_condition
from ..jinja.scope import Scope
from ..jinja.templates import translate_test, translate_value
from ..jinja.unlike_types import check_opaque
from .flaws import Flaw
from .limits import check_limits, check_range, has_unit
from .over_time import check_one_moment, checked, in_seconds, span, without_defaults
from .references import Kind, Reference, references_in
from .sets import SetDefinition, SetParser
from .state_tests import StateTest, state_tests_in
from .template_checks import check_expression
from .typed_values import condition_as_meant, duration, is_disabled
from .validation import Validator, as_written, shown, validated, within
from .variables import check_name

type DeferredCheck = Reference | StateTest | Flaw
"""Something in a policy that is checked after parsing, and cannot stop it running."""

MOST_VARIABLES = 8
DEEPEST = 20
_LARGEST_COUNT = 1_000_000_000
#: By a key that people guess, the key of the forms that it is wrong in, and advice.
_ADVICE = {
    "above": ("at_least", "Write 'at_least'"),
    "below": ("at_most", "Write 'at_most'"),
    **dict.fromkeys(("for", "over", "window"), ("within", "Write 'within'")),
    "within": ("until", "Put it under 'never', and give the policy a 'for'"),
}
#: What people call some forms.
_OTHER_NAMES = {"average": "mean", "avg": "mean", "minimum": "min", "maximum": "max"}


@dataclass(frozen=True, slots=True)
class FormulaParser:
    """A parser of the formulas at one place in a policy, with the variables there."""

    scope: Scope
    sets: SetParser
    #: Collects the ids, states and flaws that are checked once the policy is parsed.
    references: list[DeferredCheck]
    variables: Mapping[str, SetDefinition] = field(default_factory=dict)
    depth: int = 0

    def bind(self, raw: Any) -> tuple[FormulaParser, list[tuple[str, SetDefinition]]]:
        """Return the parser inside a quantifier, and the variables that it binds."""
        if not isinstance(raw, Mapping) or not raw:
            cause = "Give each variable its set, as in `window: windows`"
            raise ConfigError(f"{cause}, not {shown(raw)}", at=raw)
        scope, bound = self.scope, []
        for name, written in raw.items():
            with within(name, raw):
                check_name(name, scope)
                over = self.sets.parse(written)
            self.references.extend(over.references)
            scope = scope.bind(str(name), areas=over.of_areas)
            bound.append((str(name), over))
        variables = {**self.variables, **dict(bound)}
        if len(variables) > MOST_VARIABLES:
            raise ConfigError(
                f"More than {MOST_VARIABLES} variables are in use", at=raw
            )
        return replace(self, scope=scope, variables=variables), bound

    def test(self, raw: Any) -> Formula:
        """Parse a formula in any of its forms."""
        if self.depth > DEEPEST:
            raise ConfigError(f"Formulas nest more than {DEEPEST} deep here", at=raw)
        inner = replace(self, depth=self.depth + 1)
        with within(raw):
            match raw:
                case bool():
                    return Const(raw)
                case str():
                    check_expression(raw)
                    return self._leaf(translate_test, raw)
                case [_, *_]:
                    return build.all_of(map(inner.test, enabled(raw)))
                case {"condition": _}:
                    return self._leaf(translate_condition, condition_as_meant(raw))
                case Mapping() if raw:
                    return _form_of(raw)(inner, raw)
            raise ConfigError(f"A formula cannot be {shown(raw or None)}")

    def amount(self, raw: Any) -> Formula:
        """Parse a number, or an expression that gives one."""
        if not isinstance(raw, bool) and (value := number(raw)) is not None:
            return Const(value)
        if isinstance(raw, Mapping) and "sum" in raw and self.depth <= DEEPEST:
            with within(raw):
                return _total(replace(self, depth=self.depth + 1), raw, {})[0]
        if not isinstance(raw, str):
            raise Invalid("expected a number or an expression")
        if has_unit(raw):
            raise Invalid("expected a number, with no unit")
        return build.apply("number", self._expression(raw))

    def seconds(self, raw: Any) -> Formula:
        """Parse a duration, or an expression that gives one or gives seconds."""
        try:
            return Const(duration(raw))
        except Invalid, ConfigError:
            if not isinstance(raw, str) or re.fullmatch(r"[-\d:., ]+[a-zA-Z ]*", raw):
                raise
        return in_seconds(self._expression(raw))

    def _expression(self, raw: str) -> Formula:
        with within(raw):
            check_expression(raw)
            return self._leaf(translate_value, raw)

    def _leaf(self, translate: Callable[[Any, Scope], Formula], raw: Any) -> Formula:
        formula = translate(raw, self.scope)
        place = locate(raw)
        kinds: dict[str, Kind] = {
            name: "area" if over.of_areas else "entity"
            for name, over in self.variables.items()
        }
        check_opaque(formula, self.scope)
        check_limits(formula, self.scope.inventory.entities)
        self.references.extend(references_in(formula, kinds, place))
        self.references.extend(state_tests_in(formula, self.variables, place))
        return formula


def enabled(raw: Any) -> list[Any]:
    """Return one or more formulas as a list. A disabled condition is removed."""
    items = raw if isinstance(raw, list) and raw else [raw]
    return [item for item in items if not is_disabled(item)]


type _Form = Callable[[FormulaParser, Mapping[str, Any]], Formula]


def _parts(
    raw: Mapping[str, Any],
    form: str,
    required: Mapping[str, Validator],
    optional: Mapping[str, Validator] | None = None,
) -> dict[str, Any]:
    validators = {**required, **(optional or {})}
    for key in (key for key in raw if key not in validators):
        if (advice := _ADVICE.get(key)) and advice[0] in validators:
            raise ConfigError(f"'{key}' is not a key of '{form}'. {advice[1]}", at=key)
    parts = validated(raw, f"'{form}'", validators)
    if missing := required.keys() - parts.keys():
        raise ConfigError(f"'{form}' needs '{min(missing)}' beside it")
    return parts


def _connective(form: str, connect: Callable[[list[Formula]], Formula]) -> _Form:
    def parse(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
        operands = _parts(raw, form, {form: as_written})[form]
        return connect([parser.test(operand) for operand in enabled(operands)])

    return parse


def _implication(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
    parts = _parts(raw, "if", {"if": parser.test, "then": parser.test})
    return build.implies(parts["if"], parts["then"])


def _quantifier(form: str, quantify: Callable[..., Formula]) -> _Form:
    def parse(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
        inner, bound = parser.bind(raw[form])
        parts = _parts(raw, form, {form: as_written, "holds": inner.test})
        body: Formula = parts["holds"]
        for name, over in reversed(bound):
            body = quantify(name, over, body)
        return body

    return parse


def _bind_one(
    parser: FormulaParser, raw: Mapping[str, Any], form: str
) -> tuple[FormulaParser, str, SetDefinition]:
    inner, bound = parser.bind(raw[form])
    if len(bound) > 1:
        raise ConfigError(f"'{form}' takes one variable")
    return inner, *bound[0]


def _bounded(
    parts: Mapping[str, Any], form: str, limit: Callable[[Any, Any], Formula]
) -> Formula:
    limits = [limit(key, parts[key]) for key in ("at_least", "at_most") if key in parts]
    if not limits:
        raise ConfigError(f"'{form}' needs 'at_most' or 'at_least' beside it")
    check_range(parts.get("at_least"), parts.get("at_most"))
    return build.all_of(limits)


def _count(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
    inner, name, over = _bind_one(parser, raw, "count")
    optional: dict[str, Validator] = {
        "holds": inner.test,
        "at_least": _whole,
        "at_most": _whole,
    }
    parts = _parts(raw, "count", {"count": as_written}, optional)
    body = parts.get("holds", Const(True))
    counters = {"at_least": build.at_least, "at_most": build.at_most}
    return _bounded(parts, "count", lambda key, n: counters[key](n, name, over, body))


def _whole(raw: Any) -> int:
    value = None if isinstance(raw, bool) else number(raw)
    if value is None or not value.is_integer() or not 0 <= value <= _LARGEST_COUNT:
        raise Invalid(f"expected a whole number from 0 to {_LARGEST_COUNT:,}")
    return int(value)


def _total(
    parser: FormulaParser, raw: Mapping[str, Any], limits: Mapping[str, Validator]
) -> tuple[Formula, dict[str, Any]]:
    inner, name, over = _bind_one(parser, raw, "sum")
    required = {"sum": as_written, "of": inner.amount}
    parts = _parts(raw, "sum", required, {"when": inner.test, **limits})
    term = build.if_else(parts.get("when", Const(True)), parts["of"], Const(0))
    return Sum(name, over, term), parts


def _sum(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
    operators = {"at_least": ">=", "at_most": "<="}
    total, parts = _total(parser, raw, dict.fromkeys(operators, parser.amount))
    return _bounded(
        parts, "sum", lambda key, n: build.compare(operators[key], total, n)
    )


def _window(form: str, span: str, over: Callable[[Formula, float], Formula]) -> _Form:
    def parse(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
        parts = _parts(raw, form, {form: parser.test, span: duration})
        with within(raw[form]):
            check_one_moment(form, parts[form])
        return over(parts[form], parts[span])

    return parse


def _statistic(form: Statistic) -> _Form:
    def parse(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
        limit = parser.seconds if form == "total_time" else parser.amount
        subject = parser.test if form in TEST_STATISTICS else parser.amount
        limits = dict.fromkeys(("at_least", "at_most"), limit)
        parts = _parts(raw, form, {form: subject, "within": span}, limits)
        body = without_defaults(parts[form])
        return _bounded(
            parts,
            form,
            lambda side, n: checked(Bounded(form, body, parts["within"], side, n)),
        )

    return parse


def _after(parser: FormulaParser, raw: Mapping[str, Any]) -> Formula:
    if re.fullmatch(r"\d\d?(:\d\d)+|sunrise|sunset", str(raw["after"])):
        raise ConfigError(
            "For a time of day, write `condition: time` or `condition: sun`"
        )
    parts = _parts(raw, "after", {"after": parser.test, "until": parser.test})
    if parts["after"] is parts["until"]:
        raise ConfigError("'until' is the same as 'after', so this is never true")
    return After(without_defaults(parts["after"]), without_defaults(parts["until"]))


#: Each form, by the key that introduces it.
_FORMS: dict[str, _Form] = {
    "and": _connective("and", build.all_of),
    "or": _connective("or", build.any_of),
    # As in Home Assistant, `not` with a list means that none of them holds.
    "not": _connective("not", lambda operands: build.negate(build.any_of(operands))),
    "if": _implication,
    "forall": _quantifier("forall", build.forall),
    "exists": _quantifier("exists", build.exists),
    "count": _count,
    "sum": _sum,
    "held": _window("held", "for", build.held),
    "was": _window("was", "within", build.was),
    "mean": _statistic("mean"),
    "min": _statistic("min"),
    "max": _statistic("max"),
    "change": _statistic("change"),
    "total_time": _statistic("total_time"),
    "starts": _statistic("starts"),
    "after": _after,
}


def _form_of(raw: Mapping[str, Any]) -> _Form:
    for key in raw:
        if key in _FORMS:
            return _FORMS[key]
    if any(isinstance(key, Mapping) or value is None for key, value in raw.items()):
        raise ConfigError("This is not a formula. Put quotes around an expression")
    forms = [*_FORMS, "condition"]
    key = next(
        (key for key in raw if key in _OTHER_NAMES or closest(key, forms)),
        next(iter(raw)),
    )
    cause = f"'{key}' does not begin a formula"
    raise ConfigError(
        cause, at=key, suggestion=_OTHER_NAMES.get(key) or closest(key, forms)
    )
