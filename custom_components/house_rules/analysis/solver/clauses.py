"""Encodes a circuit as CNF clauses, which both solvers read."""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import combinations

from ...logic.formula import Formula, Value
from .budget import spend
from .circuit import CandidateChoice, Circuit, Gate, Wire

#: The variable that must be true for any wire of an opaque unknown to be on.
USES_OPAQUE = 1


class Clauses:
    """The CNF encoding of a circuit. Each wire's variable implies that it is on."""

    def __init__(self, circuit: Circuit, wires: Sequence[Wire]) -> None:
        self._circuit = circuit
        self.count = USES_OPAQUE
        self.clauses: list[list[int]] = []
        #: The variables that imply a constraint of linear arithmetic.
        self.constraints: dict[int, str] = {}
        self._variables: dict[Wire, int] = {}
        self._choices: defaultdict[Formula, dict[int, int]] = defaultdict(dict)
        self._pending: list[tuple[int, Gate]] = []
        #: The variable of each of the wires that were asked for.
        self.outputs = [self._variable(wire) for wire in wires]
        while self._pending:
            variable, gate = self._pending.pop()
            spend(2 + 2 * len(gate.inputs))
            inputs = [self._variable(wire) for wire in gate.inputs]
            if gate.kind == "any":
                self.clauses.append([-variable, *inputs])
            else:
                self.clauses += [[-variable, each] for each in inputs]
        #: For each unknown, the variables of which one is true, with their values.
        self.selectors = {unknown: self._select(unknown) for unknown in self._choices}

    @property
    def has_opaque(self) -> bool:
        """Whether the clauses involve an opaque unknown."""
        return not self._circuit.candidates.opaque.isdisjoint(self._choices)

    def values(self, true: Container[int]) -> dict[Formula, Value]:
        """Return the value of every unknown, given the variables that are true."""
        values = {unknown: each[0] for unknown, each in self._circuit.values.items()}
        for unknown, selectors in self.selectors.items():
            values[unknown] = next(v for s, v in selectors.items() if s in true)
        return values

    def _fresh(self) -> int:
        self.count += 1
        return self.count

    def _variable(self, wire: Wire) -> int:
        if (variable := self._variables.get(wire)) is None:
            variable = self._variables[wire] = self._fresh()
            match wire:
                case CandidateChoice(unknown, bits):
                    self._choices[unknown][bits] = variable
                case Gate():
                    self._pending.append((variable, wire))
                case str():
                    self.constraints[variable] = wire
                case False:
                    self.clauses.append([-variable])
        return variable

    def _select(self, unknown: Formula) -> dict[int, Value]:
        """Choose one of the classes of candidates that no wire tells apart."""
        values, choices = self._circuit.values[unknown], self._choices[unknown]
        classes = [(1 << len(values)) - 1]
        for bits in choices:
            classes = [part for c in classes for part in (c & bits, c & ~bits) if part]
        spend(len(classes) * (5 + len(choices) // 3))
        selectors = {self._fresh(): members for members in classes}
        self._exactly_one([*selectors])
        for bits, variable in choices.items():
            inside = [s for s, members in selectors.items() if members & bits]
            self.clauses.append([-variable, *inside])
            if unknown in self._circuit.candidates.opaque:
                self.clauses.append([-variable, USES_OPAQUE])
        return {
            selector: values[(members & -members).bit_length() - 1]
            for selector, members in selectors.items()
        }

    def _exactly_one(self, variables: list[int]) -> None:
        self.clauses.append(variables)
        while len(variables) > 5:
            # The first three pass on, in one new variable, whether any is true.
            carry = self._fresh()
            group = [*variables[:3], -carry]
            self.clauses += [[-a, -b] for a, b in combinations(group, 2)]
            variables = [carry, *variables[3:]]
        self.clauses += [[-a, -b] for a, b in combinations(variables, 2)]
