"""Explains an undefined name by a key of that name beside the template."""

import re
from collections.abc import Iterator
from dataclasses import replace

from jinja2 import nodes

from ....analysis.node_edits import NodeEdit
from ....model.configuration import Yaml
from ....model.yaml_nodes import descendants
from ....model.yaml_values import is_template
from ..outline import TemplateUse
from .parsed import parsed
from .places import Mistake
from .rewriting import rewritten, typed


def in_its_place(mistake: Mistake, where: TemplateUse | None) -> Mistake:
    """Return a mistake, retold if it is to read a key beside the template."""
    name = mistake.undefined
    if not (name and where and name in where.holder and name != where.key):
        return mistake
    holder, reads = where.holder, f"a template reads `{name}`"
    is_variable = where.path[-2:] == ("variables", where.key)
    if is_variable and where.part.kind != "call_service":
        ordered = {key: holder[key] for key in _in_order_of_use(holder)}
        return replace(
            mistake,
            problem=f"{reads}, which is defined only below it",
            advice=f"Move `{name}` above the variables that read it",
            corrected=None,
            edit=NodeEdit(holder, (ordered,), "put the variables in this order"),
        )
    if mistake.corrected:
        return mistake
    node, value = nodes.Name(name, "load"), _as_expression(holder[name])
    return replace(
        mistake,
        problem=f"{reads}, which is only a key beside it, and not a variable",
        advice=f"Set `{name}` in a `variables` step before this one",
        corrected=value and rewritten(where.text, node, (node, value)),
    )


def _in_order_of_use(variables: Yaml) -> Iterator[str]:
    """Yield the names of some variables, each after those that it reads."""
    seen = set()

    def visit(name: str) -> Iterator[str]:
        if name not in seen:
            seen.add(name)
            texts = filter(is_template, descendants(variables[name]))
            code = " ".join(
                c for t in texts for c in re.findall(r"(?s)\{[{%].*?[%}]\}", t)
            )
            for word in re.findall(r"(?<![\w.'\"])\w+", code):
                yield from visit(word) if word in variables else ()
            yield name

    for name in variables:
        yield from visit(name)


def _as_expression(value: object) -> str | None:
    """Return the Jinja of a template that is one expression."""
    if not (isinstance(value, str) and is_template(value)):
        return None
    template = parsed(value)
    expression = template and template.expression
    text = typed(expression, value) if expression else value
    return None if is_template(text) else f"({text})"
