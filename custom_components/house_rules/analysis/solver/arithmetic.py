"""Encodes sums and differences of unknowns as linear arithmetic, for Z3."""

from bisect import bisect_left
from fractions import Fraction

from ...logic.formula import Apply, Formula, IfElse, Value
from ...logic.functions import number
from .circuit import CandidateChoice, Circuit, Wire

_TEMPLATES = {
    "+": "(+ {0} {1})",
    "-": "(- {0} {1})",
    "*": "(* {0} {1})",
    "/": "(/ {0} {1})",
    "min": "(ite (< {0} {1}) {0} {1})",
    "max": "(ite (< {0} {1}) {1} {0})",
    "abs": "(ite (< {0} 0) (- {0}) {0})",
    "truncate": "(ite (< {0} 0) (- (to_int (- {0}))) (to_int {0}))",
    "number": "{0}",
    "text": "{0}",
}


class Arithmetic:
    """The real variables of a circuit's numeric terms, and the constraints on them."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        #: The terms that have a variable, with its name.
        self.variables: dict[Formula, str] = {}
        #: Wires that must all be on.
        self.laws: list[Wire] = []
        for node in circuit.candidates.sorts:
            if node in circuit.candidates.computed:
                self._variable(node)

    def _variable(self, node: Formula) -> str:
        if node not in self.variables:
            name = self.variables[node] = f"r{len(self.variables)}"
            self.laws += self._laws(node, name)
        return self.variables[node]

    def _laws(self, node: Formula, name: str) -> list[Wire]:
        circuit = self._circuit
        if node in circuit.candidates.computed:
            assert isinstance(node, Apply)
            return [self._regions(node, name), self._definition(node, name)]
        if node in circuit.values and circuit.candidates.sorts[node].whole:
            return [self._regions(node, name), f"(is_int {name})"]
        if node in circuit.values:
            return [self._regions(node, name)]
        if isinstance(node, IfElse):
            return [
                circuit.any(
                    [
                        circuit.test(node.test, chosen, has=False),
                        f"(= {name} {self._variable(branch)})",
                    ]
                )
                for chosen, branch in ((True, node.then), (False, node.otherwise))
            ]
        if isinstance(node, Apply) and node.function in _TEMPLATES:
            return [self._equation(node, name)]
        return [
            circuit.any(
                circuit.all([wire, _equals(name, value)])
                for value, wire in circuit.table(node).items()
            )
        ]

    def _equation(self, node: Apply, name: str) -> str:
        terms = map(self._term, node.arguments)
        return f"(= {name} {_TEMPLATES[node.function].format(*terms)})"

    def _term(self, node: Formula) -> str:
        """Write a constant as itself, so that a product with it stays linear."""
        values = [*map(number, self._circuit.table(node))]
        if not node.children and node not in self._circuit.values and values[0]:
            return _literal(values[0])
        return self._variable(node)

    def _definition(self, node: Apply, name: str) -> Wire:
        """Require that a computed node has a value iff its arguments are numbers."""
        circuit = self._circuit

        def is_number(value: Value) -> bool:
            return isinstance(value, int | float)

        numbers = [circuit.where(term, is_number) for term in node.arguments]
        flaws = [circuit.where(t, lambda v: not is_number(v)) for t in node.arguments]
        has_value = circuit.where(node, is_number)
        return circuit.any(
            [
                circuit.all([has_value, *numbers, self._equation(node, name)]),
                circuit.all([circuit.table(node)[None], circuit.any(flaws)]),
            ]
        )

    def _regions(self, unknown: Formula, name: str) -> Wire:
        """Require that a variable equals its chosen mark, or is in the chosen gap."""
        circuit = self._circuit
        cuts = circuit.candidates.cuts(unknown)
        listed = circuit.candidates.sorts[unknown].listed is not None
        cases: list[Wire] = []
        for index, value in enumerate(circuit.values[unknown]):
            bounds: list[Wire] = [_equals(name, value)]
            if (n := number(value)) is not None and n not in cuts and not listed:
                gap = bisect_left(cuts, n)
                bounds = [f"(< {name} {_literal(cut)})" for cut in cuts[gap : gap + 1]]
                bounds += [f"(> {name} {_literal(cut)})" for cut in cuts[:gap][-1:]]
            cases.append(circuit.all([CandidateChoice(unknown, 1 << index), *bounds]))
        return circuit.any(cases)


def _equals(name: str, value: Value) -> Wire:
    return True if (n := number(value)) is None else f"(= {name} {_literal(n)})"


def _literal(value: float) -> str:
    exact = Fraction(str(abs(value)))
    text = f"(/ {exact.numerator}.0 {exact.denominator}.0)"
    return f"(- {text})" if value < 0 else text
