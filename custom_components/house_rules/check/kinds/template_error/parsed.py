"""A template's syntax tree, with the tests that lead to each of its expressions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from jinja2 import TemplateSyntaxError, nodes

from ....analysis.iteration import group_by
from ....compiler.jinja.templates import parse

type Guard = tuple[nodes.Node | None, bool]
"""A test, and the outcome that it must have. None stands for a loop or a macro."""

type Path = tuple[str, ...]
"""A name and the keys after it, as in `trigger.to_state.state`."""

#: The nodes for which `called` has an answer.
CALLS = (nodes.Call, nodes.Filter, nodes.Test)

_DEFAULTS = ("default", "d")
_INDEXED = (
    *(nodes.Name, nodes.Macro, nodes.Import, nodes.FromImport),
    *(nodes.Test, nodes.Filter, nodes.Compare),
)


@dataclass(frozen=True, slots=True)
class Use:
    """An expression, with where it stands in its template."""

    node: nodes.Node
    outer: Use | None
    guards: tuple[Guard, ...]

    @property
    def parent(self) -> nodes.Node | None:
        """The node that it is a part of."""
        return self.outer.node if self.outer else None

    @property
    def is_test(self) -> bool:
        """Whether only its being true or false counts."""
        match self.parent:
            case nodes.If(test=test) | nodes.CondExpr(test=test):
                return test is self.node
            case nodes.And(left=left) if left is self.node:
                return True
            case nodes.And() | nodes.Or():
                return self.outer is not None and self.outer.is_test
        return isinstance(self.parent, nodes.Not)


class ParsedTemplate:
    """A template, with an index of its nodes."""

    def __init__(self, source: str, tree: nodes.Template) -> None:
        self.source, self.tree = source, tree
        self.uses = [*_uses(Use(tree, None, ()))]
        #: The names that it sets, imports or is given by Jinja.
        self.own = {"loop", "caller", "varargs", "kwargs", "self"}
        #: What it defaults, or tests with `is`, and so expects to be missing at times.
        self.tested: set[Path] = set()
        self._by_class = group_by(self.uses, lambda use: type(use.node))
        for use in self.having(*_INDEXED):
            self._index(use.node)

    def having(self, *kinds: type[nodes.Node]) -> list[Use]:
        """Return the uses of some classes of node."""
        return [use for kind in kinds for use in self._by_class.get(kind, ())]

    @property
    def expression(self) -> nodes.Node | None:
        """Its one expression, if it is nothing but `{{ }}`."""
        match self.tree.body:
            case [nodes.Output(nodes=[only])]:
                return only
        return None

    def _index(self, node: nodes.Node) -> None:
        match node:
            case nodes.Name(name=name, ctx="store" | "param") | nodes.Macro(name=name):
                self.own.add(name)
            case nodes.Import(target=name):
                self.own.add(name)
            case nodes.FromImport(names=names):
                self.own |= {n if isinstance(n, str) else n[1] for n in names}
            case nodes.Test(node=subject):
                self.tested.add(path_of(subject))
            case nodes.Filter(node=subject, name=name) if name in _DEFAULTS:
                self.tested.add(path_of(subject))
            case nodes.Compare(
                expr=nodes.Const(value=str(key)),
                ops=[nodes.Operand(op="in" | "notin", expr=whole)],
            ):
                self.tested.add((*path_of(whole), key))


@lru_cache(maxsize=1024)
def parsed(source: str) -> ParsedTemplate | None:
    """Return some text as a template, unless it cannot be read."""
    try:
        tree = parse(source := str(source).strip())
    except TemplateSyntaxError:
        return None
    return ParsedTemplate(source, tree) if tree else None


def path_of(node: nodes.Node | None) -> Path:
    """Return the name and keys that an expression is, or nothing if it is more."""
    match node:
        case nodes.Name(name=name):
            return (name,)
        case (
            nodes.Getattr(node=owner, attr=key)
            | nodes.Getitem(node=owner, arg=nodes.Const(value=str(key)))
        ) if start := path_of(owner):
            return (*start, key)
    return ()


def called(node: nodes.Node | None) -> tuple[str, Sequence[nodes.Node]]:
    """Return the name and positional arguments of a call, filter or test, if it is."""
    match node:
        case nodes.Call(node=nodes.Name(name=name), args=args):
            return name, args
        case nodes.Filter() | nodes.Test() if node.node:
            return node.name, [node.node, *node.args]
    return "", ()


def entity_of(node: nodes.Node | None) -> str | None:
    """Return the entity whose state an expression is, if it is named."""
    match called(node), path_of(node):
        case ("states", [nodes.Const(value=str(entity))]), _:
            return entity.lower()
        case _, ("states", domain, name, "state"):
            return f"{domain}.{name}"
    return None


def _uses(use: Use) -> Iterator[Use]:
    stack = [use]
    while stack:
        yield (use := stack.pop())
        parts = [Use(n, use, (*use.guards, *more)) for n, more in _parts(use.node)]
        stack += reversed(parts)


def _parts(node: nodes.Node) -> Iterator[tuple[nodes.Node, Sequence[Guard]]]:
    """Yield the children of a node, each with what must hold for it to be evaluated."""
    match node:
        case nodes.If(test=test):
            yield test, ()
            yield from ((part, [(test, True)]) for part in node.body)
            failed: list[Guard] = [(test, False)]
            for option in node.elif_:
                yield option, [*failed]
                failed.append((option.test, False))
            yield from ((part, failed) for part in node.else_)
        case nodes.CondExpr(test=test):
            yield test, ()
            yield node.expr1, [(test, True)]
            if node.expr2:
                yield node.expr2, [(test, False)]
        case nodes.And() | nodes.Or():
            yield node.left, ()
            yield node.right, [(node.left, isinstance(node, nodes.And))]
        case nodes.For() | nodes.Macro():
            items = getattr(node, "iter", None)
            for part in node.iter_child_nodes():
                yield part, () if part is items else [(None, True)]
        case _:
            yield from ((part, ()) for part in node.iter_child_nodes())
