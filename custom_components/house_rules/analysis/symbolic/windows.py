"""Reduces a policy over time to cases in which it is sure to be broken.

The solver knows only the present, and how long a test has held. So `total_time` over
its limit becomes "true for longer than that in one go". Whatever has no such case is
taken to hold. Each case implies the real violation, and so no finding is false.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from ...logic.build import all_of, compare, definitely, held, negate
from ...logic.formula import (
    FALSE,
    PERIOD_DAYS,
    TRUE,
    After,
    And,
    Bounded,
    Clock,
    Const,
    Formula,
    Held,
    Not,
    Opaque,
    Or,
    contains,
    walk,
)
from ...logic.functions import number
from ...logic.rewrite import rebuild, rewriter
from .grounding import Instance, without_held
from .hours import HOUR
from .onsets import is_sensed
from .state import DAY, fields_in

Window = Bounded | After


def plain_cases(instance: Instance) -> Iterator[Instance]:
    """Yield instances with no windows. If one of them is broken, so is this one."""
    if not contains(Window, instance.broken):
        yield instance
        return
    case = _case(instance, over_midnight=True)
    if any(map(_resets, walk(instance.broken))):
        shorter = _case(instance, over_midnight=False)
        if shorter.tolerance < DAY and shorter.broken not in (FALSE, case.broken):
            yield replace(shorter, is_within_a_day=True)
    if case.broken is not FALSE or case.quotas:
        yield case


def with_opaque_windows(test: Formula) -> Formula:
    """Return a test in which each window may be true or false, for all we know."""

    def opaque(node: Formula) -> Formula:
        if not isinstance(node, Window):
            return node
        kind = (node.statistic, node.span, node.side) if type(node) is Bounded else ()
        return Opaque("test", f"{{# past {kind} #}}", ("a", "b"), node.children)

    return rewriter(opaque)(test)


def limit_of(window: Bounded) -> float | None:
    """Return a window's limit, if that is a constant."""
    return number(window.limit.value) if isinstance(window.limit, Const) else None


def shortest(window: Bounded) -> float:
    """Return the fewest seconds that a window can have once it is complete."""
    if not isinstance(window.span, str):
        return window.span
    return min(PERIOD_DAYS[window.span], 28) * DAY - HOUR


def _resets(node: Formula) -> bool:
    return isinstance(node, Bounded) and isinstance(node.span, str)


def _case(instance: Instance, *, over_midnight: bool) -> Instance:
    premises: list[Formula] = []

    def cause(window: Window, outcome: bool) -> Formula:
        if isinstance(window, Bounded):
            delay = instance.policy.delay
            return _cause_of_bound(window, outcome, delay, over_midnight=over_midnight)
        if not (outcome and _is_up_to_devices(window.end)):
            return FALSE
        premises.append(_is_ready(window))
        return all_of([window.start, negate(window.end)])

    when, broken, fails = (
        _sufficient(test, cause)
        for test in (instance.when, instance.broken, instance.fails)
    )
    unsafe, seconds = without_held(broken)
    return replace(
        instance,
        when=when,
        broken=broken,
        fails=fails,
        unsafe=unsafe,
        tolerance=instance.policy.delay + seconds,
        premise=all_of(premises),
        quotas=tuple(_quotas(instance.broken)),
    )


def _sufficient(test: Formula, cause: Callable[[Window, bool], Formula]) -> Formula:
    """Return a test that implies another. `cause` implies a window's outcome."""

    @cache
    def reduced(node: Formula, wanted: bool) -> Formula:
        if not contains(Window, node):
            return node
        if isinstance(node, And | Or | Not | Held):
            inner = wanted != isinstance(node, Not)
            parts = [reduced(child, inner) for child in node.children]
            return (
                held(parts[0], node.seconds)
                if type(node) is Held
                else rebuild(node, parts)
            )
        is_plain = isinstance(node, Window) and not contains(
            Window | Held, *node.children
        )
        found = cause(node, wanted) if isinstance(node, Window) and is_plain else FALSE
        return found if wanted else negate(found)

    return reduced(test, True)


def _cause_of_bound(
    window: Bounded, outcome: bool, delay: float, *, over_midnight: bool
) -> Formula:
    """Return a test that gives a window an outcome, and keeps it so for `delay`."""
    if (limit := limit_of(window)) is None:
        return FALSE
    is_high = (window.side == "at_least") == outcome
    beyond = compare(">" if is_high else "<", window.body, Const(limit))
    match window.statistic:
        case "total_time" if (
            is_high and limit >= 0 and limit + delay < shortest(window)
        ):
            # If the period begins anew during a run, only the longer part counts.
            is_split = over_midnight and _resets(window)
            return held(window.body, 2 * limit + delay if is_split else limit)
        case "max" if is_high:
            return beyond
        case "min" if not is_high:
            return beyond
        case "mean" if not isinstance(window.span, str):
            return held(beyond, window.span)
    return FALSE


def _is_up_to_devices(test: Formula) -> bool:
    """Return whether a test can become true only if somebody works a device."""
    return not (contains(Clock | Opaque, test) or any(map(is_sensed, fields_in(test))))


def _is_ready(latch: After) -> Formula:
    """Return a test of the state from which making `start` true sets a latch."""
    is_one_change = {*fields_in(latch.end)} <= {*fields_in(latch.start)}
    end_is_false = TRUE if is_one_change else negate(latch.end)
    return definitely(all_of([negate(latch.start), end_is_false]))


def _quotas(broken: Formula) -> Iterator[Bounded]:
    """Yield the limits on time and starts, any of which it is enough to exceed."""
    for part in broken.children if isinstance(broken, Or) else [broken]:
        match part:
            case Not(Bounded("total_time" | "starts", body, _, "at_most") as quota) if (
                not contains(Window | Held, body) and limit_of(quota) is not None
            ):
                yield quota
