"""A policy's `variables`, as the `set` statements that go before its templates."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes

from ...model.yaml_values import is_template

_JINJA = Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])  # noqa: S701


@dataclass(frozen=True, slots=True)
class Definitions:
    """Named Jinja expressions, each of which may use those before it."""

    expressions: Mapping[str, str] = field(default_factory=dict)
    #: For each name, the names that its expression reads.
    reads: Mapping[str, set[str]] = field(default_factory=dict)

    def used_by(self, written: Any) -> list[str]:
        """Return the names that a template reads, or that those in some YAML do."""
        read = names_in(written) if self.expressions else ()
        return [name for name in self.expressions if name in read]

    def before(self, template: str) -> str:
        """Return a template with the definitions that it needs at its start."""
        needed, statements = set(self.used_by(template)), []
        for name, expression in reversed([*self.expressions.items()]):
            if name in needed:
                needed |= self.reads[name]
                statements.append(f"{{% set {name} = {expression} %}}")
        return "".join([*reversed(statements), template])


def names_in(written: Any) -> set[str]:
    """Return the names that are read by a template, or by those in some YAML."""
    parts: Iterable[Any] = ()
    if isinstance(written, Mapping):
        parts = [*written, *written.values()]
    elif isinstance(written, list | tuple):
        parts = written
    elif is_template(written):
        with suppress(TemplateSyntaxError, RecursionError, ValueError):
            found = _JINJA.parse(written).find_all(nodes.Name)
            return {node.name for node in found if node.ctx == "load"}
    return set[str]().union(*map(names_in, parts))
