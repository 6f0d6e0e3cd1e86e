"""The taxi workload's rules as policies."""

from collections.abc import Callable, Hashable
from typing import Any

from custom_components.house_rules.logic import build
from custom_components.house_rules.logic.formula import Const, Field, Formula, Var
from custom_components.house_rules.logic.policy import Policy


def _number(variable: str, field: str) -> Formula:
    return build.apply("number", Field(Var(variable), field))


def _difference(a: str, b: str, field: str) -> Formula:
    return build.apply("-", _number(b, field), _number(a, field))


def _within(degrees: float) -> Callable[[str, str], Formula]:
    def predicate(a: str, b: str) -> Formula:
        steps = (_difference(a, b, field) for field in ("lon", "lat"))
        squared = build.apply("+", *(build.apply("*", step, step) for step in steps))
        return build.compare("<=", squared, Const(degrees * degrees))

    return predicate


def _in_range(a: str) -> Formula:
    return build.all_of(
        build.compare(order, _number(a, field), Const(bound))
        for field, bounds in (("lon", (112, 116)), ("lat", (20, 24)))
        for order, bound in zip((">=", "<="), bounds, strict=True)
    )


PREDICATES: dict[str, Callable[..., Formula]] = {
    "same": lambda a, b: build.compare(
        "==", Field(Var(a), "taxi"), Field(Var(b), "taxi")
    ),
    "sz_loc_range": _in_range,
    "sz_loc_close": _within(0.001),
    "sz_loc_dist": _within(0.025),
    "sz_spd_close": lambda a, b: build.compare(
        "<=", build.apply("abs", _difference(a, b, "speed")), Const(50)
    ),
}


def _formula(node: list[Any]) -> Formula:
    match node:
        case ["pred", name, *variables]:
            return PREDICATES[name](*variables)
        case ["forall", variable, pattern, body]:
            return build.forall(variable, pattern, _formula(body))
        case ["exists", variable, pattern, body]:
            return build.exists(variable, pattern, _formula(body))
        case ["and", *operands]:
            return build.all_of(map(_formula, operands))
        case ["implies", premise, conclusion]:
            return build.implies(_formula(premise), _formula(conclusion))
        case ["not", operand]:
            return build.negate(_formula(operand))
    raise ValueError(node)


def policy(name: str, node: list[Any], *variables: tuple[str, Hashable]) -> Policy:
    """Return a rule with its leading universal variables at the top."""
    match node:
        case ["forall", variable, pattern, body]:
            return policy(name, body, *variables, (variable, pattern))
        case ["not", ["exists", variable, pattern, body]]:
            return policy(name, ["not", body], *variables, (variable, pattern))
    return Policy(id=name, variables=variables, holds=_formula(node))
