"""The states that a policy tests for, and whether its entities can have them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ...logic import fields
from ...logic.formula import (
    Apply,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Value,
    Var,
    walk,
)
from ...logic.functions import number
from ...logic.policy import Location
from ...model.domain_states import STATES, domain_of
from ...model.errors import ConfigError, closest
from ...model.inventory import Entity, Inventory
from .sets import SetDefinition

#: Stands for every state that spells a number.
_A_NUMBER = "a number"
#: What people write for an entity that has no value.
_NOTHING = {*fields.NO_VALUE, "none", "None", ""}
#: The states of every domain. A test over several domains may list any of them.
_OF_ANY_DOMAIN = {"home", "not_home"}.union(*STATES.values())


@dataclass(frozen=True, slots=True)
class StateTest:
    """The states that one formula compares an entity, or a set's members, with."""

    owner: str | SetDefinition
    states: tuple[str, ...]
    location: Location | None


def state_tests_in(
    formula: Formula, variables: Mapping[str, SetDefinition], location: Location | None
) -> list[StateTest]:
    """Return the states that a formula tests for, by entity or set."""
    sought: dict[str | SetDefinition, list[str]] = {}
    shared = _shared_comparisons(formula)
    for node in (each for each in _comparisons(formula) if each not in shared):
        for element, states in _sought(node):
            match element:
                case Const(str(entity_id)):
                    sought.setdefault(entity_id, []).extend(states)
                case Var(name) if name in variables:
                    sought.setdefault(variables[name], []).extend(states)
    return [
        StateTest(owner, tuple(dict.fromkeys(states)), location)
        for owner, states in sought.items()
    ]


def _comparisons(formula: Formula) -> list[Compare]:
    return [node for node in walk(formula) if isinstance(node, Compare)]


def _shared_comparisons(formula: Formula) -> set[Compare]:
    """Return the comparisons that a state shares with another value.

    In `action | default(state) in ('heating', 'heat')`, each word is for one of them.
    """
    shared = set()
    for node in walk(formula):
        if isinstance(node, IfElse):
            branches = _comparisons(node.then), _comparisons(node.otherwise)
            one, other = ({s for c in each for s in _wanted(c)} for each in branches)
            both = one & other
            shared |= {c for each in branches for c in each if both & {*_wanted(c)}}
    return shared


def _wanted(comparison: Compare) -> Iterator[Formula]:
    """Yield the sides of a comparison that are not states, and a list item by item."""
    for side in comparison.children:
        match side:
            case Const(tuple() as items):
                yield from map(Const, items)
            case Field(_, fields.STATE | fields.RAW_STATE):
                pass
            case _:
                yield side


def _sought(node: Compare) -> Iterator[tuple[Formula, list[str]]]:
    """Yield each element whose state a node compares, with the states it tests for."""
    for side in (node.left, node.right):
        match side:
            case Field(element, fields.VALUE) | Apply(
                "number", (Field(element, fields.STATE),)
            ):
                yield element, [_A_NUMBER]
    match node:
        case Compare("==", Field(element, fields.STATE | fields.RAW_STATE), Const(one)):
            yield element, _words([one])
        case Compare(
            "in",
            Field(element, fields.STATE | fields.RAW_STATE),
            Const(tuple() as some),
        ):
            yield element, _words(some)


def _words(values: Iterable[Value]) -> list[str]:
    return [each for each in values if isinstance(each, str) and each not in _NOTHING]


def impossible_states(
    tests: Collection[StateTest], inventory: Inventory | None
) -> Iterator[ConfigError]:
    """Yield a mistake for each state that a policy tests for and that cannot occur.

    Without an inventory, only an entity's domain says which states it can have.
    """
    owners = dict.fromkeys(test.owner for test in tests)
    possible = {owner: _possible(owner, inventory) for owner in owners}
    for test in tests:
        if not (choices := possible[test.owner]):
            continue
        is_set = isinstance(test.owner, SetDefinition)
        sought = {*test.states}
        if isinstance(test.owner, SetDefinition) and len(test.owner.domains) != 1:
            # Each of several formulas may be for the members of another domain.
            sought.update(*(t.states for t in tests if t.owner == test.owner))
        right = {state for state in sought if _is_among(state, choices)}
        for state in test.states:
            if state in right or _is_respelling(state, right):
                continue
            is_for_others = bool(right) and state in (*_OF_ANY_DOMAIN, _A_NUMBER)
            if not (is_for_others and is_set):
                mistake = _mistake(test, state, choices)
                mistake.blinds = not is_for_others
                yield mistake


def _is_among(state: str, choices: Collection[str]) -> bool:
    if state == _A_NUMBER:
        return any(c == _A_NUMBER or number(c) is not None for c in choices)
    return state in choices or (_A_NUMBER in choices and number(state) is not None)


def _is_respelling(state: str, right: Collection[str]) -> bool:
    """Return whether a state only repeats a right one, as in `['on', 'On', 'true']`."""
    word = {"true": "on", "1": "on", "false": "off", "0": "off"}.get(state.lower())
    return (word or state.lower()) in map(str.lower, right)


def _mistake(test: StateTest, state: str, choices: tuple[str, ...]) -> ConfigError:
    whose = f" of {test.owner}" if isinstance(test.owner, str) else ""
    shown = state if state == _A_NUMBER else f"'{state}'"
    spellings = {choice.lower(): choice for choice in choices if choice != _A_NUMBER}
    return ConfigError(
        f"The state{whose} is never {shown}, only {', '.join(choices)}",
        at=test.location,
        suggestion=spellings.get(closest(state, spellings) or ""),
    )


def _possible(
    owner: str | SetDefinition, inventory: Inventory | None
) -> tuple[str, ...]:
    """Return the states of an entity, or of a set's members; none if any is unknown."""
    domains = {owner.partition(".")[0]} if isinstance(owner, str) else owner.domains
    each: list[tuple[str, ...]] = [STATES.get(d, ()) for d in sorted(domains)]
    if inventory and not (each and all(each)):
        if isinstance(owner, SetDefinition) and not (
            inventory.complete and dict(owner.keys).keys() - {"area", "floor"}
        ):
            return ()  # Its present members say little about those it may gain.
        ids = [owner] if isinstance(owner, str) else inventory.members(owner)
        each = [_states_of(inventory.entities.get(entity_id)) for entity_id in ids]
    return tuple(dict.fromkeys(s for some in each for s in some)) if all(each) else ()


def _states_of(entity: Entity | None) -> tuple[str, ...]:
    if entity is None:
        return ()
    if entity.domain in ("select", "input_select") or entity.device_class == "enum":
        return tuple(map(str, entity.capabilities.get("options") or ()))
    domain = domain_of(entity)
    return (_A_NUMBER,) if domain.numeric else domain.states or ()
