"""Finds a plan's joins, which decide its indexes, loops and batch keys."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from ..logic.formula import Compare, Field, Formula, Var, free_variables, walk
from ..logic.polarity import certainly, possibly
from .bands import Bands, bands
from .lookups import HOME
from .plan import Context, Plan


@dataclass(frozen=True, slots=True)
class Link:
    """A join that an index on `column` can answer, given the value of `key`."""

    column: Field
    key: Field
    #: Whether rows also join if either side is unknown.
    loose: bool


@dataclass(frozen=True, slots=True)
class Loop:
    """One level of a nested search: the rows to try, and the tests to apply to them."""

    context: Context
    link: Link | None
    #: Only where there is no link.
    bands: Bands | None
    tests: tuple[Formula, ...] = ()


def links(joins: Iterable[Formula], context: Context) -> Iterator[Link]:
    """Yield the links from other rows to a context's rows that some joins give."""
    for join in joins:
        for node in walk(join):
            match node:
                case Compare("==", Field() as left, Field() as right):
                    loose = join is possibly(node)
                    if loose or join is certainly(node):
                        for column, key in ((left, right), (right, left)):
                            if column.element is Var(context.name) is not key.element:
                                yield Link(column, key, loose)


def best_link(
    joins: Iterable[Formula], context: Context, bound: Collection[str]
) -> Link | None:
    """Return the best link to a context from the `bound` rows, if there is one."""
    usable = (
        link
        for link in links(joins, context)
        if all(name in bound for name in free_variables(link.key))
    )
    return min(usable, key=lambda link: link.loose, default=None)


def loop_over(
    plan: Plan, context: Context, joins: Collection[Formula], bound: Collection[str]
) -> Loop:
    """Return the loop over a context's rows, with the best index that there is."""
    link = best_link(joins, context, bound)
    return Loop(context, link, None if link else bands(plan, joins, context, bound))


def inner_loop(plan: Plan, context: Context) -> Loop:
    """Return a quantifier's loop, in which the contexts around it are bound."""
    return loop_over(plan, context, context.joins, {c.name for c in context.outer})


def loops(
    plan: Plan, start: Context, others: Iterable[Context], joins: Collection[Formula]
) -> list[Loop]:
    """Return a good order in which to join one row with rows of other contexts.

    The first loop is `start`'s own. Each test is made as early as it can be.
    """
    unbound = [context for context in dict.fromkeys(others) if context is not start]
    bound: set[str] = set()
    waiting = list(joins)

    def cost(context: Context) -> int:
        """Rank a context by how many rows it will offer: one, some, more or all."""
        if context.variable == HOME:
            return 0
        loop = loop_over(plan, context, joins, bound)
        return 1 if loop.link else 2 if loop.bands else 3

    def enter(context: Context) -> Loop:
        loop = loop_over(plan, context, joins, bound)
        bound.add(context.name)
        tests = tuple(join for join in waiting if free_variables(join) <= bound)
        waiting[:] = (join for join in waiting if join not in tests)
        return replace(loop, tests=tests)

    order = [enter(start)]
    while unbound:
        unbound.remove(context := min(unbound, key=cost))
        order.append(enter(context))
    return order


def reach(plan: Plan, context: Context) -> list[Loop]:
    """Return the loops that lead from a row to every binding that it can affect."""
    path = dict.fromkeys([*plan.top, *context.outer, context])
    return loops(
        plan, context, path, [*plan.joins, *(j for c in path for j in c.joins)]
    )


def unlinked(plan: Plan) -> list[Loop]:
    """Return the loops that have no equality, in which a change may try every row."""
    inner = [inner_loop(plan, each) for each in plan.contexts[len(plan.top) :]]
    starts = (context for context in plan.contexts if context.variable != HOME)
    reached = [loop for start in starts for loop in reach(plan, start)[1:]]
    return [
        loop
        for loop in (*reached, *inner)
        if loop.link is None and loop.context.variable != HOME
    ]


def partition(plan: Plan) -> dict[int, int]:
    """Return a key column for as many contexts as possible, by context number.

    Rows with different keys, such as those of different rooms, never meet in a binding.
    """
    if not plan.arity:
        return {}
    anchors = range(len(plan.top[0].columns) + 1)
    return max((_spread(plan, anchor) for anchor in anchors), key=len)


def _spread(plan: Plan, anchor: int) -> dict[int, int]:
    columns = {0: anchor}
    for _ in plan.contexts:
        for context in plan.contexts:
            for link in links([*plan.joins, *context.joins], context):
                key = link.key
                # An unknown key would join with every room at once.
                sharp = not link.loose or isinstance(plan.formula_of(key), Var)
                if sharp and columns.get(plan.context_of(key).number) == int(key.name):
                    columns.setdefault(context.number, int(link.column.name))
    return columns
