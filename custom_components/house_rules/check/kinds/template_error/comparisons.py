"""Finds comparisons, sums and tests of values whose types do not allow for them."""

import re
from collections.abc import Iterator, Sequence

from jinja2 import nodes

from ....compiler.jinja.static_types import Type
from ....compiler.jinja.unlike_types import (
    IN_JINJA,
    NO_VALUE_WORDS,
    advice_for,
    compared_with,
)
from ....logic.functions import boolean
from ....model.domain_states import STATES
from ....model.inventory import Entity, Inventory
from ....model.yaml_values import time_of_day
from .parsed import CALLS, Use, called, entity_of, path_of
from .places import Mistake, Place, Zone
from .rewriting import quoted, rewritten, typed
from .run_types import RunTypes

type Change = tuple[nodes.Node, str]

_CHECKED = (
    *(nodes.Compare, nodes.Add, nodes.Sub, nodes.Mul, nodes.Div),
    *(nodes.Name, nodes.Getattr, *CALLS),
)
_ORDERS = ("lt", "lteq", "gt", "gteq")
_TEXTS = (Type.STATE, Type.TEXT)
_TIMES = (Type.DATETIME, Type.DATE, Type.TIME, Type.DURATION)
_UNCALLED = (("now",), ("utcnow",))
_AS_NUMBER = "{} | float(0)"
#: How to get back what a variable was, before Home Assistant made text of it.
_READ_BACK = {
    Type.DATETIME: "as_datetime({})",
    Type.DATE: "as_datetime({}).date()",
    Type.DURATION: "as_timedelta({})",
    Type.TEST: "bool({})",
}
#: The domains whose states are times, which do sort as text.
_TIME_DOMAINS = (
    *("button", "date", "datetime", "event", "input_button", "input_datetime"),
    *("scene", "time"),
)
#: The sensors of the Time & Date integration, which have no device class.
_CLOCKS = ("sensor.date", "sensor.time", "sensor.date_time", "sensor.date_time_iso")


class TypeCheck:
    """A search of one template for values that are used as another type."""

    def __init__(self, place: Place, types: RunTypes, inventory: Inventory) -> None:
        self._template, self._types, self._inventory = place.template, types, inventory

    def mistakes(self) -> Iterator[Mistake]:
        """Yield what always raises an error, or always has the same outcome."""
        for use in self._template.having(*_CHECKED):
            match node := use.node:
                case nodes.Compare():
                    yield from self._comparison(node)
                case nodes.Add() | nodes.Sub() | nodes.Mul() | nodes.Div():
                    yield from self._arithmetic(node)
                case nodes.Getattr():
                    yield from self._attribute(node)
            if called(node)[0] == "is_state":
                yield from self._is_state(node)
            if isinstance(node, nodes.Name | nodes.Getattr | nodes.Call):
                yield from self._truth(use)

    def _comparison(self, node: nodes.Compare) -> Iterator[Mistake]:
        sides = [node.expr, *(operand.expr for operand in node.ops)]
        for left, operand in zip(sides, node.ops, strict=False):
            others = compared_with(operand)
            if not others:
                continue
            if all(self._are_unlike(left, other) for other in others):
                if operand.op in _ORDERS or not self._is_spare(left, others):
                    yield self._unlike(node, left, operand.op, others)
            elif operand.op in _ORDERS and self._are_numbers_as_text(left, others[0]):
                yield self._mistake(
                    node,
                    "orders numbers as text, in which 9 is above 10",
                    "Put | float after each state, and write numbers without quotes",
                    [*self._as_number(left), *self._as_number(others[0])],
                )

    def _are_unlike(self, left: nodes.Node, right: nodes.Node) -> bool:
        if any(path_of(side)[:-1] in _UNCALLED for side in (left, right)):
            return False  # That is a mistake of its own.
        pair = {self._types.of(left), self._types.of(right)}
        return None not in pair and len(pair) == 2 and pair not in IN_JINJA

    def _is_spare(self, left: nodes.Node, others: list[nodes.Expr]) -> bool:
        """Return whether a comparison is a precaution, as in `x == 1 or x == '1'`."""
        return all(getattr(o, "value", 0) in NO_VALUE_WORDS for o in others) or any(
            node.expr == left
            and not self._are_unlike(left, other)
            and str(getattr(other, "value", "")).lower()
            in {str(getattr(o, "value", None)).lower() for o in others}
            for node in self._template.tree.find_all(nodes.Compare)
            for other in compared_with(node.ops[0])
        )

    def _unlike(
        self, node: nodes.Compare, left: nodes.Node, op: str, others: list[nodes.Expr]
    ) -> Mistake:
        a, b = self._types.of(left), self._types.of(others[0])
        assert a is not None
        assert b is not None
        outcome = "is always true" if op in ("ne", "notin") else "is never true"
        outcome = "raises an error" if op in _ORDERS else outcome
        changes = [c for other in others for c in self._alike(left, other)]
        problem = f"compares {a} with {b}, so it {outcome}"
        advice = advice_for(a, b) or "Convert one side to the type of the other"
        return self._mistake(
            node, problem + self._why_text(left, *others), advice, changes
        )

    def _alike(self, left: nodes.Node, right: nodes.Node) -> list[Change]:
        """Return changes that give two values the same type, if it is clear how."""
        for one, other in ((left, right), (right, left)):
            own, wanted = self._types.of(one), self._types.of(other)
            zones = self._types.zones
            is_local = own in _TEXTS and zones.of_text(one) is Zone.LOCAL
            if is_local and zones.of(other) is Zone.AWARE and self._has_date(one):
                return [(one, "as_local(as_datetime({}))")]
            if (lost := self._types.lost_type(one)) in _READ_BACK and lost:
                return [(one, _READ_BACK[lost])]
            if own is Type.FUNCTION:
                return [(one, "{}()")]
            if own is Type.ENTITY and wanted in (*_TEXTS, Type.NUMBER):
                return [(one, "{}.state" + " | float(0)" * (wanted is Type.NUMBER))]
            if (
                own in _TEXTS
                and wanted is Type.NUMBER
                and (new := self._as_number(one))
            ):
                return new
            if own is Type.STATE and wanted is Type.DATETIME:
                return [(one, "as_local(as_datetime({}))")] * self._has_date(one)
            match own, wanted, one:
                case Type.NUMBER, Type.TEXT, nodes.Const(value=value) if (
                    not self._as_number(other)
                ):
                    return [(one, f"'{value}'")]
                case Type.TEST, Type.STATE, nodes.Const(value=value):
                    return [(one, "'on'" if value else "'off'")]
                case Type.TEXT, Type.TEST, nodes.Const(value=word) if (
                    boolean(word) is not None
                ):
                    return [(one, "true" if boolean(word) else "false")]
                case Type.TEXT, Type.DATETIME, nodes.Const(value=value) if (
                    time_of_day(value) is not None
                ):
                    return [(one, "today_at({})")]
        return []

    def _as_number(self, node: nodes.Node) -> list[Change]:
        if isinstance(node, nodes.Const):
            # Digits with a zero in front, such as '0630', are meant as text.
            is_number = re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", str(node.value))
            return [(node, str(node.value))] if is_number else []
        return [(node, _AS_NUMBER)] if self._types.of(node) is Type.STATE else []

    def _are_numbers_as_text(self, *sides: nodes.Node) -> bool:
        states = [side for side in sides if self._types.of(side) is Type.STATE]
        entities = [self._entity(side) for side in states]
        is_time = any(entity and _is_time(entity) for entity in entities)
        if len(states) == 2 and not all(entities):  # Such as a new state and the old.
            return False
        return bool(states) and not is_time and all(map(self._as_number, sides))

    def _entity(self, node: nodes.Node) -> Entity | None:
        if not (name := entity_of(node) or self._types.source_of(node)):
            return None
        return self._inventory.entities.get(name, Entity(id=name, name=name))

    def _has_date(self, node: nodes.Node) -> bool:
        if not (entity := self._entity(node)):
            return self._types.lost_type(node) is Type.DATETIME
        has_date = boolean(entity.capabilities.get("has_date"))
        return bool(has_date) or entity.device_class == "timestamp"

    def _arithmetic(self, node: nodes.BinExpr) -> Iterator[Mistake]:
        a, b = self._types.of(node.left), self._types.of(node.right)
        if a not in _TEXTS and b not in _TEXTS:
            return
        outcome = "raises an error"
        if node.operator == "*":
            if {a, b} != {Type.STATE, Type.NUMBER}:
                return
            outcome = "repeats the text or raises an error"
        elif node.operator == "+" and not {a, b} & {Type.NUMBER, *_TIMES}:
            return
        sides = (node.left, node.right)
        changes = self._alike(*sides) or [c for s in sides for c in self._as_number(s)]
        if node.operator == "+" and Type.TEXT in (a, b) and not self._why_text(*sides):
            advice, changes = "To join text, write `~` in place of `+`", []
        else:
            advice = (a and b and advice_for(a, b)) or "Convert the text first"
            changes *= not {a, b} & {*_TIMES} or bool(self._alike(*sides))
        kind = a if a in _TEXTS else b
        problem = f"does arithmetic on {kind}, so it {outcome}{self._why_text(*sides)}"
        yield self._mistake(node, problem, advice, changes)

    def _attribute(self, node: nodes.Getattr) -> Iterator[Mistake]:
        owner = node.node
        if (lost := self._types.lost_type(owner)) and not hasattr("", node.attr):
            changes = [(owner, _READ_BACK[lost])] if lost in _READ_BACK else []
            problem = f"asks text for its `{node.attr}`{self._why_text(owner)}"
            yield self._mistake(node, problem, "Compute it where it is used", changes)
        elif isinstance(owner, nodes.Name) and self._types.of(owner) is Type.FUNCTION:
            problem = f"never calls `{owner.name}`, so it has no value"
            yield self._mistake(
                node, problem, "Put () after its name", [(owner, "{}()")]
            )

    def _is_state(self, node: nodes.Node) -> Iterator[Mistake]:
        if len(arguments := called(node)[1]) != 2:
            return
        (entity, wanted), source = arguments, self._template.source
        changes: list[Change] = []
        advice = "Write the states as a list, in [ ]"
        if isinstance(wanted, nodes.Tuple):
            problem = "is never true, since its states are not in square brackets"
            changes = [
                (wanted, f"[{', '.join(typed(n, source) for n in wanted.items)}]")
            ]
        elif isinstance(wanted, nodes.Or) and isinstance(wanted.left, nodes.Const):
            problem = "tests only the first of its states"
        elif (kind := self._types.of(wanted)) in (Type.NUMBER, Type.TEST):
            problem = f"compares {Type.STATE} with {kind}, so it is never true"
            advice = "Give the state in quotes, or compare `states() | float`"
            if isinstance(wanted, nodes.Const) and kind is Type.TEST:
                changes = [(wanted, "'on'" if wanted.value else "'off'")]
            elif isinstance(wanted, nodes.Const):
                state = f"states({typed(entity, source)}) | float(none)"
                changes = [(node, f"({state} == {wanted.value})")]
        else:
            return
        yield self._mistake(node, problem, advice, changes)

    def _truth(self, use: Use) -> Iterator[Mistake]:
        """Check for a value that counts as true, whatever it says."""
        if not use.is_test:
            return
        node, entity = use.node, entity_of(use.node)
        if self._types.lost_type(node) is Type.TEST:
            problem = f"counts as true even when it is 'false'{self._why_text(node)}"
            advice = "Have its template write {{ true }} and {{ false }}"
            yield self._mistake(node, problem, advice, [])
        elif entity and STATES.get(entity.partition(".")[0]) == ("on", "off"):
            problem = "is text, which counts as true even when it is 'off'"
            changes = [(node, f"is_state('{entity}', 'on')")]
            yield self._mistake(node, problem, "Write `is_state`", changes)

    def _why_text(self, *sides: nodes.Node) -> str:
        for side in sides:
            if (lost := self._types.lost_type(side)) and isinstance(side, nodes.Name):
                if lost is Type.TEST:
                    return f". `{side.name}` is the text 'true' or 'false'"
                return f". `{side.name}` was {lost}, which a variable keeps as text"
        return ""

    def _mistake(
        self, node: nodes.Node, problem: str, advice: str, changes: Sequence[Change]
    ) -> Mistake:
        source = self._template.source
        text = quoted(node, source)
        return Mistake(
            text, f"{text} {problem}", advice, rewritten(source, node, *changes)
        )


def _is_time(entity: Entity) -> bool:
    return (
        entity.domain in _TIME_DOMAINS
        or entity.device_class in ("date", "timestamp")
        or entity.integration == "time_date"
        or entity.id in _CLOCKS
    )
