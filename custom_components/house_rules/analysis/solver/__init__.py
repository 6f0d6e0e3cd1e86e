"""Decides whether formulas can all be true, with python-sat or Z3.

A question is split up (`slicing`), looked up by its shape (`cache`), given finite
domains (`candidates`) and encoded (`circuit`, `clauses`). Both solvers read the same
clauses, so they agree. Z3 also reads arithmetic between unknowns, which to python-sat
is opaque. All of that work is counted (`budget`).
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from threading import get_ident
from typing import Literal

from ...logic.build import all_of
from ...logic.formula import TRUE, Formula, Value
from ...logic.functions import number
from .approximations import Approximations
from .arithmetic import Arithmetic
from .assignment import Model
from .backend import Backend, LoadedSolver
from .cache import ResultCache
from .candidates import MOST_SHARED, Candidates
from .circuit import CandidateChoice, Circuit, Wire
from .clauses import USES_OPAQUE, Clauses
from .guess import guess
from .shapes import ShapeModel
from .slicing import Slicer
from .sorts import Domains
from .undecided import Undecided

__all__ = ["Model", "Solver", "SolverMissing", "SolverName", "Undecided"]

type SolverName = Literal["auto", "z3", "sat"]

#: The most conflicts that a solver may meet in one search. Real homes need a handful.
BUDGET = 20_000
#: How many marks the unknowns of a crowded question share, before they share all.
FEW_SHARED = 4


class SolverMissing(Exception):
    """The error raised when the solver that was asked for is not installed."""


@dataclass(frozen=True, slots=True)
class _Problem:
    """One question, encoded as a circuit and clauses and loaded into a solver."""

    circuit: Circuit
    clauses: Clauses
    reals: dict[Formula, str]
    search: LoadedSolver
    #: A variable for each formula that may or may not be assumed.
    options: list[int]


@dataclass(frozen=True, slots=True)
class _Decision:
    """Whether a formula can be true, with any model that came with the answer."""

    satisfiable: bool
    model: ShapeModel | None = None


class Solver:
    """A caching satisfiability solver. It raises `Undecided` if its budget runs out."""

    def __init__(
        self,
        name: SolverName,
        domains: Domains,
        *,
        budget: int = BUDGET,
    ) -> None:
        self._backend = _backend(name)
        self._domains = domains
        self._budget = budget
        self._slicer, self._cache = Slicer(), ResultCache(domains)
        self.name = self._backend.name
        #: How many questions have been asked: a deterministic measure of work.
        self.questions = 0

    def use(self, domains: Domains) -> None:
        """Change to the domains of an edited home, and keep what still holds."""
        self._domains = domains
        self._cache.use(domains)

    def satisfiable(self, *formulas: Formula) -> bool:
        """Return whether some formulas can all be true. Opaque parts are free."""
        return self._decide_all(self._slicer.slices(self._ask(formulas)))

    def solve(self, *formulas: Formula) -> Model | None:
        """Return a model of some formulas: a certain one, if there is any."""
        slices = self._slicer.slices(self._ask(formulas))
        if not self._decide_all(slices):
            return None
        values: dict[Formula, Value] = {}
        certain = True
        for part in slices:
            found = self._best(part)
            values |= found.values(part)
            certain &= found.certain
        return Model(values, certain=certain)

    def core(self, context: Formula, options: Sequence[Formula]) -> list[int] | None:
        """Return the positions of a minimal set of options that cannot all be true.

        It is None if they all can. Where there is a choice, the first ones are kept.
        """
        if self.satisfiable(context, *options):
            return None
        if not self.satisfiable(context):
            return []
        at_issue = frozenset[Formula]().union(*map(self._slicer.readings, options))
        context = all_of(
            part
            for part in self._slicer.slices(context)
            if not at_issue.isdisjoint(self._slicer.readings(part))
        )
        return self._cache.get(self._smallest_core, context, *options)

    def _decide_all(self, slices: Sequence[Formula]) -> bool:
        # Those that have been decided for this question come first, as they are free.
        is_new = partial(self._cache.is_new, self._decide)
        return all(
            part is TRUE or self._cache.get(self._decide, part).satisfiable
            for part in sorted(slices, key=is_new)
        )

    def _decide(self, question: Formula) -> _Decision:
        with suppress(Undecided):
            if decision := self._approximate(question):
                return decision
        circuit = self._circuit([question])
        if circuit.is_crowded:
            model = self._sharing_little(question, 0)
            if not (model or self._may_be_true(question)):
                return _Decision(False)
            if model := model or self._sharing_little(question, FEW_SHARED):
                return _Decision(True, ShapeModel.of(question, model))
        root = circuit.test(question)
        if (values := guess(circuit, root)) is None:
            if (
                found := self._search(circuit, root)
            ) or not circuit.candidates.abridged:
                return _Decision(found)
            return self._unabridged(question)
        return _Decision(True, ShapeModel.of(question, Model(values, certain=True)))

    def _loose(self, question: Formula) -> Circuit:
        """Return a circuit that lets comparisons between unknowns go any way.

        What is impossible in it is impossible.
        """
        return self._circuit([question], most_shared=None)

    def _sharing_little(self, question: Formula, marks: int) -> Model | None:
        """Return a model in which unknowns share few marks. None proves nothing."""
        circuit = self._circuit([question], most_shared=marks)
        return None if circuit.candidates.computed else self._model(circuit, question)

    def _model(self, circuit: Circuit, question: Formula) -> Model | None:
        with self._problem(circuit, [circuit.test(question)]) as problem:
            return _model(problem) if problem.search.solve([]) else None

    def _unabridged(self, question: Formula) -> _Decision:
        """Decide a question again, with the candidates that were left out."""
        circuit = self._circuit([question], most_shared=10 * MOST_SHARED)
        if model := self._model(circuit, question):
            return _Decision(True, ShapeModel.of(question, model))
        if circuit.candidates.abridged:
            raise Undecided
        return _Decision(False)

    def _approximate(self, question: Formula) -> _Decision | None:
        """Return the answer to a large question, if a smaller one gives it."""
        if not (approximations := Approximations(question)).are_smaller:
            return None
        circuit = self._circuit([wider := approximations.wider()])
        circuit = self._loose(wider) if circuit.is_crowded else circuit
        if not self._search(circuit, circuit.test(wider)):
            return None if circuit.candidates.abridged else _Decision(False)
        narrower, values = approximations.narrower(self._domains)
        circuit = self._circuit([narrower])
        if circuit.is_crowded and not circuit.candidates.computed:
            circuit = self._circuit([narrower], most_shared=0)
        if not (model := self._model(circuit, narrower)):
            return None
        whole = Model({**values, **model.unknowns}, certain=model.certain)
        is_model = whole.value(question) is True
        return _Decision(True, ShapeModel.of(question, whole) if is_model else None)

    def _best(self, question: Formula) -> ShapeModel:
        """Return a model of a satisfiable question: a certain one, if there is any."""
        get = self._cache.get
        found = get(self._decide, question).model
        if not found or (not found.certain and get(self._may_be_certain, question)):
            found = get(self._best_model, question) or found
        if not found:
            raise Undecided
        return found

    def _best_model(self, question: Formula) -> ShapeModel | None:
        circuit = self._circuit([question])
        model = self._sharing_little(question, 0) if circuit.is_crowded else None
        if not model or (not model.certain and self._may_be_certain(question)):
            model = self._model(circuit, question) or model
        return ShapeModel.of(question, model) if model else None

    def _may_be_true(self, question: Formula) -> bool:
        circuit = self._loose(question)
        return self._search(circuit, circuit.test(question))

    def _may_be_certain(self, question: Formula) -> bool:
        circuit = self._loose(question)
        with self._problem(circuit, [circuit.test(question)]) as problem:
            return problem.search.solve([-USES_OPAQUE])

    def _smallest_core(self, *formulas: Formula) -> list[int] | None:
        circuit = self._circuit(formulas)
        with self._problem(circuit, [*map(circuit.test, formulas)]) as problem:
            return _core(problem)

    def _search(self, circuit: Circuit, root: Wire) -> bool:
        if isinstance(root, bool | CandidateChoice) and not circuit.candidates.computed:
            return root is not False
        with self._problem(circuit, [root]) as problem:
            return problem.search.solve([])

    def _ask(self, formulas: Sequence[Formula]) -> Formula:
        self.questions += 1
        return all_of(formulas)

    def _circuit(
        self, formulas: Sequence[Formula], most_shared: int | None = MOST_SHARED
    ) -> Circuit:
        arithmetic = self._backend.arithmetic
        return Circuit(
            Candidates(
                formulas, self._domains, arithmetic=arithmetic, most_shared=most_shared
            )
        )

    @contextmanager
    def _problem(self, circuit: Circuit, wires: Sequence[Wire]) -> Iterator[_Problem]:
        """Load a solver with a wire that must be on, and any that may be assumed."""
        root, *options = wires
        arithmetic = Arithmetic(circuit)
        clauses = Clauses(circuit, [circuit.all([root, *arithmetic.laws]), *options])
        clauses.clauses.append(clauses.outputs[:1])
        reals = arithmetic.variables
        with self._backend.read(clauses, reals.values(), self._budget) as search:
            yield _Problem(circuit, clauses, reals, search, clauses.outputs[1:])


def _core(problem: _Problem) -> list[int] | None:
    search, options = problem.search, problem.options
    if search.solve(options):
        return None
    needed = sorted({*search.core()}, key=options.index)
    for option in needed[::-1]:
        rest = [other for other in needed if other != option]
        if not search.solve(rest):
            needed = rest
    return [options.index(option) for option in needed]


def _model(problem: _Problem) -> Model:
    search, clauses = problem.search, problem.clauses
    candidates = problem.circuit.candidates
    uncertain = {-USES_OPAQUE} if clauses.has_opaque else set()
    preferences = [*uncertain]
    cosmetic = set()
    for unknown, choices in clauses.selectors.items():
        for selector, value in choices.items():
            if candidates.is_far_fetched(unknown, value):
                uncertain.add(-selector)
            # A witness in which nothing is unavailable is easier to believe.
            if -selector in uncertain or value in candidates.sorts[unknown].absent:
                preferences.append(-selector)
            elif candidates.is_made_up(unknown, value):
                preferences.append(-selector)
                cosmetic.add(-selector)
    certain = True
    while not search.solve(preferences):
        core = search.core()
        refused = min({*core} & cosmetic or {*core} - uncertain or core)
        certain &= refused not in uncertain
        preferences.remove(refused)
    values = clauses.values(search.true())
    for unknown, name in problem.reals.items():
        if number(values.get(unknown)) is not None:
            real: Value = search.real(name)
            if (sort := candidates.sorts.get(unknown)) and sort.whole:
                real = round(number(real) or 0)
            values[unknown] = str(real) if isinstance(values[unknown], str) else real
    return Model(values, certain=certain)


def _backend(name: SolverName) -> Backend:
    if name != "sat":
        try:
            from .smt import for_thread  # noqa: PLC0415 - Z3 has no wheels for musl
        except ImportError:
            if name == "z3":
                raise SolverMissing("z3-solver is not installed") from None
        else:
            return for_thread(get_ident())
    # Home Assistant loads our triggers for an automation before it installs this.
    from .sat import Sat  # noqa: PLC0415

    return Sat()
