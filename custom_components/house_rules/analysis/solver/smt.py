"""The Z3 backend, which also does arithmetic. Import it only if Z3 is installed."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import z3

from .backend import LoadedSolver
from .budget import spend
from .clauses import Clauses
from .undecided import Undecided

_TRUE = re.compile(r"b(\d+) \(\) Bool\s+true")


class Z3:
    """The solver backend that uses Z3. Clauses go in as text, which is far quicker."""

    name = "z3"
    arithmetic = True

    def __init__(self) -> None:
        self._context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._parser = z3.ParserContext(self._context)
        self._budget: int | None = None
        self._size = 0
        self._assumed: Sequence[int] = ()
        self._literals: dict[int, z3.BoolRef] = {}
        self._reals: dict[str, z3.ArithRef] = {}

    @contextmanager
    def read(
        self, clauses: Clauses, reals: Collection[str], budget: int
    ) -> Iterator[LoadedSolver]:
        """Start a search."""
        self._declare(clauses.count, reals)
        self._size = clauses.count
        if budget != self._budget:
            self._solver.set(max_conflicts=budget)
            self._budget = budget
        parts = [
            f"(or {' '.join(f'b{x}' if x > 0 else f'(not b{-x})' for x in clause)})"
            for clause in clauses.clauses
        ]
        parts += [f"(=> b{x} {text})" for x, text in clauses.constraints.items()]
        self._solver.push()
        try:
            parsed = self._parser.from_string(f"(assert (and true {' '.join(parts)}))")
            z3.Z3_solver_assert(self._context.ref(), self._solver.solver, parsed[0].ast)
            yield self
        finally:
            self._solver.pop()

    def _declare(self, count: int, reals: Collection[str]) -> None:
        for variable in range(len(self._literals) // 2 + 1, count + 1):
            literal = self._literals[variable] = z3.Bool(f"b{variable}", self._context)
            self._literals[-variable] = z3.Not(literal)
            self._parser.add_decl(literal.decl())
        for name in {*reals} - self._reals.keys():
            self._reals[name] = z3.Real(name, self._context)
            self._parser.add_decl(self._reals[name].decl())

    def solve(self, assumptions: Sequence[int]) -> bool:
        """Return whether some literals can be true as well."""
        # Z3's own counts depend on what it was asked before, so this is an estimate.
        spend(5 + self._size // 4)
        self._assumed = assumptions
        array = (z3.Ast * len(assumptions))(
            *(self._literals[x].ast for x in assumptions)
        )
        answer = z3.Z3_solver_check_assumptions(
            self._context.ref(), self._solver.solver, len(assumptions), array
        )
        if answer == z3.Z3_L_UNDEF:
            raise Undecided
        return bool(answer == z3.Z3_L_TRUE)

    def true(self) -> Collection[int]:
        """Return the variables that are true."""
        return {*map(int, _TRUE.findall(self._solver.model().sexpr()))}

    def real(self, name: str) -> float:
        """Return the value of a real variable."""
        value = self._solver.model().eval(self._reals[name], model_completion=True)
        return float(value.as_fraction())

    def core(self) -> Collection[int]:
        """Return the assumptions that were to blame."""
        blamed = {literal.get_id() for literal in self._solver.unsat_core()}
        return [x for x in self._assumed if self._literals[x].get_id() in blamed]


@lru_cache(maxsize=1)
def for_thread(_identity: int) -> Z3:
    """Return a thread's Z3. One is slow to make, and threads cannot share it."""
    return Z3()
