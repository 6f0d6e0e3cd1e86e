"""Writes a plan's searches as nested loops, for Numba and for CUDA alike.

A search is shared out as items of work. Each item takes one seed (a slot to start
from), and one lane of the widest loop: with four lanes, every fourth slot or block.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from textwrap import indent

from ...logic.formula import AtLeast, Sum, contains, free_variables
from ..links import Link, Loop, loop_over
from ..plan import Context, Plan
from .kernel_expressions import Expressions
from .kernel_layout import CONSTANTS, SIZES, Cell, KernelSearch


class LoopKernels(Expressions):
    """A generator of a function `search<n>` for each search of a plan.

    Subclasses give the language, and an entry point that calls those functions.
    """

    #: If not 0, rows are tried in blocks, and one by one only where some pass.
    block_size = 0

    def __init__(self, plan: Plan) -> None:
        self._functions: dict[tuple[object, ...], str] = {}
        self._definitions: list[str] = []
        super().__init__(plan)
        bodies = [self._search(search) for search in self.searches]
        for number, body in enumerate(bodies):
            parameters = self.emit("search parameters")
            self._define("void", f"search{number}", parameters, body)
        #: Every function, each after those that it calls.
        self.functions = "\n\n".join(self._definitions)

    def read(self, cell: Cell) -> str:
        """Return a cell's value for the present row of its context."""
        return f"x{self.layout.line(cell)}"

    def count(self, node: AtLeast, test: str) -> str:
        """Return whether enough rows of a quantifier's context pass a test."""
        enough = self._block(
            "when", "needed == 0", [self.emit("return", self.emit("true"))]
        )
        passed = [self.emit("set", "needed", "needed - 1"), *enough]
        return self._quantifier(
            node,
            "bool",
            [self.emit("float", "needed", self.constant(node.count))],
            (test, passed),
            self.emit("not", self.emit("true")),
        )

    def total(self, node: Sum, term: str) -> str:
        """Return the sum of a term, carrying each addition's rounding error along."""
        start = [self.emit("float", "high", "0.0"), self.emit("float", "low", "0.0")]
        body = [
            self.emit("float", "term", self.emit("finite", term)),
            self.emit("float", "rough", "high + term"),
            self.emit("float", "part", "rough - high"),
            self.emit("set", "low", "low + ((high - (rough - part)) + (term - part))"),
            self.emit("set", "high", "rough"),
        ]
        each = self.emit("true"), body
        return self._quantifier(node, "double", start, each, "high + low")

    def _quantifier(
        self,
        node: AtLeast | Sum,
        kind: str,
        start: list[str],
        each: tuple[str, list[str]],
        result: str,
    ) -> str:
        contexts = self.plan.contexts
        context, names = contexts[int(node.variable)], sorted(free_variables(node))
        loop = loop_over(self.plan, context, context.joins, names)
        test, body = each
        lines = self._loop(replace(loop, tests=(node.body,)), test, body, shared=False)
        loads = [line for name in names for line in self._loads(contexts[int(name)])]
        lines = [*loads, *start, *lines, self.emit("return", result)]
        slots = [f"s{name}" for name in names]
        if (name := self._functions.get(key := (node, test, *body))) is None:
            name = self._functions[key] = f"quantifier{len(self._functions)}"
            parameters = [self.emit("array"), *(self.emit("slot", s) for s in slots)]
            self._define(kind, name, ", ".join(parameters), lines)
        return f"{name}({', '.join([self.emit('array argument'), *slots])})"

    def _search(self, search: KernelSearch) -> list[str]:
        tests = [self.all_of([*map(self.test, loop.tests)]) for loop in search.loops]
        lines = self._report(search)
        for loop, test in reversed([*zip(search.loops, tests, strict=True)]):
            if loop is search.loops[0]:
                lines = self._block("when", test, lines)
            else:
                lines = self._loop(
                    loop, test, lines, shared=loop.context is search.widest
                )
        start = search.loops[0].context
        return [self.emit("int", f"s{start.name}", "seed"), *self._loads(start), *lines]

    def _report(self, search: KernelSearch) -> list[str]:
        """Append a match to `out`, whose first number counts them; or set a flag."""
        slots = [f"s{context.name}" for context in search.reports]
        if not search.matches:
            return [self.emit("set", f"out[{slots[0]}]", "1")]
        stores = [
            self.emit("set", f"out[1 + at * {len(slots)} + {n}]", slot)
            for n, slot in enumerate(slots)
        ]
        fits = f"(at + 1) * {len(slots)} < room"
        return [self.emit("claim"), *self._block("when", fits, stores)]

    def _loop(
        self, loop: Loop, test: str, body: Sequence[str], *, shared: bool
    ) -> list[str]:
        """Return a loop that runs `body` for each of a context's rows that passes."""
        context, slot = loop.context, f"s{loop.context.name}"
        size = self.emit("whole", self.emit("at", str(SIZES), context.name))
        live = f"{self._at(Cell('live', context.number), slot)} > 0"
        loads = self._loads(context)
        inside = self._block("when", live, [*loads, *self._block("when", test, body)])
        if loop.link is None:
            first, stride = ("lane", "lanes") if shared else ("0", "1")
            is_plain = test != self.emit("true") and not contains(
                AtLeast | Sum, *loop.tests
            )
            if not (self.block_size and is_plain):
                return self._block("for", (slot, first, size, stride), inside)
            # A loop that only counts has no branches, and takes several rows at once.
            start, hits, step = f"b{context.name}", f"n{context.name}", self.block_size
            own = slot, start, f"min({start} + {step}, {size})", "1"
            hit = [self.emit("set", hits, f"{hits} + 1")]
            counting = [
                *loads,
                *self._block("when", self.all_of([f"({live})", test]), hit),
            ]
            return self._block(
                "for",
                (start, f"{first} * {step}", size, f"{stride} * {step}"),
                [
                    self.emit("int", hits, "0"),
                    *self._block("for", own, counting),
                    *self._block("when", hits, self._block("for", own, inside)),
                ],
            )
        first, following = self._steps(loop.link, slot, size)
        onwards = self.emit("set", slot, self.emit("whole", following))
        return [
            self.emit("int", slot, self.emit("whole", first)),
            *self._block("while", f"{slot} >= 0", [*inside, onwards]),
        ]

    def _steps(self, link: Link, slot: str, size: str) -> tuple[str, str]:
        """Return an indexed loop's first slot and its next. Each is -1 at the end."""
        cell, choose = self.layout.cell, partial(self.emit, "if")
        key, head = self.read(cell("code", link.key)), cell("head", link.column)
        has_key = f"{key} == {key}"
        bucket = self._at(head, self.emit("whole", key))
        following = self._at(cell("next", link.column), slot)
        unknowns, own = self._at(head, "0"), self._at(cell("code", link.column), slot)
        if not link.loose:
            return choose(has_key, bucket, "-1.0"), following
        # After the key's own rows come those that have none. With no key, every row.
        stays = self.emit("or", f"({following} >= 0)", f"({own} != {own})")
        first_keyed = choose(f"{bucket} >= 0", bucket, unknowns)
        next_of_all = choose(f"{slot} + 1 < {size}", f"{slot} + 1.0", "-1.0")
        return (
            choose(has_key, first_keyed, choose(f"0 < {size}", "0.0", "-1.0")),
            choose(has_key, choose(stays, following, unknowns), next_of_all),
        )

    def _loads(self, context: Context) -> list[str]:
        """Read a row into local variables. The compiler drops those that go unused."""
        return [
            self.emit("float", self.read(cell), self._at(cell, f"s{context.name}"))
            for cell in list(self.layout.lines)
            if cell.context == context.number
            and cell.role in ("number", "truth", "code")
        ]

    def _at(self, cell: Cell, slot: str) -> str:
        return self.emit("at", str(self.layout.line(cell)), slot)

    def _define(self, kind: str, name: str, parameters: str, body: list[str]) -> None:
        constants = [
            self.emit("float", f"k{place}", self.emit("at", str(CONSTANTS), str(place)))
            for place in self.layout.constants.values()
        ]
        lines = self._block("function", (kind, name, parameters), [*constants, *body])
        self._definitions.append("\n".join(lines))

    def _block(
        self, word: str, operands: str | tuple[str, ...], body: Iterable[str]
    ) -> list[str]:
        parts = (operands,) if isinstance(operands, str) else operands
        header = self.emit(word, *parts)
        inside = indent("\n".join(body), "    ")
        return f"{header}\n{inside}{self.emit('end')}".split("\n")
