"""Encodes formulas as a circuit over the choice of a candidate for each unknown.

A wire that is on means that something is definitely true, and no gate negates. So with
the wires of opaque unknowns held off, whatever can still be on is certain.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import Literal, NamedTuple

from ...logic.formula import (
    And,
    Apply,
    Compare,
    Const,
    Formula,
    IfElse,
    Known,
    Not,
    Or,
    Value,
)
from ...logic.functions import FUNCTIONS, RELATIONS, call
from .budget import spend
from .candidates import Candidates

#: The most candidates that are tabulated at once, if unknowns are compared together.
MOST_LINKED = 200


class CandidateChoice(NamedTuple):
    """A wire that is on if an unknown takes a candidate whose bit is set."""

    unknown: Formula
    bits: int


class Gate:
    """An AND or OR gate: a wire that is on if all, or any, of its inputs are."""

    __slots__ = ("inputs", "kind")

    def __init__(self, kind: Literal["all", "any"], inputs: Sequence[Wire]) -> None:
        self.kind = kind
        self.inputs = inputs


type Wire = bool | CandidateChoice | Gate | str
"""A string is a constraint of linear arithmetic, in SMT-LIB."""

type Table = dict[Value, Wire]
"""Each value that a node can have, with the wire that is on if it has."""


class Circuit:
    """A Boolean circuit for formulas whose unknowns have finitely many candidates."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.values = {unknown: candidates.of(unknown) for unknown in candidates.sorts}
        self._tables: dict[Formula, Table] = {}
        self._tests: dict[tuple[Formula, bool, bool], Wire] = {}

    @property
    def is_crowded(self) -> bool:
        """Whether unknowns share so many marks that comparing them is most of the work.

        That work grows with the square of their number.
        """
        found = self.candidates
        endless = (v for u, v in self.values.items() if found.sorts[u].listed is None)
        return bool(found.links) and sum(map(len, endless)) > MOST_LINKED

    def test(self, node: Formula, outcome: bool = True, has: bool = True) -> Wire:
        """Return the wire that is on if a test has an outcome, or else has not."""
        key = (node, outcome, has)
        if (wire := self._tests.get(key)) is None:
            wire = self._tests[key] = self._test(node, outcome, has)
        return wire

    def table(self, node: Formula) -> Table:
        """Return the values that a node can have."""
        if (table := self._tables.get(node)) is None:
            wires = self._table(node).items()
            spend(len(wires))
            table = self._tables[node] = {v: w for v, w in wires if w is not False}
        return table

    def where(self, node: Formula, wanted: Callable[[Value], bool]) -> Wire:
        """Return the wire that is on if a node has a value that is wanted."""
        return self.any(w for value, w in self.table(node).items() if wanted(value))

    def all(self, wires: Iterable[Wire]) -> Wire:
        """Return the wire that is on if all of some are."""
        return self._gate("all", wires)

    def any(self, wires: Iterable[Wire]) -> Wire:
        """Return the wire that is on if any of some is."""
        return self._gate("any", wires)

    def _gate(self, kind: Literal["all", "any"], wires: Iterable[Wire]) -> Wire:
        decisive, neutral = kind == "any", kind == "all"
        bits: dict[Formula, int] = {}
        others: dict[Wire, None] = {}
        for wire in wires:
            if type(wire) is CandidateChoice:
                unknown, new = wire
                old = bits.get(unknown, new)
                bits[unknown] = old | new if decisive else old & new
            elif wire is decisive:
                return decisive
            elif wire is not neutral:
                others[wire] = None
        for unknown, chosen in bits.items():
            if chosen == (decisive << len(self.values[unknown])) - decisive:
                return decisive
            others[CandidateChoice(unknown, chosen)] = None
        spend(3 + len(others))
        if len(others) > 1:
            return Gate(kind, tuple(others))
        return next(iter(others), neutral)

    def _test(self, node: Formula, outcome: bool, has: bool) -> Wire:
        match node:
            case Not(operand):
                return self.test(operand, not outcome, has)
            case And(operands) | Or(operands):
                every = (isinstance(node, And) == outcome) == has
                wires = (self.test(operand, outcome, has) for operand in operands)
                return self.all(wires) if every else self.any(wires)
            case Known(operand):
                wanted = outcome == has
                if not isinstance(operand, And | Or | Not):
                    return self.where(operand, lambda v: (v is not None) == wanted)
                wires = (self.test(operand, side, wanted) for side in (True, False))
                return self.any(wires) if wanted else self.all(wires)
        return self.where(node, lambda v: (v is not None and bool(v) == outcome) == has)

    def _table(self, node: Formula) -> Table:
        if (values := self.values.get(node)) is not None:
            if len(values) == 1:
                return {values[0]: True}
            return {
                value: CandidateChoice(node, 1 << i) for i, value in enumerate(values)
            }
        match node:
            case Const(value):
                return {value: True}
            case Apply(function, arguments):
                return self._tabulate(partial(call, FUNCTIONS[function]), arguments)
            case Compare(relation, left, right):
                return self._tabulate(partial(call, RELATIONS[relation]), (left, right))
            case IfElse(test, then, otherwise):
                cases: defaultdict[Value, list[Wire]] = defaultdict(list)
                for chosen, branch in ((True, then), (False, otherwise)):
                    for value, wire in self.table(branch).items():
                        cases[value].append(self.all([self.test(test, chosen), wire]))
                cases[None].append(self._undecided(test))
                return {value: self.any(wires) for value, wires in cases.items()}
        return {
            True: self.test(node, True),
            False: self.test(node, False),
            None: False if isinstance(node, Known) else self._undecided(node),
        }

    def _undecided(self, test: Formula) -> Wire:
        return self.all(self.test(test, side, has=False) for side in (True, False))

    def _tabulate(
        self, function: Callable[..., Value], arguments: Sequence[Formula]
    ) -> Table:
        """Try every combination, keeping the values of the widest argument together."""
        tables = [self.table(argument) for argument in arguments]
        spend(5 + math.prod(map(len, tables)) // 3)
        position = max(range(len(tables)), key=lambda i: len(tables[i]))
        widest = tables.pop(position)
        cases: defaultdict[Value, list[Wire]] = defaultdict(list)
        for others in product(*(table.items() for table in tables)):
            values = [value for value, _ in others]
            given = [wire for _, wire in others if wire is not True]
            before, after = values[:position], values[position:]
            groups: defaultdict[Value, list[Wire]] = defaultdict(list)
            for value, wire in widest.items():
                groups[function(*before, value, *after)].append(wire)
            for outcome, wires in groups.items():
                wire = wires[0] if len(wires) == 1 else self.any(wires)
                cases[outcome].append(self.all([wire, *given]) if given else wire)
        return {
            outcome: wires[0] if len(wires) == 1 else self.any(wires)
            for outcome, wires in cases.items()
        }
