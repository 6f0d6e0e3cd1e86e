"""Interprets Jinja's statements: output, `set`, `if`, `for`, macros and imports."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from jinja2 import nodes

from ...logic import build
from ...logic.formula import TRUE, UNKNOWN, Apply, Const, Formula, Opaque
from .interpreter import Interpreter, Variable
from .macros import Macro, Module, called_name, parse_module
from .operators import as_text, concatenate, entries
from .output import assemble, is_blank, trimmed
from .scope import Scope
from .symbols import (
    UNDEFINED,
    ConditionalList,
    Output,
    PartialObject,
    Symbol,
    Untranslatable,
    choose,
    constant,
    lower,
)
from .unparser import MAX_SOURCE
from .value_kinds import can_fail, is_strict_in

type Pieces = list[Symbol]

_UNSET = Variable(UNDEFINED, None)


class Renderer(Interpreter):
    """An interpreter that also runs statements, to work out what a template writes."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._macros: dict[str, Macro] = {}
        #: The names of the files that are being imported.
        self._importing: tuple[str, ...] = ()
        self._path: Formula = TRUE
        #: The path condition and the value of each assignment that may raise an error.
        self._fallible: list[tuple[Formula, Formula]] = []

    def render(self, tree: nodes.Template, read: Callable[[Symbol], Symbol]) -> Symbol:
        """Return what `read` makes of each output that the template can have."""
        result = assemble(self._run(tree.body), lambda p: read(trimmed(p)), self.step)
        for path, value in self._fallible:
            if not is_strict_in(lower(result), value):
                succeeds = build.implies(path, build.known(value))
                result = choose(succeeds, result, UNKNOWN)
        return result

    def _run(self, body: Iterable[Any]) -> Pieces:
        pieces: Pieces = []
        for statement in body:
            self.step()
            match statement:
                case nodes.Output(nodes=parts):
                    pieces += map(self.output_value, parts)
                case nodes.Assign(target=target, node=value):
                    self._assign(target, self._local(value))
                case nodes.AssignBlock(target=target, body=block, filter=None):
                    self._assign(target, Variable(self._text_of(block), None))
                case nodes.Macro(name=name) if self._path is TRUE:
                    self._macros[name] = Macro(statement)
                case nodes.Import() | nodes.FromImport() if self._path is TRUE:
                    self._import(statement)
                case nodes.If():
                    pieces += self._if([statement, *statement.elif_], statement.else_)
                case nodes.For(recursive=False, else_=[]):
                    pieces += self._for(statement)
                case _:
                    raise Untranslatable
        return pieces

    def _text_of(self, block: list[nodes.Node]) -> Symbol:
        return assemble(self._run(block), lambda p: concatenate(*p), self.step)

    def _value(self, node: Any) -> Symbol:
        match node:
            case nodes.Call() if macro := self._macros.get(
                called_name(node.node) or ""
            ):
                return self._call_macro(macro, node)
        return super()._value(node)

    def _opaque(self, node: nodes.Node) -> Formula:
        names = map(called_name, node.find_all((nodes.Name, nodes.Getattr)))
        if any(name in self._macros for name in names):
            raise Untranslatable  # It would mean nothing outside this template.
        return super()._opaque(node)

    def _import(self, statement: nodes.Import | nodes.FromImport) -> None:
        module = self._module(constant(self.value(statement.template)))
        if statement.with_context:
            raise Untranslatable
        if isinstance(statement, nodes.Import):
            prefix = statement.target
            self._macros |= {f"{prefix}.{k}": m for k, m in module.macros.items()}
            values = {name: each.value for name, each in module.variables.items()}
            self.locals[prefix] = Variable(values, None)
            return
        for written in statement.names:
            name, alias = (written, written) if isinstance(written, str) else written
            if name in module.macros:
                self._macros[alias] = module.macros[name]
            else:
                self.locals[alias] = module.variables.get(name, _UNSET)

    def _module(self, name: object) -> Module:
        """Run a file of `custom_templates`, and return what it defines."""
        if name not in self.scope.custom_templates or name in self._importing:
            raise Untranslatable
        tree, outer = (
            parse_module(self.scope.custom_templates[str(name)]),
            self._importing,
        )
        module = Module({}, {})
        with self._inside(module):
            self._importing = (*outer, str(name))
            try:
                self._run(tree.body)
            finally:
                self._importing = outer
            module.variables.update(self.locals)
            for key, macro in self._macros.items():
                module.macros[key] = Macro(macro.definition, macro.module or module)
        return module

    @contextmanager
    def _inside(self, module: Module | None) -> Iterator[None]:
        """Run statements apart. Those of a module see none of the caller's names."""
        outer = self.scope, self.locals, self._macros, self._path
        if module:
            self.scope = replace(self.scope, variables={})
        self.locals = dict(module.variables if module else self.locals)
        self._macros = dict(module.macros if module else self._macros)
        try:
            yield
        finally:
            self.scope, self.locals, self._macros, self._path = outer

    def _call_macro(self, macro: Macro, call: nodes.Call) -> Symbol:
        """Return the text that a call of a macro writes."""
        definition = macro.definition
        names = [parameter.name for parameter in definition.args]
        keywords: list[Any] = call.kwargs
        given = {
            **dict(zip(names, call.args, strict=False)),
            **{keyword.key: keyword.value for keyword in keywords},
        }
        fits = len(given) == len(call.args) + len(keywords) and given.keys() <= {*names}
        if call.dyn_args or call.dyn_kwargs or not fits:
            raise Untranslatable
        arguments = {name: self._local(node) for name, node in given.items()}
        defaults = zip(reversed(names), reversed(definition.defaults), strict=False)
        with self._inside(macro.module):
            self.locals |= dict.fromkeys(names, _UNSET) | arguments
            for name, node in reversed([*defaults]):
                if name not in arguments:
                    self.locals[name] = self._local(node)
            return self._text_of(definition.body)

    def _local(self, node: nodes.Node) -> Variable:
        match node:
            case nodes.Call(node=nodes.Name(name="namespace"), args=[], kwargs=members):
                keywords: list[Any] = members
                return Variable({k.key: self.value(k.value) for k in keywords}, None)
        value = self.value(node)
        if isinstance(value, Formula) and can_fail(value) and not self.scope.policy:
            self._fallible.append((self._path, value))
        try:
            return Variable(value, self.unparser.operand(node))
        except Untranslatable:
            return Variable(value, None)

    def _assign(self, target: nodes.Node, local: Variable) -> None:
        match target, local.value:
            case nodes.Name(name=name), _:
                self.locals[name] = local
            case nodes.NSRef(name=name, attr=key), value if name in self.locals:
                members = self.locals[name].value
                if not isinstance(members, Mapping):
                    raise Untranslatable
                self.locals[name] = Variable({**members, key: value}, None)
            case nodes.Tuple(items=names), tuple() as row if len(names) == len(row):
                for name_node, value in zip(names, row, strict=True):
                    self._assign(name_node, Variable(value, None))
            case nodes.Tuple(items=names), Apply("split", _) as parts:
                length = build.apply("length", parts)
                fits = build.compare("==", length, Const(len(names)))
                self._fallible.append((self._path, build.if_else(fits, parts, UNKNOWN)))
                for index, name_node in enumerate(names):
                    item = as_text(build.apply("item", parts, Const(index)))
                    self._assign(name_node, Variable(item, None))
            case _:
                raise Untranslatable

    def _if(self, options: list[nodes.If], otherwise: list[nodes.Node]) -> Pieces:
        if not options:
            return self._run(otherwise)
        first, *others = options
        return self._fork(
            self.test(first.test),
            lambda: self._run(first.body),
            lambda: self._if(others, otherwise),
            first.test,
        )

    def _fork(
        self,
        test: Formula,
        then: Callable[[], Pieces],
        otherwise: Callable[[], Pieces],
        written: nodes.Node | None = None,
    ) -> Pieces:
        """Run both sides of a test, and merge what they write and set."""
        if test is UNKNOWN:
            return [UNKNOWN]
        if isinstance(test, Const):
            return then() if test.value else otherwise()
        before, path = self.locals, self._path
        outputs, results = [], []
        for side, taken in ((then, test), (otherwise, build.negate(test))):
            self.locals, self._path = dict(before), build.all_of([path, taken])
            pieces = side()
            blank = all(map(is_blank, pieces))
            outputs.append(Output((Const(" "),) if blank and pieces else tuple(pieces)))
            results.append(self.locals)
        self.locals, self._path = before, path
        self.locals = {
            name: self._merge(test, written, name, *results)
            for name in results[0] | results[1]
        }
        return [choose(test, *outputs)]

    def _merge(
        self,
        test: Formula,
        written: nodes.Node | None,
        name: str,
        *sides: dict[str, Variable],
    ) -> Variable:
        outer = self.scope.lookup(name)
        unset = Variable(UNDEFINED if outer is None else outer, None)
        then, otherwise = (side.get(name, unset) for side in sides)
        if then is otherwise:
            return then
        source = None
        if written and then.source and otherwise.source:
            condition = self.unparser.operand(written)
            source = f"({then.source} if {condition} else {otherwise.source})"
        value = _either(test, then.value, otherwise.value)
        return Variable(value, source if source and len(source) < MAX_SOURCE else None)

    def _for(self, loop: nodes.For) -> Pieces:
        items = entries(self.scope.listed(self.value(loop.iter)))
        counted = not loop.test and all(present is TRUE for present, _ in items)
        if not counted and any(n.name == "loop" for n in loop.find_all(nodes.Name)):
            raise Untranslatable
        pieces: Pieces = []
        for index, (present, item) in enumerate(items):
            self.step()
            outer = self.locals
            self.locals = {**outer, "loop": Variable(_loop(index, len(items)), None)}
            self._assign(loop.target, Variable(item, None))
            test = build.all_of([present, self.test(loop.test) if loop.test else TRUE])
            pieces += self._fork(test, lambda: self._run(loop.body), list)
            # Only what is set in a namespace outlives an iteration.
            shared = {ref.name for ref in loop.find_all(nodes.NSRef)} & outer.keys()
            self.locals = outer | {name: self.locals[name] for name in shared}
        return pieces


def _loop(index: int, length: int) -> Symbol:
    """Return Jinja's `loop` variable."""
    known = {
        "index": Const(index + 1),
        "index0": Const(index),
        "first": Const(index == 0),
        "last": Const(index == length - 1),
        "length": Const(length),
    }
    rest = Opaque("value", f"{{# turn {index} of {length} #}}", (), ())
    return PartialObject(known, rest)


def _either(test: Formula, then: Symbol, otherwise: Symbol) -> Symbol:
    """Return one of two values, merged so that a loop does not double its cases."""
    match then, otherwise:
        case Mapping() as one, Mapping() as other if one.keys() == other.keys():
            return {key: _either(test, one[key], other[key]) for key in one}
        case tuple() | ConditionalList(), tuple() | ConditionalList():
            longer, shorter = entries(then), entries(otherwise)
            if longer[: len(shorter)] == shorter and longer != shorter:
                new = [(build.all_of([test, t]), i) for t, i in longer[len(shorter) :]]
                return ConditionalList((*shorter, *new))
        case Apply("+", (base, step)), _ if base is otherwise:
            return build.apply("+", base, build.if_else(test, step, Const(0)))
    return choose(test, then, otherwise)
