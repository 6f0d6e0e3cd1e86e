"""Comparisons of numbers, rearranged so that one reading stands alone on its side.

The monitor needs that of a running clock, to compute when a comparison flips. A
solver that cuts numbers into intervals needs it of every reading.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache

from ...logic import build
from ...logic.formula import (
    RUNNING_CLOCKS,
    TRUE,
    Apply,
    Clock,
    Compare,
    Const,
    Formula,
    IfElse,
    walk,
)
from ...model.yaml_values import DAY
from .symbols import Untranslatable
from .value_kinds import can_fail, kind_of

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}
TIME = Clock("time")
HOUR = Clock("hour")
#: The time of day as a number such as 2230.
HOUR_AND_MINUTE = Apply("+", (Apply("*", (HOUR, Const(100))), Clock("minute")))
_EMPTY = {("==", 0), ("<=", 0), ("<", 1)}
_NOT_EMPTY = {(">", 0), (">=", 1)}

type Terms = Mapping[Formula, float]
"""A sum: each term with its factor. The constant is the factor of `TRUE`."""


def numeral(value: float) -> Const:
    """Return a number as a constant, the same for 5 as for 5.0."""
    return Const(int(value) if float(value).is_integer() else value)


def reads_running_clock(formula: Formula) -> bool:
    """Return whether a formula reads a running clock: one that changes continuously."""
    return not RUNNING_CLOCKS.isdisjoint(walk(formula))


def has_isolated_clocks(test: Formula) -> bool:
    """Return whether each running clock is one whole side of a `<` or `<=`."""
    return all(
        isinstance(node, Compare) and node.relation in ("<", "<=")
        for node in walk(test)
        if not RUNNING_CLOCKS.isdisjoint(node.children)
    )


@lru_cache(maxsize=1024)
def terms(formula: Formula) -> Terms:
    """Return a formula as a sum."""
    match formula:
        case Const(int(value) | float(value)):
            return {TRUE: value}
        case Apply("+" | "-" as sign, (left, right)):
            both = dict(terms(left))
            for term, factor in terms(right).items():
                both[term] = both.get(term, 0) + (factor if sign == "+" else -factor)
            return {term: factor for term, factor in both.items() if factor}
        case Apply("*", (Const(int(k) | float(k)), part)) if k:
            return {term: factor * k for term, factor in terms(part).items()}
        case Apply("*", (part, Const(int(k) | float(k)))) if k:
            return {term: factor * k for term, factor in terms(part).items()}
        case Apply("/", (part, Const(int(k) | float(k)))) if k:
            return {term: factor / k for term, factor in terms(part).items()}
    return {formula: 1}


def total(parts: Terms) -> Formula:
    """Return a sum as a formula."""
    result: Formula | None = None
    for term, factor in sorted(parts.items(), key=lambda p: (p[0] is TRUE, p[1] < 0)):
        # Dividing by 60 and multiplying again must not leave 299.99999999999994.
        amount = numeral(float(f"{factor if result is None else abs(factor):.14g}"))
        part = term if amount.value == 1 else build.apply("*", term, amount)
        part = amount if term is TRUE else part
        sign = "+" if factor > 0 else "-"
        result = part if result is None else build.apply(sign, result, part)
    return Const(0) if result is None else result


def compare_numbers(
    operator: str, left: Formula, right: Formula, *, policy: bool
) -> Formula:
    """Return `left operator right`, for `==` or an ordering."""
    if isinstance(left, Const) and not isinstance(right, Const):
        operator, left, right = MIRRORED[operator], right, left
    match right:
        case Const(int(limit) | float(limit)) if unwrapped := _unwrap(
            operator, left, limit, policy
        ):
            return unwrapped
    parts = dict(terms(Apply("-", (left, right))))
    readings = [term for term in parts if term is not TRUE]
    running = [term for term in readings if reads_running_clock(term)]
    if running:
        if len(running) == 1 and running[0] in RUNNING_CLOCKS and operator != "==":
            return build.compare(*_isolate(operator, running[0], parts))
        if len(readings) > 1 or readings[0] is left:
            if policy:
                raise Untranslatable
            return build.compare(operator, left, right)
    minutes = parts.get(Clock("minute"))
    if minutes and len(readings) == 2 and parts.get(HOUR) == 60 * minutes:
        minute_of_day = Apply("//", (TIME, Const(60)))
        parts = {minute_of_day: minutes, TRUE: parts.get(TRUE, 0)}
        readings = [minute_of_day]
    if len(readings) == 1 and readings[0] not in (left, right):
        (reading,) = readings
        exact = operator != "==" or kind_of(reading) == "number"
        if exact and (reads_running_clock(reading) or not policy):
            return compare_numbers(*_isolate(operator, reading, parts), policy=policy)
    if not readings and reads_running_clock(left):
        return build.compare(operator, Const(parts.get(TRUE, 0)), Const(0))
    return build.compare(operator, left, right)


def _isolate(
    operator: str, term: Formula, parts: Terms
) -> tuple[str, Formula, Formula]:
    """Solve `sum of parts  operator  0` for one term."""
    factor = parts[term]
    rest = {other: -f / factor for other, f in parts.items() if other is not term}
    return operator if factor > 0 else MIRRORED[operator], term, total(rest)


def _unwrap(operator: str, left: Formula, limit: float, policy: bool) -> Formula | None:
    """Compare what is inside a rounding, an `abs` or a count, if `left` is one."""

    def inner(relation: str, part: Formula, bound: float) -> Formula:
        return compare_numbers(relation, part, numeral(bound), policy=policy)

    def rounded_reaches(part: Formula, digits: int, steps: int) -> Formula:
        tie = (steps - 0.5) / 10**digits
        return inner(">=" if round(tie, digits) > tie else ">", part, tie)

    if abs(limit) > 1e15:
        return None
    match left:
        case Clock("hour"):
            return _compare_int(operator, limit, lambda k: _time_reaches(k * 3600))
        case Apply("//", (Clock("time"), Const(int(unit)))) if unit > 0:
            return _compare_int(operator, limit, lambda k: _time_reaches(k * unit))
        case Apply("//", (part, Const(int(step) | float(step)))) if step > 0:
            return _compare_int(operator, limit, lambda k: inner(">=", part, k * step))
        case Apply("truncate", (part,)):
            return _compare_int(
                operator,
                limit,
                lambda k: inner(">=", part, k) if k > 0 else inner(">", part, k - 1),
            )
        case Apply("round", (part, *precision)):
            digits = precision[0] if precision else Const(0)
            if isinstance(digits, Const) and digits.value in range(7):
                places = int(str(digits.value))
                steps = round(limit * 10**places, 6)
                return _compare_int(
                    operator, steps, lambda k: rounded_reaches(part, places, k)
                )
        case _ if left is HOUR_AND_MINUTE:
            return _compare_int(
                operator,
                limit,
                lambda k: _time_reaches(k // 100 * 3600 + min(k % 100, 60) * 60),
            )
        case Apply("length", (part,)) if (operator, limit) in _EMPTY:
            return build.negate(build.apply("truthy", part))
        case Apply("length", (part,)) if (operator, limit) in _NOT_EMPTY:
            return build.apply("truthy", part)
        case Apply("abs", (part,)) if operator != "==":
            sides = (
                inner(operator, part, limit),
                inner(MIRRORED[operator], part, -limit),
            )
            return (build.any_of if ">" in operator else build.all_of)(sides)
        case Apply("+") | IfElse() if tests := _counted(left):
            return _compare_int(operator, limit, lambda k: _at_least(k, tests))
    return None


def _time_reaches(seconds: int) -> Formula:
    if 0 < seconds < DAY:
        return build.compare(">=", TIME, Const(seconds))
    return Const(seconds <= 0)


def _compare_int(
    operator: str, limit: float, reaches: Callable[[int], Formula]
) -> Formula:
    """Compare a whole number with a limit. `reaches(k)` tests that it is at least k."""
    if operator in (">=", "<"):
        test = reaches(math.ceil(limit))
    else:
        test = reaches(math.floor(limit) + 1)
    if operator == "==":
        return build.all_of([reaches(math.ceil(limit)), build.negate(test)])
    return test if ">" in operator else build.negate(test)


def count(tests: list[Formula]) -> Formula:
    """Return how many of some tests are true."""
    if len(tests) < 2:
        return build.if_else(tests[0], Const(1), Const(0)) if tests else Const(0)
    half = len(tests) // 2
    return build.apply("+", count(tests[:half]), count(tests[half:]))


def _counted(formula: Formula) -> list[Formula]:
    """Return the tests that a `count` counts; none if it is no count, or may fail."""
    tests: list[Formula] = []
    for term, factor in terms(formula).items():
        match term:
            case Const() if 0 < factor <= 1000 and factor == int(factor):
                tests += [TRUE] * int(factor)
            case IfElse(test, Const(1), Const(0)) if factor == 1 and not can_fail(test):
                tests.append(test)
            case _:
                return []
    return tests


def _at_least(needed: int, tests: list[Formula]) -> Formula:
    if needed <= 0 or needed > len(tests):
        return Const(needed <= 0)
    if needed in (1, len(tests)):
        return build.any_of(tests) if needed == 1 else build.all_of(tests)
    return build.compare(">=", count(tests), Const(needed))
