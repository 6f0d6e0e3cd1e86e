"""Reduces numbers, times and text to the few values that a question can tell apart.

`temperature > 27` needs only 26, 27, 28, a word and no value. So each unknown gets
the constants that it is compared with, its *marks*, and one value from each gap.
The same goes for text that is compared by its order.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, combinations, islice, pairwise, product

from ...logic.formula import (
    Apply,
    Clock,
    Compare,
    Const,
    Field,
    Formula,
    IfElse,
    Opaque,
    Value,
    walk,
)
from ...logic.functions import FUNCTIONS, call, number
from ..iteration import reachable
from ..rules import Age, Pinned, unpinned
from .budget import spend
from .inverses import INVERSES, TURNS, is_linear
from .sorts import ANYTHING, SECOND, TEST, Domains, Sort, sort_of
from .text_order import texts_around

#: Two texts that no question mentions, so that they can differ from each other.
OTHER_TEXT = ("something else", "another thing")

#: A function of more combinations of values than this is not tabulated.
MOST_COMBINATIONS = 20_000
#: The most marks that an unknown takes over from one that it is compared with.
MOST_SHARED = 120

#: The difference of these is the start of today, which is an unknown of its own.
_SINCE_MIDNIGHT = [Clock("timestamp"), Clock("time")]

_READINGS = {Field, Clock, Pinned, Age, Opaque}
#: The functions that give text which sorts much as their argument does.
_KEEP_ORDER = {"text", "strip", "lower", "upper", "title", "capitalize", "concat"}

type Values = dict[Value, None]
"""A set that keeps its order, so that the same question gets the same answer."""


class Candidates:
    """The unknowns of some formulas, each with the values that are worth trying.

    An unknown is a reading, or a node that cannot be worked out from its parts.
    """

    def __init__(
        self,
        formulas: Iterable[Formula],
        domains: Domains,
        *,
        arithmetic: bool,
        most_shared: int | None = MOST_SHARED,
    ) -> None:
        """With no `most_shared`, a comparison between unknowns may have any outcome."""
        self.sorts: dict[Formula, Sort] = {}
        #: The unknowns that a certain answer may not depend on.
        self.opaque: set[Formula] = set()
        #: The unknowns that are sums and the like, for a solver with `arithmetic`.
        self.computed: set[Formula] = set()
        #: Texts and lists that were made up to hold several of the items sought.
        self.contrived: set[Value] = set()
        #: Whether some candidates were left out, so that a "no" proves nothing.
        self.abridged = False
        #: The two sides of each comparison between unknowns.
        self.links: list[tuple[Formula, Formula]] = []
        self._domains = domains
        self._arithmetic, self._most_shared = arithmetic, most_shared
        self._finite: dict[Formula, Values | None] = {}
        self._marks: defaultdict[Formula, Values] = defaultdict(dict)
        #: The unknowns that are read as numbers.
        self._measured: set[Formula] = set()
        #: The nodes that may be compared with text by their order.
        self._ordered: set[Formula] = set()
        #: By node, the targets that have been traced back from it already.
        self._aimed: defaultdict[Formula, set[tuple[type, Value]]] = defaultdict(set)
        self._sought: defaultdict[Formula, list[Value]] = defaultdict(list)
        self._ends: defaultdict[Formula, dict[str, list[Value]]] = defaultdict(
            lambda: {"startswith": [], "endswith": []}
        )
        for formula in formulas:
            self._survey(formula)
        for container, items in self._sought.items():
            for chosen in _selections(items):
                values = (chosen, " ".join(map(str, chosen)))
                self._aim(container, values)
                self.contrived.update(values if chosen[1:] else ())
        for text, ends in self._ends.items():
            self._aim(text, (f"{a}...{b}" for a, b in product(*ends.values())))
        self._measured |= {unknown for unknown in self.sorts if self.cuts(unknown)}
        self._settle_links()

    def of(self, unknown: Formula) -> list[Value]:
        """Return the candidates of an unknown, the most natural first."""
        sort, marks = self.sorts[unknown], self._marks[unknown]
        values: list[Value]
        if sort.listed is not None:
            values = [*sort.listed]
        else:
            numbers = _fill(self.cuts(unknown), sort)
            values = [] if sort.only_numbers else [*sort.usual, *OTHER_TEXT]
            spelt = [_spelt(n, sort) for n in numbers]
            is_measured = unknown in self._measured
            values = [*spelt, *values] if is_measured else [*values, *spelt]
            if unknown in self._ordered:
                texts = sorted(mark for mark in marks if isinstance(mark, str))
                admits = partial(_admits, sort)
                values[:0] = texts_around(texts, self.cuts(unknown), admits)
            values[:0] = [mark for mark in marks if _admits(sort, mark)]
        values += [*sort.absent, *(value for value in sort.remote if value in marks)]
        return list(dict.fromkeys(values))

    def is_made_up(self, unknown: Formula, value: Value) -> bool:
        """Return whether a candidate is mere text, where a better one may do."""
        is_compared = unknown in self._measured or unknown in self._ordered
        return value in OTHER_TEXT and (is_compared or bool(self.sorts[unknown].usual))

    def is_far_fetched(self, unknown: Formula, value: Value) -> bool:
        """Return whether an answer that needs a candidate is uncertain."""
        sort = self.sorts[unknown]
        if sort.likely and isinstance(value, int | float):
            return not sort.likely[0] <= value <= sort.likely[1]
        return value in sort.remote or value in self.contrived

    def cuts(self, unknown: Formula) -> list[float]:
        """Return the numbers among an unknown's marks and bounds, in order."""
        sort = self.sorts[unknown]
        bounds = (sort.minimum, sort.maximum, *(sort.likely or ()))
        numbers = {*map(number, [*self._marks[unknown], *bounds])}
        return sorted(n for n in numbers if n is not None and _within(sort, n))

    def _survey(self, node: Formula) -> Values | None:
        """Note the unknowns in a node. Return its values, if they are few."""
        if node not in self._finite:
            self._finite[node] = values = self._classify(node)
            spend(8 + len(values or ()) // 8)
        return self._finite[node]

    def _classify(self, node: Formula) -> Values | None:
        match node:
            case Const(value):
                return {value: None}
            case IfElse(test, then, otherwise):
                self._survey(test)
                one, other = self._survey(then), self._survey(otherwise)
                return None if one is None or other is None else one | other
            case Apply("%", (clock, Const(60))) if unpinned(clock) is Clock("time"):
                return self._unknown(node, SECOND)
            case Apply("-", parts) if [*map(unpinned, parts)] == _SINCE_MIDNIGHT:
                return self._unknown(node, Sort(only_numbers=True, absent=()))
            case Apply():
                return self._classify_call(node)
            case Compare(relation, left, right):
                self._classify_comparison(node, relation, left, right)
            case _ if isinstance(unpinned(node), Opaque):
                self.opaque.add(node)
                return self._unknown(node, sort_of(node, self._domains))
            case _ if is_reading(node):
                return self._unknown(node, sort_of(node, self._domains))
            case _:
                for child in node.children:
                    self._survey(child)
        return dict.fromkeys((True, False, None))

    def _classify_call(self, node: Apply) -> Values | None:
        arguments = [self._survey(argument) for argument in node.arguments]
        if node.function == "number":
            self._measured.update(reachable(node.arguments[:1], _alternatives))
        finite = [values for values in arguments if values is not None]
        small = math.prod(map(len, finite)) <= MOST_COMBINATIONS
        if len(finite) == len(arguments) and small:
            return _outcomes(node.function, finite)
        if len(finite) == len(arguments) - 1 and small and node.function in INVERSES:
            position = arguments.index(None)
            if node.function in ("startswith", "endswith"):
                self._ends[node.arguments[position]][node.function] += finite[0]
            if turns := TURNS.get(node.function):
                for others in product(*finite):
                    self._aim(node.arguments[position], turns(*others))
            return None
        if self._arithmetic and is_linear(node):
            self.computed.add(node)
            return self._unknown(node, Sort(only_numbers=True))
        self.opaque.add(node)
        return self._unknown(node, ANYTHING)

    def _classify_comparison(
        self, node: Formula, relation: str, left: Formula, right: Formula
    ) -> None:
        lefts, rights = self._survey(left), self._survey(right)
        if relation in ("<", "<="):
            sources = [*reachable((left, right), _text_sources)]
            if any(map(self._is_text, sources)):
                self._ordered.update(sources)
        if relation == "in":
            collections = [c for c in rights or () if isinstance(c, tuple)]
            if rights is None and isinstance(left, Const):
                self._sought[right].append(left.value)
            elif rights is None or (lefts is None and not collections):
                self.opaque.add(node)
                self._unknown(node, TEST)
            for collection in collections:
                self._aim(left, collection)
        elif lefts is not None or rights is not None:
            self._aim(left, rights or ())
            self._aim(right, lefts or ())
        elif self._most_shared is None:
            self._unknown(node, TEST)
        else:
            self.links.append((left, right))

    def _is_text(self, node: Formula) -> bool:
        if isinstance(node, Const):
            return isinstance(node.value, str)
        return self.sorts.get(node, ANYTHING).only_text

    def _unknown(self, node: Formula, sort: Sort) -> Values | None:
        self.sorts[node] = sort
        if sort.listed is None:
            return None
        return dict.fromkeys((*sort.listed, *sort.absent))

    def _aim(self, term: Formula, targets: Iterable[Value]) -> None:
        """Mark the values of unknowns at which a term reaches any of some targets."""
        wanted: tuple[Value, ...] = tuple(t for t in targets if t is not None)
        stack = [(term, wanted)]
        while stack:
            node, values = stack.pop()
            spend(1 + len(values) // 2)
            aimed = self._aimed[node]
            if not (values := tuple(v for v in values if (type(v), v) not in aimed)):
                continue
            aimed.update((type(value), value) for value in values)
            if node in self.sorts:
                self._marks[node] |= dict.fromkeys(values)
            elif isinstance(node, IfElse):
                stack += [(node.then, values), (node.otherwise, values)]
            elif isinstance(node, Apply) and self._finite[node] is None:
                stack.append(self._invert(node, values))

    def _invert(
        self, node: Apply, targets: Sequence[Value]
    ) -> tuple[Formula, tuple[Value, ...]]:
        arguments = [self._finite[argument] for argument in node.arguments]
        position = arguments.index(None)
        spend(2 * len(targets) * math.prod(map(len, filter(None, arguments))))
        sources = (
            source
            for others in product(*(values for values in arguments if values))
            for target in targets
            for source in INVERSES[node.function](target, position, others)
        )
        found = dict.fromkeys(source for source in sources if source is not None)
        return node.arguments[position], tuple(found)

    def _settle_links(self) -> None:
        """Let unknowns that are compared with each other share their marks.

        Then they share the values between those too, so that either can be the greater.
        """
        self._share(self.links)
        ends = {
            link: [n for n in walk(*link) if n in self.sorts and not self._finite[n]]
            for link in self.links
        }
        links = [link for link, unknowns in ends.items() if len(unknowns) > 1]
        if len(links) > 1:
            self._share(links)
        for unknown in dict.fromkeys(chain.from_iterable(map(ends.__getitem__, links))):
            self._aim(unknown, self.of(unknown))
        self._share(links)

    def _share(self, links: Iterable[tuple[Formula, Formula]]) -> None:
        """Give each side of each link the marks of the other."""
        shared = [
            (target, self._image(source))
            for link in links
            for source, target in (link, link[::-1])
        ]
        for target, values in shared:
            self.abridged |= len(values) > (self._most_shared or 0)
            self._aim(target, islice(values, self._most_shared))

    def _image(self, term: Formula) -> Values:
        """Return the values of a term when its unknowns are at their marks."""
        done: dict[Formula, Values] = {}

        def image(node: Formula) -> Values:
            if (values := self._finite[node] or done.get(node)) is None:
                if node in self.sorts:
                    values = dict.fromkeys([*self._marks[node], *self.cuts(node)])
                elif isinstance(node, IfElse):
                    values = image(node.then) | image(node.otherwise)
                else:
                    assert isinstance(node, Apply)
                    values = _outcomes(node.function, [*map(image, node.arguments)])
                done[node] = values
            return values

        return image(term)


def is_reading(node: Formula) -> bool:
    """Return whether a node's value comes from the home, and not from its parts."""
    return type(node) in _READINGS


def _alternatives(node: Formula) -> tuple[Formula, ...]:
    """Return the children whose value a node may pass on as it is."""
    return (node.then, node.otherwise) if isinstance(node, IfElse) else ()


def _text_sources(node: Formula) -> tuple[Formula, ...]:
    """Return the children that decide how a node sorts, if it is text."""
    keeps_order = isinstance(node, Apply) and node.function in _KEEP_ORDER
    return node.children if keeps_order else _alternatives(node)


def _outcomes(function: str, arguments: Sequence[Values]) -> Values:
    spend(math.prod(map(len, arguments)))
    return {call(FUNCTIONS[function], *values): None for values in product(*arguments)}


def _selections(items: Sequence[Value]) -> Iterator[tuple[Value, ...]]:
    """Yield few of some items, or all or nearly all, the fewest first."""
    sizes = {0, 1, 2, len(items) - 1, len(items)}
    return chain.from_iterable(combinations(items, n) for n in sorted(sizes))


def _within(sort: Sort, value: float) -> bool:
    return (sort.minimum is None or value >= sort.minimum) and (
        sort.maximum is None or value <= sort.maximum
    )


def _admits(sort: Sort, mark: Value) -> bool:
    """Return whether an unknown can be a mark that is not simply a number."""
    if not isinstance(mark, str):
        return isinstance(mark, bool | tuple) and sort == ANYTHING
    if not sort.only_numbers:
        return mark not in sort.absent
    value = number(mark)
    if value is None or (sort.whole and mark != _spelt(value, sort)):
        return False
    return sort.only_text and _within(sort, value)


def _spelt(value: float, sort: Sort) -> Value:
    """Return a number in the form in which an unknown holds it."""
    if not sort.only_text:
        return value
    return str(int(value) if sort.whole else float(value))


def _fill(cuts: Sequence[float], sort: Sort) -> list[float]:
    """Return a number from each gap between some cuts, and then the cuts."""
    if sort.whole:
        cuts = sorted({near(cut) for cut in cuts for near in (math.floor, math.ceil)})
    numbers = [*_between(cuts, sort.whole), *cuts]
    return [int(n) if n == int(n) else n for n in numbers if _within(sort, n)]


def _between(cuts: Sequence[float], whole: bool) -> Iterator[float]:
    if not cuts:
        yield 1
        return
    for low, high in pairwise(cuts):
        middle = low / 2 + high / 2
        if low < round(middle) < high:
            yield round(middle)
        elif not whole:
            yield middle
    yield math.floor(cuts[-1]) + 1
    yield math.ceil(cuts[0]) - 1
